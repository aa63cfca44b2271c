// MPI moves messages only while it is called. A thread that waits polls it
// here; while that thread computes, a progress thread polls now and then. That
// one also ends the process if rank 0, or on rank 0 any other, falls silent.
//
// Thread-safe, and never destroyed.
#ifndef SLUICE_RUNTIME_CLUSTER_PROGRESS_THREAD_H_
#define SLUICE_RUNTIME_CLUSTER_PROGRESS_THREAD_H_

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "placement/cluster/spread.h"
#include "runtime/cluster/holders.h"
#include "runtime/cluster/message.h"
#include "runtime/cluster/transport.h"

namespace sluice::runtime {

// Says why on standard error, and exits with status 1. The launcher ends the
// other ranks.
[[noreturn]] void EndJob(const std::string& why);

class ProgressThread {
 public:
  // A block of data on its way.
  struct DataMessage {
    int peer = 0;
    Message bytes;
    Transport::Ticket ticket = 0;
    std::atomic<bool> is_done = false;
  };
  using DataMessagePtr = std::shared_ptr<DataMessage>;
  struct ControlMessage {
    int sender;
    Message bytes;
  };

  // With 0 seconds, it waits for a silent rank for ever.
  ProgressThread(Transport& transport, int patience_seconds);

  int rank() const { return rank_; }
  int size() const { return size_; }

  // Control messages from one rank arrive in order.
  void Post(int peer, Message bytes);
  std::optional<ControlMessage> Collect();
  ControlMessage AwaitControl();

  // Both ends give a message the same number and size. Requires that it is
  // received in order with those whose numbers differ by a multiple of 32,000.
  void Send(const DataMessagePtr& message, unsigned number);
  void Receive(const DataMessagePtr& message, unsigned number);

  // Moves what it can, and returns whether anything has finished.
  bool Poll();
  // Polls, and sleeps longer as the quiet goes on. `since` is 0 at first, and
  // after the caller has done anything.
  void Idle(std::int64_t& since);
  // Other ranks share this one's CPUs, so it should not spin.
  void SetCrowded() { is_crowded_ = true; }

  // Returns when all ranks have called it. Every later call waits for ever.
  void Finish();

 private:
  static void* Main(void* progress);
  void Tick();
  void Start(const DataMessagePtr& message, int tag, bool is_outgoing);
  bool Progress();

  Transport& transport_;
  const int rank_;
  const int size_;
  const int patience_seconds_;
  std::atomic<bool> is_crowded_ = false;
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> is_finished_ = false;
  std::atomic<RankSet> wants_beat_ = 0;
  // Ticks, which stop while the job is suspended.
  std::array<std::atomic<int>, placement::kMaxRanks> silence_ = {};

  std::mutex mutex_;  // Guards the transport and the rest.
  std::vector<DataMessagePtr> under_way_;
  std::deque<DataMessagePtr> inbox_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_PROGRESS_THREAD_H_
