// Many loops are independent only if their arrays do not overlap. An op tests
// that in generated code, but an OpenMP `if` clause must be one expression in
// the source's own names. This writes that expression.
#ifndef SLUICE_ANALYZER_REPORT_SOURCE_GUARD_H_
#define SLUICE_ANALYZER_REPORT_SOURCE_GUARD_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analyzer/analysis/dependence.h"

namespace sluice::analyzer {

// False if the region has no counted loop, or is known to be too small.
bool IsWorthThreads(const Region& region);

struct SourceGuard {
  // They may be evaluated in order until one is false. If none is, the loop is
  // large, and what the dependence tests assumed holds. They may use the
  // helpers that tools/inspect/analyze/openmp_patch.cc adds.
  std::vector<std::string> tests;
  // The IR has no source types. These constant expressions are true if the
  // names in the tests have the types that were taken for granted.
  std::set<std::string> premises;
};

// With `types_separate`, a store is taken to change no value of another type,
// characters apart.
absl::StatusOr<SourceGuard> WriteSourceGuard(const Dependences& dependences,
                                             bool is_cxx, bool types_separate);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_SOURCE_GUARD_H_
