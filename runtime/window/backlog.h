// Everything that one thread has submitted and that the program cannot see yet:
// calls held back for fusion, ops in the window, and results that are still on
// a device or a rank. The program must wait before it touches any of their
// bytes, so this class answers for all three, and hears of the writes to packed
// operands. It also keeps sluice_thread's `pending` and `least_work`. Only its
// own thread may call it.
#ifndef SLUICE_RUNTIME_WINDOW_BACKLOG_H_
#define SLUICE_RUNTIME_WINDOW_BACKLOG_H_

#include <functional>
#include <optional>

#include "runtime/window/fuser.h"
#include "runtime/window/packed_operands.h"
#include "runtime/window/remote_memory.h"
#include "runtime/window/task_policy.h"

namespace sluice::runtime {

class Backlog {
 public:
  // `pool` makes the workers' pool at first use, or throws std::bad_alloc.
  Backlog(std::function<WorkerPool&()> pool, TaskPolicy& policy,
          Recorder& recorder, int track, int cores, Arena& arena);

  // Takes a submitter slot and starts the workers, unless it has. False if
  // there is no slot or memory, and calls must run in place.
  bool Open() { return is_open_ || TakeSlot(); }
  // Requires that it has drained.
  void Close();

  // The thread's own included. Open may lower it.
  int cores() const { return cores_; }
  std::uint64_t split_calls() const { return split_calls_; }
  // For a call that stays whole only because the workers have yet to start.
  void CountAsSplit() { ++split_calls_; }
  TaskPolicy& policy() const { return policy_; }
  bool is_fusing() const { return fuser_ != nullptr && !fuser_->empty(); }
  // Null unless the thread has the use of devices or ranks.
  RemoteMemory* remote() const { return remote_; }

  // Precedes each call that does not go through Conflicts.
  void NoteWrites(const Request& request) {
    if (operands_.is_watching()) operands_.NoteWrites(request);
  }
  // What KeepPanels would watch. A call that has one must not run at once.
  std::optional<PackedOperands::Operand> OperandToWatch(
      const Request& request) const {
    if (request.extras.packed_spans == 0 || has_no_slot_ ||
        (!is_open_ && cores_ > 1))
      return std::nullopt;
    return operands_.OperandOf(request);
  }
  // Gives the notes panels, if the call's packed operand has lasted.
  void KeepPanels(const Request& request, OpNotes& notes);

  // The functions from here to Enqueue require Open.
  Window& window() const { return *window_; }
  void SetRemote(RemoteMemory& remote) { remote_ = &remote; }
  void RestartTouchCount() { touches_ = 0; }
  // Brings back the remote bytes that the call touches.
  void Reclaim(const Request& request);

  // Adds an op after all earlier ones, unless `submit` returns false. That gets
  // the notes with the errno that the program has set since the previous op.
  template <typename Submit>
  bool Add(OpNotes notes, SavedState& state, Submit submit) {
    Flush();
    sluice_thread.pending = 1;
    notes.errno_before = state.error;
    if (!submit(notes)) return false;
    state.error = kErrnoUnset;
    return true;
  }
  // Returns whether the call has joined a chain, or has started one.
  bool Hold(const Chain::Call& call, Offer& offer);
  // Submits the calls that are held.
  void Flush() {
    if (!fuser_->empty()) SubmitHeld();
  }
  // Cuts the call into tasks, and submits those.
  void Enqueue(const Chain::Call& call, const OpNotes& notes,
               const FloatState& floats, long pin);

  // These two require `pending`, and leave errno and the floating-point state
  // alone. The second follows a touch that did not conflict.
  bool Conflicts(const Request& request);
  void RetireNowAndThen();
  // Requires `pending`. It may be called on the program's own stack.
  void Wait(const Interval& bytes, bool writes);

  // Precedes a call of this much work.
  void MakeRoom(double work);
  // Waits for everything. Publish must follow.
  void Finish();
  // Brings sluice_thread up to date. If nothing is left, it applies the ops'
  // errno and floating-point flags to `state`.
  void Publish(SavedState& state, bool is_finished = false);

 private:
  bool TakeSlot();
  void SubmitHeld();
  bool Conflicts(const Interval& bytes, bool writes);
  void Reclaim(const Interval& bytes, bool writes);

  const std::function<WorkerPool&()> pool_;
  TaskPolicy& policy_;
  Recorder& recorder_;
  Arena& arena_;
  const int track_;
  const unsigned least_work_;  // While nothing is pending.
  int cores_;
  std::uint64_t split_calls_ = 0;
  bool is_open_ = false;
  bool has_no_slot_ = false;
  unsigned touches_ = 0;
  double work_ahead_ = 0;  // Submitted since the window was last empty.
  PackedOperands operands_;
  Window* window_ = nullptr;
  Fuser* fuser_ = nullptr;
  RemoteMemory* remote_ = nullptr;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_BACKLOG_H_
