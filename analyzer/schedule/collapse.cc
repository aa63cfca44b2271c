#include "analyzer/schedule/collapse.h"

#include <algorithm>

#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {

bool Continues(const Stmt& outer, const Stmt& inner, const Region& region) {
  const Loop& rows = region.loops[outer.loop];
  const Loop& columns = region.loops[inner.loop];
  if (outer.body.size() != 1 || !outer.args.empty() || !inner.args.empty() ||
      columns.step != 1 || columns.limits.size() != 1)
    return false;
  const auto runs_on = [&](int index) {
    const Access& access = region.accesses[index];
    const auto down = access.offset.Slope(rows.counter);
    const auto across = access.offset.Slope(columns.counter);
    Access start = access;
    start.offset = access.offset.Substitute(rows.counter, {})
                       .Substitute(columns.counter, {});
    if (!down || !across) return false;
    const Polynomial whole = *across * columns.limits[0];
    return region.IsInvariant(*across) && whole.IsTractable() &&
           *down == whole && !region.Moves(start, outer.loop) &&
           !region.Moves(start, inner.loop);
  };
  // Only addresses may tell the two counters apart.
  Stmts rest = inner.body;
  Edit(rest, [](Stmt& stmt) { stmt.address = nullptr; });
  ReplaceExprs(rest, [](const Expr& part) {
    return part.access >= 0 ? Zero(part.type) : nullptr;
  });
  const VariableSet used = Mentioned(rest);
  return !used.contains(outer.variable) && !used.contains(inner.variable) &&
         std::ranges::all_of(AccessesIn(inner.body), runs_on);
}

}  // namespace sluice::analyzer
