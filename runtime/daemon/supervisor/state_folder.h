// Where the daemon keeps its services between runs: state.json, and a numbered
// library for each. A user's text never becomes a file's name. Whenever the
// daemon is killed, the folder holds either the old state or the new.
#ifndef SLUICE_RUNTIME_DAEMON_SUPERVISOR_STATE_FOLDER_H_
#define SLUICE_RUNTIME_DAEMON_SUPERVISOR_STATE_FOLDER_H_

#include <filesystem>
#include <string_view>
#include <vector>

#include "runtime/daemon/base/fd.h"
#include "runtime/daemon/tenants/spec.h"

namespace sluice::daemon {

struct SavedService {
  Spec spec;
  std::uint32_t library = 0;
};

// Makes the folder if it is missing. Fails unless only this user may change it.
absl::Status MakePrivateFolder(const std::filesystem::path& folder);

// Not thread-safe, but for PathOf.
class StateFolder {
 public:
  // Locks the folder against other daemons, and reads it.
  static absl::StatusOr<StateFolder> Open(const std::filesystem::path& folder);

  const std::vector<SavedService>& services() const { return services_; }
  std::filesystem::path PathOf(std::uint32_t library) const;

  // Returns its number. The file lasts until a Save that leaves it out.
  absl::StatusOr<std::uint32_t> AddLibrary(std::string_view bytes);
  // On failure nothing changes.
  absl::Status Save(std::vector<SavedService> services);
  void RemoveUnusedLibraries() const;

 private:
  StateFolder(std::filesystem::path folder, Fd lock)
      : folder_(std::move(folder)), lock_(std::move(lock)) {}
  absl::Status Read();

  std::filesystem::path folder_;
  Fd lock_;
  std::vector<SavedService> services_;
  std::uint32_t latest_library_ = 0;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SUPERVISOR_STATE_FOLDER_H_
