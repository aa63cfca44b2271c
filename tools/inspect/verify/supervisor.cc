#include "tools/inspect/verify/supervisor.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "runtime/base/driver_name.h"
#include "tools/inspect/verify/file_copies.h"

namespace sluice::tools {
namespace {

bool IsDriverThread(pid_t thread) {
  return ReadFileOrEmpty(absl::StrCat("/proc/", thread, "/comm")) ==
         absl::StrCat(runtime::DriverName::kName, "\n");
}

// Asks the overlay to copy it up, by a change that changes nothing.
bool KernelWillNotCopy(const Path& path) {
  return lchown(path.c_str(), -1, -1) != 0 && errno == EOVERFLOW;
}

Obstacle NeedsCopy(const Path& path, bool is_whole) {
  return {absl::StrCat("it changes ", path.string(),
                       ", which an overlay in a user namespace cannot copy"),
          {{path, is_whole}}};
}

}  // namespace

std::optional<Obstacle> Supervisor::Serve(int listener) {
  seccomp_notif notice = {};
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0)
    return std::nullopt;
  const auto start = std::chrono::steady_clock::now();
  seccomp_notif_resp answer = {};
  answer.id = notice.id;
  answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  const PathCall call = ReadPathCall(notice);
  // The caller may have died, or gone to a signal handler, as it was read.
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice.id) != 0)
    return std::nullopt;
  NoteNames(call);
  const bool is_drivers =
      call.effect > PathCall::Effect::kRead && IsDriverThread(notice.pid);
  if (is_drivers) {
    driver_files_.insert({call.path, call.target});
  } else if (auto obstacle = Check(call)) {
    return obstacle;
  } else if (call.effect == PathCall::Effect::kRename &&
             IsInRealFileSystem(call)) {
    const int error =
        RenameInOverlays(call.path, call.target, call.rename_flags);
    if (error == EOVERFLOW) return NeedsCopy(call.path, /*is_whole=*/true);
    if (error == EXDEV || error == ENOSPC) {
      return Obstacle{absl::StrCat("it renames ", call.path.string(),
                                   ", which fails in the private view (",
                                   std::strerror(error), ")")};
    }
    answer.flags = 0;
    answer.error = -error;
  }
  delay_ += std::chrono::steady_clock::now() - start;
  ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  return std::nullopt;
}

void Supervisor::NoteNames(const PathCall& call) {
  using enum PathCall::Effect;
  const Path& made = call.target.empty() ? call.path : call.target;
  if (call.effect == kList) {
    // All that a new folder holds is new, though it may have come by a rename.
    listed_new_names_ |= grown_folders_.contains(call.path) ||
                         (!RealStatus(call.path) && LinkStatus(call.path));
  } else if (call.effect > kRead && call.effect != kRemove &&
             !RealStatus(made)) {
    grown_folders_.insert(made.parent_path());
  }
}

std::optional<Obstacle> Supervisor::Check(const PathCall& call) const {
  using enum PathCall::Effect;
  if (call.effect == kNone || call.effect == kList) return std::nullopt;
  if (call.effect == kUnknown) {
    if (view_.is_entered()) return std::nullopt;
    return Obstacle{"it makes a call that could change any file, and " +
                    no_view_};
  }
  if (call.effect == kRead || call.effect == kWrite) {
    const auto real = RealStatus(call.path);
    const mode_t type = real ? real->st_mode & S_IFMT : 0;
    if (type == S_IFIFO && !IsWithin(call.path, view_.shared())) {
      return Obstacle{absl::StrCat(
          "it opens the named pipe ", call.path.string(),
          ", whose other end would not see one plain run; use a file, or "
          "standard input or output")};
    }
    if (type == S_IFBLK && call.effect == kWrite)
      return Obstacle{"it writes to the device " + call.path.string()};
    if (type == S_IFCHR || type == S_IFSOCK || call.effect == kRead)
      return std::nullopt;
  }
  if (auto obstacle = CheckChange(call.path, call.effect)) return obstacle;
  if (call.target.empty()) return std::nullopt;
  return CheckChange(call.target, call.effect == kLink ? kCreate : kRemove);
}

std::optional<Obstacle> Supervisor::CheckChange(const Path& path,
                                                PathCall::Effect effect) const {
  using enum PathCall::Effect;
  const auto status = LinkStatus(path);
  const Path folder = path.parent_path();
  if ((effect == kCreate && status) || IsWithin(path, view_.shared()) ||
      IsKernelFile(folder)) {
    return std::nullopt;
  }
  const bool changes_name = !status || effect == kRemove || effect == kRename;
  if (view_.is_entered() && view_.IsSplitOff(path) &&
      (changes_name || !S_ISDIR(status->st_mode))) {
    if (!MayReallyWrite(changes_name ? folder : path)) return std::nullopt;
    return NeedsCopy(path, /*is_whole=*/true);
  }
  if (view_.Covers(path)) {
    if (!view_.has_user_namespace()) return std::nullopt;
    return CheckOwnership(path, effect);
  }
  // What the view has made read-only may be so in any case.
  if (view_.is_entered() && !MayReallyWrite(changes_name ? folder : path))
    return std::nullopt;
  return Obstacle{
      absl::StrCat("it changes ", path.string(), ", and ",
                   view_.is_entered() ? view_.WhyNotCovered(path) : no_view_)};
}

std::optional<Obstacle> Supervisor::CheckOwnership(
    const Path& path, PathCall::Effect effect) const {
  using enum PathCall::Effect;
  const Path folder = path.parent_path();
  const auto real = RealStatus(path);
  const bool changes_name = !real || effect == kRemove || effect == kRename;
  if (!MayReallyWrite(changes_name ? folder : path)) return std::nullopt;
  if (KernelWillNotCopy(folder)) return NeedsCopy(folder, /*is_whole=*/false);
  if (!real || effect == kRemove || view_.copies().contains(path))
    return std::nullopt;
  if (S_ISREG(real->st_mode) && real->st_nlink > 1 && !changes_name) {
    // The caller finds its other names.
    return NeedsCopy(path, /*is_whole=*/false);
  }
  if (KernelWillNotCopy(path) &&
      !(real->st_nlink == 1 && ReplaceWithCopy(path)))
    return NeedsCopy(path, effect == kRename);
  return std::nullopt;
}

// Whether the rename is between overlays that stand for one real mount.
bool Supervisor::IsInRealFileSystem(const PathCall& rename) const {
  return view_.Covers(rename.path) && view_.Covers(rename.target) &&
         view_.RealMountOf(rename.path.parent_path()) ==
             view_.RealMountOf(rename.target.parent_path());
}

std::optional<struct stat> Supervisor::RealStatus(const Path& path) const {
  struct stat status = {};
  if (fstatat(view_.real_root(), path.relative_path().c_str(), &status,
              AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) != 0) {
    return std::nullopt;
  }
  return status;
}

bool Supervisor::MayReallyWrite(const Path& path) const {
  return faccessat(view_.real_root(), ("." / path.relative_path()).c_str(),
                   W_OK, 0) == 0;
}

}  // namespace sluice::tools
