// After an op has run on a device or another rank, the program's own memory may
// be out of date. Whatever keeps such copies implements this, and while it is
// active it hears of every byte that the host is about to touch.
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
  // Passes on the errno and flags of calls that did not go through the window.
  virtual void Settle(SavedState& /*state*/) {}
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_REMOTE_MEMORY_H_
