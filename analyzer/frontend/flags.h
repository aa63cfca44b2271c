// Chooses which of the host compiler's flags Clang gets.
#ifndef SLUICE_ANALYZER_FRONTEND_FLAGS_H_
#define SLUICE_ANALYZER_FRONTEND_FLAGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sluice::analyzer {

// Keeps the flags that bear on what the source means. Fails on one that changes
// it in a way that kernels would not follow.
absl::StatusOr<std::vector<std::string>> FlagsForClang(
    const std::vector<std::string>& flags, bool is_cxx = false);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_FLAGS_H_
