#include "tools/verify/observation.h"

#include <algorithm>
#include <fstream>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "tools/system/messages.h"
#include "tools/verify/log_format.h"

namespace sluice::tools {
namespace {

bool IsRuntimeOutput(const Path& path) {
  std::error_code ignored;
  return std::ranges::any_of(
      Words{"SLUICE_STATS", "SLUICE_TRACE"}, [&](const std::string& name) {
        return equivalent(path, Environment(name.c_str()), ignored);
      });
}

void AddFile(const LogRecord& record, const std::string& path, const Path& log,
             Observation& observation) {
  if (IsRuntimeOutput(path)) return;
  ChangedFile file{.existed = record.first != LogRecord::kDidNotExist};
  if (record.first == LogRecord::kCopied) {
    file.backup = absl::StrCat(log.string(), ".", record.second);
  }
  if (auto contents = ReadFile(path); contents.ok()) {
    file.contents = std::move(*contents);
  }
  // A scratch file that came and went, whatever its name, left no trace.
  if (file.existed || file.contents) observation.files[path] = std::move(file);
}

void ReadLog(const Path& log, Observation& observation) {
  std::ifstream stream(log, std::ios::binary);
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  LogRecord record{};
  while (stream.read(reinterpret_cast<char*>(&record), sizeof record)) {
    std::string payload(record.payload, '\0');
    if (!stream.read(payload.data(), std::ssize(payload))) break;
    switch (record.kind) {
      case LogRecord::Kind::kBlock:
        observation.blocks.push_back(
            {record.first, record.second, record.third, std::move(payload)});
        break;
      case LogRecord::Kind::kMapping:
        ranges.emplace_back(record.first, record.second);
        break;
      case LogRecord::Kind::kFile:
        AddFile(record, payload, log, observation);
        break;
      case LogRecord::Kind::kOverhead:
        observation.outcome.seconds -= static_cast<double>(record.first) * 1e-9;
        break;
    }
  }
  std::ranges::sort(observation.blocks, {}, [](const HeapBlock& block) {
    return std::tuple(block.number, block.size, block.hash);
  });
  std::ranges::sort(ranges);
  auto& merged = observation.mappings;
  for (const auto& [begin, end] : ranges) {
    if (merged.empty() || merged.rbegin()->second < begin) merged[begin] = end;
    merged.rbegin()->second = std::max(merged.rbegin()->second, end);
  }
}

}  // namespace

// A pointer may stand just past the end of its object.
bool Observation::IsAddress(uint64_t word) const {
  const auto after = mappings.upper_bound(word);
  return after != mappings.begin() && word <= std::prev(after)->second;
}

absl::StatusOr<Observation> Observe(Command command, InputReplay& input,
                                    const Path& log, const Path& replay) {
  command.environment = {absl::StrCat(kLogVariable, "=", log.string()),
                         absl::StrCat(kReplayVariable, "=", replay.string())};
  SLUICE_TRY(WriteFile(log, ""));
  auto outcome = input.Feed(std::move(command));
  SLUICE_TRY(outcome.status());
  std::error_code ignored;
  if (!exists(log, ignored)) {
    Print(stderr, outcome->err);
    return AlreadyReported();
  }
  Observation observation;
  observation.outcome = std::move(*outcome);
  ReadLog(log, observation);
  observation.read_clocks = exists(Path(log.string() + kClockSuffix), ignored);
  return observation;
}

absl::Status RestoreFiles(const Observation& observation) {
  absl::Status status;
  for (const auto& [path, file] : observation.files) {
    std::error_code error;
    if (!file.existed) {
      std::filesystem::remove(path, error);
    } else if (const auto before = ReadFile(file.backup); !before.ok()) {
      status.Update(absl::UnavailableError(
          "cannot run the program again: it changed " + path +
          ", of which no copy could be made (TMPDIR chooses the folder)"));
    } else if (*before != file.contents) {
      status.Update(WriteFile(path, *before));
    }
  }
  return status;
}

absl::Status ReapplyFiles(const Observation& observation) {
  absl::Status status;
  for (const auto& [path, file] : observation.files) {
    std::error_code ignored;
    if (!file.contents) {
      std::filesystem::remove(path, ignored);
    } else if (const auto now = ReadFile(path);
               !now.ok() || *now != *file.contents) {
      status.Update(WriteFile(path, *file.contents));
    }
  }
  return status;
}

}  // namespace sluice::tools
