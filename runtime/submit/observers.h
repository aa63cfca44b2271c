// Some features must hear of a thread's calls, but have no say in where those
// run: recording them, and sharing cores with the daemon. They observe the
// submitter, which then need not know of them.
#ifndef SLUICE_RUNTIME_SUBMIT_OBSERVERS_H_
#define SLUICE_RUNTIME_SUBMIT_OBSERVERS_H_

#include <memory_resource>
#include <vector>

#include "runtime/submit/process.h"
#include "runtime/window/backlog.h"

namespace sluice::runtime {

class Observer {
 public:
  virtual ~Observer() = default;

  // Precedes the offer of a call to the destinations.
  virtual void OnCall(const Request& request, OpNotes& notes) = 0;
  // Follows a call that ran in place, if its notes wanted times.
  virtual void OnRun(const OpNotes& /*notes*/, nic::Nanos /*start*/,
                     nic::Nanos /*end*/) {}
};

// Those that the options ask for. It throws std::bad_alloc.
std::pmr::vector<Observer*> ListObservers(Process& process, Backlog& backlog,
                                          int track, Arena& arena);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SUBMIT_OBSERVERS_H_
