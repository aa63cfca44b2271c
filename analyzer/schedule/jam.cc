#include "analyzer/schedule/jam.h"

#include <algorithm>

#include "analyzer/analysis/liveness.h"
#include "analyzer/schedule/clamp.h"
#include "analyzer/schedule/cost.h"
#include "analyzer/schedule/tiling.h"

namespace sluice::analyzer {
namespace {

// Enough chains to keep a core busy, and few enough rows to stay in its cache.
constexpr int kRows = 8;
// Neighbouring columns share vectors, and long runs of them are prefetched.
constexpr int kColumns = 256;

}  // namespace

std::optional<Jam> FindJam(const Stmt& loop, Dependences& dependences) {
  const Region& region = dependences.region();
  const auto is_free = [&](const Stmt& each) {
    return IsFree(each, each, region.loops[each.loop].outer, dependences);
  };
  const auto is_obstacle = [](const Stmt& stmt) {
    return (stmt.kind == Stmt::Kind::kDeclare && stmt.size) ||
           (IsLoop(stmt) && Find(stmt.body, IsLoop) != nullptr);
  };
  if (Find(loop.body, is_obstacle) != nullptr) return std::nullopt;
  const VariableSet changing = Assigned(Only(loop));
  Jam jam = {.width = kColumns};
  for (const Stmt& inner : loop.body) {
    if (inner.kind != Stmt::Kind::kFor || region.loops[inner.loop].breaks ||
        BoundsUse(inner, changing) || CallsLibrary(inner.body) ||
        Find(inner.body, [](auto& s) { return s.address != nullptr; }) ==
            nullptr) {
      continue;
    }
    const bool is_by_columns = Streams(region, inner.body, loop.loop);
    if (is_free(inner) &&
        (!is_by_columns || Streams(region, inner.body, inner.loop))) {
      continue;
    }
    jam.hoisted.push_back(&inner);
    if (!is_by_columns) jam.width = kRows;
  }
  if (jam.hoisted.empty() || !is_free(loop)) return std::nullopt;
  return jam;
}

}  // namespace sluice::analyzer
