// Which CPUs the process may use, and which of them each worker gets.
#ifndef SLUICE_RUNTIME_CPUS_H_
#define SLUICE_RUNTIME_CPUS_H_

#include <pthread.h>
#include <sched.h>

#include <optional>
#include <span>
#include <string>

namespace sluice::runtime {

// The tightest CPU quota of the process's control groups and their ancestors,
// rounded up to whole CPUs. `root` is prefixed to /proc and /sys.
std::optional<int> CpuQuota(const std::string& root);

// Divides `allowed`, in hwloc's order, into an equal share for each worker and
// one for the caller, and binds the workers. The caller's affinity is left
// alone. Returns false if hwloc cannot be loaded or there are too few CPUs.
bool PinWorkers(std::span<const pthread_t> workers, const cpu_set_t& allowed);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CPUS_H_
