// No guard can test beforehand an assertion on the floating-point values that a
// loop computes. So kernels only note a failure. The loop then runs again as
// written, and aborts where the serial program does.
#ifndef SLUICE_ANALYZER_ANALYSIS_ASSERTIONS_H_
#define SLUICE_ANALYZER_ANALYSIS_ASSERTIONS_H_

#include "analyzer/analysis/region.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Whether the statement is a branch to the failure of an assertion.
bool IsAssertion(const Stmt& stmt);

// Makes the region's assertions set Region::failure. Gives false,
// and changes nothing, unless a second run would compute the same values.
bool DeferAssertions(Region& region, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_ASSERTIONS_H_
