// Takes the running sums, such as a loss, out of a loop whose iterations will
// run out of order.
#ifndef SLUICE_ANALYZER_SCHEDULE_ACCUMULATORS_H_
#define SLUICE_ANALYZER_SCHEDULE_ACCUMULATORS_H_

#include "analyzer/schedule/sparse.h"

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

#endif  // SLUICE_ANALYZER_SCHEDULE_ACCUMULATORS_H_
