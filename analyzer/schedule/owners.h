// A loop over a graph's edges adds to the row that each edge names. Its columns
// are free, but cores that divide a short row share every cache line of it. So
// tasks divide the rows instead: each goes through all the indices, and runs
// only the iterations whose *key* names a row that it owns. Each row's terms
// keep their order, and nothing needs inspecting but the keys' range.
#ifndef SLUICE_ANALYZER_SCHEDULE_OWNERS_H_
#define SLUICE_ANALYZER_SCHEDULE_OWNERS_H_

#include "analyzer/analysis/dependence.h"
#include "analyzer/schedule/op.h"

namespace sluice::analyzer {

class KernelScheduler;

// The symbol of an index that each iteration of the region's outermost loop
// reads, if `nest` is that loop, stores only to the short rows that the index
// names, and has no conflict between iterations where it differs. Else -1.
int FindKey(const Stmt& nest, Dependences& dependences);

// Gives the op a last dimension for that key.
void SplitByKey(Op& op, int key);

// The code for a task of such an op. `iteration` is the loop's scheduled body.
Stmts ScheduleOwners(Stmts iteration, KernelScheduler& scheduler);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_OWNERS_H_
