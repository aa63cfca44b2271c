#include "runtime/devices/device_set.h"

#include <sched.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "nic/base/clock.h"
#include "runtime/base/cache_folder.h"
#include "runtime/base/loaded_objects.h"
#include "runtime/devices/signal_guard.h"

namespace sluice::runtime {
namespace {

using placement::kCpu;
using placement::kDevices;
using Readiness = placement::Placer::Readiness;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

constexpr std::size_t kMaxFileBytes = std::size_t{256} << 20;

// Exit handlers run in reverse, so this is set before a driver's own run.
std::atomic<bool> is_exiting = false;

void WatchForExit() {
  std::atexit([] { is_exiting = true; });
}

std::optional<std::string> ReadWhole(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rce"), std::fclose);
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 16 << 10> block;
  while (std::feof(file.get()) == 0) {
    text.append(block.data(),
                std::fread(block.data(), 1, block.size(), file.get()));
    if (text.size() > kMaxFileBytes) errno = EFBIG;
    if (text.size() > kMaxFileBytes || std::ferror(file.get()) != 0)
      return std::nullopt;
  }
  return text;
}

// Times hold for one machine and one number of workers, so each has a file.
std::string DefaultCostsPath(const Options& options) {
  std::string folder = InCacheFolder("").data();
  utsname machine = {};
  cpu_set_t cpus = {};
  if (folder.empty() || uname(&machine) != 0) return "";
  sched_getaffinity(0, sizeof cpus, &cpus);
  std::string host = machine.nodename;
  std::ranges::replace(host, '/', '_');
  mkdir(folder.c_str(), S_IRWXU);
  mkdir((folder += "/sluice-costs").c_str(), S_IRWXU);
  return folder + "/" + host + "-" +
         std::to_string(options.workers.value_or(CPU_COUNT(&cpus))) + ".json";
}

double SecondsSince(std::int64_t start) {
  return static_cast<double>(nic::Now() - start) / 1e9;
}

}  // namespace

std::optional<std::string> DeviceSet::Start() {
  offered_ = options_.devices.value_or(1U << kCpu);
  if (auto problem = ReadPlan()) return "SLUICE_PLAN: " + *problem;
  reads_flags_ = ReadsFloatFlags();
  if (!options_.stress_seed) ReadCosts();
  for (int d = 1; d < kDevices; ++d) {
    if (!offers(d)) continue;
    const bool can_wait =
        offers(kCpu) && !plan_ && !book_.devices[d].name.empty();
    if (const auto problem = can_wait ? backends_[d]->look() : Open(d)) {
      return "cannot run ops on '" + std::string(placement::kDeviceKinds[d]) +
             "': " + *problem;
    }
  }
  return std::nullopt;
}

std::optional<std::string> DeviceSet::ReadPlan() {
  if (options_.plan_path.empty()) return std::nullopt;
  const std::optional<std::string> text = ReadWhole(options_.plan_path);
  if (!text) return std::string("cannot read it: ") + std::strerror(errno);
  if (auto problem = plan_.emplace().Parse(*text)) return problem;
  if (options_.devices && (plan_->devices() & ~(offered_ | 1U << kCpu)) != 0)
    return "it uses a device that is not in the list of devices";
  offered_ |= plan_->devices();
  return std::nullopt;
}

void DeviceSet::ReadCosts() {
  costs_path_ = options_.costs_path.empty() ? DefaultCostsPath(options_)
                                            : options_.costs_path;
  const std::optional<std::string> text = ReadWhole(costs_path_);
  if (!text || text->empty()) return;
  bool is_newer = false;
  if (auto book = placement::ParseCostFile(*text, is_newer)) {
    book_ = *std::move(book);
    return;
  }
  const DriverName name;
  const std::string aside = costs_path_ + ".corrupt";
  if (!is_newer && std::rename(costs_path_.c_str(), aside.c_str()) == 0) {
    std::fprintf(stderr, "sluice: a corrupt cost file is now %s; relearning\n",
                 aside.c_str());
  } else {
    costs_path_.clear();
  }
}

void DeviceSet::Save(bool is_claimed_by_caller) {
  struct stat status = {};
  if (costs_path_.empty() ||
      (stat(costs_path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) ||
      !(is_claimed_by_caller || Claim())) {
    return;
  }
  const DriverName name;
  const std::string text = placement::CostFileText(book_);
  const std::string draft = costs_path_ + "." + std::to_string(getpid());
  const File file(std::fopen(draft.c_str(), "wce"), std::fclose);
  if (!file || std::fputs(text.c_str(), file.get()) < 0 ||
      std::fflush(file.get()) != 0 ||
      std::rename(draft.c_str(), costs_path_.c_str()) != 0) {
    std::remove(draft.c_str());
  }
}

std::optional<std::string> DeviceSet::Open(int device) {
  const std::int64_t start = nic::Now();
  const SignalGuard guard;
  std::string problem;
  devices_[device] = backends_[device]->open(problem);
  if (!devices_[device]) return problem;
  WatchForExit();
  const Device::Traits& traits = devices_[device]->traits();
  book_.Name(device, traits.name);
  book_.devices[device].shares_cpus = !traits.is_gpu;
  book_.devices[device].open_seconds = SecondsSince(start);
  return std::nullopt;
}

bool DeviceSet::CanRun(int device, const sluice_device_code& code) const {
  const auto has = [&](unsigned trait) { return (code.traits & trait) != 0; };
  const Device::Traits& traits = devices_[device]->traits();
  const bool is_exact =
      traits.has_exact_floats &&
      (traits.has_exact_division || !has(SLUICE_NEEDS_DIVISION));
  return (traits.has_doubles || !has(SLUICE_NEEDS_DOUBLES)) &&
         (is_exact || has(SLUICE_DIFFERS));
}

Readiness DeviceSet::ReadinessOf(int device, const sluice_device_code& code,
                                 std::uint64_t hash) const {
  if (!offers(device) || is_exiting ||
      (reads_flags_ && (code.traits & SLUICE_IS_INEXACT) == 0)) {
    return Readiness::kUnable;
  }
  if (!devices_[device]) return Readiness::kClosed;
  const auto found = kernels_[device].find(hash);
  if (found == kernels_[device].end())
    return CanRun(device, code) ? Readiness::kUnbuilt : Readiness::kUnable;
  return found->second != nullptr ? Readiness::kReady : Readiness::kUnable;
}

DeviceKernel DeviceSet::KernelFor(int device, const sluice_device_code& code,
                                  std::uint64_t hash, const sluice_op& op) {
  const char* const kind = placement::kDeviceKinds[device].data();
  if (const auto problem = devices_[device] ? std::nullopt : Open(device)) {
    std::fprintf(stderr, "sluice: going on without '%s': %s\n", kind,
                 problem->c_str());
    offered_ &= ~(1U << device);
    return nullptr;
  }
  const auto [entry, is_new] = kernels_[device].try_emplace(hash, nullptr);
  if (!is_new || !CanRun(device, code)) return entry->second;
  const std::int64_t start = nic::Now();
  const SignalGuard guard;
  std::string log;
  entry->second = devices_[device]->Build(code, log);
  WatchForExit();
  double& usual = book_.devices[device].build_seconds;
  usual += (SecondsSince(start) - usual) / 4;
  if (entry->second == nullptr) {
    log.resize(std::min(log.find('\n'), log.size()));
    std::fprintf(
        stderr,
        "sluice: %s:%d stays on the CPU, since '%s' cannot build it: %s\n",
        op.file, op.line, kind, log.c_str());
  }
  return entry->second;
}

}  // namespace sluice::runtime
