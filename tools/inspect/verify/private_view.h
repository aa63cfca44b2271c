// A reference run must see the user's files and change none of them. So it runs
// in a mount namespace in which each writable file system lies under an
// overlay, and all that it writes goes to the overlays' upper layers.
//
// The view is a new tree of mounts. Only the kernel's own file systems and
// `verify`'s folder enter it as they are. Whatever no overlay can cover is
// read-only, so a failure never leaves a file exposed.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_PRIVATE_VIEW_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_PRIVATE_VIEW_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tools/system/files.h"

namespace sluice::tools {

// Paths that start in an upper layer, each with whether all under it does too.
// In a user namespace the kernel will not copy another owner's or group's file
// up, and it splits hard links when it copies ours.
using EarlyCopies = std::map<Path, bool>;

struct ViewLayer {
  Path mount_point;
  Path upper;
};

// The overlays of the view that was built in `folder`.
std::vector<ViewLayer> LayersIn(const Path& folder);

// Whether a folder of an upper layer hides what the lower one holds.
bool IsOpaque(const Path& folder);

// Whether the path is on a file system like /proc, which holds no user's files.
bool IsKernelFile(const Path& path);

class PrivateView {
 public:
  // The layers go in `folder`, which must be empty. `shared` stays writable.
  PrivateView(Path folder, Path shared, EarlyCopies copies);

  // Moves this process, which must have one thread, into the view. If that
  // fails, the process still sees the real files.
  absl::Status Enter();
  // Gives up what a user namespace granted, which the program will not have.
  void DropPrivileges() const;

  const Path& shared() const { return shared_; }
  const EarlyCopies& copies() const { return copies_; }
  bool is_entered() const { return is_entered_; }
  bool has_user_namespace() const { return has_user_namespace_; }
  // The real root, for calls that end in "at".
  int real_root() const { return real_root_.get(); }

  // Whether changes to the path go to an upper layer.
  bool Covers(const Path& path) const;
  // Why it does not, if mounting an overlay failed.
  std::string WhyNotCovered(const Path& path) const;
  // Whether the view makes a mount point of it, and an early copy would not.
  bool IsSplitOff(const Path& path) const { return split_off_.contains(path); }
  // The mount point of the real file system that holds the path.
  Path RealMountOf(const Path& path) const;
  // Takes a file or an empty folder out of the record of changes, once the
  // program has ended.
  void Forget(const Path& path) const;

 private:
  absl::Status Unshare();
  absl::Status Place(const Path& path);
  absl::Status PlaceMountsUnder(const Path& folder);
  absl::Status Bind(const Path& path, bool is_writable) const;
  absl::Status PlaceEntries(const Path& folder);
  bool Overlay(const Path& folder, bool is_by_entry);
  bool CopyEarly(const Path& folder, bool is_by_entry, const Path& upper) const;
  bool IsCopiedEarly(const Path& entry) const;
  void PlaceSockets() const;
  Path InView(const Path& path) const { return root_ / path.relative_path(); }

  const Path folder_;
  const Path shared_;
  const Path root_;
  EarlyCopies copies_;
  Fd real_root_;
  Fd real_folder_;
  std::set<Path> real_mounts_;
  bool has_user_namespace_ = false;
  bool is_entered_ = false;
  int attempts_ = 0;
  // The upper layer of each overlay, within `folder_`.
  std::map<Path, Path> uppers_;
  // errno's value for each folder that took no overlay.
  std::map<Path, int> failures_;
  std::set<Path> split_off_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_PRIVATE_VIEW_H_
