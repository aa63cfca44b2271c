#include "tools/inspect/verify/observation.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <fstream>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "tools/inspect/source_lines.h"
#include "tools/inspect/verify/file_copies.h"
#include "tools/inspect/verify/static_arrays.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

// The program's own time is what is left when the recorder's and the
// supervisor's are taken off, but those may have run beside it.
constexpr double kLeastSeconds = 0.001;

bool OutputAndErrorAreOneFile() {
  struct stat out = {};
  struct stat err = {};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
         out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

// A folder's copy holds nothing, and a program that writes in one of many
// folders is likely to write in the rest.
void AddLikeFolders(const Path& folder, EarlyCopies& copies) {
  const auto model = LinkStatus(folder);
  if (!model || !S_ISDIR(model->st_mode)) return;
  const std::vector<Path> entries = ListFolder(folder.parent_path());
  const auto is_like = [&](const Path& path) {
    const auto status = LinkStatus(path);
    return path != folder && status && status->st_mode == model->st_mode &&
           status->st_gid == model->st_gid && status->st_dev == model->st_dev;
  };
  if (std::ranges::none_of(entries, [&](const Path& path) {
        return copies.contains(path) && is_like(path);
      })) {
    return;
  }
  for (const Path& path : entries) {
    if (is_like(path)) copies.try_emplace(path, false);
  }
}

void DropRuntimeOutputs(FileChanges& files) {
  for (const char* name :
       {"SLUICE_STATS", "SLUICE_TRACE", "SLUICE_RECORD", "SLUICE_COSTS"}) {
    if (const std::string path = Environment(name); !path.empty())
      files.erase(FullPath(path));
  }
}

void PrintOutput(const Outcome& outcome) {
  Print(stdout, outcome.out);
  Print(stderr, outcome.err);
}

// An overlay's upper layer cannot be on an overlay, as in a container, or on
// NFS.
Path ParentForLayers(const Path& folder) {
  struct statfs system = {};
  statfs(folder.c_str(), &system);
  const bool is_unfit = system.f_type == OVERLAYFS_SUPER_MAGIC ||
                        system.f_type == NFS_SUPER_MAGIC;
  return is_unfit && access("/dev/shm", W_OK) == 0 ? "/dev/shm" : folder;
}

// Returns the files that changed.
FormerStates ReadLog(const Path& log, const std::vector<StaticArray>& arrays,
                     Observation& observation) {
  std::ifstream stream(log, std::ios::binary);
  FormerStates changed;
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  LogRecord record{};
  while (stream.read(reinterpret_cast<char*>(&record), sizeof record)) {
    std::string payload(record.payload, '\0');
    if (!stream.read(payload.data(), std::ssize(payload))) break;
    switch (record.kind) {
      case LogRecord::Kind::kBlock:
        observation.blocks.push_back({record.first, record.second,
                                      record.hashes, std::move(payload),
                                      record.stack});
        break;
      case LogRecord::Kind::kStatic:
        observation.statics[arrays.at(record.first).name].push_back(
            {0, record.second, record.hashes, std::move(payload)});
        break;
      case LogRecord::Kind::kMapping:
        ranges.emplace_back(record.first, record.second);
        break;
      case LogRecord::Kind::kFile:
        if (ChangeStamp(payload.c_str()) != record.first)
          changed[payload] = record.first == 0    ? Former::kAbsent
                             : record.second != 0 ? Former::kFolder
                                                  : Former::kFile;
        break;
      case LogRecord::Kind::kOverhead:
        observation.outcome.seconds -= static_cast<double>(record.first) * 1e-9;
        break;
    }
  }
  observation.outcome.seconds =
      std::max(observation.outcome.seconds, kLeastSeconds);
  std::ranges::sort(observation.blocks, {}, [](const MemoryBlock& block) {
    return std::tuple(block.number, block.size, block.hashes.coarse);
  });
  std::ranges::sort(ranges);
  auto& merged = observation.mappings;
  for (const auto& [begin, end] : ranges) {
    if (merged.empty() || merged.rbegin()->second < begin) merged[begin] = end;
    merged.rbegin()->second = std::max(merged.rbegin()->second, end);
  }
  return changed;
}

}  // namespace

// A pointer may stand just past the end of its object. A dead one may point to
// a mapping that came and went unseen, which the kernel placed near the others.
// Low addresses get no such margin, since they look like ordinary integers.
bool Observation::IsAddress(uint64_t word) const {
  const uint64_t margin = word >> 40 != 0 ? uint64_t{4} << 30 : 0;
  if (word > UINT64_MAX - margin) return false;
  const auto after = mappings.upper_bound(word + margin);
  return after != mappings.begin() && word - margin <= std::prev(after)->second;
}

void StandInForFirst(Observation& later, const Observation& first,
                     const Observation& real) {
  std::erase_if(later.files, [&](const auto& file) {
    const auto& [path, version] = file;
    if (first.files.contains(path)) return false;
    const auto now = LinkStatus(path);
    return version.empty() ||
           (real.files.contains(path) ? !now : now && S_ISDIR(now->st_mode));
  });
  for (const auto& [path, version] : first.files)
    later.files.try_emplace(path, path);
}

absl::StatusOr<Observer> Observer::Create(const Path& folder, Words words) {
  SLUICE_ASSIGN(auto layers,
                TempFolder::Create(FullPath(ParentForLayers(folder))));
  return Observer(FullPath(folder), std::move(layers), std::move(words));
}

Observer::Observer(Path folder, TempFolder layers, Words words)
    : folder_(std::move(folder)),
      layers_(std::move(layers)),
      words_(std::move(words)),
      input_(words_),
      inherited_(ListInheritedFiles()) {
  std::erase_if(inherited_, [&](const InheritedFile& file) {
    return input_.Replays(file.number);
  });
  // The supervisor never hears of these being opened.
  for (const InheritedFile& file : inherited_) {
    if (S_ISREG(file.status.st_mode) && file.is_writable() &&
        !file.path.empty() && geteuid() != 0) {
      copies_[file.path] = false;
    }
  }
}

absl::StatusOr<Observation> Observer::Observe(
    const Path& executable, const Words& settings, const Privacy* privacy,
    std::optional<Obstacle>& obstacle) {
  const Path log = folder_ / absl::StrCat(++runs_, ".log");
  SLUICE_ASSIGN(const auto arrays, FindStaticArrays(executable));
  std::string table;
  for (const StaticArray& array : arrays) {
    table.append(reinterpret_cast<const char*>(&array.extent),
                 sizeof array.extent);
  }
  SLUICE_TRY(WriteFile(log.string() + kStaticsSuffix, table));
  SLUICE_TRY(WriteFile(log, ""));
  Observation observation;
  observation.has_one_stream = OutputAndErrorAreOneFile();
  SLUICE_ASSIGN(
      auto run,
      RunWithKeeper(
          {.words = words_,
           .program = executable,
           .environment =
               Join({settings,
                     {absl::StrCat(kLogVariable, "=", log.string()),
                      absl::StrCat(kReplayVariable, "=", first_log_.string()),
                      absl::StrCat(kTerminalVariable,
                                   isatty(STDOUT_FILENO) ? "=1" : "=")}}),
           .merges_streams = observation.has_one_stream},
          input_, privacy));
  if (run.outcome.interrupted) {
    if (!privacy) PrintOutput(run.outcome);
    return absl::CancelledError();
  }
  obstacle = run.obstacle;
  if (obstacle) return observation;
  if (!LinkStatus(log)) {
    if (!privacy) PrintOutput(run.outcome);
    return absl::UnavailableError(
        "cannot write the log of the run in " + folder_.parent_path().string() +
        "; free some room, or name another folder in TMPDIR");
  }
  if (first_log_.empty()) first_log_ = log;
  observation.executable = executable;
  observation.outcome = std::move(run.outcome);
  observation.left_children = run.left_children;
  observation.listed_new_names = run.listed_new_names;
  observation.read_clocks = LinkStatus(log.string() + kClockSuffix).has_value();
  const FormerStates changed = ReadLog(log, arrays, observation);
  if (privacy) {
    observation.files = ChangesInView(privacy->folder);
  } else {
    for (const auto& [path, former] : changed) {
      // Not every file system tells whether the run itself had made it.
      const bool is_doubtful = former != Former::kAbsent && !LinkStatus(path);
      AddRealChange(path, former, is_doubtful, observation);
    }
  }
  DropRuntimeOutputs(observation.files);
  return observation;
}

void Observer::AddRealChange(const Path& path, Former former, bool is_doubtful,
                             Observation& run) {
  if (!run.files.try_emplace(path, path).second) return;
  if (is_doubtful) run.doubtful_files.insert(path);
  snapshot_->AddUnexpected(path, former);
  if (former != Former::kAbsent) return;
  // A child may have filled a new folder, or a rename have brought it whole.
  for (const Path& entry : ListFolder(path))
    AddRealChange(entry, former, is_doubtful, run);
}

absl::StatusOr<Observation> Observer::RunPrivately(const Path& executable,
                                                   const Words& settings) {
  if (snapshot_) SLUICE_TRY(snapshot_->status());
  while (true) {
    const Privacy privacy = {layers_.path() / absl::StrCat(runs_), folder_,
                             copies_, inherited_,
                             snapshot_ ? &*snapshot_ : nullptr};
    MakeFolder(privacy.folder);
    std::optional<Obstacle> obstacle;
    auto observation = Observe(executable, settings, &privacy, obstacle);
    if (!obstacle) return observation;
    RemoveTree(privacy.folder);
    for (const auto& [path, is_whole] : obstacle->copies) {
      for (const Path& name : FindHardLinks(path)) copies_[name] |= is_whole;
      if (!is_whole) AddLikeFolders(path, copies_);
    }
    if (copies_ == privacy.copies)
      return absl::FailedPreconditionError(obstacle->reason);
  }
}

absl::StatusOr<Observation> Observer::RunForReal(const Path& executable,
                                                 const Observation& first) {
  snapshot_.emplace(first.files, folder_ / "snapshot");
  const FolderWatch watch(first.files);
  std::optional<Obstacle> none;
  SLUICE_ASSIGN(auto observation, Observe(executable, {}, nullptr, none));
  FileChanges& files = observation.files;
  for (const auto& [path, former] : watch.OtherChanges())
    AddRealChange(path, former, /*is_doubtful=*/true, observation);
  for (const auto& [path, version] : first.files) {
    files[path] = path;
    observation.doubtful_files.erase(path);
  }
  DropRuntimeOutputs(files);
  // Only now, since it may go to a file in a watched folder.
  PrintOutput(observation.outcome);
  return observation;
}

}  // namespace sluice::tools
