#include "tools/inspect/verify/file_copies.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

namespace sluice::tools {
namespace {

namespace fs = std::filesystem;

void CopyAttributes(const Path& from, const struct stat& status,
                    const Path& to) {
  mode_t mode = status.st_mode & ALLPERMS;
  if (lchown(to.c_str(), status.st_uid, status.st_gid) != 0 || geteuid() != 0) {
    mode &= ~S_IRWXU;
    for (const int right : {R_OK, W_OK, X_OK}) {
      if (access(from.c_str(), right) == 0) mode |= right << 6;
    }
  }
  if (!S_ISLNK(status.st_mode)) chmod(to.c_str(), mode);
  const std::array times = {status.st_atim, status.st_mtim};
  utimensat(AT_FDCWD, to.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

int TryRename(const Path& from, const Path& to, unsigned flags = 0) {
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0
             ? 0
             : errno;
}

Path SpareNameBeside(const Path& path) {
  return path.parent_path() / ".sluice-verify-move";
}

// Makes the folder anew, in the upper layer. Its files move by name, so they
// stay open.
int RaiseFolder(const Path& folder) {
  const auto status = LinkStatus(folder);
  if (!status || !S_ISDIR(status->st_mode)) return 0;
  const Path spare = SpareNameBeside(folder);
  if (mkdir(spare.c_str(), S_IRWXU) != 0) return errno;
  chmod(folder.c_str(), S_IRWXU);
  for (const Path& entry : ListFolder(folder)) {
    if (const int error = RenameInOverlays(entry, spare / entry.filename(), 0))
      return error;
  }
  if (const int error = TryRename(spare, folder)) return error;
  return chmod(folder.c_str(), status->st_mode & ALLPERMS) == 0 ? 0 : errno;
}

}  // namespace

std::optional<struct stat> LinkStatus(const Path& path) {
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

bool FileCopier::CopyEntry(const Path& from, const Path& to) {
  const auto status = LinkStatus(from);
  if (!status) return false;
  std::error_code error;
  if (S_ISDIR(status->st_mode)) {
    fs::create_directory(to, error);
  } else if (S_ISLNK(status->st_mode)) {
    fs::copy_symlink(from, to, error);
  } else if (S_ISFIFO(status->st_mode)) {
    if (mkfifo(to.c_str(), 0) != 0) return false;
  } else if (!S_ISREG(status->st_mode)) {
    return true;
  } else if (const auto [first, is_new] =
                 linked_.try_emplace({status->st_dev, status->st_ino}, to);
             is_new || link(first->second.c_str(), to.c_str()) != 0) {
    if (is_new || first->second != to)
      fs::copy_file(from, to, fs::copy_options::overwrite_existing, error);
  }
  if (!error) CopyAttributes(from, *status, to);
  errno = error.value();
  return !error;
}

bool FileCopier::CopyTree(const Path& from, const Path& to) {
  const std::vector<Path> entries = ListFolder(from);
  if (!entries.empty()) mkdir(to.c_str(), S_IRWXU);
  return std::ranges::all_of(entries,
                             [&](const Path& entry) {
                               return CopyTree(entry, to / entry.filename());
                             }) &&
         CopyEntry(from, to);
}

bool ReplaceWithCopy(const Path& path) {
  const auto status = LinkStatus(path);
  if (!status || !S_ISREG(status->st_mode)) return false;
  const Path spare = SpareNameBeside(path);
  if (FileCopier().CopyEntry(path, spare) && TryRename(spare, path) == 0)
    return true;
  unlink(spare.c_str());
  return false;
}

int RenameInOverlays(const Path& from, const Path& to, unsigned flags) {
  int error = TryRename(from, to, flags);
  if (error != EXDEV) return error;
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  const auto source = LinkStatus(from.parent_path());
  const auto target = LinkStatus(to.parent_path());
  if (!source || !target || !LinkStatus(from)) return ENOENT;
  if (source->st_dev == target->st_dev) {
    error = RaiseFolder(from);
    if (error == 0 && exchanges) error = RaiseFolder(to);
    return error != 0 ? error : TryRename(from, to, flags);
  }
  if (exchanges) return EXDEV;
  const Path spare = SpareNameBeside(to);
  error =
      FileCopier().CopyTree(from, spare) ? TryRename(spare, to, flags) : errno;
  RemoveTree(error == 0 ? from : spare);
  return error;
}

}  // namespace sluice::tools
