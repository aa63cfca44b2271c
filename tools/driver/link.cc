#include "tools/driver/link.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "tools/driver/analyzer_client.h"
#include "tools/driver/toolchain.h"
#include "tools/system/messages.h"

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

bool RedirectsCalls(const CommandLine& line) {
  return std::ranges::any_of(LinkerWords(line), [](const std::string& word) {
    return absl::StrContains(word, "-wrap") ||
           absl::StrContains(word, "-defsym") ||
           absl::StrContains(word, "muldefs") ||
           absl::StrContains(word, "-allow-multiple-definition");
  });
}

Path LinkDependencyFile(const CommandLine& line) {
  constexpr std::string_view kOption = "--dependency-file";
  const Words words = LinkerWords(line);
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == kOption && i + 1 < words.size()) return words[i + 1];
    if (words[i].starts_with(kOption) && words[i] != kOption)
      return words[i].substr(kOption.size() + 1);
  }
  return {};
}

bool IsShared(const Words& flags) {
  return HasFlag(flags, {"--shared"}) ||
         std::ranges::count(flags, "-shared") > 0;
}

Path FileOf(const Argument& argument, const CommandLine& line) {
  const std::string& word = argument.words[0];
  std::vector<Path> places;
  if (argument.kind == Argument::Kind::kOtherInput && argument.language.empty())
    places = {word};
  if (argument.kind == Argument::Kind::kLinkFlag && word.starts_with("-l")) {
    const std::string name = word == "-l" ? argument.words[1] : word.substr(2);
    for (const Path folder : line.Values("-L")) {
      places.push_back(folder / (name.starts_with(':') ? name.substr(1)
                                                       : "lib" + name + ".a"));
    }
  }
  // The linker reads a pipe or a device only once.
  const auto found = std::ranges::find_if(places, IsFile);
  if (found == places.end()) return {};
  const Path extension = found->extension();
  return extension == ".o" || extension == ".a" || extension == ".obj" ||
                 extension.empty()
             ? *found
             : Path();
}

const LinkInputs::Input& LinkInputs::Of(const Path& file) {
  const auto [entry, is_new] = known_.try_emplace(file);
  Input& input = entry->second;
  if (!is_new) return input;
  const std::string bytes = ReadFileOrEmpty(file);
  input.is_thin = bytes.starts_with("!<thin>");
  input.is_archive = input.is_thin || bytes.starts_with("!<arch>");
  input.has_speculative_loops = absl::StrContains(bytes, "sluice_loop_");
  if (input.is_archive) {
    input.records = FindSourceRecords(bytes);
  } else if (const auto record = ReadSourceRecord(bytes)) {
    input.records = {*record};
  }
  return input;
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
  const bool is_shared = IsShared(line.Of(Argument::Kind::kLinkFlag));
  for (const std::string& flag : line.Of(Argument::Kind::kLinkFlag)) {
    is_static |= is_among(flag, {"-static", "-static-pie"});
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

Words TaskLinkFlags(const CommandLine& line, const Words& objects,
                    LinkInputs& inputs, bool native, const Path& scratch) {
  if (RuntimeLinkFlags(line).size() <= 1 ||
      IsShared(line.Of(Argument::Kind::kLinkFlag)) || RedirectsCalls(line)) {
    return {};
  }
  Words files = objects;
  for (const Argument& argument : line.arguments) {
    if (const Path file = FileOf(argument, line); !file.empty())
      files.push_back(file);
  }
  if (std::ranges::none_of(files, [&](const Path& file) {
        return file.extension() == ".a" ||
               inputs.Of(file).has_speculative_loops;
      })) {
    return {};
  }
  const Path object = scratch / "tasks.o";
  const auto has_tasks = LinkTasks(files, native, object);
  if (!has_tasks.ok() && !absl::IsCancelled(has_tasks.status()))
    Say("warning: no loop is speculative: " +
        std::string(has_tasks.status().message()));
  if (!has_tasks.value_or(false)) return {};
  // LLVM calls libm for some of what GCC does inline.
  return {object, "-Wl,--push-state,--as-needed", "-lm", "-Wl,--pop-state"};
}

}  // namespace sluice::tools
