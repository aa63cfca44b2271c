// What the kernel says of the process's other threads.
#ifndef SLUICE_RUNTIME_BASE_OTHER_THREADS_H_
#define SLUICE_RUNTIME_BASE_OTHER_THREADS_H_

#include <functional>
#include <string_view>

#include "runtime/base/interval.h"

namespace sluice::runtime {

// Whether this names a thread that runs only tasks, or a driver's code.
bool IsRuntimeThread(std::string_view name);

// While this lives, a thread of the program's may bear such a name.
class Disguise {
 public:
  Disguise();
  Disguise(const Disguise&) = delete;
  Disguise& operator=(const Disguise&) = delete;
  ~Disguise();
};

// Whether `holds` does for each thread but the caller. False if one cannot be
// read, as when it has just gone, or if one was disguised meanwhile.
bool AllOtherThreads(
    const std::function<bool(std::string_view name, bool has_ended)>& holds);

// Whether the caller is the program's only thread.
bool HasNoOtherThread();

// Whether main has called pthread_exit, and only drivers' threads are left.
bool HaveProgramThreadsEnded();

// Empty if it cannot be found.
Interval StackOfThisThread();

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_OTHER_THREADS_H_
