// Reads the command line of `sluice`.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "runtime/base/options.h"
#include "tools/bin/arguments.h"
#include "tools/bin/compiler_words.h"
#include "tools/driver/run.h"
#include "tools/inspect/commands.h"
#include "tools/system/files.h"

namespace sluice::tools {
namespace {

struct RuntimeOption {
  const char* flag;
  const char* variable;
  const char* value;
  const char* help;
};

constexpr auto kRuntimeOptions = std::to_array<RuntimeOption>({
    {"--workers", "SLUICE_WORKERS", "N",
     "Threads in all (default: what affinity and the CPU quota allow)"},
    {"--stress", "SLUICE_STRESS", "SEED",
     "For testing: split every op, and run tasks late and in random order"},
    {"--nic", "SLUICE_NIC", "MODE",
     "Where the scheduler runs: embedded, dedicated, offload or "
     "offload:ADDRESS"},
    {"--stats", "SLUICE_STATS", "FILE", "Write counts as JSON at exit"},
    {"--trace", "SLUICE_TRACE", "FILE", "Write a timeline that Perfetto opens"},
    {"--record", "SLUICE_RECORD", "FILE",
     "Write the op graph with measured costs"},
    {"--devices", "SLUICE_DEVICES", "LIST",
     "Of cpu, opencl, cuda and mpi. Without cpu, every op that can goes to a "
     "device"},
    {"--rank-timeout", "SLUICE_RANK_TIMEOUT", "SECONDS",
     "How long an MPI rank may be silent (default: 20; 0 is for ever)"},
    {"--plan", "SLUICE_PLAN", "FILE",
     "Place ops as 'sluice plan --format json' did"},
    {"--memory", "SLUICE_MEMORY", "SIZE",
     "A budget, such as 256M, for large heap blocks and read-only file "
     "mappings"},
    {"--device-memory", "SLUICE_DEVICE_MEMORY", "SIZE",
     "A budget for each device's buffers (default: what it has)"},
    {"--evict", "SLUICE_EVICT", "POLICY",
     "auto (the default), lru, lrc, lerc or distance"},
    {"--spill-dir", "SLUICE_SPILL_DIR", "FOLDER",
     "Where heap blocks go past --memory (default: /var/tmp)"},
    {"--seed", "SLUICE_SEED", "N",
     "Chooses the order for --relax (default: 0)"},
    {"--staleness", "SLUICE_STALENESS", "S",
     "With --relax: small, additive state may be read S rounds old"},
    {"--bandwidth", "SLUICE_BANDWIDTH", "RATE",
     "With --staleness: push the largest changes early, within a rate such as "
     "1Gb/s"},
    {"--costs", "SLUICE_COSTS", "FILE",
     "Where to keep what is learned about devices"},
    {"--priority", "SLUICE_PRIORITY", "LEVEL",
     "With --attach: high, normal (default), low or batch"},
    {"--socket", "SLUICE_SOCKET", "FILE", "With --attach: the daemon's socket"},
});

bool IsAmong(const std::string& word, const Words& words) {
  return std::ranges::find(words, word) != words.end();
}

int WrongCall(const std::string& message) {
  return Conclude(absl::InvalidArgumentError(message));
}

// Becomes the program of that name in libexec/, which reads the words itself.
// Returns only on failure.
int HandOver(const std::string& program, const Words& words,
             const std::string& remedy = "run 'make'") {
  const Path path = InstallRoot() / "libexec" / program;
  const Fd executable(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!executable.valid())
    return Conclude(
        absl::NotFoundError(path.string() + " is missing: " + remedy));
  return Conclude(Exec(executable.get(), Join({{"sluice"}, words})));
}

// Checks the run-time options, and puts them where the runtime reads them.
absl::Status ExportOptions(const CLI::App& command) {
  runtime::Options checked;
  for (const RuntimeOption& option : kRuntimeOptions) {
    if (command.count(option.flag) == 0) continue;
    const auto value = command.get_option(option.flag)->as<std::string>();
    if (const auto problem =
            runtime::ParseOption(option.variable, value, checked)) {
      return absl::InvalidArgumentError(option.flag + (": " + *problem));
    }
    setenv(option.variable, value.c_str(), 1);
  }
  if (command.count("--relax") > 0) setenv("SLUICE_RELAX", "1", 1);
  if (command.count("--attach") > 0) setenv("SLUICE_ATTACH", "1", 1);
  const auto problem = runtime::ParseEnvironment(checked);
  for (const std::string flag : {"--priority", "--socket"}) {
    if (!problem && !checked.attach && command.count(flag) > 0)
      return absl::InvalidArgumentError(flag + " needs --attach");
  }
  return problem ? absl::InvalidArgumentError(*problem) : absl::OkStatus();
}

void AddBuildCommand(CLI::App& app, const std::string& name,
                     const std::string& description) {
  CLI::App* command = app.add_subcommand(name, description);
  command->footer("In full: sluice " + name +
                  " [OPTIONS] FILE... [compiler flags] [-- ARG...]");
  for (const RuntimeOption& option : kRuntimeOptions) {
    command->add_option(option.flag)
        ->description(option.help)
        ->type_name(option.value)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }
  command->add_flag("--attach")
      ->description(
          "Lease cores from sluiced, and give them up when its services need "
          "them");
  command->add_flag("--relax")->description(
      "Let sparse loops run in another order. The bits repeat for a --seed");
  command->add_flag("--exact")->description(
      "Keep the serial build's bits, despite -Ofast or -ffast-math");
  command->add_flag("--fast")->description(
      "Allow fused, reordered and vector math. The bits still repeat");
}

void AddAnalyzeCommand(CLI::App& app, AnalyzeOptions& options) {
  CLI::App* command =
      app.add_subcommand("analyze", "Say which loops are independent, and why");
  command->footer(
      "In full: sluice analyze [OPTIONS] FILE... [compiler flags]\n"
      "     or: sluice analyze [OPTIONS] -p BUILD_DIR [FILE...] [compiler "
      "flags]");
  CLI::Option* format =
      AddFormat(*command, options.format,
                {"text", "json", "sarif", "dot", "html", "graph"});
  AddOption(*command, "-p", "BUILD_DIR", options.database,
            "Take files and flags from compile_commands.json");
  command->add_flag("--headers", options.covers_headers,
                    "Also report the loops in your own headers");
  AddOption(*command, "--record", "FILE", options.record,
            "Add the times from 'sluice run --record FILE'");
  AddOption(*command, "--function", "NAME", options.function,
            "For a graph: the function (default: main)");
  AddOption(*command, "--bind", "LIST", options.bindings,
            "For a graph: its sizes, as in B=4,T=64")
      ->delimiter(',');
  command
      ->add_flag("--emit-openmp", options.emits_openmp,
                 "Print a patch that adds OpenMP directives")
      ->excludes(format);
  command
      ->add_flag("--dump-ir", options.dumps_ir,
                 "Print each op's kernel as scheduled, and after each pass")
      ->excludes(format, "--emit-openmp");
}

int Main(const Words& words) {
  CLI::App app(
      "Runs a serial C program as dataflow across cores, with the same bits.",
      "sluice");
  app.set_version_flag("--version", "sluice " SLUICE_VERSION);
  app.footer(
      "Example: sluice run train.c -lz -- ARG\n"
      "In a project's own build: make CC=sluice-cc CXX=sluice-c++");
  AddBuildCommand(app, "run", "Build (cached) and run");
  const CLI::Option* report =
      app.get_subcommand("run")
          ->add_flag("--report")
          ->description("Say where the time went, and why it is not faster");
  AddBuildCommand(app, "verify",
                  "Also build serially, run both, compare, print the speed-up");
  AnalyzeOptions analyze;
  AddAnalyzeCommand(app, analyze);
  app.add_subcommand("doctor", "Say what this machine offers");
  app.add_subcommand("plan", "Place a graph's ops on a machine's devices");
  app.add_subcommand("sim", "Simulate the scheduler (nic) or eviction (cache)");
  app.add_subcommand("load", "Serve a function from sluiced");
  app.add_subcommand("unload", "Stop serving one");
  app.add_subcommand("status", "List the daemon's services and programs");
  app.add_subcommand("top", "Watch them");

  if (words.empty()) {
    Print(stderr, app.help());
    return 2;
  }
  const Words rest(words.begin() + 1, words.end());
  if (words[0] == "doctor") return HandOver("sluice-doctor", rest);
  if (IsAmong(words[0], {"load", "unload", "status", "top"})) {
    return HandOver("sluice-control", words,
                    "run 'tools/setup/packages.sh install daemon' and 'make'");
  }
  if (words[0] == "plan") return HandOver("sluice-plan", words);
  if (words[0] == "sim") {
    const bool reads_graphs = words.size() > 1 && words[1] == "cache";
    return HandOver(reads_graphs ? "sluice-plan" : "sluice-sim", words);
  }
  const auto named = app.get_subcommands(
      [&](const CLI::App* command) { return command->get_name() == words[0]; });
  if (named.empty() && !IsAmong(words[0], {"-h", "--help", "--version"})) {
    return WrongCall("unknown command '" + words[0] + "': see 'sluice --help'");
  }
  SortedWords call;
  if (!named.empty()) call = SortWords(rest, *named[0]);
  const std::string command = "sluice " + words[0];
  if (!call.unknown.empty()) {
    return WrongCall("unknown option " + call.unknown[0] + ": see '" + command +
                     " --help', and put the program's own arguments after --");
  }
  if (const auto done = Parse(app, Join({{words[0]}, call.own}), command))
    return Conclude(*done);
  if (words[0] == "analyze")
    return WithOrderlyInterrupts(
        [&] { return Conclude(AnalyzeCommand(call.compiler, analyze)); });
  if (const int status = Conclude(ExportOptions(*named[0]))) return status;
  if (report->count() > 0) return ReportCommand(call.compiler, call.program);
  if (words[0] == "run") return RunCommand(call.compiler, call.program);
  return WithOrderlyInterrupts(
      [&] { return Conclude(VerifyCommand(call.compiler, call.program)); });
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  return sluice::tools::Main({argv + 1, argv + argc});
}
