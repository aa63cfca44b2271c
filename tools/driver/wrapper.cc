#include "tools/driver/wrapper.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/driver/command_line.h"
#include "tools/driver/compile.h"
#include "tools/driver/host_compiler.h"
#include "tools/driver/joint_build.h"
#include "tools/driver/link.h"
#include "tools/driver/openmp/openmp.h"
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

bool IsLastLink(const CommandLine& line) {
  return line.goal == Goal::kLink && !RuntimeLinkFlags(line).empty();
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
  // Other objects may hold what the sources' loops lack.
  const bool is_whole =
      IsLastLink(line) &&
      std::ranges::all_of(line.arguments, [&](const Argument& argument) {
        return FileOf(argument, line).empty();
      });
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
  CompileOptions options = {.c_compiler = compiler,
                            .cxx_compiler = compiler,
                            .flags = line.Of(Kind::kFlag),
                            .stage = is_whole ? CompileOptions::Stage::kProgram
                                              : CompileOptions::Stage::kObjects,
                            .is_shared = IsShared(line.Of(Kind::kLinkFlag))};
  // Objects from one `-c` may go into different programs, and a program may
  // replace a shared library's functions. So none may hold another's.
  const size_t together =
      line.goal == Goal::kLink && !options.is_shared ? units.size() : 1;
  absl::Status status;
  for (size_t i = 0; i < units.size() && !absl::IsCancelled(status);
       i += together) {
    options.scratch = scratch / absl::StrCat("units", i);
    create_directory(options.scratch);
    const auto compiled =
        Compile(together == 1 ? std::vector{units[i]} : units, options);
    if (!compiled.ok()) {
      status = compiled.status();
      continue;
    }
    for (const auto& warning : compiled->warnings) Say(warning);
    for (const std::string& kernels : compiled->kernels)
      line.arguments.push_back({Kind::kOtherInput, {kernels}});
  }
  return status;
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
                                     const Words& compiler, const Path& scratch,
                                     bool has_tasks) {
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
  return Join(
      {words,
       has_tasks ? TaskLinkFlags(line, {}, /*native=*/false, scratch) : Words(),
       RuntimeLinkFlags(line)});
}

absl::StatusOr<Words> RemainingCommand(const CommandLine& line,
                                       const Words& compiler,
                                       const Path& scratch,
                                       bool has_tasks = true) {
  auto rest = RemainingWords(line, compiler, scratch, has_tasks);
  SLUICE_TRY(rest.status());
  std::string response;
  for (const auto& word : *rest) {
    absl::StrAppend(&response, "\"",
                    absl::StrReplaceAll(word, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                    "\"\n");
  }
  if (response.size() > kMaxCommandBytes) {
    const Path file = scratch / "arguments";
    SLUICE_TRY(WriteFile(file, response));
    *rest = {"@" + file.string()};
  }
  return Join({compiler, *rest});
}

// Without tasks, and in silence.
absl::StatusOr<Outcome> LinkPlainly(const CommandLine& line,
                                    const Words& compiler,
                                    const Path& scratch) {
  const auto command =
      RemainingCommand(line, compiler, scratch, /*has_tasks=*/false);
  SLUICE_TRY(command.status());
  return Run({*command});
}

// Links with the objects that gain by being compiled again together. False if
// there are none, or if that fails, since the link as given will say why.
absl::StatusOr<bool> LinkJointly(const CommandLine& line, const Words& compiler,
                                 const Path& scratch) {
  // Standard input can be read only once.
  if (std::ranges::count(line.Of(Kind::kOtherInput), "-") > 0) return false;
  const auto trace = [&]() -> std::string {
    CommandLine traced = line;
    traced.output = scratch / "traced";
    traced.arguments.push_back({Kind::kLinkFlag, {"-Wl,--trace,--trace"}});
    const auto outcome = LinkPlainly(traced, compiler, scratch);
    return outcome.ok() && outcome->ok() ? outcome->out : "";
  };
  const auto joint = BuildJointly(line, trace, scratch);
  SLUICE_TRY(joint.status());
  if (!*joint) return false;
  const auto command = RemainingCommand(**joint, compiler, scratch);
  SLUICE_TRY(command.status());
  const auto outcome = Run({*command});
  SLUICE_TRY(outcome.status());
  if (!outcome->ok()) return false;
  Print(stdout, outcome->out);
  Print(stderr, outcome->err);
  return true;
}

absl::StatusOr<int> Finish(const CommandLine& line, const Words& compiler,
                           const Path& scratch, bool is_last_link) {
  if (is_last_link) {
    const auto has_linked = LinkJointly(line, compiler, scratch);
    SLUICE_TRY(has_linked.status());
    if (*has_linked) return 0;
  }
  const auto command = RemainingCommand(line, compiler, scratch);
  SLUICE_TRY(command.status());
  const auto outcome = Run({.words = *command, .input = 0, .capture = false});
  SLUICE_TRY(outcome.status());
  return outcome->signal ? 1 : outcome->exit_code;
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
  const bool is_last_link = !mistaken && IsLastLink(*line);
  // The linker would list objects that are about to go.
  const Path list = is_last_link ? LinkDependencyFile(*line) : Path();
  const std::string listed =
      !list.empty() && LinkPlainly(*line, *compiler, scratch->path()).ok()
          ? ReadFileOrEmpty(list)
          : "";
  auto status = Finish(*line, *compiler, scratch->path(), is_last_link);
  if (!listed.empty()) SLUICE_TRY(WriteFile(list, listed));
  return status;
}

}  // namespace

int WrapCompiler(const Words& words, bool cxx) {
  return WithOrderlyInterrupts([&] {
    const auto status = Wrap(words, cxx);
    return status.ok() ? *status : Conclude(status.status());
  });
}

}  // namespace sluice::tools
