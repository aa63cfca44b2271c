// Takes the running sums, such as a loss, out of a loop whose iterations will
// run out of order.
#ifndef SLUICE_ANALYZER_SCHEDULE_ACCUMULATORS_H_
#define SLUICE_ANALYZER_SCHEDULE_ACCUMULATORS_H_

#include "analyzer/schedule/sparse.h"

namespace sluice::analyzer {

// An accumulator is a variable of `state`, or the one place that the loop
// touches through some base. Each update in `root` becomes calls that keep its
// terms, and moves to sparse.ordered. False if anything else reads one.
bool DeferAccumulators(const Region& region, const VariableSet& state,
                       Stmt& root, Sparse& sparse, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_ACCUMULATORS_H_
