// Runs a program under the recorder, and collects all that it did.
#ifndef SLUICE_TOOLS_VERIFY_OBSERVATION_H_
#define SLUICE_TOOLS_VERIFY_OBSERVATION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/system/process.h"
#include "tools/verify/input_replay.h"

namespace sluice::tools {

struct HeapBlock {
  // Counts the main thread's large allocations from 1. Zero on other threads.
  uint64_t number = 0;
  uint64_t size = 0;
  // Of the contents, less every word that could be an address.
  uint64_t hash = 0;
  // Empty if the log was full.
  std::string contents{};
};

struct ChangedFile {
  // What the run left. Nothing if it removed the file.
  std::optional<std::string> contents{};
  bool existed = false;
  // A copy of what it held before, if one could be made.
  Path backup{};
};

struct Observation {
  // Its time leaves out that spent on recording the heap.
  Outcome outcome;
  // Sorted by number, size and hash.
  std::vector<HeapBlock> blocks;
  // Disjoint address ranges that were mapped at some time: begin to end.
  std::map<uint64_t, uint64_t> mappings;
  std::map<std::string, ChangedFile> files;
  bool read_clocks = false;

  bool IsAddress(uint64_t word) const;
};

// The recorder writes to `log`, and replays the clocks that the run with the
// log `replay` read, if that is given. Files that the runtime writes on request
// (statistics, traces) are left out.
absl::StatusOr<Observation> Observe(Command command, InputReplay& input,
                                    const Path& log, const Path& replay);

// Puts the files that a run changed back as they were before it.
absl::Status RestoreFiles(const Observation& observation);

// Puts those files back as the run left them.
absl::Status ReapplyFiles(const Observation& observation);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_VERIFY_OBSERVATION_H_
