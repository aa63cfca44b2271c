// Clang must read the source as the host compiler does, but does not know all
// of GCC's flags. This picks the flags that bear on the source's meaning, and
// refuses those whose effect Sluice's kernels would not share.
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
