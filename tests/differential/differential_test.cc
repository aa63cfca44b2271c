// Compares generated programs under Sluice with their reference builds.
//
//   differential_test [--cxx] [--sparse|--traps|--bodies|--calls|--operators]
//                     [--qemu] FIRST_SEED FUNCTIONS [flags]
//
// sluice-cc or sluice-c++ builds them, so the flags choose the level, -O2 by
// default, and the target: -march=native, -mavx2, -mno-avx, or none for all
// that the machine has. SLUICE_CC and SLUICE_CXX choose the compiler. With
// --fast or SLUICE_RELAX, the reference is the same build on one worker.
// With --qemu the compiler must be arm_cc.sh.
// SLUICE_DEVICES reaches the programs. A program that fails is shrunk, printed,
// and kept in the working folder.

#include <algorithm>
#include <chrono>
#include <functional>
#include <nlohmann/json.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/differential/generator.h"
#include "tests/differential/grammars.h"
#include "tests/differential/shrink.h"
#include "tools/driver/program.h"
#include "tools/driver/toolchain.h"
#include "tools/system/messages.h"

namespace sluice::differential {
namespace {

using absl::StrCat;
using tools::Join;
using tools::Outcome;
using tools::Path;
using tools::Words;

constexpr int kFunctionsPerProgram = 20;
constexpr double kSecondsPerRun = 120;
constexpr std::chrono::seconds kTimeToShrink(240);

struct Language {
  std::function<std::string(int first_seed, int count)> generate;
  const char* extension;
  const char* wrapper;
  // The statistics' list of what should run as tasks, and the count in each.
  const char* list = "by_op";
  const char* count = "tasks";
};

// Takes the options that choose it out of `words`.
Language TakeLanguage(Words& words) {
  const bool is_cxx = std::erase(words, "--cxx") > 0;
  if (std::erase(words, "--sparse") > 0)
    return {GenerateSparseProgram, ".c", "sluice-cc"};
  Language language = is_cxx
                          ? Language{GenerateCxxProgram, ".cpp", "sluice-c++"}
                          : Language{GenerateProgram, ".c", "sluice-cc"};
  for (const std::string name : {"traps", "bodies", "calls", "operators"}) {
    if (std::erase(words, "--" + name) == 0) continue;
    language.generate = std::bind_front(GenerateCases, name, is_cxx);
    if (name != "bodies") continue;
    language.list = "speculative_loops";
    language.count = "iterations";
  }
  return language;
}

struct Trial {
  Language language;
  int seed = 0;
  Words flags;
  // What runs the programs, if not this machine itself.
  Words emulator{};
};

// Writes the program to `folder`, and gives the words that compile it.
absl::StatusOr<Words> Prepare(const std::string& text, const Trial& trial,
                              const Path& folder) {
  const Path source = folder / StrCat("generated", trial.language.extension);
  SLUICE_TRY(tools::WriteFile(source, text));
  return Words{source, "-O2", "-I" SLUICE_SUPPORT_FOLDER};
}

absl::Status Compare(const Outcome& reference, const Outcome& actual) {
  if (actual.ok() && actual.out == reference.out) return absl::OkStatus();
  const Words expected = absl::StrSplit(reference.out, '\n');
  const Words got = absl::StrSplit(actual.out, '\n');
  const auto [want, have] = std::ranges::mismatch(expected, got);
  return absl::InternalError(StrCat(
      actual.Ending(), "\n  expected ", want == expected.end() ? "" : *want,
      "\n  got      ", have == got.end() ? "" : *have, "\n", actual.err));
}

// Gives the number of loops that ran as tasks under stress. The error is
// Internal for a wrong result, Aborted for a build that Sluice fails or warns
// about, and InvalidArgument for a program that is itself at fault.
absl::StatusOr<int> Check(const std::string& text, const Trial& trial) {
  const auto folder = tools::TempFolder::Create();
  SLUICE_TRY(folder.status());
  const auto source = Prepare(text, trial, folder->path());
  SLUICE_TRY(source.status());
  const Words words = Join({*source, {"-w"}, trial.flags});
  Words exact = words;
  std::erase(exact, "--fast");
  const auto serial =
      tools::BuildProgram(tools::DescribeProgram(exact).value(),
                          {.reference = true}, folder->path() / "serial");
  if (!serial.ok()) return absl::InvalidArgumentError("it does not compile");
  Outcome reference =
      tools::Run({.words = Join({trial.emulator, {serial->executable}}),
                  .time_limit = kSecondsPerRun})
          .value();
  if (!reference.ok()) {
    return absl::InvalidArgumentError("the reference gave " +
                                      reference.Ending());
  }

  const Path compiler = tools::Installation::Find().runtime.parent_path() /
                        "../bin" / trial.language.wrapper;
  const Path program = folder->path() / "program";
  const Outcome build =
      tools::Run({Join({{compiler}, words, {"-lm", "-o", program}})}).value();
  // A warning says that the analyzer failed and the file ran unchanged.
  if (!build.ok() || !build.err.empty()) return absl::AbortedError(build.err);

  const Words command = Join({trial.emulator, {program}});
  if (std::ranges::count(trial.flags, "--fast") > 0 ||
      !tools::Environment("SLUICE_RELAX").empty()) {
    reference = tools::Run({.words = command,
                            .environment = {"SLUICE_WORKERS=1"},
                            .time_limit = kSecondsPerRun})
                    .value();
  }
  const int seed = trial.seed;
  const Path stats = folder->path() / "stats.json";
  for (const auto& [workers, stress] :
       {std::pair(2, 0), {1, seed + 1}, {2, seed + 2}, {5, seed + 3}}) {
    const Words settings = {
        StrCat("SLUICE_WORKERS=", workers),
        "SLUICE_STRESS=" + (stress == 0 ? "" : std::to_string(stress)),
        "SLUICE_STATS=" + stats.string()};
    const absl::Status status =
        Compare(reference, tools::Run({.words = command,
                                       .environment = settings,
                                       .time_limit = kSecondsPerRun})
                               .value());
    if (!status.ok()) {
      return absl::InternalError(StrCat(settings[0], " ", settings[1], " gave ",
                                        std::string(status.message())));
    }
  }
  int ops = 0;
  // A program without ops does not load the runtime.
  if (!exists(stats)) return ops;
  const auto json = nlohmann::json::parse(tools::ReadFileOrEmpty(stats));
  for (const auto& op :
       json.value(trial.language.list, nlohmann::json::array())) {
    if (op.at(trial.language.count) > 0 && op.at("file") == source->front())
      ++ops;
  }
  return ops;
}

// Whether the host compiler, with `flags`, builds it and it then runs well.
bool RunsWith(const std::string& text, const Trial& trial, const Words& flags) {
  const tools::TempFolder folder = tools::TempFolder::Create().value();
  const Path program = folder.path() / "program";
  const Words compiler =
      tools::FindCompiler(std::string_view(trial.language.extension) == ".cpp")
          .value();
  const Words words = Join({compiler,
                            Prepare(text, trial, folder.path()).value(),
                            flags,
                            {"-lm", "-o", program}});
  return tools::Run({words}).value().ok() &&
         tools::Run({.words = {program},
                     .environment = {"ASAN_OPTIONS=detect_leaks=0"},
                     .time_limit = kSecondsPerRun})
             .value()
             .ok();
}

// A small program that fails as the one of `count` seeds does.
std::string Minimise(const Trial& trial, int count, absl::StatusCode failure) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeToShrink;
  const auto has_time = [&] {
    return std::chrono::steady_clock::now() < deadline;
  };
  std::string text = trial.language.generate(trial.seed, count);
  for (int i = 0; count > 1 && i < count && has_time(); ++i) {
    const std::string one = trial.language.generate(trial.seed + i, 1);
    if (Check(one, trial).status().code() != failure) continue;
    text = one;
    break;
  }
  // A statement that goes may have kept the rest well defined.
  const Words strict = {"-O1", "-Werror=return-type", "-Werror=uninitialized",
                        "-Werror=maybe-uninitialized"};
  const Words sanitised = {"-O0", "-fsanitize=address,undefined",
                           "-fno-sanitize-recover=all"};
  const bool is_strict = RunsWith(text, trial, strict);
  return Shrink(text, [&](const std::string& smaller) {
    return has_time() && RunsWith(smaller, trial, sanitised) &&
           Check(smaller, trial).status().code() == failure &&
           (!is_strict || RunsWith(smaller, trial, strict));
  });
}

bool Passes(const Trial& first, int functions, bool shrinks) {
  bool passes = true;
  int all_ops = 0;
  for (int done = 0; done < functions; done += kFunctionsPerProgram) {
    Trial trial = first;
    trial.seed += done;
    const int count = std::min(kFunctionsPerProgram, functions - done);
    std::string text = trial.language.generate(trial.seed, count);
    const auto ops = Check(text, trial);
    const std::string seeds =
        StrCat("seeds ", trial.seed, " to ", trial.seed + count - 1, ": ");
    if (ops.ok()) {
      all_ops += *ops;
      tools::Print(stderr,
                   StrCat(seeds, "exact, ", *ops, " loops ran as tasks\n"));
      continue;
    }
    passes = false;
    tools::Print(
        stderr,
        StrCat(seeds, "FAILED: ", std::string(ops.status().message()), "\n"));
    if (shrinks && !absl::IsInvalidArgument(ops.status())) {
      text = Minimise(trial, count, ops.status().code());
      tools::Print(stderr, text);
    }
    const std::string kept =
        StrCat("differential_", trial.seed, trial.language.extension);
    if (tools::WriteFile(kept, text).ok())
      tools::Print(stderr, "kept " + kept + "\n");
  }
  if (passes && functions >= kFunctionsPerProgram / 2 &&
      all_ops < functions / 2) {
    tools::Print(stderr, "FAILED: too few loops ran as tasks\n");
    return false;
  }
  return passes;
}

}  // namespace
}  // namespace sluice::differential

int main(int argc, char** argv) {
  namespace differential = sluice::differential;
  sluice::tools::Words words(argv + 1, argv + argc);
  const differential::Language language = differential::TakeLanguage(words);
  const bool is_emulated = std::erase(words, "--qemu") > 0;
  const bool shrinks = std::erase(words, "--no-shrink") == 0 && !is_emulated;
  int first_seed = 0;
  int functions = 0;
  if (words.size() < 2 || !absl::SimpleAtoi(words[0], &first_seed) ||
      first_seed < 0 || !absl::SimpleAtoi(words[1], &functions) ||
      functions < 1) {
    sluice::tools::Print(
        stderr,
        "usage: differential_test [--cxx] "
        "[--sparse|--traps|--bodies|--calls|--operators] "
        "[--qemu] [--no-shrink] FIRST_SEED FUNCTIONS [compiler flags]\n");
    return 2;
  }
  differential::Trial first = {
      language, first_seed, {words.begin() + 2, words.end()}};
  if (is_emulated) {
    first.flags.emplace_back("-static");
    first.emulator = {"qemu-aarch64"};
  }
  return differential::Passes(first, functions, shrinks) ? 0 : 1;
}
