#include "tools/verify/observation.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <fstream>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "tools/system/messages.h"
#include "tools/system/source_lines.h"
#include "tools/verify/file_copies.h"
#include "tools/verify/static_arrays.h"

namespace sluice::tools {
namespace {

// How often a private run starts again because its view lacked an early copy.
constexpr int kMostRestarts = 32;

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

// Returns the files that changed, each with whether it was there before.
std::map<Path, bool> ReadLog(const Path& log,
                             const std::vector<StaticArray>& arrays,
                             Observation& observation) {
  std::ifstream stream(log, std::ios::binary);
  std::map<Path, bool> changed;
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  LogRecord record{};
  while (stream.read(reinterpret_cast<char*>(&record), sizeof record)) {
    std::string payload(record.payload, '\0');
    if (!stream.read(payload.data(), std::ssize(payload))) break;
    switch (record.kind) {
      case LogRecord::Kind::kBlock:
        observation.blocks.push_back({record.first, record.second, record.third,
                                      std::move(payload), record.stack});
        break;
      case LogRecord::Kind::kStatic:
        observation.statics[arrays.at(record.first).name].push_back(
            {0, record.second, record.third, std::move(payload)});
        break;
      case LogRecord::Kind::kMapping:
        ranges.emplace_back(record.first, record.second);
        break;
      case LogRecord::Kind::kFile:
        if (ChangeStamp(payload.c_str()) != record.first)
          changed[payload] = record.first != 0;
        break;
      case LogRecord::Kind::kOverhead:
        observation.outcome.seconds -= static_cast<double>(record.first) * 1e-9;
        break;
    }
  }
  std::ranges::sort(observation.blocks, {}, [](const MemoryBlock& block) {
    return std::tuple(block.number, block.size, block.hash);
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

absl::StatusOr<Observer> Observer::Create(const Path& folder, Words words) {
  auto layers = TempFolder::Create(FullPath(ParentForLayers(folder)));
  SLUICE_TRY(layers.status());
  return Observer(FullPath(folder), std::move(*layers), std::move(words));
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
  const auto arrays = FindStaticArrays(executable);
  SLUICE_TRY(arrays.status());
  std::string table;
  for (const StaticArray& array : *arrays) {
    table.append(reinterpret_cast<const char*>(&array.extent),
                 sizeof array.extent);
  }
  SLUICE_TRY(WriteFile(log.string() + kStaticsSuffix, table));
  SLUICE_TRY(WriteFile(log, ""));
  auto run = RunWithKeeper(
      {words_, executable,
       Join({settings,
             {absl::StrCat(kLogVariable, "=", log.string()),
              absl::StrCat(kReplayVariable, "=", first_log_.string())}})},
      input_, privacy);
  SLUICE_TRY(run.status());
  Observation observation;
  obstacle = run->obstacle;
  if (obstacle) return observation;
  if (!LinkStatus(log)) {
    if (!privacy) PrintOutput(run->outcome);
    return absl::UnavailableError(
        "cannot write the log of the run in " + folder_.parent_path().string() +
        "; free some room, or name another folder in TMPDIR");
  }
  if (first_log_.empty()) first_log_ = log;
  observation.executable = executable;
  observation.outcome = std::move(run->outcome);
  observation.left_children = run->left_children;
  observation.read_clocks = LinkStatus(log.string() + kClockSuffix).has_value();
  const std::map<Path, bool> changed = ReadLog(log, *arrays, observation);
  if (privacy) {
    observation.files = ChangesInView(privacy->folder);
  } else {
    for (const auto& [path, existed] : changed) {
      observation.files[path] = path;
      if (!existed) snapshot_->AddAbsent(path);
      // Not every file system tells whether the run itself had made it.
      if (existed && !LinkStatus(path)) observation.doubtful_files.insert(path);
    }
  }
  DropRuntimeOutputs(observation.files);
  return observation;
}

absl::StatusOr<Observation> Observer::RunPrivately(const Path& executable,
                                                   const Words& settings) {
  if (snapshot_) SLUICE_TRY(snapshot_->status());
  for (int restarts = 0;; ++restarts) {
    const Privacy privacy = {layers_.path() / absl::StrCat(runs_), folder_,
                             copies_, inherited_,
                             snapshot_ ? &*snapshot_ : nullptr};
    std::error_code ignored;
    create_directory(privacy.folder, ignored);
    std::optional<Obstacle> obstacle;
    auto observation = Observe(executable, settings, &privacy, obstacle);
    if (!obstacle) return observation;
    RemoveTree(privacy.folder);
    for (const auto& [path, is_whole] : obstacle->copies) {
      for (const Path& name : FindHardLinks(path)) copies_[name] |= is_whole;
    }
    if (copies_ == privacy.copies || restarts == kMostRestarts)
      return absl::FailedPreconditionError(obstacle->reason);
  }
}

absl::StatusOr<Observation> Observer::RunForReal(const Path& executable,
                                                 const Observation& first) {
  snapshot_.emplace(first.files, folder_ / "snapshot");
  const FolderWatch watch(first.files);
  std::optional<Obstacle> none;
  auto observation = Observe(executable, {}, nullptr, none);
  SLUICE_TRY(observation.status());
  FileChanges& files = observation->files;
  for (const Path& path : watch.OtherChanges()) {
    if (files.try_emplace(path, path).second)
      observation->doubtful_files.insert(path);
  }
  for (const auto& [path, version] : first.files) {
    files[path] = path;
    observation->doubtful_files.erase(path);
  }
  DropRuntimeOutputs(files);
  // Only now, since it may go to a file in a watched folder.
  PrintOutput(observation->outcome);
  return observation;
}

}  // namespace sluice::tools
