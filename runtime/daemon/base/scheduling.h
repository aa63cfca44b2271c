// A request must not wait out another thread's time slice. This asks Linux to
// run the daemon's threads promptly. It needs no privilege, and a refusal costs
// only latency.
#ifndef SLUICE_RUNTIME_DAEMON_BASE_SCHEDULING_H_
#define SLUICE_RUNTIME_DAEMON_BASE_SCHEDULING_H_

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace sluice::daemon {

// Since Linux 6.12, a thread with shorter slices than the running one takes its
// CPU as soon as it wakes.
inline void AskForShortSlices() {
  // The kernel's sched_attr, which older C libraries lack.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice, deadline, period;
  } attributes = {};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0)
    return;
  attributes.slice = 100'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_BASE_SCHEDULING_H_
