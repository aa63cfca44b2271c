#include "tools/driver/rounding_watch.h"

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace sluice::tools {
namespace {

bool ConvertsBothWays(absl::string_view function) {
  for (int lanes = 2; lanes <= 16; lanes *= 2) {
    const auto converts_to = [&](const char* type) {
      return absl::StrContains(
          function, absl::StrCat("= (vector(", lanes, ") ", type, ") "));
    };
    if (converts_to("float") && converts_to("double")) return true;
  }
  return false;
}

}  // namespace

RoundingWatch::RoundingWatch(bool is_gcc, const Path& stem) {
  if (!is_gcc) return;
  // The pass runs twice, and each run would overwrite the other's file.
  for (const char* pass : {".slp1", ".slp2"})
    dumps_.emplace_back(stem.string() + pass);
}

Words RoundingWatch::Flags() const {
  Words flags;
  for (const Path& dump : dumps_) {
    flags.push_back(absl::StrCat("-fdump-tree-",
                                 dump.extension().string().substr(1), "=",
                                 dump.string()));
  }
  return flags;
}

bool RoundingWatch::IsAtRisk() const {
  for (const Path& dump : dumps_) {
    const std::string text = ReadFileOrEmpty(dump);
    for (const absl::string_view function :
         absl::StrSplit(text, ";; Function ")) {
      if (ConvertsBothWays(function)) return true;
    }
  }
  return false;
}

}  // namespace sluice::tools
