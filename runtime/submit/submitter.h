// One thread of the program: decides whether each call runs in place or joins
// the window, and keeps sluice_thread's `pending` and `least_work`. It is not
// re-entrant. None of its calls fails: without threads or memory, ops run in
// place.
#ifndef SLUICE_RUNTIME_SUBMIT_SUBMITTER_H_
#define SLUICE_RUNTIME_SUBMIT_SUBMITTER_H_

#include <array>
#include <memory>
#include <memory_resource>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "placement/cpu/teamwork.h"
#include "placement/cpu/warmth.h"
#include "runtime/devices/router.h"
#include "runtime/memory/paging.h"
#include "runtime/submit/drain_watch.h"
#include "runtime/submit/process.h"
#include "runtime/window/fuser.h"
#include "runtime/window/window.h"

namespace sluice::runtime {

class Submitter {
 public:
  Submitter(Process& process, int index, int threads);

  // Whether the caller may run the call in place now, and tell nobody. This is
  // the quick way in: it leaves errno and the floating-point state alone.
  bool RunsAtOnce(Request& request);

  // Follows a RunsAtOnce that returned false.
  // Returns nothing if the call has joined the window. Otherwise the caller
  // must run it in place now, and pass its times to Ran if they are wanted.
  std::optional<OpNotes> Submit(Request& request);
  bool WantsTimes(const OpNotes& notes) const {
    return notes.record != nullptr &&
           (notes.plan.timed || notes.rate != nullptr ||
            process_.recorder().enabled());
  }
  void Ran(const OpNotes& notes, std::int64_t start, std::int64_t end);

  // Requires a cluster. False if the errand must run on this rank.
  bool Send(const Errand& errand);

  // Runs the kernel once on each of up to `threads` cores, with lo[0] counting
  // them, and drains. The window must be empty. False if it has run nothing.
  bool RunOnEachCore(sluice_op& op, sluice_kernel kernel, const void* argument,
                     int threads);

  int cores() const { return cores_; }
  int relay_lanes() const;
  bool is_fusing() const { return fuser_ != nullptr && !fuser_->empty(); }
  bool has_devices() const { return offloader_ != nullptr; }

  void CountFailedGuard(sluice_op& op, std::string_view test,
                        std::array<long, 2> values);
  // The one call that may be made on the program's own stack.
  void Wait(const Interval& bytes, bool writes);
  void Drain();

  // Drains, and gives up the thread's seat.
  void Leave();

 private:
  // What this thread has learned about one op.
  struct Memory {
    placement::CostModel model;
    // Calls that are not held back, since nothing joined the last that was.
    int unheld = 0;
  };

  OpNotes Lookup(sluice_op& op);
  void Record(const Request& request, OpNotes& notes);
  bool TakeSeat();
  bool Conflicts(const Request& request);
  bool Conflicts(const Interval& bytes, bool writes);
  void RetireNowAndThen();
  bool Place(Request& request, OpNotes& notes, SavedState& state);
  void JudgeSplit(OpNotes& notes);
  bool IsTeamOn() const { return !judges_splits_ || teamwork_.is_on(); }
  void LimitWorkAhead(double work);
  bool MayPage(double work) const;
  std::uint64_t CountBlocks(const Request& request, double work);
  void Stream(const Request& request, OpNotes notes, SavedState& state);
  bool IsForRouter(const Request& request) const;
  bool Route(Request& request, OpNotes& notes, SavedState& state);
  bool ClaimCluster();
  bool Spread(const Request& request, OpNotes& notes, SavedState& state);
  void ReclaimFor(const Request& request);
  void Reclaim(const Interval& bytes, bool writes);
  void Empty();
  bool Hold(const Chain::Call& call, double work, const OpNotes& notes,
            const FloatState& floats);
  void Flush();
  void Enqueue(const Chain::Call& call, const OpNotes& notes,
               const FloatState& floats, long lane);
  int Cut(const placement::Space& space, const placement::Plan& plan);
  void ChooseLanes(std::span<const Access> accesses,
                   const placement::Space& space, const placement::Plan& plan,
                   int tasks);
  void Publish(SavedState& state, bool is_drained = false);

  Process& process_;
  const int track_;
  const bool observed_;  // Stress and the recorder must see every call.
  const bool judges_splits_;
  int cores_;
  bool stays_whole_ = false;  // What RunsAtOnce found of the latest call.
  bool seated_ = false;
  bool seatless_ = false;
  unsigned waits_ = 0;
  double work_ahead_ = 0;  // Submitted since the window was last empty.
  Window* window_ = nullptr;
  Fuser* fuser_ = nullptr;
  std::unique_ptr<Router> router_;
  DrainWatch drain_watch_;
  // One of those two or the cluster, if this thread has the use of one.
  Offloader* offloader_ = nullptr;
  Paging* paging_ = nullptr;
  Arena arena_;
  std::pmr::vector<Memory*> memories_{arena_.resource()};
  placement::Teamwork teamwork_;
  placement::Warmth warmth_;
  std::optional<std::mt19937_64> stress_;
  std::array<int, placement::kMaxTasks> lanes_;
  // The latest cut, which the next call often shares.
  placement::Space cut_space_;
  int cut_tasks_ = 0;
  int box_count_ = 0;
  std::array<placement::Box, placement::kMaxTasks> boxes_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SUBMIT_SUBMITTER_H_
