#include "tools/driver/wrapper.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/driver/command_line.h"
#include "tools/driver/compile.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Goal = CommandLine::Goal;
using Kind = Argument::Kind;

// A longer command goes through a response file.
constexpr size_t kMaxCommandBytes = 100'000;

bool IsInput(const Argument& argument) {
  return argument.kind == Kind::kSource || argument.kind == Kind::kOtherInput;
}

// Whether the compiler may generate code from this input without our scan.
bool IsUnscannedCode(const Argument& argument) {
  const Path extension = Path(argument.words[0]).extension();
  return IsInput(argument) && (!argument.language.empty() ||
                               extension == ".i" || extension == ".ii");
}

// The names that the compiler would choose, had it built the program at once.
Words DependencyFlags(const CommandLine& line, const std::string& source) {
  Words flags = line.Of(Kind::kDependencyFlag);
  if (line.goal != Goal::kLink || !(line.Has("-MD") || line.Has("-MMD"))) {
    return flags;
  }
  Path target = line.output.empty()
                    ? Path(source).filename().replace_extension(".o")
                    : Path(line.output);
  if (!line.Has("-MT") && !line.Has("-MQ")) {
    flags = Join({flags, {"-MQ", target}});
  }
  if (line.Has("-MF")) return flags;
  return Join({flags, {"-MF", target.replace_extension(".d")}});
}

// Compiles the sources, and puts their objects in their places if the goal is
// to link; otherwise takes them off the line.
absl::Status CompileSources(CommandLine& line, const Words& compiler,
                            const Path& scratch) {
  std::vector<Unit> units;
  for (Argument& argument : line.arguments) {
    if (argument.kind != Kind::kSource) continue;
    const std::string source = argument.words[0];
    Path object = line.output;
    if (line.goal == Goal::kLink) {
      object = scratch / absl::StrCat(units.size(), ".o");
    } else if (object.empty()) {
      object = Path(source).filename().replace_extension(".o");
    }
    units.push_back(
        {source, argument.language, object, DependencyFlags(line, source)});
    if (line.goal == Goal::kLink) argument = {Kind::kOtherInput, {object}};
  }
  std::erase_if(line.arguments,
                [](const auto& entry) { return entry.kind == Kind::kSource; });
  const auto warnings = Compile(units, {.c_compiler = compiler,
                                        .cxx_compiler = compiler,
                                        .flags = line.Of(Kind::kFlag),
                                        .scratch = scratch});
  SLUICE_TRY(warnings.status());
  for (const auto& warning : *warnings) Say(warning);
  return absl::OkStatus();
}

// What is left for the host compiler to do.
absl::StatusOr<Words> RemainingWords(const CommandLine& line,
                                     const Words& compiler) {
  Words words;
  std::string language;
  for (const Argument& argument : line.arguments) {
    if (argument.kind == Kind::kLinkFlag && line.goal != Goal::kLink &&
        argument.words[0].starts_with("-fopenmp")) {
      continue;
    }
    if (IsInput(argument) && argument.language != language) {
      language = argument.language;
      words.insert(words.end(), {"-x", language.empty() ? "none" : language});
    }
    words.insert(words.end(), argument.words.begin(), argument.words.end());
  }
  if (line.goal == Goal::kObject) words.emplace_back("-c");
  if (!line.output.empty()) words.insert(words.end(), {"-o", line.output});
  if (std::ranges::none_of(line.arguments, IsInput) && !line.Has("-l")) {
    return words;
  }
  const Words flags = line.Of(Kind::kFlag);
  const auto target = QueryTarget(compiler, MachineFlags(flags));
  SLUICE_TRY(target.status());
  words.emplace_back("-ffp-contract=off");
  if (std::ranges::any_of(line.arguments, IsUnscannedCode)) {
    if (target->has_fma) words = Join({words, NoVectorFlags(flags)});
    // This step compiles as well as links, so OpenMP's flag has to go.
    if (std::erase(words, "-fopenmp") > 0) words.emplace_back("-lgomp");
  }
  const Words link = line.Of(Kind::kLinkFlag);
  const auto has = [&](const char* flag) {
    return std::ranges::count(link, flag) > 0;
  };
  const bool only_headers =
      std::ranges::all_of(line.arguments,
                          [](const Argument& argument) {
                            const Path extension =
                                Path(argument.words[0]).extension();
                            return !IsInput(argument) ||
                                   argument.language.ends_with("-header") ||
                                   extension == ".h" || extension == ".hpp";
                          }) &&
      !line.Has("-l");
  if (line.goal == Goal::kLink && target->has_runtime && !has("-r") &&
      !only_headers) {
    if (!language.empty()) words.insert(words.end(), {"-x", "none"});
    words = Join({words, RuntimeLinkFlags(has("-static") || has("--static") ||
                                          has("-static-pie"))});
  }
  return words;
}

absl::StatusOr<int> Wrap(const Words& words, bool cxx) {
  auto line = ParseCommandLine(words, cxx);
  SLUICE_TRY(line.status());
  const auto compiler = FindCompiler(cxx);
  SLUICE_TRY(compiler.status());
  const auto scratch = TempFolder::Create();
  SLUICE_TRY(scratch.status());
  const Words sources = line->Of(Kind::kSource);
  if (!sources.empty()) NoteDroppedFlags(*line);

  // The compiler has its own words for these mistakes.
  std::error_code ignored;
  const bool mistaken = (line->goal == Goal::kObject && !line->output.empty() &&
                         std::ranges::count_if(line->arguments, IsInput) > 1) ||
                        std::ranges::any_of(sources, [&](const Path& source) {
                          return equivalent(source, line->output, ignored);
                        });
  if (line->goal != Goal::kOther && !sources.empty() && !mistaken) {
    SLUICE_TRY(CompileSources(*line, *compiler, scratch->path()));
    if (line->goal == Goal::kObject &&
        std::ranges::none_of(line->arguments, IsInput)) {
      return 0;
    }
  }

  auto rest = RemainingWords(*line, *compiler);
  SLUICE_TRY(rest.status());
  std::string response;
  for (const auto& word : *rest) {
    absl::StrAppend(&response, "\"",
                    absl::StrReplaceAll(word, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                    "\"\n");
  }
  if (response.size() > kMaxCommandBytes) {
    const Path file = scratch->path() / "arguments";
    SLUICE_TRY(WriteFile(file, response));
    *rest = {"@" + file.string()};
  }
  const auto outcome =
      Run({.words = Join({*compiler, *rest}), .input = 0, .capture = false});
  SLUICE_TRY(outcome.status());
  return outcome->signal ? 1 : outcome->exit_code;
}

}  // namespace

int WrapCompiler(const Words& words, bool cxx) {
  return WithOrderlyInterrupts([&] {
    const auto status = Wrap(words, cxx);
    return status.ok() ? *status : Conclude(status.status());
  });
}

}  // namespace sluice::tools
