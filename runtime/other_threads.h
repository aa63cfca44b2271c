// What the kernel says of the process's other threads.
#ifndef SLUICE_RUNTIME_OTHER_THREADS_H_
#define SLUICE_RUNTIME_OTHER_THREADS_H_

#include <functional>
#include <string_view>

namespace sluice::runtime {

// Whether `holds` does for each thread but the caller. False if one cannot be
// read, as when it has just gone.
bool AllOtherThreads(
    const std::function<bool(std::string_view name, bool has_ended)>& holds);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_OTHER_THREADS_H_
