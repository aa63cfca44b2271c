#include "tools/driver/wrapper.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/driver/command_line.h"
#include "tools/driver/compile.h"
#include "tools/driver/host_compiler.h"
#include "tools/driver/link.h"
#include "tools/driver/openmp.h"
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

bool IsHeader(const Argument& input) {
  const Path extension = Path(input.words[0]).extension();
  return input.language.ends_with("-header") ||
         (input.language.empty() &&
          (extension == ".h" || extension == ".hh" || extension == ".hpp" ||
           extension == ".hxx"));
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
                                        .is_shared = line.Has("-shared"),
                                        .scratch = scratch});
  SLUICE_TRY(warnings.status());
  for (const auto& warning : *warnings) Say(warning);
  return absl::OkStatus();
}

// Sets OpenMP aside in the code that the host compiler takes as it is: standard
// input, preprocessed files, and sources under -S.
absl::Status OrderRemainingCode(CommandLine& line, const Words& compiler,
                                const Path& scratch) {
  const Words flags = line.Of(Kind::kFlag);
  const bool is_assembled = std::ranges::count(flags, "-S") > 0;
  if (!HasOpenMp(flags) || line.Has(kFastFlag) ||
      (line.goal == Goal::kOther && !is_assembled)) {
    return absl::OkStatus();
  }
  int count = 0;
  for (Argument& input : line.arguments) {
    if (!IsInput(input)) continue;
    const Path name = input.words[0];
    std::string language = input.language;
    if (language.empty() &&
        (name.extension() == ".i" || name.extension() == ".ii"))
      language = PreprocessedLanguage(name.extension() == ".i" ? "c" : "c++");
    absl::StatusOr<std::string> text;
    if (language == "c" || language == "c++") {
      const auto outcome = Run({.words = Join({compiler,
                                               flags,
                                               line.Of(Kind::kDependencyFlag),
                                               {"-E"},
                                               Spell(input)}),
                                .input = 0});
      SLUICE_TRY(outcome.status());
      Print(stderr, outcome->err);
      if (!outcome->ok()) return AlreadyReported();
      text = outcome->out;
      language = PreprocessedLanguage(language);
    } else if (language.ends_with("cpp-output")) {
      text = ReadFile(name == "-" ? "/dev/stdin" : name);
    } else {
      continue;
    }
    SLUICE_TRY(text.status());
    // The compiler names its output after the file.
    const Path file =
        scratch / absl::StrCat("input", count++) / name.filename();
    create_directory(file.parent_path());
    SLUICE_TRY(
        WriteFile(file, ApplyOpenMp(*text, PlanOpenMp(*text).edits, true)));
    input = {Kind::kOtherInput, {file}, language};
  }
  return absl::OkStatus();
}

// What is left for the host compiler to do.
absl::StatusOr<Words> RemainingWords(const CommandLine& line,
                                     const Words& compiler,
                                     const Path& scratch) {
  Words words;
  std::string language;
  bool has_input = false;
  bool links = HasHiddenInputs(line);
  for (const Argument& argument : line.arguments) {
    if (IsInput(argument) && argument.language != language) {
      language = argument.language;
      words.insert(words.end(), {"-x", language.empty() ? "none" : language});
    }
    words.insert(words.end(), argument.words.begin(), argument.words.end());
    has_input |= IsInput(argument);
    links |= IsInput(argument) && !IsHeader(argument);
  }
  if (line.goal == Goal::kObject) words.emplace_back("-c");
  if (!line.output.empty()) words.insert(words.end(), {"-o", line.output});
  if (!has_input && !links) return words;
  const Words flags = line.Of(Kind::kFlag);
  words = Join({words, StrictFlags(flags)});
  if (line.goal != Goal::kLink || !links) return words;
  const auto target = QueryTarget(compiler, MachineFlags(flags));
  SLUICE_TRY(target.status());
  if (!target->has_runtime) return words;
  if (!language.empty()) words.insert(words.end(), {"-x", "none"});
  return Join({words, TaskLinkFlags(line, {}, /*native=*/false, scratch),
               RuntimeLinkFlags(line)});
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

  if (!mistaken)
    SLUICE_TRY(OrderRemainingCode(*line, *compiler, scratch->path()));
  auto rest = RemainingWords(*line, *compiler, scratch->path());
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
