#include "tools/driver/link.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "tools/driver/toolchain.h"

namespace sluice::tools {

Words LinkerWords(const CommandLine& line) {
  Words words;
  for (const Argument& argument : line.arguments) {
    const std::string& flag = argument.words[0];
    Words own;
    if (flag == "-Xlinker") own = {argument.words[1]};
    if (flag.starts_with("-Wl,")) own = absl::StrSplit(flag.substr(4), ',');
    for (const std::string& word : own) {
      if (word.starts_with('@')) words.push_back(word.substr(1));
      words = Join({words, ExpandResponseFiles({word}).value_or(Words())});
    }
  }
  return words;
}

bool HasHiddenInputs(const CommandLine& line) {
  return line.Has("-l") || line.Has("-T") || !LinkerWords(line).empty();
}

Words RuntimeLinkFlags(const CommandLine& line, bool is_needed) {
  const auto is_among = [](const std::string& word, const Words& names) {
    // The linker takes its long options with one dash or two.
    return std::ranges::count(
               names, word.starts_with("--") ? word.substr(1) : word) > 0;
  };
  bool is_static = false;
  bool is_shared = false;
  for (const std::string& flag : line.Of(Argument::Kind::kLinkFlag)) {
    is_static |= is_among(flag, {"-static", "-static-pie"});
    is_shared |= is_among(flag, {"-shared"});
    if (flag == "-r") return {};
  }
  // The C library comes last, and so is static if these words end that way.
  bool ends_static = false;
  for (const std::string& word : LinkerWords(line)) {
    if (is_among(word, {"-r", "-i", "-Ur", "-relocatable"})) return {};
    is_static |= is_among(word, {"-no-dynamic-linker"});
    if (is_among(word, {"-static", "-Bstatic", "-dn", "-non_shared"}))
      ends_static = true;
    if (is_among(word, {"-Bdynamic", "-dy", "-call_shared", "-pop-state"}))
      ends_static = false;
  }
  const Installation installation = Installation::Find();
  if (is_static || (ends_static && !is_shared))
    return {installation.serial_runtime};
  return {is_needed ? "-Wl,--push-state,--no-as-needed,-Bdynamic"
                    : "-Wl,--push-state,--as-needed,-Bdynamic",
          installation.runtime,
          "-Wl,--pop-state",
          "-Xlinker",
          "-rpath",
          "-Xlinker",
          installation.runtime.parent_path()};
}

}  // namespace sluice::tools
