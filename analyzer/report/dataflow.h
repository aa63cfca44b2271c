// What a function's loops and calls read and write, in the function's own
// names.
#ifndef SLUICE_ANALYZER_REPORT_DATAFLOW_H_
#define SLUICE_ANALYZER_REPORT_DATAFLOW_H_

#include <string>
#include <vector>

#include "analyzer/report/loop_table.h"

namespace sluice::analyzer {

// In source order: its ops, its calls, and the other loops and block moves.
std::vector<Report::Step> Steps(const Function& function, LoopTable& table);

// What one call of ReportOptions::function does, with its helpers followed and
// the loops around ops unrolled. Fails with InvalidArgument, and says what to
// change, if there is no such function or a size has no value.
absl::StatusOr<std::vector<Report::Execution>> Executions(
    const ReportOptions& options, LoopTable& table,
    std::vector<std::string>& notes);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_DATAFLOW_H_
