// Which files a run has changed, and what they held before.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_FILE_CHANGES_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_FILE_CHANGES_H_

#include <cstdint>
#include <map>
#include <set>

#include "absl/status/statusor.h"
#include "tools/inspect/verify/private_view.h"

namespace sluice::tools {

// For each changed path, where the run's version of it lies. That is empty if
// the run removed it.
using FileChanges = std::map<Path, Path>;

// What was at a path before the real run changed it.
enum class Former { kAbsent, kFile, kFolder };
using FormerStates = std::map<Path, Former>;

// What the run in the view that was built in `folder` did to the real files as
// they now stand. A removed folder is listed with all that it held.
FileChanges ChangesInView(const Path& folder);

// The names of a file under its own folder and under the working one.
std::set<Path> FindHardLinks(const Path& file);

// Notices files that change in some folders, whoever changes them.
class FolderWatch {
 public:
  // Watches the working folder, and those in which `expected` has a change.
  explicit FolderWatch(const FileChanges& expected);

  // Leaves out the expected ones, under any of their names.
  FormerStates OtherChanges() const;

 private:
  std::map<Path, uint64_t> Stamps() const;

  const FileChanges& expected_;
  std::set<Path> folders_;
  std::map<Path, uint64_t> before_;
};

// Copies of the files that the real run is expected to change. A later private
// run can then start from the same files as the earlier runs did. They are
// never written back to the real file system.
class Snapshot {
 public:
  // The copies go in `folder`, if they take at most half of its free space.
  Snapshot(const FileChanges& expected, const Path& folder);

  // Why it lacks a file, if it does.
  const absl::Status& status() const { return status_; }

  // Follows a change that was not expected, and that no copy can undo. What has
  // been made is hidden, and what has been removed is shown as empty.
  void AddUnexpected(const Path& path, Former former);

  // Requires that this process is in the view, if any was entered.
  absl::Status ShowIn(const PrivateView& view) const;
  bool Holds(const Path& path) const { return copies_.contains(path); }

 private:
  Path folder_;
  // As for FileChanges.
  std::map<Path, Path> copies_;
  absl::Status status_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_FILE_CHANGES_H_
