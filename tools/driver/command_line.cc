#include "tools/driver/command_line.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Kind = Argument::Kind;
using Names = std::initializer_list<std::string_view>;

constexpr int kMaxResponseDepth = 16;

bool IsOneOf(std::string_view word, Names names) {
  return std::ranges::find(names, word) != names.end();
}

bool StartsWithOneOf(std::string_view word, Names prefixes) {
  return std::ranges::any_of(
      prefixes, [&](auto prefix) { return word.starts_with(prefix); });
}

bool IsInexact(std::string_view flag) {
  return IsOneOf(flag,
                 {"-Ofast", "-ffast-math", "-funsafe-math-optimizations",
                  "-fassociative-math", "-freciprocal-math",
                  "-ffinite-math-only", "-fno-signed-zeros",
                  "-fcx-limited-range", "-fexcess-precision=fast",
                  "-fapprox-func", "-fno-honor-nans", "-fno-honor-infinities",
                  "-ffp-model=fast", "-ffp-model=aggressive", "-mdaz-ftz"}) ||
         (flag.starts_with("-ffp-contract=") && flag != "-ffp-contract=off");
}

Kind KindOfFlag(std::string_view flag) {
  // CMake gives every C++20 file the flags for modules. One that uses any is
  // compiled unchanged.
  if (StartsWithOneOf(flag,
                      {"-M", "-Wp,-M", "-fdeps-", "-fmodule", "-save-temps",
                       "-aux-info", "--serialize-diagnostics"})) {
    return Kind::kDependencyFlag;
  }
  if (StartsWithOneOf(flag, {"-l", "-L", "-Wl,", "-static", "--static",
                             "-shared", "-T", "-fuse-ld="}) ||
      IsOneOf(flag, {"-Xlinker", "-u", "-z", "-e", "-r", "-s", "-pie",
                     "-no-pie", "-rdynamic", "--shared", "-nostdlib",
                     "-nostartfiles", "-nodefaultlibs"})) {
    return Kind::kLinkFlag;
  }
  return Kind::kFlag;
}

Argument Input(const std::string& word, std::string language, bool cxx) {
  if (language.empty()) language = LanguageOf(word, cxx);
  // A pipe can be read only once, so it goes straight to the compiler.
  std::error_code ignored;
  const bool stream = word == "-" || word.starts_with("/dev/") ||
                      std::filesystem::is_other(word, ignored);
  const bool source = !stream && IsOneOf(language, {"c", "c++"});
  return {source ? Kind::kSource : Kind::kOtherInput, {word}, language};
}

Words Split(const std::string& text, bool as_shell) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (!quote && std::isspace(static_cast<unsigned char>(c))) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    const bool escapes =
        c == '\\' && i + 1 < text.size() &&
        (!as_shell || !quote ||
         (quote == '"' && std::string_view("\"\\$`").find(text[i + 1]) !=
                              std::string_view::npos));
    if (escapes) {
      words.back() += text[++i];
    } else if (quote ? c == quote : c == '"' || c == '\'') {
      quote = quote ? '\0' : c;
    } else {
      words.back() += c;
    }
  }
  return words;
}

absl::Status Expand(const Words& words, const Path& folder, int depth,
                    Words& expanded) {
  for (const auto& word : words) {
    auto text = word.starts_with('@') ? ReadFile(folder / word.substr(1))
                                      : absl::NotFoundError("");
    if (!text.ok()) {
      expanded.push_back(word);
    } else if (depth == kMaxResponseDepth) {
      return absl::InvalidArgumentError(
          word + " nests too deeply: see that it does not name itself");
    } else if (IsUtf16(*text)) {
      return absl::InvalidArgumentError(word +
                                        " is in UTF-16: save it as UTF-8");
    } else {
      if (text->starts_with(kByteOrderMark))
        text->erase(0, kByteOrderMark.size());
      SLUICE_TRY(Expand(SplitWords(*text), folder, depth + 1, expanded));
    }
  }
  return absl::OkStatus();
}

// Spells long options, such as --define-macro=N, as their short forms.
Words Shorten(const Words& words) {
  static const std::map<std::string, std::string> kShort = {
      {"--include", "-include"},
      {"--imacros", "-imacros"},
      {"--include-directory", "-I"},
      {"--define-macro", "-D"},
      {"--undefine-macro", "-U"},
      {"--library-directory", "-L"},
      {"--language", "-x"},
      {"--output", "-o"},
      {"--compile", "-c"},
      {"--openmp", "-fopenmp"},
      {"--for-linker", "-Xlinker"},
      {"--write-dependencies", "-MD"},
      {"--write-user-dependencies", "-MMD"}};
  Words shortened;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    const auto found = kShort.find(word.substr(0, equals));
    if (found == kShort.end() ||
        (!shortened.empty() && TakesValue(shortened.back()))) {
      shortened.push_back(word);
      continue;
    }
    shortened.push_back(found->second);
    if (equals != std::string::npos)
      shortened.push_back(word.substr(equals + 1));
  }
  return shortened;
}

// Takes from -Wp and -Xpreprocessor the flags that are more than the
// preprocessor's, each with its value.
Words Unbundle(const Words& words) {
  Words plain;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_passed = IsOneOf(words[i], {"-Xpreprocessor", "-Xclang"}) &&
                           i + 1 < words.size();
    if (is_passed && words[i + 1] == "-fopenmp") continue;
    if (is_passed && words[i] != "-Xclang" && words[i + 1].starts_with("-M")) {
      plain.push_back("-Wp," + words[++i]);
      if (i + 2 < words.size() && words[i + 1] == "-Xpreprocessor" &&
          !words[i + 2].starts_with('-')) {
        plain.back() += "," + words[i += 2];
      }
    } else if (words[i].starts_with("-Wp,")) {
      for (const std::string& part :
           Words(absl::StrSplit(words[i].substr(4), ','))) {
        if (part == "-fopenmp") {
          plain.push_back(part);
        } else if (part.starts_with('-') || plain.empty() ||
                   !plain.back().starts_with("-Wp,")) {
          plain.push_back("-Wp," + part);
        } else {
          plain.back() += "," + part;
        }
      }
    } else {
      plain.push_back(words[i]);
    }
  }
  return plain;
}

void AddFlag(const Words& words, CommandLine& line) {
  const std::string& flag = words[0];
  if (IsInexact(flag)) {
    line.dropped.push_back(flag);
    if (flag == "-Ofast") line.arguments.push_back({Kind::kFlag, {"-O3"}});
  } else {
    line.arguments.push_back({KindOfFlag(flag), words});
  }
}

}  // namespace

Words CommandLine::Of(Kind kind) const {
  Words all;
  for (const auto& argument : arguments) {
    if (argument.kind != kind) continue;
    all.insert(all.end(), argument.words.begin(), argument.words.end());
  }
  return all;
}

bool CommandLine::Has(std::string_view prefix) const {
  return std::ranges::any_of(arguments, [&](const Argument& argument) {
    return argument.words[0].starts_with(prefix);
  });
}

Words CommandLine::Values(const std::string& flag) const {
  Words values;
  for (const auto& argument : arguments) {
    const Words& words = argument.words;
    if (!words[0].starts_with(flag)) continue;
    values.push_back(words.size() > 1 ? words[1]
                                      : words[0].substr(flag.size()));
  }
  return values;
}

bool IsOwnOption(const std::string& word) {
  static const Words kCompilers = {"--param",         "--sysroot", "--std",
                                   "--coverage",      "--target",  "--pedantic",
                                   "--gcc-toolchain", "--openmp",  "--static"};
  return word == "-h" ||
         (word.starts_with("--") &&
          std::ranges::count(kCompilers, word.substr(0, word.find('='))) == 0);
}

bool TakesValue(const std::string& flag) {
  return IsOneOf(flag, {"-o",
                        "-x",
                        "-I",
                        "-D",
                        "-U",
                        "-L",
                        "-l",
                        "-A",
                        "-B",
                        "-T",
                        "-u",
                        "-z",
                        "-e",
                        "-MF",
                        "-MT",
                        "-MQ",
                        "-MJ",
                        "-include",
                        "-imacros",
                        "-isystem",
                        "-iquote",
                        "-idirafter",
                        "-iprefix",
                        "-iwithprefix",
                        "-iwithprefixbefore",
                        "-isysroot",
                        "-imultilib",
                        "-include-pch",
                        "-Xlinker",
                        "-Xassembler",
                        "-Xpreprocessor",
                        "-Xclang",
                        "-mllvm",
                        "--param",
                        "--sysroot",
                        "-target",
                        "-aux-info",
                        "-dumpbase",
                        "-dumpbase-ext",
                        "-dumpdir",
                        "-wrapper",
                        "-specs"});
}

Words SplitWords(const std::string& text) { return Split(text, false); }

Words SplitCommand(const std::string& text) { return Split(text, true); }

absl::StatusOr<Words> ExpandResponseFiles(const Words& words,
                                          const Path& folder) {
  Words expanded;
  SLUICE_TRY(Expand(words, folder, 0, expanded));
  return expanded;
}

bool HasFlag(const Words& flags, const Words& prefixes) {
  return std::ranges::any_of(flags, [&](const std::string& flag) {
    return std::ranges::any_of(
        prefixes, [&](const auto& prefix) { return flag.starts_with(prefix); });
  });
}

Words SelectFlags(const Words& flags,
                  const std::function<bool(const std::string&)>& is_wanted) {
  Words chosen;
  for (auto flag = flags.begin(); flag != flags.end();) {
    const auto next =
        flag + (TakesValue(*flag) && flag + 1 != flags.end() ? 2 : 1);
    if (is_wanted(*flag)) chosen.insert(chosen.end(), flag, next);
    flag = next;
  }
  return chosen;
}

bool IsPrefixMap(const std::string& flag) {
  return StartsWithOneOf(
      flag,
      {"-ffile-prefix-map=", "-fdebug-prefix-map=", "-fmacro-prefix-map="});
}

std::string PreprocessedLanguage(const std::string& language) {
  return language == "c" ? "cpp-output" : "c++-cpp-output";
}

std::string LanguageOf(const Path& file, bool cxx) {
  const std::string extension = file.extension();
  if (extension == ".c") return cxx ? "c++" : "c";
  return IsOneOf(extension,
                 {".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP"})
             ? "c++"
             : "";
}

absl::StatusOr<CommandLine> ParseCommandLine(const Words& words, bool cxx,
                                             const Path& folder) {
  SLUICE_ASSIGN(const auto expanded, ExpandResponseFiles(words, folder));
  const Words all = Unbundle(Shorten(expanded));
  CommandLine line;
  std::string language;
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string& word = all[i];
    if (word == "-" || !word.starts_with('-')) {
      line.arguments.push_back(Input(word, language, cxx));
      continue;
    }
    Words flag = {word};
    if (TakesValue(word)) {
      if (++i == all.size()) {
        return absl::InvalidArgumentError(word + " needs a value after it");
      }
      flag.push_back(all[i]);
    }
    const std::string value = flag.size() > 1 ? flag[1] : word.substr(2);
    if (word.starts_with("-o")) {
      line.output = value;
    } else if (word.starts_with("-x")) {
      language = value == "none" ? "" : value;
    } else if (word == "--exact") {
      line.exact = true;
    } else if (word == "--fast") {
      line.fast = true;
    } else if (word == "-c") {
      if (line.goal == CommandLine::Goal::kLink) {
        line.goal = CommandLine::Goal::kObject;
      }
    } else {
      if (IsOneOf(word, {"-E", "-S", "-M", "-MM", "-fsyntax-only", "-###",
                         "--version", "-emit-llvm"}) ||
          StartsWithOneOf(word, {"--help", "-print-", "--print-", "-dumpv",
                                 "-dumpm", "-dumpf", "-dumps"})) {
        line.goal = CommandLine::Goal::kOther;
      }
      AddFlag(flag, line);
    }
  }
  if (line.exact && line.fast)
    return absl::InvalidArgumentError(
        "--exact and --fast contradict each other: give one");
  const auto asks_for_speed = [](const std::string& flag) {
    return IsOneOf(flag, {"-Ofast", "-ffast-math"});
  };
  if (line.fast || (!line.exact && !line.Has("-fno-fast-math") &&
                    std::ranges::any_of(line.dropped, asks_for_speed))) {
    line.arguments.push_back({Kind::kFlag, {kFastFlag}});
  }
  return line;
}

Words Spell(const Argument& argument) {
  if (argument.language.empty()) return argument.words;
  return {"-x", argument.language, argument.words[0]};
}

void NoteDroppedFlags(const CommandLine& line) {
  if (line.dropped.empty() || line.exact || line.fast) return;
  const std::string flags = absl::StrJoin(line.dropped, " ");
  Say(line.Has(kFastFlag) ? "note: " + flags +
                                " means --fast, so the bits may differ from a "
                                "strict build's (--exact keeps them)"
                          : "note: building exactly, so without " + flags +
                                " (--exact hides this note)");
}

}  // namespace sluice::tools
