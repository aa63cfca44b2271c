// The text of `sluice run --report`.
#ifndef SLUICE_TOOLS_INSPECT_PROFILE_EXPLAIN_H_
#define SLUICE_TOOLS_INSPECT_PROFILE_EXPLAIN_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tools/inspect/source_lines.h"

namespace sluice::tools {

// What the profiler saw, by source line.
struct Profile {
  using Frame = SourceFrame;
  struct Stack {
    // Innermost first, with those of inlined functions.
    std::vector<Frame> frames;
    std::uint64_t count = 0;
    double seconds = 0;
  };

  // Of the main thread's CPU time.
  double seconds_in_runtime = 0;
  // A part of that.
  double seconds_speculating = 0;
  std::vector<Stack> samples;
  std::vector<Stack> drains;
};

// `analysis` is from `sluice analyze --format json`, and `stats` from
// SLUICE_STATS. Either may be empty.
std::string Explain(const Profile& profile, const std::string& analysis,
                    const std::string& stats, double seconds);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_PROFILE_EXPLAIN_H_
