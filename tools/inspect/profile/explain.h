// The text of `sluice run --report`.
#ifndef SLUICE_TOOLS_INSPECT_PROFILE_EXPLAIN_H_
#define SLUICE_TOOLS_INSPECT_PROFILE_EXPLAIN_H_

#include <string>

#include "tools/inspect/profile/profile.h"

namespace sluice::tools {

// `analysis` is from `sluice analyze --format json`, and `stats` from
// SLUICE_STATS. Either may be empty.
std::string Explain(const Profile& profile, const std::string& analysis,
                    const std::string& stats, double seconds);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_PROFILE_EXPLAIN_H_
