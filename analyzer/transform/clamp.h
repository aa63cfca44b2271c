// A test of a loop counter, as in a padded convolution, puts a branch in the
// innermost loop. This turns such tests into the loops' bounds.
#ifndef SLUICE_ANALYZER_TRANSFORM_CLAMP_H_
#define SLUICE_ANALYZER_TRANSFORM_CLAMP_H_

#include <optional>
#include <vector>

#include "analyzer/analysis/region.h"

namespace sluice::analyzer {

// What must be at least zero for a branch with one arm to run it. Empty for
// any other statement, or if there are no such values.
std::vector<Polynomial> ConditionsOf(const Stmt& stmt, const Region& region);

// The statements, under a branch on any such conditions.
Stmts Tested(Stmts stmts, const std::vector<Polynomial>& conditions,
             Region& region);

// A *clamped* kFor has two `args`, and skips the iterations below the first and
// from the second on. The outermost loop is never clamped. Absent if no loop
// could be.
std::optional<Region> ClampLoops(const Region& region);

// Makes the loop skip the iterations where `value`, which is linear in its
// counter, is negative. False if it cannot. With `may_assume`, the counter may
// have a stride as its factor, which the guard must then find positive.
bool Clamp(Stmt& loop, const Polynomial& value, Region& region,
           bool may_assume = false);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_CLAMP_H_
