#include "analyzer/schedule/waves.h"

#include <utility>

namespace sluice::analyzer {

Stmts ScheduleWaves(const Wavefront& wavefront, KernelScheduler& scheduler) {
  // This many chains of dependent operations keep a core busy.
  constexpr int kRowsAtOnce = 8;
  const Stmt& down = scheduler.op().nest;
  const Stmt& across = down.body.back();
  const auto add = [&](const char* name) {
    return scheduler.program().AddTemporary(Type::kI64, name);
  };
  const Variable* block = add("block");
  const Variable* top = add("top");
  const Variable* left = add("left");
  const ExprPtr width = Input("waves.width");
  const ExprPtr height = Input("waves.height");
  const ExprPtr skew = Index(wavefront.skew);

  const ExprPtr first = Read(left) - skew * (Read(down.variable) - Read(top));
  Stmts row(down.body.begin(), down.body.end() - 1);
  row.push_back(For(across.variable, Max(first, Index(0)),
                    Min(first + width, Input("waves.columns")),
                    scheduler.Plain(across.body)));
  const Stmt rows =
      For(down.variable, Read(top),
          Min(Read(top) + height, Input("waves.rows")), std::move(row));
  Strip strip = scheduler.NewStrip("row", kRowsAtOnce);
  strip.skew = wavefront.skew;

  const ExprPtr offset = Input("waves.block");
  return {For(block, offset + Input("lo0"), offset + Input("hi0"),
              {Assign(top, Read(block) * height),
               Assign(left, Input("waves.wave") * width -
                                Read(block) * (width + skew * height)),
               If(scheduler.IsWanted(1), {InStrips(rows, strip)}, {rows})})};
}

}  // namespace sluice::analyzer
