// Runs a program under the recorder, and collects all that it did.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_OBSERVATION_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_OBSERVATION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/inspect/verify/keeper.h"
#include "tools/inspect/verify/log_format.h"

namespace sluice::tools {

// A heap block at the end of its life, or a static array at exit.
struct MemoryBlock {
  // Counts the main thread's large allocations from 1. Zero on other threads.
  uint64_t number = 0;
  uint64_t size = 0;
  MemoryHashes hashes{};
  // Empty if the log was full.
  std::string contents{};
  CallStack stack{};
};

struct Observation {
  Path executable;
  // Its time leaves out that spent on recording.
  Outcome outcome;
  // Sorted by number, size and coarse hash.
  std::vector<MemoryBlock> blocks;
  // By name.
  std::map<std::string, std::vector<MemoryBlock>> statics;
  // Disjoint address ranges that were mapped at some time: begin to end.
  std::map<uint64_t, uint64_t> mappings;
  FileChanges files;
  // For a real run: those of `files` that changed while it lasted, but that may
  // be another process's, or a scratch file.
  std::set<Path> doubtful_files;
  // Whether `outcome.out` holds standard error too.
  bool has_one_stream = false;
  bool read_clocks = false;
  bool listed_new_names = false;
  bool left_children = false;

  bool IsAddress(uint64_t word) const;
};

// Makes `later`, a private run that followed the `real` one, fit to stand in
// for the `first`. Its view had to undo the real run, which is none of its
// doing.
void StandInForFirst(Observation& later, const Observation& first,
                     const Observation& real);

// Runs builds of one program, each from the same files and on the same input,
// and with the clock readings of the first. Only one run touches the real
// files. What the runtime writes on request, such as statistics, is left out.
class Observer {
 public:
  // `folder` holds the builds, and takes the logs.
  static absl::StatusOr<Observer> Create(const Path& folder, Words words);

  // `settings` are for its environment. Fails, with the reason, if the program
  // does something from which the user's files cannot be protected.
  absl::StatusOr<Observation> RunPrivately(const Path& executable,
                                           const Words& settings = {});

  // Once only, after the private run `first`. Prints the program's output.
  absl::StatusOr<Observation> RunForReal(const Path& executable,
                                         const Observation& first);

 private:
  Observer(Path folder, TempFolder layers, Words words);

  absl::StatusOr<Observation> Observe(const Path& executable,
                                      const Words& settings,
                                      const Privacy* privacy,
                                      std::optional<Obstacle>& obstacle);

  // Adds what the log or a watch has told of the real run.
  void AddRealChange(const Path& path, Former former, bool is_doubtful,
                     Observation& run);

  Path folder_;
  TempFolder layers_;
  Words words_;
  InputReplay input_;
  std::vector<InheritedFile> inherited_;
  EarlyCopies copies_;
  std::optional<Snapshot> snapshot_;
  Path first_log_;
  int runs_ = 0;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_OBSERVATION_H_
