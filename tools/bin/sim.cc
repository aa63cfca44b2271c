// `sluice sim`. It is a program of its own, so that `sluice run` starts sooner.

#include <CLI/CLI.hpp>

#include "tools/nic/simulator.h"
#include "tools/system/messages.h"

int main(int argc, char** argv) {
  namespace tools = sluice::tools;
  CLI::App app("", "sluice");
  CLI::App& sim = *app.add_subcommand("sim", "Simulate a part of Sluice");
  app.require_subcommand(1);
  sim.require_subcommand(1);
  int exit_status = 0;
  tools::AddNicSimulator(sim, exit_status);
  // For the help alone: `sluice` hands it to the program that reads graphs.
  sim.add_subcommand("cache", "Compare eviction policies on a graph");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto named = sim.get_subcommands();
    return tools::Conclude(absl::InvalidArgumentError(
        named.empty() ? "name a simulator, as in 'sluice sim nic'"
                      : error.what() + ("; see 'sluice sim " +
                                        named[0]->get_name() + " --help'")));
  }
  return exit_status;
}
