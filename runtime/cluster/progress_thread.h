// A rank's end of the network. A thread that waits moves messages by polling.
// While it computes, a thread of the progress's does so now and then, and also
// ends the process if rank 0, or on rank 0 any other, falls silent.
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
  struct Parcel {
    int peer = 0;
    Message bytes;
    Transport::Ticket ticket = 0;
    std::atomic<bool> is_done = false;
  };
  using ParcelPtr = std::shared_ptr<Parcel>;
  struct Letter {
    int sender;
    Message bytes;
  };

  // With 0 seconds, it waits for a silent rank for ever.
  ProgressThread(Transport& transport, int patience_seconds);

  int rank() const { return rank_; }
  int size() const { return size_; }

  // Letters from one rank arrive in order.
  void Post(int peer, Message bytes);
  std::optional<Letter> Collect();
  Letter AwaitLetter();

  // Both ends give a parcel the same number and size. Requires that it is
  // received in order with those whose numbers differ by a multiple of 32,000.
  void Send(const ParcelPtr& parcel, unsigned number);
  void Receive(const ParcelPtr& parcel, unsigned number);

  // Moves what it can, and returns whether anything has finished.
  bool Poll();
  // Polls, and rests the longer the longer nothing has happened. `since` is 0
  // at first, and after the caller has done anything.
  void Idle(std::int64_t& since);
  // Other ranks share this one's CPUs, so it should not spin.
  void SetCrowded() { is_crowded_ = true; }

  // Returns when all ranks have called it. Every later call waits for ever.
  void Finish();

 private:
  static void* Main(void* progress);
  void Tick();
  void Start(const ParcelPtr& parcel, int tag, bool is_outgoing);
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
  std::vector<ParcelPtr> under_way_;
  std::deque<ParcelPtr> inbox_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_PROGRESS_THREAD_H_
