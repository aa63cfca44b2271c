#include "tools/inspect/source_lines.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/system/messages.h"
#include "tools/system/process.h"

namespace sluice::tools {

absl::Status Symbolise(const Path& executable, SourceFrames& frames) {
  std::string offsets;
  for (const auto& [offset, unused] : frames)
    absl::StrAppend(&offsets, absl::Hex(offset), "\n");
  const Path list = executable.string() + ".offsets";
  SLUICE_TRY(WriteFile(list, offsets));
  const Fd input(open(list.c_str(), O_RDONLY | O_CLOEXEC));
  SLUICE_ASSIGN(const auto outcome,
                RunOk({.words = {"addr2line", "-aifCe", executable},
                       .input = input.get()}));
  // An address, and then a function and a place for each frame.
  const Words lines = absl::StrSplit(outcome.out, '\n', absl::SkipEmpty());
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

std::string FullPath(const std::string& file) {
  std::error_code ignored;
  return weakly_canonical(std::filesystem::absolute(file, ignored), ignored);
}

}  // namespace sluice::tools
