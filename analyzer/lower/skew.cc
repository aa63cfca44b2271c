#include <utility>

#include "analyzer/analysis/cost.h"
#include "analyzer/ir/build.h"
#include "analyzer/lower/passes.h"
#include "analyzer/lower/points.h"

namespace sluice::analyzer {

void Skew(Kernel& kernel, Program& program) {
  constexpr int64_t kMostUnrolledWeight = 64;
  ReplaceStmts(kernel.body, [&](Stmt points) {
    if (!IsPointLoop(points) || points.strip->skew == 0)
      return ListOf(std::move(points));
    // The inner loop comes last, and each point repeats what is ahead of it.
    Stmts body = std::exchange(points.body, {});
    Stmt inner = std::move(body.back());
    body.pop_back();
    Append(body, std::move(inner.body));
    const Variable* diagonal = program.AddTemporary(Type::kI64, "diagonal");
    const ExprPtr lag = Index(points.strip->skew) * Read(points.variable);
    Substitute(body, inner.variable, Read(diagonal) - lag);
    Stmt diagonals = For(diagonal, BeginOf(inner) + lag, EndOf(inner) + lag,
                         ListOf(Block(LoopKind::kRolled, std::move(body))));
    const auto each = [&](Stmt block, bool is_rare) {
      Stmt loop = points;
      loop.loop_kind = LoopKind::kRolled;
      loop.body = std::move(block.body);
      if (!is_rare && !Any(loop.body, IsLoop) &&
          Weight(loop.body) <= kMostUnrolledWeight)
        loop = WithWholeStrip(std::move(loop), LoopKind::kUnrolled);
      return ListOf(std::move(loop));
    };
    return JamLoops(ListOf(std::move(diagonals)), *points.strip, each, program);
  });
}

}  // namespace sluice::analyzer
