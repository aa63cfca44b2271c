// A loop that must keep its order can still compute its terms in vector lanes,
// a strip ahead of the part that needs them. A long sum of floats can even add
// them in lanes, with the same bits: see emit/sums.inc.
#ifndef SLUICE_ANALYZER_SCHEDULE_STAGING_H_
#define SLUICE_ANALYZER_SCHEDULE_STAGING_H_

#include <optional>

#include "analyzer/schedule/kernel_scheduler.h"

namespace sluice::analyzer {

// Whether the loop only sums terms that seldom cancel, and may be long. It then
// gains from being an op although no tasks can divide it.
bool IsLongSum(const Stmt& loop, Dependences& dependences, Program& program);

// For an innermost loop. `body` does what its own does, with `held` in place of
// some memory. Absent if too little could run ahead. With `is_rare`, only math
// calls are worth the extra code.
std::optional<Stmt> ScheduleStaged(const Stmt& loop, const Stmts& body,
                                   const VariableSet& held, bool is_rare,
                                   KernelScheduler& scheduler);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_STAGING_H_
