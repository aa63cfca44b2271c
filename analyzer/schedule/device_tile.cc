#include "analyzer/schedule/device_tile.h"

#include <algorithm>
#include <set>
#include <string>

#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/library.h"
#include "analyzer/transform/sure_loads.h"

namespace sluice::analyzer {
namespace {

constexpr int kThreadsAcross = 16;
constexpr int kPointsAcross = 4;
constexpr int kTermsAtOnce = 16;
// This many buffers of doubles fit in the 32 KiB that OpenCL promises.
constexpr size_t kMaxBuffers = 3;

const Stmt& HotLoopOf(const Tiling& tiling) {
  return std::ranges::find_if(tiling.segments, &Tiling::Segment::is_hot)
      ->stmts.front();
}

// The hot loop's body. The loads that every iteration makes, and that a whole
// row or a whole lane of the tile shares, are marked as packed.
Stmts WithSharedLoads(const Tiling& tiling, const KernelScheduler& scheduler) {
  const Region& region = scheduler.region();
  const Stmt& hot = HotLoopOf(tiling);
  VariableSet own = Assigned(hot.body);
  own.insert(tiling.vectors.begin(), tiling.vectors.end());
  own.erase(tiling.lanes->variable);
  std::set<int> written;
  for (const int index : AccessesIn(Only(scheduler.op().nest))) {
    if (region.accesses[index].writes)
      written.insert(region.accesses[index].base);
  }
  const auto may_change = [&](const Expr& part) {
    return part.access >= 0 &&
           !region.accesses[part.access].is_memory_invariant &&
           written.contains(region.accesses[part.access].base);
  };
  std::set<std::string> shared;
  Stmts body = hot.body;
  ReplaceExprs(body, [&](const Expr& part) -> ExprPtr {
    if (part.kind != Expr::Kind::kLoad) return nullptr;
    const auto load = std::make_shared<Expr>(part);
    if (shared.size() < kMaxBuffers && IsAlwaysRead(part, hot) &&
        !Reads(load, own) && !Any(load, may_change) &&
        Reads(load, {hot.variable}) &&
        Reads(load, {tiling.lanes->variable}) !=
            Reads(load, {tiling.rows->variable}))
      shared.insert(KeyOf(load));
    load->staging.is_packed = shared.contains(KeyOf(load));
    return load;
  });
  return body;
}

}  // namespace

bool SuitsDevice(const Tiling& tiling, const Op& op) {
  const auto is_split = [&](const Stmt* loop) {
    return loop != nullptr && loop->args.empty() &&
           op.DimensionOf(loop->loop) >= 0;
  };
  const Stmt& hot = HotLoopOf(tiling);
  // Points past the op's edge compute on zeros, which must do no harm.
  bool is_harmless = true;
  VisitExprs(hot.body, [&](const Expr& part) {
    is_harmless &= !RunsByLane(part) && !Calls(part, "sqrt");
  });
  return is_split(tiling.lanes) && is_split(tiling.rows) && is_harmless &&
         tiling.uneven.empty() && tiling.paired.empty() &&
         std::ranges::count_if(tiling.segments, &Tiling::Segment::is_hot) ==
             1 &&
         op.DimensionOf(hot.loop) < 0 && !Any(hot.body, IsLoop);
}

std::vector<int> TileAxes(const Tiling& tiling, const Op& op) {
  std::vector<int> axes = {op.DimensionOf(tiling.lanes->loop),
                           op.DimensionOf(tiling.rows->loop)};
  if (op.dimensions.size() == kMaxSplitDimensions)
    axes.push_back(3 - axes[0] - axes[1]);
  return axes;
}

Stmts ScheduleDeviceTile(const Tiling& tiling, Stmts otherwise,
                         KernelScheduler& scheduler) {
  const Stmt& hot = HotLoopOf(tiling);
  Strip terms = scheduler.NewStrip("term", kTermsAtOnce);
  terms.packs = true;
  Stmts nest;
  for (const Tiling::Segment& segment : tiling.segments) {
    if (!segment.is_hot) {
      nest.push_back(Block(LoopKind::kSerial, scheduler.Plain(segment.stmts)));
      continue;
    }
    Stmt loop = scheduler.TaskLoop(hot, WithSharedLoads(tiling, scheduler));
    nest.push_back(
        Block(LoopKind::kLanes, ListOf(InStrips(std::move(loop), terms))));
  }
  for (const int axis : {0, 1}) {
    Strip strip = scheduler.NewStrip(axis == 0 ? "lane" : "row", kPointsAcross,
                                     kThreadsAcross);
    strip.axis = axis;
    strip.outside_of = tiling.rows->variable;
    const Stmt& loop = *(axis == 0 ? tiling.lanes : tiling.rows);
    nest = ListOf(InStrips(For(loop.variable, scheduler.Begin(loop),
                               scheduler.End(loop), std::move(nest)),
                           strip));
  }
  for (const LoopList* loops : {&tiling.inside, &tiling.outside}) {
    for (const Stmt* loop : *loops)
      nest = ListOf(scheduler.TaskLoop(*loop, std::move(nest)));
  }
  return ListOf(If(Less(scheduler.Begin(hot), scheduler.End(hot)),
                   std::move(nest), std::move(otherwise)));
}

}  // namespace sluice::analyzer
