// A call may run on another rank, on a device, in pieces under a memory budget,
// or on this machine's cores. Each of those is a destination. The submitter
// offers the call to them in turn, and runs it in place if none takes it.
#ifndef SLUICE_RUNTIME_WINDOW_DESTINATION_H_
#define SLUICE_RUNTIME_WINDOW_DESTINATION_H_

#include "runtime/call/request.h"
#include "runtime/window/window.h"

namespace sluice::runtime {

// A call on its way down the list. A destination that takes only some rows
// leaves the others in the request.
struct Offer {
  Request& request;
  OpNotes& notes;
  SavedState& state;  // The thread's, as the program left it.
  double work;        // Of the rows that are left.
  // Its blocks must be made resident first, so it can only run as a task.
  bool is_paged = false;
};

// Only one thread may call it.
class Destination {
 public:
  virtual ~Destination() = default;

  // Whether it must be offered even a call that the cores would leave whole. It
  // leaves errno and the floating-point flags alone.
  virtual bool MustSee(const Request& /*request*/) const { return false; }
  // Returns whether it has taken all of the call. It may wait, as the window
  // does.
  virtual bool Take(Offer& offer) = 0;
  // The thread is exiting, and has drained.
  virtual void OnThreadExit() {}
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_DESTINATION_H_
