// The program to which `sluice` hands the subcommands that read a graph, so
// that its own start stays quick. It takes the same words.

#include <new>

#include "placement/cluster/spread.h"
#include "tools/bin/arguments.h"
#include "tools/plan/commands.h"
#include "tools/system/text.h"

namespace sluice::tools {
namespace {

template <typename List>
CLI::Option* AddList(CLI::App& command, const char* flag, List& list,
                     const char* help) {
  return AddOption(command, flag, "LIST", list, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void AddCommonOptions(CLI::App& command, InputOptions& input,
                      std::string& format) {
  command.option_defaults()->multi_option_policy(
      CLI::MultiOptionPolicy::TakeLast);
  command
      .add_option("GRAPH", input.graph,
                  "A graph file, as from 'run --record', an ONNX model or a "
                  "dnn-partitioning file")
      ->required()
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  AddFormat(command, format, {"text", "json", "html"});
  AddList(command, "--bind", input.bindings,
          "An ONNX model's sizes, as in batch=4,sequence=64");
  command.add_flag("--iteration", input.keeps_one_iteration,
                   "Take one typical iteration of a recording's main loop");
}

void AddPlanCommand(CLI::App& app, PlanOptions& options) {
  CLI::App* command =
      app.add_subcommand("plan", "Place a graph's ops on a machine's devices");
  AddCommonOptions(*command, options.input, options.format);
  AddOption(*command, "--machine", "FILE", options.input.machine,
            "The devices, in place of the graph's own");
  command
      ->add_option("--objective", options.objective,
                   "One run's time (default), or a pipeline's time per sample")
      ->check(CLI::IsMember({"latency", "throughput"}));
  command
      ->add_option("--algorithm", options.algorithm,
                   "Default: search. For throughput, contiguous gives each "
                   "device one stage")
      ->transform(
          CLI::IsMember({"search", "heft", "cpop", "peft", "etf", "contiguous"},
                        CLI::ignore_case));
  AddOption(*command, "--budget", "SECONDS", options.seconds,
            "The longest that a search may take (default: 2)");
  CLI::Option* ranks =
      AddList(*command, "--ranks", options.ranks,
              "Predict a recording's time on so many machines, over MPI")
          ->check(CLI::Range(1, placement::kMaxRanks));
  CLI::Option* network =
      AddOption(*command, "--network", "RATE[,LATENCY]", options.network,
                "Their network (default: 25Gb/s,20us). Alone, it "
                "predicts for 4, 16 and 64");
  for (CLI::Option* option : {ranks, network})
    option->excludes("--machine", "--objective", "--algorithm");
}

void AddCacheCommand(CLI::App& app, CacheOptions& options) {
  CLI::App* command = app.add_subcommand("sim")->add_subcommand(
      "cache", "Compare eviction policies on a graph");
  AddCommonOptions(*command, options.input, options.format);
  AddList(*command, "--capacity", options.capacities,
          "Sizes, or shares of the peak footprint (default: 50%)");
  command
      ->add_option("--iterations", options.iterations,
                   "How often the graph runs (default: 5)")
      ->check(CLI::Range(1, 100'000));
  command
      ->add_option("--window", options.window,
                   "The ops that a policy hears of ahead (default: 32)")
      ->check(CLI::Range(1, 1'000'000'000));
  AddOption(*command, "--block", "SIZE", options.block,
            "The unit that is moved (default: about 1/1000 of the peak)");
}

absl::Status Main(const Words& words) {
  CLI::App app("", "sluice");
  app.require_subcommand(1);
  PlanOptions plan;
  AddPlanCommand(app, plan);
  CacheOptions cache;
  AddCacheCommand(app, cache);
  const bool is_plan = words.empty() || words[0] == "plan";
  if (auto done =
          Parse(app, words, is_plan ? "sluice plan" : "sluice sim cache"))
    return *done;
  try {
    return is_plan ? PlanCommand(plan) : CacheCommand(cache);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(
        "there is not enough memory for this graph");
  }
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  namespace tools = sluice::tools;
  const absl::Status status = tools::Main({argv + 1, argv + argc});
  return tools::Conclude(
      {status.code(), tools::Printable(std::string(status.message()))});
}
