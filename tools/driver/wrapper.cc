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
  CompileOptions options = {.compilers = {compiler, compiler},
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
    options.scratch = MakeFolder(scratch / absl::StrCat("units", i));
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
      SLUICE_ASSIGN(const auto outcome,
                    Run({.words = Join({compiler,
                                        flags,
                                        line.Of(Kind::kDependencyFlag),
                                        {"-E"},
                                        Spell(input)}),
                         .input = 0}));
      Print(stderr, outcome.err);
      if (!outcome.ok()) return AlreadyReported();
      text = outcome.out;
      language = PreprocessedLanguage(language);
    } else if (language.ends_with("cpp-output")) {
      text = ReadFile(name == "-" ? "/dev/stdin" : name);
    } else {
      continue;
    }
    SLUICE_TRY(text.status());
    // The compiler names its output after the file.
    const Path file =
        MakeFolder(scratch / absl::StrCat("input", count++)) / name.filename();
    SLUICE_TRY(
        WriteFile(file, ApplyOpenMp(*text, PlanOpenMp(*text).edits, true)));
    input = {Kind::kOtherInput, {file}, language};
  }
  return absl::OkStatus();
}

// Has the host compiler do what is left of a line, which is usually the link.
class LastStep {
 public:
  LastStep(const Words& compiler, const Path& scratch)
      : compiler_(compiler), scratch_(scratch) {}

  // Gives the exit status.
  absl::StatusOr<int> Finish(const CommandLine& line, bool is_last_link) {
    // The linker would list objects that are about to go.
    const Path list = is_last_link ? LinkDependencyFile(line) : Path();
    const std::string listed =
        !list.empty() && LinkPlainly(line).ok() ? ReadFileOrEmpty(list) : "";
    auto status = Execute(line, is_last_link);
    if (!listed.empty()) SLUICE_TRY(WriteFile(list, listed));
    return status;
  }

 private:
  absl::StatusOr<Words> RemainingWords(const CommandLine& line,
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
    SLUICE_ASSIGN(const auto target,
                  QueryTarget(compiler_, MachineFlags(flags)));
    if (!target.has_runtime) return words;
    if (!language.empty()) words.insert(words.end(), {"-x", "none"});
    return Join({words,
                 has_tasks ? TaskLinkFlags(line, {}, inputs_, /*native=*/false,
                                           scratch_)
                           : Words(),
                 RuntimeLinkFlags(line)});
  }

  absl::StatusOr<Words> RemainingCommand(const CommandLine& line,
                                         bool has_tasks = true) {
    auto rest = RemainingWords(line, has_tasks);
    SLUICE_TRY(rest.status());
    std::string response;
    for (const auto& word : *rest) {
      absl::StrAppend(
          &response, "\"",
          absl::StrReplaceAll(word, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"\n");
    }
    if (response.size() > kMaxCommandBytes) {
      const Path file = scratch_ / "arguments";
      SLUICE_TRY(WriteFile(file, response));
      *rest = {"@" + file.string()};
    }
    return Join({compiler_, *rest});
  }

  // Without tasks, and in silence.
  absl::StatusOr<Outcome> LinkPlainly(const CommandLine& line) {
    SLUICE_ASSIGN(const auto command,
                  RemainingCommand(line, /*has_tasks=*/false));
    return Run({command});
  }

  // Links with the objects that gain by being compiled again together. False if
  // there are none, or if that fails, since the link as given will say why.
  absl::StatusOr<bool> LinkJointly(const CommandLine& line) {
    // Standard input can be read only once.
    if (std::ranges::count(line.Of(Kind::kOtherInput), "-") > 0) return false;
    const auto trace = [&]() -> std::string {
      CommandLine traced = line;
      traced.output = scratch_ / "traced";
      traced.arguments.push_back({Kind::kLinkFlag, {"-Wl,--trace,--trace"}});
      const auto outcome = LinkPlainly(traced);
      return outcome.ok() && outcome->ok() ? outcome->out : "";
    };
    SLUICE_ASSIGN(const auto joint,
                  BuildJointly(line, inputs_, trace, scratch_));
    if (!joint) return false;
    SLUICE_ASSIGN(const auto command, RemainingCommand(*joint));
    SLUICE_ASSIGN(const auto outcome, Run({command}));
    if (!outcome.ok()) return false;
    Print(stdout, outcome.out);
    Print(stderr, outcome.err);
    return true;
  }

  absl::StatusOr<int> Execute(const CommandLine& line, bool is_last_link) {
    if (is_last_link) {
      SLUICE_ASSIGN(const auto has_linked, LinkJointly(line));
      if (has_linked) return 0;
    }
    SLUICE_ASSIGN(const auto command, RemainingCommand(line));
    SLUICE_ASSIGN(const auto outcome,
                  Run({.words = command, .input = 0, .capture = false}));
    return outcome.signal ? 1 : outcome.exit_code;
  }

  const Words& compiler_;
  const Path& scratch_;
  LinkInputs inputs_;
};

absl::StatusOr<int> Wrap(const Words& words, bool cxx) {
  SLUICE_ASSIGN(auto line, ParseCommandLine(words, cxx));
  SLUICE_ASSIGN(const auto compiler, FindCompiler(cxx));
  SLUICE_ASSIGN(const auto scratch, TempFolder::Create());
  const Words sources = line.Of(Kind::kSource);
  if (!sources.empty()) NoteDroppedFlags(line);

  // The compiler has its own words for these mistakes.
  std::error_code ignored;
  const bool mistaken = (line.goal == Goal::kObject && !line.output.empty() &&
                         std::ranges::count_if(line.arguments, IsInput) > 1) ||
                        std::ranges::any_of(sources, [&](const Path& source) {
                          return equivalent(source, line.output, ignored);
                        });
  if (line.goal != Goal::kOther && !sources.empty() && !mistaken) {
    SLUICE_TRY(CompileSources(line, compiler, scratch.path()));
    if (line.goal == Goal::kObject &&
        std::ranges::none_of(line.arguments, IsInput)) {
      return 0;
    }
  }

  if (!mistaken) SLUICE_TRY(OrderRemainingCode(line, compiler, scratch.path()));
  return LastStep(compiler, scratch.path())
      .Finish(line, !mistaken && IsLastLink(line));
}

}  // namespace

int WrapCompiler(const Words& words, bool cxx) {
  return WithOrderlyInterrupts([&] {
    const auto status = Wrap(words, cxx);
    return status.ok() ? *status : Conclude(status.status());
  });
}

}  // namespace sluice::tools
