// Carries out one rank's commands, each as soon as the earlier ones that touch
// its bytes have finished. Transfers go before kernels, oldest first, and none
// blocks, so they overlap with kernels that come earlier in the program.
//
// All ranks' commands follow one order, and the oldest that is unfinished
// anywhere is never held back. So the ranks cannot deadlock.
#ifndef SLUICE_RUNTIME_CLUSTER_EXECUTOR_H_
#define SLUICE_RUNTIME_CLUSTER_EXECUTOR_H_

#include <deque>
#include <functional>
#include <vector>

#include "runtime/cluster/command.h"
#include "runtime/cluster/image.h"
#include "runtime/cluster/progress_thread.h"

namespace sluice::runtime {

class Executor {
 public:
  // It looks this far ahead of the oldest unfinished command.
  static constexpr std::size_t kLookAhead = 256;

  // `run` gets a kRun whose pointers are this rank's.
  Executor(ProgressThread& progress, std::function<void(const Command&)> run)
      : progress_(progress),
        is_root_(progress.rank() == 0),
        run_(std::move(run)) {}

  const Image& image() const { return image_; }
  std::size_t size() const { return entries_.size(); }
  int waiting_runs() const { return waiting_runs_; }

  void Add(Command command);
  // Whether an unfinished command conflicts with touching the program's bytes.
  bool Conflicts(const Interval& bytes, bool writes) const;

  // Each returns whether it has finished a command.
  bool Transfer();
  bool RunOne();

 private:
  struct Entry {
    Command command;
    std::uint64_t position = 0;
    std::vector<Job::Use> uses = {};
    int blockers = 0;
    std::vector<Entry*> followers = {};
    ProgressThread::DataMessagePtr message = nullptr;
    bool is_done = false;
  };
  struct Sent {
    std::uint64_t position;
    ProgressThread::DataMessagePtr message;
  };

  void Admit();
  ProgressThread::DataMessagePtr NewData(const Command& command);
  void Recycle(const ProgressThread::DataMessagePtr& message);
  bool Send(const Entry& entry);
  void Unpack(const Entry& entry);
  bool Attempt(Entry& entry);
  void Finish(Entry& entry);

  ProgressThread& progress_;
  const bool is_root_;
  const std::function<void(const Command&)> run_;
  Image image_;
  std::deque<Entry> entries_;
  // The first so many have their blockers counted.
  std::size_t admitted_ = 0;
  std::uint64_t added_ = 0;
  int waiting_runs_ = 0;
  std::vector<Sent> sent_;
  std::size_t outgoing_bytes_ = 0;
  std::size_t incoming_bytes_ = 0;
  std::vector<Message> spares_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_EXECUTOR_H_
