#include "tools/inspect/verify/private_view.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <ranges>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/inspect/verify/file_copies.h"
#include "tools/system/messages.h"
#include "tools/system/process.h"

namespace sluice::tools {
namespace {

absl::Status ViewFailure(const std::string& step) {
  return absl::UnavailableError(absl::StrCat(step, ": ", std::strerror(errno)));
}

std::set<Path> MountPoints() {
  std::set<Path> points;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(
      setmntent("/proc/self/mounts", "re"), endmntent);
  while (const mntent* entry = table ? getmntent(table.get()) : nullptr)
    points.insert(entry->mnt_dir);
  return points;
}

bool IsReadOnly(const Path& path) {
  struct statvfs system = {};
  return statvfs(path.c_str(), &system) != 0 || (system.f_flag & ST_RDONLY);
}

// The nearest of the path and its ancestors that is a key of `table`.
template <typename Table>
auto FindEnclosing(const Table& table, Path path) {
  while (!table.contains(path) && path.has_relative_path())
    path = path.parent_path();
  return table.find(path);
}

// Empty files and folders on which to mount what `folder` holds.
void MakeMountPoints(const Path& folder, const Path& stubs) {
  for (const Path& entry : ListFolder(folder)) {
    const Path stub = stubs / entry.filename();
    std::error_code ignored;
    const auto status = symlink_status(entry, ignored);
    if (is_symlink(status)) {
      copy_symlink(entry, stub, ignored);
    } else if (is_directory(status)) {
      create_directory(stub, ignored);
    } else {
      WriteFile(stub, "").IgnoreError();
    }
  }
}

}  // namespace

std::vector<ViewLayer> LayersIn(const Path& folder) {
  std::vector<ViewLayer> layers;
  for (const Path& layer : ListFolder(folder)) {
    if (const auto point = ReadFile(layer / "mount-point"); point.ok())
      layers.push_back({*point, layer / "upper"});
  }
  return layers;
}

bool IsOpaque(const Path& folder) {
  return std::ranges::any_of(
      std::array{"trusted.overlay.opaque", "user.overlay.opaque"},
      [&](const char* name) {
        char value = 0;
        return lgetxattr(folder.c_str(), name, &value, 1) == 1 && value == 'y';
      });
}

bool IsKernelFile(const Path& path) {
  constexpr int64_t kMessageQueueMagic = 0x19800202;
  constexpr std::array<int64_t, 7> kTypes = {
      PROC_SUPER_MAGIC,   SYSFS_MAGIC,         DEVPTS_SUPER_MAGIC,
      CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, HUGETLBFS_MAGIC,
      kMessageQueueMagic};
  struct statfs system = {};
  return statfs(path.c_str(), &system) == 0 &&
         std::ranges::count(kTypes, system.f_type) > 0;
}

PrivateView::PrivateView(Path folder, Path shared, EarlyCopies copies)
    : folder_(std::move(folder)),
      shared_(std::move(shared)),
      root_(folder_ / "root"),
      copies_(std::move(copies)),
      real_root_(open("/", O_PATH | O_CLOEXEC)),
      real_folder_(open(folder_.c_str(), O_PATH | O_CLOEXEC)),
      real_mounts_(MountPoints()) {
  real_mounts_.insert("/");
}

absl::Status PrivateView::Unshare() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(CLONE_NEWNS) != 0) {
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0)
      return ViewFailure("creating a user namespace");
    SLUICE_TRY(WriteFile("/proc/self/setgroups", "deny"));
    SLUICE_TRY(
        WriteFile("/proc/self/uid_map", absl::StrCat(user, " ", user, " 1")));
    SLUICE_TRY(
        WriteFile("/proc/self/gid_map", absl::StrCat(group, " ", group, " 1")));
  }
  // Only the first namespace maps every user. We may have started in another.
  has_user_namespace_ =
      !absl::StrContains(ReadFileOrEmpty("/proc/self/uid_map"), "4294967295");
  if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
    return ViewFailure("making mounts private");
  return absl::OkStatus();
}

absl::Status PrivateView::Enter() {
  const Path here = WorkingFolder();
  SLUICE_TRY(Unshare());
  if (has_user_namespace_) {
    for (const Path& likely : {here, shared_.parent_path(), Path("/var/tmp")})
      copies_.try_emplace(likely, false);
  }
  MakeFolder(root_);
  SLUICE_TRY(Place("/"));
  PlaceSockets();
  SLUICE_TRY(Bind(shared_, /*is_writable=*/true));
  if (access(InView(here).c_str(), X_OK) != 0)
    return ViewFailure("finding the working folder in it");
  const Fd before(open(".", O_PATH | O_CLOEXEC));
  if (chdir(root_.c_str()) != 0 || syscall(SYS_pivot_root, ".", ".") != 0) {
    const absl::Status failure = ViewFailure("changing the root");
    if (fchdir(before.get()) != 0) std::abort();
    return failure;
  }
  // There is no way back from here.
  if (umount2(".", MNT_DETACH) != 0 || chdir(here.c_str()) != 0) std::abort();
  is_entered_ = true;
  return absl::OkStatus();
}

void PrivateView::DropPrivileges() const {
  if (geteuid() == 0) return;
  __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none = {};
  syscall(SYS_capset, &header, none.data());
}

// Mounts what is at `path`, and all under it, on its place in the view.
absl::Status PrivateView::Place(const Path& path) {
  const auto status = LinkStatus(path);
  if (!status || S_ISLNK(status->st_mode) || !LinkStatus(InView(path)))
    return absl::OkStatus();
  if (IsKernelFile(path)) return Bind(path, /*is_writable=*/true);
  if (!S_ISDIR(status->st_mode)) {
    if (IsCopiedEarly(path)) return absl::OkStatus();
    if (S_ISREG(status->st_mode)) split_off_.insert(path);
    return Bind(path, /*is_writable=*/false);
  }
  // Devices do not open through an overlay, but do on a read-only mount.
  if (path != "/dev" && !IsReadOnly(path)) {
    if (Overlay(path, /*is_by_entry=*/false)) return PlaceMountsUnder(path);
    // A user namespace may not look beneath a mount that it inherited, so a
    // folder with one under it cannot be a lower layer. Its entries can.
    const auto next = real_mounts_.upper_bound(path);
    if (next != real_mounts_.end() && IsWithin(*next, path) &&
        access(path.c_str(), R_OK) == 0 && Overlay(path, /*is_by_entry=*/true))
      return PlaceEntries(path);
  }
  SLUICE_TRY(Bind(path, /*is_writable=*/false));
  return PlaceMountsUnder(path);
}

absl::Status PrivateView::PlaceMountsUnder(const Path& folder) {
  Path placed;
  for (auto point = real_mounts_.upper_bound(folder);
       point != real_mounts_.end() && IsWithin(*point, folder); ++point) {
    if (!placed.empty() && IsWithin(*point, placed)) continue;
    placed = *point;
    SLUICE_TRY(Place(placed));
  }
  return absl::OkStatus();
}

absl::Status PrivateView::PlaceEntries(const Path& folder) {
  for (const Path& entry : ListFolder(folder)) {
    if (IsCopiedEarly(entry)) continue;
    std::error_code ignored;
    if (!real_mounts_.contains(entry) &&
        is_directory(symlink_status(entry, ignored))) {
      split_off_.insert(entry);
    }
    SLUICE_TRY(Place(entry));
  }
  return absl::OkStatus();
}

absl::Status PrivateView::Bind(const Path& path, bool is_writable) const {
  const Fd tree(open_tree(AT_FDCWD, path.c_str(),
                          OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
  mount_attr attributes = {};
  attributes.attr_set = is_writable ? 0 : MOUNT_ATTR_RDONLY;
  if (tree.valid() &&
      mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
                    sizeof attributes) == 0 &&
      move_mount(tree.get(), "", AT_FDCWD, InView(path).c_str(),
                 MOVE_MOUNT_F_EMPTY_PATH) == 0) {
    return absl::OkStatus();
  }
  // Another process may have removed it since it was listed.
  return errno == ENOENT ? absl::OkStatus()
                         : ViewFailure("mounting " + path.string());
}

bool PrivateView::Overlay(const Path& folder, bool is_by_entry) {
  const Path name = absl::StrCat(++attempts_);
  const Path layer = folder_ / name;
  std::string options;
  std::vector<Fd> parts;
  // Descriptors spare us the escaping of commas and colons.
  const auto add = [&](const char* option, const Path& part) {
    parts.emplace_back(open(MakeFolder(part).c_str(), O_PATH | O_CLOEXEC));
    absl::StrAppend(&options, option, "=/proc/self/fd/", parts.back().get(),
                    ",");
  };
  add("lowerdir", is_by_entry ? layer / "stubs" : folder);
  add("upperdir", layer / "upper");
  add("workdir", layer / "work");
  if (is_by_entry) MakeMountPoints(folder, layer / "stubs");
  // Without redirects and partial copies, an upper layer holds each changed
  // file whole, under its own name. The index keeps hard links together.
  options += has_user_namespace_ ? "userxattr"
                                 : "index=on,redirect_dir=off,metacopy=off";
  if (!CopyEarly(folder, is_by_entry, layer / "upper") ||
      mount("overlay", InView(folder).c_str(), "overlay", 0, options.c_str()) !=
          0) {
    failures_[folder] = errno;
    RemoveTree(layer);
    return false;
  }
  failures_.erase(folder);
  uppers_[folder] = name / "upper";
  // Changes that went unlisted would go uncompared.
  if (!WriteFile(layer / "mount-point", folder.native()).ok()) std::abort();
  return true;
}

bool PrivateView::IsCopiedEarly(const Path& entry) const {
  const auto copy = copies_.find(entry);
  std::error_code ignored;
  return copy != copies_.end() &&
         (copy->second || !is_directory(entry, ignored));
}

bool PrivateView::CopyEarly(const Path& folder, bool is_by_entry,
                            const Path& upper) const {
  const auto copy_of = [&](const Path& path) {
    return upper / path.lexically_relative(folder);
  };
  FileCopier copier;
  std::set<Path> folders = {folder};
  for (const auto& [path, is_whole] : copies_) {
    const Path parent = path.parent_path();
    std::error_code ignored;
    const bool is_folder = is_directory(symlink_status(path, ignored));
    if (path == folder || !IsWithin(path, folder) || !LinkStatus(path) ||
        RealMountOf(is_folder ? path : parent) != RealMountOf(folder) ||
        (is_by_entry && (parent != folder || !IsCopiedEarly(path)))) {
      continue;
    }
    for (Path above = is_folder ? path : parent; above != folder;
         above = above.parent_path()) {
      folders.insert(above);
    }
    create_directories(copy_of(is_folder ? path : parent), ignored);
    if ((is_whole || !is_folder) && !copier.CopyTree(path, copy_of(path)) &&
        errno != EEXIST) {
      return false;
    }
  }
  // Modes come last, since one may forbid adding to its folder.
  return std::ranges::all_of(
      folders | std::views::reverse,
      [&](const Path& path) { return copier.CopyEntry(path, copy_of(path)); });
}

// A socket is found by its inode, for which an overlay has one of its own.
void PrivateView::PlaceSockets() const {
  constexpr int kFieldsBeforeName = 7;
  std::set<Path> sockets;
  const std::string table = ReadFileOrEmpty("/proc/net/unix");
  for (const auto line : absl::StrSplit(table, '\n')) {
    const std::vector<absl::string_view> fields =
        absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (fields.size() <= kFieldsBeforeName) continue;
    std::error_code error;
    const Path path = std::filesystem::canonical(
        std::string(fields[kFieldsBeforeName].data(), line.end()), error);
    if (!error && is_socket(path, error) && sockets.insert(path).second)
      Bind(path, /*is_writable=*/false).IgnoreError();
  }
}

bool PrivateView::Covers(const Path& path) const {
  if (!is_entered_ || IsWithin(path, shared_)) return false;
  Path existing = path;
  while (!LinkStatus(existing)) existing = existing.parent_path();
  if (S_ISLNK(LinkStatus(existing)->st_mode)) existing = existing.parent_path();
  return !IsReadOnly(existing) && !IsKernelFile(existing);
}

std::string PrivateView::WhyNotCovered(const Path& path) const {
  const auto failure = FindEnclosing(failures_, path);
  if (failure == failures_.end()) return "no overlay can cover that place";
  return absl::StrCat("no overlay could be mounted on ",
                      failure->first.string(), " (",
                      std::strerror(failure->second), ")");
}

Path PrivateView::RealMountOf(const Path& path) const {
  return *FindEnclosing(real_mounts_, path);
}

void PrivateView::Forget(const Path& path) const {
  const auto layer = FindEnclosing(uppers_, path);
  if (layer == uppers_.end() || layer->first == path) return;
  const Path copy = layer->second / path.lexically_relative(layer->first);
  // A link among its folders could lead out of the layer.
  Path above = layer->second;
  for (const Path& part : path.lexically_relative(layer->first).parent_path()) {
    above /= part;
    struct stat status = {};
    if (fstatat(real_folder_.get(), above.c_str(), &status,
                AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISDIR(status.st_mode)) {
      return;
    }
  }
  if (unlinkat(real_folder_.get(), copy.c_str(), 0) != 0)
    unlinkat(real_folder_.get(), copy.c_str(), AT_REMOVEDIR);
}

}  // namespace sluice::tools
