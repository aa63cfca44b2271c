#include "tools/inspect/verify/compare.h"

#include "tools/inspect/verify/compare_contents.h"

namespace sluice::tools {
namespace {

// The runtime writes messages to standard error, as about a memory budget.
std::string WithoutOwnMessages(std::string text) {
  for (size_t at = 0; (at = text.find("sluice: ", at)) != std::string::npos;) {
    const size_t end = text.find('\n', at);
    text.erase(at, end == std::string::npos ? end : end + 1 - at);
  }
  return text;
}

std::string ProgramsErrors(const Observation& run) {
  return WithoutOwnMessages(run.outcome.err);
}

std::string ProgramsOutput(const Observation& run) {
  return run.has_one_stream ? WithoutOwnMessages(run.outcome.out)
                            : run.outcome.out;
}

void CompareStream(const Runs& runs, const std::string& name,
                   std::string (*text_of)(const Observation&),
                   Comparison& result) {
  const std::string again = runs.again ? text_of(*runs.again) : "";
  const std::string difference =
      CompareContents({runs.reference, text_of(runs.reference)},
                      {runs.sluice, text_of(runs.sluice)},
                      runs.again ? &again : nullptr, name, result.ignored);
  if (!difference.empty())
    result.differences.push_back(name + " " + difference);
}

}  // namespace

Comparison Compare(const Runs& runs) {
  Comparison result;
  CompareStream(runs,
                runs.sluice.has_one_stream ? "the output" : "standard output",
                ProgramsOutput, result);
  CompareStream(runs, "standard error", ProgramsErrors, result);
  const Outcome& a = runs.reference.outcome;
  const Outcome& b = runs.sluice.outcome;
  if (a.Ending() != b.Ending()) {
    result.differences.push_back("the exit status differs" +
                                 Sides(a.Ending(), b.Ending()));
  }
  CompareFiles(runs, result);
  const size_t before_memory = result.differences.size();
  // A run that a signal ended has not logged the memory that it still held.
  if (a.signal == b.signal) {
    CompareStatics(runs, result);
    CompareHeaps(runs, result);
  }
  result.is_all_contested &= result.differences.size() == before_memory;
  return result;
}

}  // namespace sluice::tools
