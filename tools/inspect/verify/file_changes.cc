#include "tools/inspect/verify/file_changes.h"

#include <cerrno>
#include <cstring>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "tools/inspect/verify/file_copies.h"
#include "tools/inspect/verify/log_format.h"

namespace sluice::tools {
namespace {

void AddRemoved(const Path& path, FileChanges& changes) {
  changes.try_emplace(path);
  for (const Path& entry : ListFolder(path)) AddRemoved(entry, changes);
}

// `hides` is whether the real folder's own entries are out of view.
void AddUpperFolder(const Path& upper, const Path& real, bool hides,
                    FileChanges& changes) {
  for (const Path& entry : ListFolder(upper)) {
    const Path path = real / entry.filename();
    const auto status = LinkStatus(entry);
    if (!status) continue;
    const bool is_whiteout = S_ISCHR(status->st_mode) && status->st_rdev == 0;
    changes[path] = is_whiteout ? Path() : entry;
    if (S_ISDIR(status->st_mode)) {
      AddUpperFolder(entry, path, hides || IsOpaque(entry), changes);
    } else {
      for (const Path& held : ListFolder(path)) AddRemoved(held, changes);
    }
  }
  if (!hides) return;
  for (const Path& path : ListFolder(real)) {
    if (!changes.contains(path)) AddRemoved(path, changes);
  }
}

}  // namespace

FileChanges ChangesInView(const Path& folder) {
  FileChanges changes;
  for (const auto& [mount_point, upper] : LayersIn(folder))
    AddUpperFolder(upper, mount_point, /*hides=*/false, changes);
  return changes;
}

std::set<Path> FindHardLinks(const Path& file) {
  std::set<Path> names = {file};
  const auto wanted = LinkStatus(file);
  if (!wanted || !S_ISREG(wanted->st_mode)) return names;
  std::vector<Path> pending = {WorkingFolder(), file.parent_path()};
  while (!pending.empty() && names.size() < wanted->st_nlink) {
    const Path folder = std::move(pending.back());
    pending.pop_back();
    for (const Path& entry : ListFolder(folder)) {
      const auto status = LinkStatus(entry);
      if (!status || status->st_dev != wanted->st_dev) continue;
      if (S_ISDIR(status->st_mode)) pending.push_back(entry);
      if (status->st_ino == wanted->st_ino) names.insert(entry);
    }
  }
  return names;
}

FolderWatch::FolderWatch(const FileChanges& expected)
    : expected_(expected), folders_{WorkingFolder()} {
  for (const auto& [path, version] : expected) {
    // A folder that was there before is listed only for what it holds.
    std::error_code ignored;
    const bool is_folder = is_directory(symlink_status(version, ignored));
    if (is_folder && LinkStatus(path)) continue;
    folders_.insert(path.parent_path());
    if (is_folder) folders_.insert(path);
  }
  before_ = Stamps();
}

std::map<Path, uint64_t> FolderWatch::Stamps() const {
  std::set<std::pair<dev_t, ino_t>> known;
  for (const Path& path : expected_ | std::views::keys) {
    if (const auto status = LinkStatus(path))
      known.insert({status->st_dev, status->st_ino});
  }
  std::map<Path, uint64_t> stamps;
  for (const Path& folder : folders_) {
    for (const Path& path : ListFolder(folder)) {
      const auto status = LinkStatus(path);
      if (!status || S_ISSOCK(status->st_mode)) continue;
      // Of a folder, only its coming and going counts.
      stamps[path] = known.contains({status->st_dev, status->st_ino}) ? 0
                     : S_ISDIR(status->st_mode)                       ? 1
                                                : ChangeStamp(path.c_str());
    }
  }
  return stamps;
}

FormerStates FolderWatch::OtherChanges() const {
  FormerStates changed;
  const std::map<Path, uint64_t> now = Stamps();
  for (const auto& [path, stamp] : now) {
    if (stamp != 0 && !before_.contains(path)) changed[path] = Former::kAbsent;
  }
  for (const auto& [path, stamp] : before_) {
    const auto later = now.find(path);
    if (stamp != 0 &&
        (later == now.end() || (later->second != 0 && later->second != stamp)))
      changed[path] = stamp == 1 ? Former::kFolder : Former::kFile;
  }
  return changed;
}

Snapshot::Snapshot(const FileChanges& expected, const Path& folder)
    : folder_(folder) {
  std::error_code error;
  create_directory(folder, error);
  uint64_t room = space(folder, error).available / 2;
  FileCopier copier;
  for (const Path& path : expected | std::views::keys) {
    const auto status = LinkStatus(path);
    Path& copy = copies_[path];
    if (!status) continue;
    copy = folder / absl::StrCat(copies_.size());
    const auto size = static_cast<uint64_t>(status->st_size);
    errno = ENOSPC;
    if (size > room || !copier.CopyEntry(path, copy)) {
      status_ = absl::UnavailableError(
          absl::StrCat("no copy could be kept of ", path.string(), " (",
                       std::strerror(errno), "; TMPDIR chooses the folder)"));
      RemoveTree(folder);
      return;
    }
    room -= size;
  }
}

void Snapshot::AddUnexpected(const Path& path, Former former) {
  if (former != Former::kAbsent && LinkStatus(path)) return;
  const auto [entry, is_new] = copies_.try_emplace(path);
  if (!is_new || former == Former::kAbsent) return;
  entry->second = folder_ / absl::StrCat(copies_.size());
  std::error_code ignored;
  if (former == Former::kFolder) {
    create_directory(entry->second, ignored);
  } else {
    WriteFile(entry->second, "").IgnoreError();
  }
}

absl::Status Snapshot::ShowIn(const PrivateView& view) const {
  FileCopier copier;
  // A folder comes before what it holds, so no link is left on a later path.
  for (const auto& [path, copy] : copies_) {
    if (!view.Covers(path)) continue;
    std::error_code ignored;
    const auto type = symlink_status(path, ignored).type();
    if (!copy.empty() && !LinkStatus(path.parent_path()))
      create_directories(path.parent_path(), ignored);
    if (copy.empty() &&
        weakly_canonical(path.parent_path(), ignored) != path.parent_path()) {
      continue;
    }
    const auto wanted = symlink_status(copy, ignored).type();
    const bool is_folder = wanted == std::filesystem::file_type::directory;
    if (type == wanted && is_folder) continue;
    if (type != wanted || type != std::filesystem::file_type::regular)
      RemoveTree(path);
    if (!copy.empty() && !copier.CopyEntry(copy, path)) {
      return absl::UnavailableError(absl::StrCat(
          "it must start from the old ", path.string(),
          ", which the view cannot show (", std::strerror(errno), ")"));
    }
  }
  return absl::OkStatus();
}

}  // namespace sluice::tools
