// Compares generated programs under Sluice with their reference builds.
//
//   differential_test FIRST_SEED FUNCTIONS [compiler flags]
//
// sluice-cc builds them, so the flags choose the target: -march=native, -mavx2,
// or none for SSE2. A program that fails is kept in the working folder, and
// `differential_test SEED 1` runs one of its functions alone.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/differential/generator.h"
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

absl::Status Compare(const Outcome& reference, const Outcome& actual) {
  if (actual.ok() && actual.out == reference.out) return absl::OkStatus();
  const Words expected = absl::StrSplit(reference.out, '\n');
  const Words got = absl::StrSplit(actual.out, '\n');
  const auto [want, have] = std::ranges::mismatch(expected, got);
  return absl::InternalError(StrCat(
      actual.Ending(), "\n  expected ", want == expected.end() ? "" : *want,
      "\n  got      ", have == got.end() ? "" : *have, "\n", actual.err));
}

// Gives the number of ops that ran as tasks under stress.
absl::StatusOr<int> Check(const std::string& text, int seed,
                          const Words& flags) {
  const auto folder = tools::TempFolder::Create();
  SLUICE_TRY(folder.status());
  const Path source = folder->path() / "generated.c";
  SLUICE_TRY(tools::WriteFile(source, text));
  const Words words = {source, "-O2", "-w", "-I" SLUICE_SUPPORT_FOLDER};
  const auto serial =
      tools::BuildProgram(tools::DescribeProgram(words).value(),
                          {.reference = true}, folder->path() / "serial");
  SLUICE_TRY(serial.status());
  const Outcome reference = tools::Run({{serial->executable}}).value();
  if (!reference.ok()) {
    return absl::InternalError("the reference gave " + reference.Ending());
  }

  const Path compiler =
      tools::Installation::Find().runtime.parent_path() / "../bin/sluice-cc";
  const Path program = folder->path() / "program";
  const Outcome build =
      tools::Run({Join({{compiler}, words, flags, {"-lm", "-o", program}})})
          .value();
  // A warning says that the analyzer failed and the file ran unchanged.
  if (!build.ok() || !build.err.empty()) return absl::InternalError(build.err);

  const Path stats = folder->path() / "stats.json";
  for (const auto& [workers, stress] :
       {std::pair(2, 0), {1, seed + 1}, {2, seed + 2}, {5, seed + 3}}) {
    const Words settings = {
        StrCat("SLUICE_WORKERS=", workers),
        "SLUICE_STRESS=" + (stress == 0 ? "" : std::to_string(stress)),
        "SLUICE_STATS=" + stats.string()};
    const absl::Status status =
        Compare(reference, tools::Run({.words = {program},
                                       .environment = settings,
                                       .time_limit = kSecondsPerRun})
                               .value());
    if (!status.ok()) {
      return absl::InternalError(StrCat(settings[0], " ", settings[1], " gave ",
                                        std::string(status.message())));
    }
  }
  int ops = 0;
  const auto json = nlohmann::json::parse(tools::ReadFileOrEmpty(stats));
  for (const auto& op : json.value("by_op", nlohmann::json::array())) {
    if (op.at("tasks") > 0 && op.at("file") == source.string()) ++ops;
  }
  return ops;
}

bool Passes(int first_seed, int functions, const Words& flags) {
  bool passes = true;
  int all_ops = 0;
  for (int done = 0; done < functions; done += kFunctionsPerProgram) {
    const int seed = first_seed + done;
    const int count = std::min(kFunctionsPerProgram, functions - done);
    const std::string text = GenerateProgram(seed, count);
    const auto ops = Check(text, seed, flags);
    std::string line = StrCat("seeds ", seed, " to ", seed + count - 1, ": ");
    if (ops.ok()) {
      all_ops += *ops;
      absl::StrAppend(&line, "exact, ", *ops, " ops ran as tasks");
    } else {
      const std::string kept = StrCat("differential_", seed, ".c");
      absl::StrAppend(
          &line, "FAILED: ", std::string(ops.status().message()),
          tools::WriteFile(kept, text).ok() ? "\nkept " + kept : "");
      passes = false;
    }
    tools::Print(stderr, line + "\n");
  }
  if (passes && functions >= kFunctionsPerProgram && all_ops < functions / 2) {
    tools::Print(stderr, "FAILED: too few ops ran as tasks\n");
    return false;
  }
  return passes;
}

}  // namespace
}  // namespace sluice::differential

int main(int argc, char** argv) {
  int first_seed = 0;
  int functions = 0;
  if (argc < 3 || !absl::SimpleAtoi(argv[1], &first_seed) || first_seed < 0 ||
      !absl::SimpleAtoi(argv[2], &functions) || functions < 1) {
    sluice::tools::Print(
        stderr,
        "usage: differential_test FIRST_SEED FUNCTIONS [compiler flags]\n");
    return 2;
  }
  return sluice::differential::Passes(first_seed, functions,
                                      {argv + 3, argv + argc})
             ? 0
             : 1;
}
