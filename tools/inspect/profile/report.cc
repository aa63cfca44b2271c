#include <algorithm>
#include <csignal>

#include "tools/driver/program.h"
#include "tools/inspect/commands.h"
#include "tools/inspect/profile/explain.h"
#include "tools/inspect/profile/log_format.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

BuildOptions WithProfiler() {
  const Path folder = InstallRoot() / "lib";
  return {.host_flags = {"-g1"},
          .link_flags = {"-Wl,--push-state,--no-as-needed",
                         folder / "libsluice_profiler.so",
                         folder / "libsluice.so", "-Wl,--pop-state"}};
}

// Ctrl-C reaches the program from the terminal, and the report follows.
absl::StatusOr<Outcome> RunToItsEnd(const Command& command) {
  const auto before = std::signal(SIGINT, [](int) {});
  if (before == SIG_IGN) std::signal(SIGINT, SIG_IGN);
  auto outcome = Run(command);
  std::signal(SIGINT, before);
  return outcome;
}

absl::Status RunAndReport(const Words& compiler_words, const Words& arguments,
                          Outcome& outcome) {
  SLUICE_ASSIGN(const auto program, DescribeProgram(compiler_words));
  if (program.line.Has("-static") ||
      std::ranges::count(compiler_words, "-static") > 0)
    return absl::InvalidArgumentError("--report does not work with -static");
  NoteDroppedFlags(program.line);
  SLUICE_ASSIGN(const auto folder, TempFolder::Create());
  SLUICE_ASSIGN(const auto build,
                BuildProgram(program, WithProfiler(), folder.path()));
  for (const auto& warning : build.warnings) Say(warning);
  const CommandLine& line = program.line;
  Words analyze = Join({{"sluice", "analyze", "--format", "json", "--headers"},
                        line.Of(Argument::Kind::kSource),
                        line.Of(Argument::Kind::kFlag)});
  std::erase(analyze, kFastFlag);
  SLUICE_ASSIGN(const auto analysis,
                Run({.words = analyze, .program = "/proc/self/exe"}));
  if (!analysis.ok()) Say("the report lacks reasons: " + analysis.err);

  const Path log = folder.path() / "profile";
  SLUICE_TRY(CreateProfileLog(log));
  Path stats = Environment("SLUICE_STATS");
  if (stats.empty()) stats = folder.path() / "stats.json";
  SLUICE_TRY(WriteFile(stats, ""));
  SLUICE_ASSIGN(
      const auto ran,
      RunToItsEnd({.words = Join({{program.name}, arguments}),
                   .program = build.executable,
                   .environment = {kProfileVariable + ("=" + log.string()),
                                   "SLUICE_STATS=" + stats.string()},
                   .input = 0,
                   .capture = false}));
  outcome = ran;
  SLUICE_ASSIGN(const auto profile, ReadProfile(log, build.executable));
  const std::string counts =
      is_regular_file(stats) ? ReadFileOrEmpty(stats) : "";
  Print(stderr, Explain(profile, analysis.out, counts, outcome.seconds));
  return absl::OkStatus();
}

}  // namespace

int ReportCommand(const Words& compiler_words, const Words& arguments) {
  Outcome outcome;
  const int status = WithOrderlyInterrupts([&] {
    return Conclude(RunAndReport(compiler_words, arguments, outcome));
  });
  if (outcome.signal != 0) {
    std::signal(outcome.signal, SIG_DFL);
    std::raise(outcome.signal);
  }
  return outcome.exit_code != 0 ? outcome.exit_code : status;
}

}  // namespace sluice::tools
