// Workers should be no more than the CPU quota allows, and neighbouring tasks
// should share a cache. This reads the quota, and divides the CPUs by topology.
#ifndef SLUICE_RUNTIME_WORKERS_CPUS_H_
#define SLUICE_RUNTIME_WORKERS_CPUS_H_

#include <sched.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace sluice::runtime {

// The tightest CPU quota of the process's control groups and their ancestors,
// rounded up to whole CPUs. `root` is prefixed to /proc and /sys.
std::optional<int> CpuQuota(const std::string& root);

// The allowed CPUs in hwloc's order, divided into equal shares.
class CpuShares {
 public:
  // Returns nothing if hwloc cannot be loaded or there are too few CPUs.
  static std::optional<CpuShares> Divide(const cpu_set_t& allowed, int shares);

  // Returns nothing for a CPU that is not allowed.
  std::optional<int> ShareOf(int cpu) const;
  cpu_set_t CpusOf(int share) const;

  // Shares whose CPUs have the same last-level cache and the same NUMA node
  // form a group. They are adjacent, and groups count from 0.
  int GroupOf(int share) const { return group_of_[share]; }
  // The share at this place in an order of all `shares` that starts with
  // `first`, and takes each group in one go. An op that needs few cores thus
  // stays near the thread that submits it.
  int Nearest(int first, int place, int shares) const;

 private:
  CpuShares() { share_of_.fill(-1); }

  std::array<std::int16_t, CPU_SETSIZE> share_of_;
  std::array<std::int16_t, CPU_SETSIZE> group_of_ = {};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WORKERS_CPUS_H_
