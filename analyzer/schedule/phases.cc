#include "analyzer/schedule/phases.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/schedule/kernel_scheduler.h"
#include "analyzer/schedule/register_tile.h"
#include "analyzer/transform/gather.h"
#include "analyzer/transform/taps.h"

namespace sluice::analyzer {
namespace {

// Has a phase's code run only the task's part of each thinned loop.
void KeepToTask(Stmts& body, const PhasedNest& phased, const Op& op,
                Program& program) {
  for (const PhasedNest::Thinned& thinned : phased.thinned) {
    const int d = op.DimensionOf(thinned.loop);
    if (d < 0) continue;
    for (const char* end : {"lo", "hi"}) {
      const std::string name = absl::StrCat(end, d);
      const Variable* own = program.AddTemporary(Type::kI64, end);
      ReplaceExprs(body, [&](const Expr& part) {
        return part.kind == Expr::Kind::kInput && part.name == name ? Read(own)
                                                                    : nullptr;
      });
      body.insert(body.begin(), Assign(own, thinned.CountBelow(Input(name))));
    }
  }
}

// Whether the tasks and the strips of the op can be found in the new nest.
bool KeepsTasks(const PhasedNest& phased, const Plan& plan, const Op& op) {
  const Stmt& nest = phased.analysis->region.body.back();
  const auto is_kept = [&](const Op::Dimension& dimension) {
    return Any(Only(nest), [&](const Stmt& stmt) {
      return IsLoop(stmt) && stmt.loop == dimension.loop;
    });
  };
  const auto loses_strips = [&](const PhasedNest::Thinned& thinned) {
    return plan.has_strips && thinned.loop == nest.loop &&
           op.DimensionOf(nest.loop) < 0;
  };
  return std::ranges::all_of(op.dimensions, is_kept) &&
         std::ranges::none_of(phased.thinned, loses_strips);
}

}  // namespace

void AddPhasedKernels(const Plan& plan, Op& op, Program& program) {
  if (plan.is_literal || plan.sparse || op.wavefront) return;
  Dependences& dependences = plan.analysis->dependences;
  std::optional<PhasedNest> phased =
      SkipTapsByPhase(op.nest, dependences, program);
  // A scatter as it stands may beat a gather without tiles.
  const bool needs_tiles = !phased;
  if (!phased && op.kind == KernelKind::kPlain && plan.slices.empty())
    phased = GatherPhases(op.nest, dependences, program);
  if (!phased || !KeepsTasks(*phased, plan, op)) return;
  const Plan own = {.analysis = std::move(phased->analysis),
                    .has_strips = plan.has_strips,
                    .is_inexact = plan.is_inexact};
  Op tiled = {own.analysis->region.body.back(), op.dimensions};
  const auto tiling = Tiler(own.analysis->dependences, plan.is_inexact, program)
                          .Choose(tiled.nest, {}, true);
  if (tiling && tiling->rows != nullptr) {
    if (const int d = op.DimensionOf(tiling->lanes->loop); d >= 0)
      op.dimensions[d].grain = LaneGrain(*tiling, own.analysis->region);
  } else if (needs_tiles) {
    return;
  }

  KernelScheduler scheduler(own, tiled, program);
  for (Kernel& kernel : op.kernels) {
    if (kernel.target.IsFallback()) continue;
    Kernel phase = scheduler.ForCpu(kernel.target);
    KeepToTask(phase.body, *phased, op, program);
    for (const auto& [counter, count, setup] :
         std::views::reverse(phased->phases)) {
      phase.body.insert(phase.body.begin(), setup.begin(), setup.end());
      phase.body = ListOf(For(counter, Index(0), count, std::move(phase.body),
                              LoopKind::kRolled));
    }
    PutFirst(std::move(phase), phased->test, kernel);
  }
  op.kind = std::max(op.kind, tiled.kind);
  op.is_phased = true;
  op.levels.merge(tiled.levels);
}

}  // namespace sluice::analyzer
