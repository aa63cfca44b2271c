#include "runtime/cpus.h"

#include <dlfcn.h>
#include <hwloc.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>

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

bool PinWorkers(std::span<const pthread_t> workers, const cpu_set_t& allowed) {
  void* library = dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_LOCAL);
  hwloc_topology_t topology = nullptr;
  if (library == nullptr) {
    dlerror();  // The program must not find this error.
    return false;
  }
  if (SLUICE_HWLOC(topology_init)(&topology) != 0) return false;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(
      topology, SLUICE_HWLOC(topology_destroy));
  if (SLUICE_HWLOC(topology_set_flags)(
          topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) != 0 ||
      SLUICE_HWLOC(topology_load)(topology) != 0) {
    return false;
  }

  std::array<unsigned, CPU_SETSIZE> cpus;
  std::size_t count = 0;
  std::size_t here = 0;
  const int depth = SLUICE_HWLOC(get_type_depth)(topology, HWLOC_OBJ_PU);
  for (hwloc_obj_t unit = SLUICE_HWLOC(get_obj_by_depth)(topology, depth, 0);
       unit != nullptr; unit = unit->next_cousin) {
    if (!CPU_ISSET(unit->os_index, &allowed)) continue;
    if (static_cast<int>(unit->os_index) == sched_getcpu()) here = count;
    cpus[count++] = unit->os_index;
  }
  const std::size_t shares = workers.size() + 1;
  if (count < shares) return false;

  const std::size_t own_share = here * shares / count;
  bool pinned = true;
  for (std::size_t w = 0; w < workers.size(); ++w) {
    const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> set(
        SLUICE_HWLOC(bitmap_alloc)(), SLUICE_HWLOC(bitmap_free));
    if (!set) return false;
    for (std::size_t i = 0; i < count; ++i) {
      if (i * shares / count == (own_share + 1 + w) % shares)
        SLUICE_HWLOC(bitmap_set)(set.get(), cpus[i]);
    }
    pinned &= SLUICE_HWLOC(set_thread_cpubind)(topology, workers[w], set.get(),
                                               0) == 0;
  }
  return pinned;
}

}  // namespace sluice::runtime
