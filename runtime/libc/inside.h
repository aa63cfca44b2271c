// The runtime must not overflow a small stack of the program's, or be
// interrupted by its signal handlers. These run a C++ function on the runtime's
// own stack, with signals held.
#ifndef SLUICE_RUNTIME_LIBC_INSIDE_H_
#define SLUICE_RUNTIME_LIBC_INSIDE_H_

#include "runtime/base/own_stack.h"
#include "runtime/libc/signals.h"

namespace sluice::runtime {

template <typename Function>
void CallErased(void* function) {
  (*static_cast<Function*>(function))();
}

// See sluice_run_inside. A handler may jump out of this, or end the thread, so
// the caller must have no destructor left to run.
template <typename Function>
void RunInside(Function function) {
  sluice_run_inside(CallErased<Function>, &function);
}

// For a caller that already holds signals.
template <typename Function>
void OnOwnStack(Function function) {
  sluice_on_own_stack(CallErased<Function>, &function);
}

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_LIBC_INSIDE_H_
