#include "runtime/workers/cpus.h"

#include <dlfcn.h>
#include <hwloc.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace sluice::runtime {
namespace {

std::string ReadSmallFile(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen(path.c_str(), "rce"), std::fclose);
  if (!file) return "";
  std::array<char, 4096> text;
  return {text.data(), std::fread(text.data(), 1, text.size(), file.get())};
}

// "No limit" reads as "max" in version 2, and as -1 in version 1.
std::optional<int> QuotaOf(const std::string& group, bool unified) {
  std::string text =
      ReadSmallFile(group + (unified ? "/cpu.max" : "/cpu.cfs_quota_us"));
  if (!unified) text += " " + ReadSmallFile(group + "/cpu.cfs_period_us");
  char* rest = nullptr;
  const auto quota = std::strtoll(text.c_str(), &rest, 10);
  const auto period = std::strtoll(rest, nullptr, 10);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(
      std::min<std::int64_t>((quota - 1) / period + 1, INT_MAX));
}

}  // namespace

std::optional<int> CpuQuota(const std::string& root) {
  std::optional<int> tightest;
  const std::string groups = ReadSmallFile(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path".
  for (std::size_t at = 0, end = 0;
       (end = groups.find('\n', at)) != std::string::npos; at = end + 1) {
    const std::size_t first = groups.find(':', at) + 1;
    const std::size_t second = groups.find(':', first);
    if (first == 0 || second > end) continue;
    const std::string controllers = groups.substr(first, second - first);
    const bool unified = controllers.empty();
    if (!unified &&
        ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const std::string mount =
        root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    for (std::string path = groups.substr(second + 1, end - second - 1);;
         path.resize(path.rfind('/'))) {
      const std::optional<int> quota = QuotaOf(mount + path, unified);
      if (quota) tightest = std::min(*quota, tightest.value_or(INT_MAX));
      if (!path.starts_with('/')) break;
    }
  }
  return tightest;
}

// hwloc is loaded here, so that a short program does not pay for it. Its
// functions all date from version 2.0, which the soname implies.
#define SLUICE_HWLOC(name) \
  reinterpret_cast<decltype(&hwloc_##name)>(dlsym(library, "hwloc_" #name))

std::optional<CpuShares> CpuShares::Divide(const cpu_set_t& allowed,
                                           int shares) {
  void* library = dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_LOCAL);
  hwloc_topology_t topology = nullptr;
  if (library == nullptr) {
    dlerror();  // The program must not find this error.
    return std::nullopt;
  }
  if (SLUICE_HWLOC(topology_init)(&topology) != 0) return std::nullopt;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(
      topology, SLUICE_HWLOC(topology_destroy));
  if (SLUICE_HWLOC(topology_set_flags)(
          topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) != 0 ||
      SLUICE_HWLOC(topology_load)(topology) != 0) {
    return std::nullopt;
  }

  std::array<unsigned, CPU_SETSIZE> cpus;
  std::array<hwloc_obj_t, CPU_SETSIZE> domains;
  int count = 0;
  const int depth = SLUICE_HWLOC(get_type_depth)(topology, HWLOC_OBJ_PU);
  for (hwloc_obj_t unit = SLUICE_HWLOC(get_obj_by_depth)(topology, depth, 0);
       unit != nullptr; unit = unit->next_cousin) {
    if (!CPU_ISSET(unit->os_index, &allowed)) continue;
    hwloc_obj_t& domain = domains[count] = unit;
    while (domain->parent != nullptr && domain->type != HWLOC_OBJ_L3CACHE &&
           domain->memory_arity == 0) {
      domain = domain->parent;
    }
    cpus[count++] = unit->os_index;
  }
  if (count < shares) return std::nullopt;
  CpuShares result;
  std::int16_t group = 0;
  for (int i = 0; i < count; ++i) {
    if (i > 0 && domains[i] != domains[i - 1]) ++group;
    result.share_of_[cpus[i]] = static_cast<std::int16_t>(i * shares / count);
    result.group_of_[i * shares / count] = group;
  }
  return result;
}

int CpuShares::Nearest(int first, int place, int shares) const {
  const auto [begin, end] = std::equal_range(
      group_of_.begin(), group_of_.begin() + shares, group_of_[first]);
  const auto start = static_cast<int>(begin - group_of_.begin());
  const auto size = static_cast<int>(end - begin);
  return place < size ? start + ((first - start + place) % size)
                      : (start + place) % shares;
}

std::optional<int> CpuShares::ShareOf(int cpu) const {
  if (cpu < 0 || cpu >= CPU_SETSIZE || share_of_[cpu] < 0) return std::nullopt;
  return share_of_[cpu];
}

cpu_set_t CpuShares::CpusOf(int share) const {
  cpu_set_t cpus = {};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (share_of_[cpu] == share) CPU_SET(cpu, &cpus);
  }
  return cpus;
}

}  // namespace sluice::runtime
