#include <algorithm>
#include <csignal>
#include <cstring>
#include <memory>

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

std::vector<Profile::Stack> StacksOf(const ProfileLog::Entries& entries,
                                     const SourceFrames& frames) {
  std::vector<Profile::Stack> stacks;
  for (const ProfileLog::Entry& entry : entries) {
    if (entry.count == 0) continue;
    Profile::Stack& stack = stacks.emplace_back();
    stack.count = entry.count;
    stack.seconds = static_cast<double>(entry.nanoseconds) / 1e9;
    for (const std::uint32_t offset : entry.stack) {
      if (offset == 0) break;
      const auto& own = frames.at(offset);
      stack.frames.insert(stack.frames.end(), own.begin(), own.end());
    }
  }
  return stacks;
}

absl::StatusOr<Profile> ReadProfile(const Path& log, const Path& executable) {
  SLUICE_ASSIGN(const auto bytes, ReadFile(log));
  const auto raw = std::make_unique<ProfileLog>();
  std::memcpy(raw.get(), bytes.data(), std::min(bytes.size(), sizeof *raw));
  SourceFrames frames;
  for (const ProfileLog::Entries* entries : {&raw->samples, &raw->drains}) {
    for (const ProfileLog::Entry& entry : *entries) {
      for (const std::uint32_t offset : entry.stack) frames[offset];
    }
  }
  SLUICE_TRY(Symbolise(executable, frames));
  return Profile{static_cast<double>(raw->nanoseconds_in_runtime) / 1e9,
                 static_cast<double>(raw->nanoseconds_speculating) / 1e9,
                 StacksOf(raw->samples, frames), StacksOf(raw->drains, frames)};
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
  SLUICE_TRY(WriteFile(log, std::string(sizeof(ProfileLog), '\0')));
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
