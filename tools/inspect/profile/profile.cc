#include "tools/inspect/profile/profile.h"

#include <cstring>
#include <memory>

#include "tools/inspect/profile/log_format.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

std::vector<Profile::Stack> StacksOf(const ProfileLog::Entries& entries,
                                     const SourceFrames& frames) {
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

absl::Status CreateProfileLog(const Path& log) {
  return WriteFile(log, std::string(sizeof(ProfileLog), '\0'));
}

absl::StatusOr<Profile> ReadProfile(const Path& log, const Path& executable) {
  SLUICE_ASSIGN(const auto bytes, ReadFile(log));
  const auto raw = std::make_unique<ProfileLog>();
  std::memcpy(raw.get(), bytes.data(), std::min(bytes.size(), sizeof *raw));
  SourceFrames frames;
  for (const ProfileLog::Entries* entries : {&raw->samples, &raw->drains}) {
    for (const ProfileLog::Entry& entry : *entries) {
      for (const std::uint32_t offset : entry.stack) frames[offset];
    }
  }
  SLUICE_TRY(Symbolise(executable, frames));
  return Profile{static_cast<double>(raw->nanoseconds_in_runtime) / 1e9,
                 static_cast<double>(raw->nanoseconds_speculating) / 1e9,
                 StacksOf(raw->samples, frames), StacksOf(raw->drains, frames)};
}

}  // namespace sluice::tools
