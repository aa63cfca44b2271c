// Decides where each call of one thread runs. Most calls are small, and a test
// of a few nanoseconds lets them run in place. Any other is offered to an
// ordered list of destinations.
//
// It is not re-entrant. None of its calls fails: without threads or memory, ops
// run in place.
#ifndef SLUICE_RUNTIME_SUBMIT_SUBMITTER_H_
#define SLUICE_RUNTIME_SUBMIT_SUBMITTER_H_

#include <memory_resource>
#include <optional>
#include <vector>

#include "runtime/submit/observers.h"
#include "runtime/submit/process.h"
#include "runtime/window/backlog.h"

namespace sluice::runtime {

class Submitter {
 public:
  // For the process's thread number `index`. Only the constructor uses `arena`.
  Submitter(Process& process, int index, int threads, Arena& arena);

  // Whether the caller may run the call in place now, and tell nobody. It
  // leaves errno and the floating-point state alone.
  bool RunsAtOnce(Request& request);
  // Follows a RunsAtOnce that returned false. Returns nothing if a destination
  // has taken the call. Otherwise the caller must run it in place now, and pass
  // its times to Ran if the notes want them.
  std::optional<OpNotes> Submit(Request& request);
  void Ran(const OpNotes& notes, nic::Nanos start, nic::Nanos end);

  // These two are described in entry.h.
  bool SendToRanks(const RemoteCall& call);
  bool RunOnEachCore(sluice_op& op, sluice_kernel kernel, const void* argument,
                     int threads);

  // The op's record and cost model, either of which is null if memory is short.
  OpNotes Lookup(sluice_op& op);
  Backlog& backlog() { return backlog_; }

  void Drain() { Await(/*is_finished=*/true); }
  void AwaitOps() { Await(/*is_finished=*/false); }
  // Drains, and gives up the submitter slot and any devices.
  void OnThreadExit();

 private:
  void Await(bool is_finished);
  bool StaysWhole(Request& request);
  bool Place(Request& request, OpNotes& notes, SavedState& state);

  Process& process_;
  const bool may_skip_submit_;
  Arena arena_;
  Backlog backlog_;
  const std::pmr::vector<Observer*> observers_;
  const std::pmr::vector<Destination*> destinations_;
  // By the index of an op's record.
  std::pmr::vector<placement::CostModel*> models_{arena_.resource()};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SUBMIT_SUBMITTER_H_
