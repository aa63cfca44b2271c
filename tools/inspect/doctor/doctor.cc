#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "runtime/devices/device_set.h"
#include "runtime/workers/cpus.h"
#include "tools/driver/toolchain.h"
#include "tools/inspect/commands.h"
#include "tools/inspect/doctor/math.h"
#include "tools/inspect/doctor/measure.h"
#include "tools/system/json.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::ordered_json;

// More than any MPI's MPI_MAX_LIBRARY_VERSION_STRING.
constexpr std::size_t kVersionRoom = 1 << 14;

// A symbol of one of the runtime's modules, or of a library that it needs.
absl::StatusOr<void*> FindIn(const char* file, const char* symbol,
                             const char* packages) {
  const Path path = InstallRoot() / "lib" / file;
  if (std::error_code ignored; !exists(path, ignored)) {
    return absl::NotFoundError(
        absl::StrCat("this Sluice was built without it; install ", packages,
                     ", and build again"));
  }
  void* module = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (void* found = module == nullptr ? nullptr : dlsym(module, symbol))
    return found;
  return absl::NotFoundError(absl::StrCat(dlerror(), "; install ", packages));
}

// Drivers lie in dpdk/pmds-VERSION/, beside the EAL.
bool HasDriver(const Path& eal, const std::string& name) {
  for (const Path& folder : ListFolder(eal.parent_path() / "dpdk/")) {
    for (const Path& file : ListFolder(folder / "")) {
      if (file.filename().string().starts_with("librte_" + name + ".so"))
        return true;
    }
  }
  return false;
}

long FreeHugePages() {
  const std::string text = ReadFileOrEmpty("/proc/meminfo");
  const std::string key = "HugePages_Free:";
  const std::size_t at = text.find(key);
  return at == text.npos ? 0 : std::atol(&text[at + key.size()]);
}

// These two say what they found of a module that the runtime loads on request,
// or what is missing and how to get it. Neither starts its library.

absl::StatusOr<std::string> CheckDpdk() {
  SLUICE_ASSIGN(const auto version,
                FindIn("libsluice_offload.so", "rte_version", "libdpdk-dev"));
  Dl_info eal = {};
  dladdr(version, &eal);
  const std::string name = reinterpret_cast<const char* (*)()>(version)();
  if (!HasDriver(eal.dli_fname, "mempool_ring") ||
      !HasDriver(eal.dli_fname, "net_memif")) {
    return absl::NotFoundError(name +
                               " lacks the ring or memif driver, which --nic "
                               "offload needs; install dpdk");
  }
  Words ports;
  for (const std::string port :
       {"memif", "tap", "af_packet", "af_xdp", "pcap"}) {
    if (HasDriver(eal.dli_fname, "net_" + port)) ports.push_back(port);
  }
  const long pages = FreeHugePages();
  return absl::StrCat(name, "; ports: ", absl::StrJoin(ports, ", "), "; ",
                      pages, " free hugepages",
                      pages == 0 ? ", which only a PCI port needs" : "");
}

absl::StatusOr<std::string> CheckMpi() {
  SLUICE_ASSIGN(const auto version,
                FindIn("libsluice_mpi.so", "MPI_Get_library_version",
                       "openmpi-bin and libopenmpi-dev"));
  std::string name(kVersionRoom, '\0');
  int length = 0;
  reinterpret_cast<int (*)(char*, int*)>(version)(name.data(), &length);
  name.resize(name.find_first_of(",\n\0", 0, 3));
  for (const char* launcher : {"mpirun", "srun"}) {
    if (const auto path = FindProgram(launcher))
      return name + "; start ranks with " + path->string();
  }
  return absl::NotFoundError(name + " has no launcher; install openmpi-bin");
}

// Each part that is looked at gets a finding, and each device an entry.
class Doctor {
 public:
  explicit Doctor(bool measures) : measures_(measures) {
    for (const bool cxx : {false, true}) CheckCompiler(cxx);
    CheckCpus();
    const MathReport math = ReportMath();
    Add("math", math.is_complete, math.detail);
    parts_.back()["functions"] = math.methods;
    for (int d = 1; d < placement::kDevices; ++d) CheckDevice(d);
    for (const auto& [name, check] :
         {std::pair("dpdk", &CheckDpdk), {"mpi", &CheckMpi}}) {
      const auto found = check();
      Add(name, found.ok(),
          found.ok() ? *found : std::string(found.status().message()));
    }
  }

  Json Report() const { return {{"version", 1}, {"parts", parts_}}; }

  std::string Text() const {
    std::string text;
    for (const Json& part : parts_) {
      absl::StrAppendFormat(
          &text, "%-8s %-4s %s\n", part.at("name").get<std::string>(),
          part.at("ok") ? "yes" : "no", part.at("detail").get<std::string>());
    }
    return text;
  }

  Json Machine() const {
    Json file = {
        {"format", "sluice-machine"}, {"version", 1}, {"devices", devices_}};
    if (devices_.back().contains("link"))
      file["link"] = devices_.back().at("link");
    return file;
  }

  bool can_build() const { return parts_.front().at("ok"); }

 private:
  void Add(const std::string& name, bool ok, const std::string& detail) {
    parts_.push_back({{"name", name}, {"ok", ok}, {"detail", detail}});
  }

  void CheckCompiler(bool cxx) {
    const char* name = cxx ? "c++" : "c";
    const auto compiler = FindCompiler(cxx);
    if (!compiler.ok())
      return Add(name, false, std::string(compiler.status().message()));
    const auto version = Run({Join({*compiler, {"--version"}})});
    if (!version.ok() || !version->ok()) {
      return Add(name, false,
                 absl::StrJoin(*compiler, " ") +
                     " does not run; install build-essential");
    }
    Add(name, true, version->out.substr(0, version->out.find('\n')));
  }

  static std::string Note(const Speeds& speeds, Json& entry) {
    entry["flops"] = speeds.flops;
    entry["memory_bandwidth"] = speeds.memory_bandwidth;
    return absl::StrFormat("; %.0f GFLOP/s, memory %.1f GB/s",
                           speeds.flops / 1e9, speeds.memory_bandwidth / 1e9);
  }

  void CheckCpus() {
    cpu_set_t allowed = {};
    sched_getaffinity(0, sizeof allowed, &allowed);
    const int cpus = std::max(CPU_COUNT(&allowed), 1);
    const int cores = std::min(cpus, runtime::CpuQuota("").value_or(cpus));
    Json entry = {{"name", "cpu"}, {"kind", "cpu"}, {"cores", cores}};
    std::string detail =
        absl::StrFormat("%d worker%s", cores, cores == 1 ? "" : "s");
    if (const auto shares = runtime::CpuShares::Divide(allowed, cpus)) {
      std::vector<int> groups(shares->GroupOf(cpus - 1) + 1);
      for (int share = 0; share < cpus; ++share)
        ++groups[shares->GroupOf(share)];
      entry["groups"] = groups;
      detail += "; CPUs that share a cache and memory: " +
                absl::StrJoin(groups, " + ");
    } else {
      detail += ", not pinned: install libhwloc15";
    }
    if (measures_) detail += Note(MeasureCpu(cores), entry);
    Add("cpu", true, detail);
    devices_.push_back(entry);
  }

  void CheckDevice(int index) {
    const std::string kind(placement::kDeviceKinds[index]);
    std::string detail;
    const auto device = runtime::DeviceSet::kBackends[index]->open(detail);
    if (!device) return Add(kind, false, detail);
    const runtime::Device::Traits& traits = device->traits();
    Json entry = {{"name", kind}, {"kind", kind}, {"memory", traits.memory}};
    detail = absl::StrFormat(
        "%s, %.1f GB%s%s%s", traits.name,
        static_cast<double>(traits.memory) / 1e9,
        traits.is_gpu ? "" : ", on this machine's own CPUs",
        !traits.has_exact_floats     ? "; not exact, so only for --fast"
        : !traits.has_exact_division ? "; its division is not exact"
                                     : "",
        traits.has_doubles ? "" : "; no doubles");
    if (measures_) {
      const auto speeds = MeasureDevice(*device);
      if (!speeds.ok())
        return Add(kind, false,
                   detail + ": " + std::string(speeds.status().message()));
      detail += Note(*speeds, entry);
      absl::StrAppendFormat(&detail, ", link %.1f GB/s and %.0f us",
                            speeds->link_bandwidth / 1e9,
                            speeds->link_latency * 1e6);
      entry["overhead"] = speeds->overhead;
      entry["link"] = {{"bandwidth", speeds->link_bandwidth},
                       {"latency", speeds->link_latency}};
    }
    Add(kind, true, detail);
    devices_.push_back(entry);
  }

  const bool measures_;
  Json parts_ = Json::array();
  Json devices_ = Json::array();
};

}  // namespace

absl::Status DoctorCommand(bool prints_json, const std::string& machine) {
  const Doctor doctor(!machine.empty());
  Print(stdout, prints_json ? Dump(doctor.Report(), 2) + "\n" : doctor.Text());
  if (!machine.empty())
    SLUICE_TRY(WriteFile(machine, Dump(doctor.Machine(), 2) + "\n"));
  return doctor.can_build() ? absl::OkStatus() : AlreadyReported();
}

}  // namespace sluice::tools
