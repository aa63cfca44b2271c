// A report shows each function as a graph, whose nodes are its loops and calls.
// This finds what each reads and writes, by the names that the function's
// source uses, and lists the ops of one call for `sluice plan`.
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
