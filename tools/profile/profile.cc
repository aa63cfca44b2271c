#include "tools/profile/profile.h"

#include <fcntl.h>

#include <cstring>
#include <map>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/profile/log_format.h"
#include "tools/system/descriptor.h"
#include "tools/system/messages.h"
#include "tools/system/process.h"

namespace sluice::tools {
namespace {

using Frames = std::map<std::uint32_t, std::vector<Profile::Frame>>;

absl::Status Symbolise(const Path& executable, const Path& list,
                       Frames& frames) {
  std::string offsets;
  for (const auto& [offset, unused] : frames)
    absl::StrAppend(&offsets, absl::Hex(offset), "\n");
  SLUICE_TRY(WriteFile(list, offsets));
  const Descriptor input(open(list.c_str(), O_RDONLY | O_CLOEXEC));
  const auto outcome =
      Run({.words = {"addr2line", "-aifCe", executable}, .input = input.get()});
  SLUICE_TRY(outcome.status());
  if (!outcome->ok()) return absl::InternalError("addr2line: " + outcome->err);
  // An address, and then a function and a place for each frame.
  const Words lines = absl::StrSplit(outcome->out, '\n', absl::SkipEmpty());
  std::uint32_t offset = 0;
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (lines[i].starts_with("0x")) {
      offset = std::strtoul(lines[i].c_str(), nullptr, 16);
      continue;
    }
    const std::string& function = lines[i];
    const std::string& place = lines[++i];
    const size_t colon = place.rfind(':');
    frames[offset].push_back({function, FullPath(place.substr(0, colon)),
                              std::atoi(place.c_str() + colon + 1)});
  }
  return absl::OkStatus();
}

std::vector<Profile::Stack> StacksOf(const ProfileLog::Entries& entries,
                                     const Frames& frames) {
  std::vector<Profile::Stack> stacks;
  for (const ProfileLog::Entry& entry : entries) {
    if (entry.count == 0) continue;
    Profile::Stack& stack = stacks.emplace_back();
    stack.count = entry.count;
    stack.seconds = static_cast<double>(entry.nanoseconds) / 1e9;
    for (const std::uint32_t offset : entry.stack) {
      if (offset == 0) break;
      const auto& own = frames.at(offset);
      stack.frames.insert(stack.frames.end(), own.begin(), own.end());
    }
  }
  return stacks;
}

}  // namespace

std::string FullPath(const std::string& file) {
  std::error_code ignored;
  return weakly_canonical(std::filesystem::absolute(file, ignored), ignored);
}

absl::Status CreateProfileLog(const Path& log) {
  return WriteFile(log, std::string(sizeof(ProfileLog), '\0'));
}

absl::StatusOr<Profile> ReadProfile(const Path& log, const Path& executable) {
  const auto bytes = ReadFile(log);
  SLUICE_TRY(bytes.status());
  const auto raw = std::make_unique<ProfileLog>();
  std::memcpy(raw.get(), bytes->data(), std::min(bytes->size(), sizeof *raw));
  Frames frames;
  for (const ProfileLog::Entries* entries : {&raw->samples, &raw->drains}) {
    for (const ProfileLog::Entry& entry : *entries) {
      for (const std::uint32_t offset : entry.stack) frames[offset];
    }
  }
  SLUICE_TRY(Symbolise(executable, log.string() + ".offsets", frames));
  return Profile{static_cast<double>(raw->nanoseconds_in_runtime) / 1e9,
                 StacksOf(raw->samples, frames), StacksOf(raw->drains, frames)};
}

}  // namespace sluice::tools
