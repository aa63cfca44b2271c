// Users and planners need to see what a run did. This counts each op's calls
// and times, and keeps a bounded timeline and op graph, for SLUICE_STATS,
// SLUICE_TRACE and SLUICE_RECORD. Thread-safe, except that calls of Register
// must not overlap.
#ifndef SLUICE_RUNTIME_RECORD_RECORDER_H_
#define SLUICE_RUNTIME_RECORD_RECORDER_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string_view>

#include "nic/modes/relay.h"
#include "placement/cluster/spread.h"
#include "placement/devices/cost_book.h"
#include "runtime/base/options.h"
#include "runtime/base/page_memory.h"
#include "runtime/call/footprint.h"
#include "runtime/call/request.h"
#include "runtime/include/abi.h"

namespace sluice::runtime {

// What sluice_op::state points to. The names are copies, which outlast dlclose.
struct OpRecord {
  void CountFailedGuard(std::string_view test, std::array<long, 2> values) {
    if (guards_failed++ > 0) return;
    test.copy(failed_test.data(), failed_test.size() - 1);
    failed_values = values;
  }

  std::size_t index = 0;
  std::string_view file;
  std::string_view function;
  int line = 0;
  const OpRecord* previous = nullptr;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> tasks = 0;
  std::atomic<std::uint64_t> fused = 0;
  std::atomic<std::uint64_t> kept = 0;
  std::atomic<std::uint64_t> guards_failed = 0;
  // Of the first failure, as sluice_fail_guard takes them.
  std::array<char, 256> failed_test = {};
  std::array<long, 2> failed_values = {};
  std::atomic<std::uint64_t> work = 0;
  std::atomic<std::uint64_t> nanoseconds = 0;
  // How the ranks were to share its latest large call, if there are any.
  std::atomic<const char*> layout = nullptr;
  // The rest is a speculative loop's, for which this says how it fares.
  std::atomic<const char*> verdict = nullptr;
  std::atomic<std::uint64_t> iterations = 0;
  std::atomic<std::uint64_t> conflicts = 0;
  // Estimates of what it takes as written, and of what tasks have saved.
  std::atomic<std::int64_t> written_nanoseconds = 0;
  std::atomic<std::int64_t> saved_nanoseconds = 0;
};

// Of the host's memory and the devices' together.
struct CacheCounts {
  // Uses of a block by a task.
  std::atomic<std::uint64_t> hits = 0;
  std::atomic<std::uint64_t> evictions = 0;
  std::atomic<std::uint64_t> peak_device_bytes = 0;
  // The rest are the host's alone. Its hits are its uses less its loads.
  std::atomic<std::uint64_t> uses = 0;
  std::atomic<std::uint64_t> stray_bytes = 0;
};

// Of the MPI ranks. Bytes are the program's data, without commands.
struct ClusterCounts {
  struct Rank {
    std::atomic<std::uint64_t> tasks = 0;
    std::atomic<std::uint64_t> bytes_sent = 0;
    std::atomic<std::uint64_t> bytes_received = 0;
  };

  int ranks = 0;
  placement::Link link;
  std::atomic<std::uint64_t> calls_everywhere = 0;
  std::atomic<std::uint64_t> bytes_between_others = 0;
  std::array<Rank, placement::kMaxRanks> by_rank;
};

class Recorder {
 public:
  // Workers' tracks are their cores. The program's threads' tracks follow.
  static constexpr int kFirstProgramTrack = 1000;

  static constexpr int kMoverTrack = kFirstProgramTrack - 1;
  static constexpr int kFirstRankTrack = kMoverTrack - placement::kMaxRanks;

  enum Transfer : std::uint8_t {
    kUpload,
    kDownload,
    // Of the host's blocks. A stall is a load that a ready task waits for.
    kStall,
    kPrefetch,
    kEvict,
    kWriteBack,
    kNone
  };

  struct Run {
    int track;
    int device;
    std::int64_t start;
    std::int64_t end;
    bool in_place;
  };

  explicit Recorder(const Options& options);

  bool enabled() const { return enabled_; }
  nic::RelayCounts& card() { return card_; }
  CacheCounts& cache() { return cache_; }
  std::uint64_t bytes_loaded() const {
    return bytes_moved_[kUpload] + bytes_moved_[kStall] +
           bytes_moved_[kPrefetch];
  }
  std::uint64_t evictions() const {
    return cache_.evictions + transfers_[kEvict].tasks +
           transfers_[kWriteBack].tasks;
  }
  ClusterCounts& cluster() { return cluster_; }

  // Throws std::bad_alloc.
  OpRecord* Register(const sluice_op& op);

  // Notes one call of an op, and returns its place in the op graph, or -1.
  int AddCall(OpRecord& op, const Request& request);
  void AddDrainAfter(int call);

  // Notes one run of a kernel, for the call that has that place.
  void AddRun(OpRecord& op, int call, const Run& run);
  void AddTransfer(Transfer transfer, std::uint64_t bytes, const Run& run);
  // Another rank has just said that it ran its part of the call.
  void AddRankRun(OpRecord& op, int call, int rank, std::int64_t nanoseconds);
  void AddRankTransfer(int from, int to, std::uint64_t bytes);
  // What the call would take on a device, going by others of its shape.
  void AddKnownCost(int call, int device, double seconds);

  // Writes the files that were asked for, or a line about each that it cannot.
  void WriteFiles() const;

 private:
  struct Event {
    const OpRecord* op;  // Stored last, atomically.
    Run run;
  };

  struct Call {
    struct Range {
      Interval bytes;
      bool writes;
      std::array<double, placement::kMaxDims> periods;
    };

    const OpRecord* op;         // Stored last, atomically.
    std::uint64_t nanoseconds;  // Added to atomically.
    // Of its runs, also atomic: a bit for each track, the first start, the last
    // end. All are 0 before the first.
    std::uint64_t tracks[4];
    std::int64_t start;
    std::int64_t end;
    // Also atomic: where it ran, and what is known of the other devices.
    int device;
    placement::ByDevice<double> known_costs;
    bool is_drained;
    placement::Point extent;
    unsigned layouts;
    std::size_t range_count;
    std::array<Range, kMaxAccesses> ranges;
  };

  void AddEvent(const OpRecord& op, const Run& run);
  template <typename Json>
  Json CacheStats() const;
  template <typename Json>
  Json ClusterStats(Json& by_device) const;
  void WriteGraph(std::FILE* file) const;
  void WriteStats(std::FILE* file) const;
  void WriteTrace(std::FILE* file) const;

  const Options& options_;
  const bool enabled_;
  const std::int64_t start_;
  Arena arena_;
  std::span<Event> events_;
  std::span<Call> calls_;
  std::atomic<const OpRecord*> latest_ = nullptr;
  alignas(128) std::atomic<std::size_t> event_count_ = 0;
  std::atomic<std::size_t> call_count_ = 0;
  placement::ByDevice<std::atomic<std::uint64_t>> tasks_by_device_ = {};
  std::array<OpRecord, kNone> transfers_;
  std::array<std::atomic<std::uint64_t>, kNone> bytes_moved_ = {};
  nic::RelayCounts card_;
  CacheCounts cache_;
  ClusterCounts cluster_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_RECORD_RECORDER_H_
