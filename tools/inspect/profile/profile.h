// What the profiler saw, by source line.
#ifndef SLUICE_TOOLS_INSPECT_PROFILE_PROFILE_H_
#define SLUICE_TOOLS_INSPECT_PROFILE_PROFILE_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/inspect/source_lines.h"
#include "tools/system/files.h"

namespace sluice::tools {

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

// Makes the file that the profiler fills.
absl::Status CreateProfileLog(const Path& log);

// Runs addr2line.
absl::StatusOr<Profile> ReadProfile(const Path& log, const Path& executable);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_PROFILE_PROFILE_H_
