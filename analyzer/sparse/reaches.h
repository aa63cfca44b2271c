// Another rank can run a sparse loop's lists only if it is sent their data.
// This writes which bytes each cell and iteration stands for, and where the
// loop's pointers are.
#ifndef SLUICE_ANALYZER_SPARSE_REACHES_H_
#define SLUICE_ANALYZER_SPARSE_REACHES_H_

#include <string>

#include "analyzer/guard/ranges.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// Follows WriteCells. Gives the members of a sluice_sparse_call that follow its
// copies, each after a comma, or nothing if the loop cannot move. `parameters`
// are those of the struct `args_name`.
std::string WriteReaches(const Plan& plan, const VariableSet& parameters,
                         const std::string& args_name, RangeWriter& ranges,
                         CodeWriter& out);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPARSE_REACHES_H_
