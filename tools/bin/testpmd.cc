// sluice-testpmd: testpmd's forwarding modes, and a load generator and host for
// the scheduler.

#include "tools/bin/dpdk_arguments.h"
#include "tools/nic/testpmd/session.h"

namespace sluice::tools {
namespace {

void AddOptions(CLI::App& app, TestpmdOptions& options) {
  CLI::Option* interactive = app.add_flag(
      "-i,--interactive", options.interactive, "Prompt for commands");
  app.add_flag("-a,--auto-start", options.auto_start,
               "Start before the prompt");
  app.add_flag("--tx-first", options.tx_first,
               "First send a burst on each port")
      ->excludes(interactive);
  AddOption(app, "--cmdline-file", "FILE", options.file,
            "First run this file's commands");
  CLI::Option* connect =
      AddOption(app, "--connect", "FILE", options.connect,
                "Be the host of the sluice-nic that listens on this socket");
  AddOption(app, "--host-port", "PORT", options.host_port,
            "The port that leads to sluice-nic, or none if the peer only "
            "returns frames (default: a card is built in)")
      ->excludes(connect);
  for (const std::string name :
       {"fwd", "burst", "txpkts", "policy", "bound", "quantum", "workers",
        "workload", "load", "rate", "window", "payload", "seed"}) {
    const std::string flag = name == "fwd" ? "--forward-mode" : "--" + name;
    app.add_option_function<std::string>(
        flag,
        [&options, name, flag](const std::string& value) {
          options.commands.emplace_back(flag, Words{"set", name, value});
        },
        "As the command 'set " + name + "'");
  }
  AddDpdkOptions(app, options.dpdk);
  app.get_option("--duration")->excludes(interactive);
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  namespace tools = sluice::tools;
  CLI::App app("Forwards frames as testpmd does, and loads Sluice's scheduler.",
               "sluice-testpmd");
  tools::TestpmdOptions options;
  tools::AddOptions(app, options);
  const auto done =
      tools::ParseAfterEal(app, {argv + 1, argv + argc}, options.dpdk);
  return tools::Finish(done ? *done : tools::RunTestpmd(options));
}
