// A floating-point running sum, such as a loss, must be added in order, which
// would keep its whole loop serial. This takes such sums out of a loop whose
// iterations will run out of order.
#ifndef SLUICE_ANALYZER_TRANSFORM_ACCUMULATORS_H_
#define SLUICE_ANALYZER_TRANSFORM_ACCUMULATORS_H_

#include "analyzer/transform/sparse.h"

namespace sluice::analyzer {

struct Accumulators {
  VariableSet variables;
  std::set<int> bases;
};

// The written bases through which the loop touches only places that stay put.
std::set<int> StationaryBases(const Region& region);

// Each update becomes calls that keep its terms, and moves to sparse.ordered.
// False if anything else reads an accumulator.
bool DeferAccumulators(Region& region, const Accumulators& accumulators,
                       Sparse& sparse, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_ACCUMULATORS_H_
