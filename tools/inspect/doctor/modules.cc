#include "tools/inspect/doctor/modules.h"

#include <dlfcn.h>

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/system/messages.h"
#include "tools/system/process.h"

namespace sluice::tools {
namespace {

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

}  // namespace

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

}  // namespace sluice::tools
