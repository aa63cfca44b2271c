// Counts what each op did and keeps a bounded timeline, for SLUICE_STATS and
// SLUICE_TRACE. Thread-safe, except that calls of Register must not overlap.
#ifndef SLUICE_RUNTIME_RECORDER_H_
#define SLUICE_RUNTIME_RECORDER_H_

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string_view>

#include "runtime/abi.h"
#include "runtime/options.h"
#include "runtime/page_memory.h"

namespace sluice::runtime {

// What sluice_op::state points to. The names are copies, which outlast dlclose.
struct OpRecord {
  std::size_t index = 0;
  std::string_view file;
  std::string_view function;
  int line = 0;
  const OpRecord* previous = nullptr;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> tasks = 0;
  std::atomic<std::uint64_t> guards_failed = 0;
  std::atomic<std::uint64_t> nanoseconds = 0;
};

class Recorder {
 public:
  // Workers' tracks are their cores. The program's threads' tracks follow.
  static constexpr int kFirstProgramTrack = 1000;

  explicit Recorder(const Options& options);

  bool enabled() const { return enabled_; }

  // Throws std::bad_alloc.
  OpRecord* Register(const sluice_op& op);

  // Notes one run of a kernel.
  void AddRun(OpRecord& op, int track, std::int64_t start, std::int64_t end,
              bool in_place);

  // Writes the files that were asked for, or a line about each that it cannot.
  void WriteFiles() const;

 private:
  struct Event {
    const OpRecord* op;  // Stored last, atomically.
    std::int64_t start;
    std::int64_t end;
    int track;
    bool in_place;
  };

  void WriteStats(std::FILE* file) const;
  void WriteTrace(std::FILE* file) const;

  const Options& options_;
  const bool enabled_;
  const std::int64_t start_;
  Arena arena_;
  std::span<Event> events_;
  std::atomic<const OpRecord*> latest_ = nullptr;
  alignas(128) std::atomic<std::size_t> event_count_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_RECORDER_H_
