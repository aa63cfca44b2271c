// A loop's guard in the names of the user's source, for an OpenMP `if` clause.
#ifndef SLUICE_ANALYZER_REPORT_SOURCE_GUARD_H_
#define SLUICE_ANALYZER_REPORT_SOURCE_GUARD_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analyzer/analysis/dependence.h"

namespace sluice::analyzer {

// False if the region has no counted loop, or is known to be too small.
bool IsWorthThreads(const Region& region);

// C expressions that may be evaluated in order until one is false. If none is,
// the loop is large, and what the dependence tests assumed holds. They may use
// SLUICE_APART(p, a, b, q, c, d): whether the bytes [p + a, p + b) and
// [q + c, q + d) are disjoint. With `types_separate`, a store of a float is
// taken to change no integer or pointer.
absl::StatusOr<std::vector<std::string>> SourceGuard(
    const Dependences& dependences, bool types_separate);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_SOURCE_GUARD_H_
