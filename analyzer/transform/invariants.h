// The host compiler cannot know that a loop's stores leave its other memory
// alone, so it would read row pointers and sums again in every iteration. The
// guard has shown that they do. These keep such values in variables.
#ifndef SLUICE_ANALYZER_TRANSFORM_INVARIANTS_H_
#define SLUICE_ANALYZER_TRANSFORM_INVARIANTS_H_

#include <functional>
#include <set>

#include "analyzer/analysis/region.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Puts variables in place of the invariant loads that each iteration of an
// innermost loop makes, and gives the statements that set them.
Stmts HoistInvariantLoads(Stmt& loop, const Region& region, Program& program);

// Has each iteration of an innermost loop make an invariant load only once.
void HoldRepeatedLoads(Stmt& loop, const Region& region, Program& program);

// Whether the store goes to one place throughout `nest`, and that is the only
// place of its base which the nest touches.
bool IsFixedPlace(const Stmt& store, StmtSpan nest, const Region& region);

// What must run before and after a nest whose places stand in variables.
struct HeldPlaces {
  Stmts loads;
  Stmts stores;
};

// Puts a variable in the place of each store for which `is_wanted` holds, and
// of all else that goes there. Those stores' places must be fixed.
HeldPlaces HoldPlaces(Stmts& nest,
                      const std::function<bool(const Stmt&)>& is_wanted,
                      const Region& region, Program& program);

// Keeps in a variable each fixed place that the nest stores to under a test, as
// it does a minimum and its index. The nest must either never read the place or
// do so in one of the accesses `sure`, which it makes whatever its tests say.
HeldPlaces HoldRareStores(Stmts& nest, const std::set<int>& sure,
                          const Region& region, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_INVARIANTS_H_
