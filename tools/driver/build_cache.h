// Keeps built programs, so that a second `run` starts no compiler, and kernels'
// objects, which outlast most edits.
//
// A program's entry is an executable and a manifest of the files that it was
// built from. Both arrive by rename, the manifest last, so any number of
// processes may use the cache at once and any of them may be killed.
#ifndef SLUICE_TOOLS_DRIVER_BUILD_CACHE_H_
#define SLUICE_TOOLS_DRIVER_BUILD_CACHE_H_

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

#include "tools/driver/program.h"
#include "tools/system/files.h"

namespace sluice::tools {

struct CachedProgram {
  // Open, so that it runs even if it is evicted meanwhile.
  Fd executable;
  Words warnings;
};

class BuildCache {
 public:
  // In $SLUICE_CACHE_DIR, else in $XDG_CACHE_HOME or ~/.cache.
  static BuildCache FromEnvironment();

  // A cache whose folder cannot be written stays empty.
  BuildCache(const Path& folder, uintmax_t max_bytes);

  // The program, if nothing that it was built from has changed.
  std::optional<CachedProgram> Find(const Program& program) const;

  // A folder to build in. Those of killed builds are removed in time.
  absl::StatusOr<TempFolder> Workspace() const;

  // Keeps a build made in a workspace, unless an input has changed since
  // `started`. Then evicts the entries least recently used.
  void Store(const Program& program, const Build& build,
             const timespec& started) const;

  // Covers all that an object depends on, but for its text.
  static std::string ObjectSetting(const Words& compiler, const Words& flags);
  // The contents of objects that were compiled together.
  std::optional<Words> FindObjects(const std::string& key) const;
  void StoreObjects(const std::string& key, const Words& objects) const;

  // Drops the entries least recently used, apart from `newest`.
  void Evict(const std::string& newest = "") const;

 private:
  Path folder_;
  uintmax_t max_bytes_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_BUILD_CACHE_H_
