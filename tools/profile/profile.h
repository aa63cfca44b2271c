// What the profiler saw, by source line.
#ifndef SLUICE_TOOLS_PROFILE_PROFILE_H_
#define SLUICE_TOOLS_PROFILE_PROFILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/system/files.h"

namespace sluice::tools {

struct Profile {
  struct Frame {
    std::string function;
    // Absolute, if it is known.
    std::string file;
    int line = 0;
  };
  struct Stack {
    // Innermost first, with those of inlined functions.
    std::vector<Frame> frames;
    std::uint64_t count = 0;
    double seconds = 0;
  };

  // Of the main thread's CPU time.
  double seconds_in_runtime = 0;
  std::vector<Stack> samples;
  std::vector<Stack> drains;
};

// Makes the file that the profiler fills.
absl::Status CreateProfileLog(const Path& log);

// Runs addr2line.
absl::StatusOr<Profile> ReadProfile(const Path& log, const Path& executable);

// The spelling of a source file's path that a Frame has.
std::string FullPath(const std::string& file);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_PROFILE_PROFILE_H_
