// `sluice sim`. It is a program of its own, so that `sluice run` starts sooner.

#include "absl/strings/str_cat.h"
#include "nic/load/workload.h"
#include "tools/bin/arguments.h"
#include "tools/nic/simulator.h"

namespace sluice::tools {
namespace {

void AddTime(CLI::App& command, const std::string& flag, nic::Nanos& time,
             const std::string& help) {
  const auto parse = [flag, &time](const std::string& text) {
    const absl::StatusOr<nic::Nanos> parsed = nic::ParseTime(text);
    if (!parsed.ok())
      throw CLI::ValidationError(flag, std::string(parsed.status().message()));
    if (*parsed > 1'000'000'000)
      throw CLI::ValidationError(flag, "it is over 1s");
    time = *parsed;
  };
  command.add_option_function<std::string>(flag, parse, help)
      ->type_name("TIME")
      ->default_str(absl::StrCat(time / 1e3, "us"));
}

void AddNicCommand(CLI::App& sim, SimulatorOptions& options) {
  nic::sim::Setup& setup = options.setup;
  CLI::App& command = *sim.add_subcommand(
      "nic", "Simulate the scheduler beside other ways to dispatch requests");
  command.option_defaults()->always_capture_default();
  command.add_option("--workers", setup.workers, "Cores")
      ->check(CLI::Range(1, nic::kMaxCores));
  command.add_option("--load", options.loads,
                     "A share of the cores' time, a list, or FIRST:LAST:STEP");
  command.add_option("--service", options.service,
                     "exp:TIME, fixed:TIME, mix:PERCENT@TIME,..., bimodal, "
                     "extreme, rocksdb or tpcc");
  CLI::Option* policy = command.add_option(
      "--policy", options.policies,
      "A list of central, rss, steal, shinjuku, jbsq and jbsrq, or all");
  AddTime(command, "--delay", setup.delay, "One way, from the card to a core");
  CLI::Option* requests =
      command
          .add_option("--requests", setup.requests, "For each policy and load")
          ->check(CLI::Range(1, kMostRequests));
  command.add_option("--seed", setup.seed, "The same seed gives the same run");
  command.add_option("--bound", setup.bound, "JBSQ's and JBSRQ's n; 0 adapts")
      ->check(CLI::Range(0, nic::Balancer::kMaxBound));
  AddTime(command, "--quantum", setup.quantum, "Between yields or preemptions");
  AddTime(command, "--yield-cost", setup.yield_cost, "For jbsrq");
  AddTime(command, "--steal-cost", setup.steal_cost, "For steal");
  AddTime(command, "--dispatch-cost", setup.dispatch_cost, "For shinjuku");
  AddTime(command, "--preempt-cost", setup.preempt_cost, "For shinjuku");
  AddOption(command, "--burst", "LOAD:TIME", options.burst_text,
            "Instead, show the core allocator under a burst of load")
      ->excludes(policy, requests);
  AddTime(command, "--epoch", options.burst.epoch,
          "Of a burst's load monitors");
  AddFormat(command, options.format, {"text", "json", "html", "csv", "svg"});
}

absl::Status Main(const Words& words) {
  CLI::App app("", "sluice");
  CLI::App& sim = *app.add_subcommand("sim", "Simulate a part of Sluice");
  app.require_subcommand(1);
  sim.require_subcommand(1);
  SimulatorOptions options;
  AddNicCommand(sim, options);
  // For the help alone: `sluice` hands it to the program that reads graphs.
  sim.add_subcommand("cache", "Compare eviction policies on a graph");
  const auto done = Parse(app, words, "sluice sim nic");
  if (done && !done->ok() && sim.get_subcommands().empty())
    return absl::InvalidArgumentError(
        "name a simulator, as in 'sluice sim nic'");
  return done ? *done : SimulateNic(options);
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  return sluice::tools::Conclude(sluice::tools::Main({argv + 1, argv + argc}));
}
