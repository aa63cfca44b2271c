// `sluice analyze --emit-openmp` offers a patch that needs no Sluice to build.
// A directive has no runtime behind it, so it suits fewer loops than an op
// does. This finds the loops whose results stay the same, and writes their
// clauses.
#ifndef SLUICE_ANALYZER_REPORT_OPENMP_H_
#define SLUICE_ANALYZER_REPORT_OPENMP_H_

#include <vector>

#include "analyzer/report/loop_table.h"

namespace sluice::analyzer {

// Adds a pragma for each outermost loop of the functions that can take one, and
// a note for each independent loop that cannot.
void FindPragmas(const std::vector<const Function*>& functions,
                 const ReportOptions& options, LoopTable& table,
                 Report& report);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_OPENMP_H_
