#include "analyzer/schedule/phases.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analyzer/schedule/kernel_scheduler.h"
#include "analyzer/transform/gather.h"

namespace sluice::analyzer {

void AddPhasedTiles(const Plan& plan, Op& op, Program& program) {
  if (op.kind != KernelKind::kPlain || plan.is_literal || !plan.slices.empty())
    return;
  std::optional<PhasedNest> phased =
      GatherPhases(op.nest, plan.analysis->dependences, program);
  if (!phased) return;
  const Plan own = {.analysis = std::move(phased->analysis),
                    .has_strips = plan.has_strips,
                    .is_inexact = plan.is_inexact};
  Op tiled = {own.analysis->region.body.back(), op.dimensions};
  const auto is_kept = [&](const Op::Dimension& dimension) {
    return Any(Only(tiled.nest), [&](const Stmt& stmt) {
      return IsLoop(stmt) && stmt.loop == dimension.loop;
    });
  };
  const auto tiling = Tiler(own.analysis->dependences, plan.is_inexact, program)
                          .Choose(tiled.nest, {}, true);
  if (!tiling || tiling->rows == nullptr ||
      !std::ranges::all_of(op.dimensions, is_kept))
    return;
  if (const int d = op.DimensionOf(tiling->lanes->loop); d >= 0)
    op.dimensions[d].grain = kLaneGrain;

  KernelScheduler scheduler(own, tiled, program);
  for (Kernel& kernel : op.kernels) {
    if (kernel.target.has_variants && kernel.target.vector_bytes == 16)
      continue;
    Kernel phase = scheduler.ForCpu(kernel.target);
    for (const auto& [counter, count, count_taps] :
         std::views::reverse(phased->phases)) {
      phase.body.insert(phase.body.begin(), count_taps);
      phase.body = ListOf(For(counter, Index(0), count, std::move(phase.body),
                              LoopKind::kRolled));
    }
    kernel.body = ListOf(If(Call("SL_OPAQUE", Type::kI32, {phased->test}),
                            std::move(phase.body), std::move(kernel.body)));
    kernel.needs.Add(phase.needs);
  }
  op.kind = KernelKind::kPacked;
  op.levels.merge(tiled.levels);
}

}  // namespace sluice::analyzer
