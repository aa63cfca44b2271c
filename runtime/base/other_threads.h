// Some steps, such as moving a live heap block, are safe only if the program
// has no other thread. The runtime does not see threads start, so it asks
// /proc, and tells its own threads from the program's by their names.
#ifndef SLUICE_RUNTIME_BASE_OTHER_THREADS_H_
#define SLUICE_RUNTIME_BASE_OTHER_THREADS_H_

#include <functional>
#include <string_view>

#include "runtime/base/interval.h"

namespace sluice::runtime {

// Whether this names a thread that runs only tasks, or a driver's code.
bool IsRuntimeThread(std::string_view name);

// Lives while a thread of the program bears such a name, as it does in a
// driver.
class BorrowedName {
 public:
  BorrowedName();
  BorrowedName(const BorrowedName&) = delete;
  BorrowedName& operator=(const BorrowedName&) = delete;
  ~BorrowedName();
};

// Whether `holds` does for each thread but the caller. False if one cannot be
// read, as when it has just gone, or if one had a borrowed name meanwhile.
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
