// Takes one thread's calls to where there is other memory than the program's.
// While it is active, the submitter tells it of all that the host touches.
#ifndef SLUICE_RUNTIME_WINDOW_REMOTE_MEMORY_H_
#define SLUICE_RUNTIME_WINDOW_REMOTE_MEMORY_H_

#include "runtime/base/thread_state.h"
#include "runtime/call/footprint.h"

namespace sluice::runtime {

class RemoteMemory {
 public:
  virtual ~RemoteMemory() = default;

  // These four leave errno and the floating-point flags alone.
  virtual bool is_active() const = 0;
  virtual void NoteHostTouch(const Interval& bytes, bool writes) = 0;
  // The host is about to touch these bytes. Whether it must Reclaim them first.
  virtual bool Holds(const Interval& bytes, bool writes) const = 0;
  // Whether the host, which has touched memory so often since its latest call,
  // would be better off with a ReclaimAll.
  virtual bool ShouldReclaimAll(unsigned touches) const = 0;

  // These two may wait, as the window does. The second precedes a drain.
  virtual void Reclaim(const Interval& bytes, bool writes) = 0;
  virtual void ReclaimAll() = 0;
  // Follows the window's Settle, for the calls that did not go through that.
  virtual void Settle(SavedState& /*state*/) {}
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_REMOTE_MEMORY_H_
