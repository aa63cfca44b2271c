// What an innermost loop can keep in registers.
#ifndef SLUICE_ANALYZER_SCHEDULE_FIXED_H_
#define SLUICE_ANALYZER_SCHEDULE_FIXED_H_

#include <map>
#include <string>
#include <vector>

#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// By KeyOf.
using Loads = std::map<std::string, ExprPtr>;

// The outermost loads that the statements themselves are sure to make, and that
// give the same whatever values the variables `changing` have.
Loads FixedLoads(const Region& region, StmtSpan stmts,
                 const VariableSet& changing);

// A store to each place that the loop can hold: the only one that it touches
// through that base, and one that is sure to be memory.
std::vector<const Stmt*> FixedPlaces(const Plan& plan, const Stmt& loop);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_FIXED_H_
