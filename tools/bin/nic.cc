// sluice-nic, the program that runs on the card.

#include "tools/bin/dpdk_arguments.h"
#include "tools/nic/serve.h"

int main(int argc, char** argv) {
  namespace tools = sluice::tools;
  CLI::App app(
      "Sluice's card: schedules a host's tasks, and UDP requests to its "
      "services.",
      "sluice-nic");
  tools::CardOptions options;
  CLI::Option* listen =
      tools::AddOption(app, "--listen", "FILE", options.listen,
                       "Make the host link a memif server on this socket file");
  app.add_option("--host-port", options.host_port,
                 "Make this port of the EAL's the host link")
      ->check(CLI::Range(0, 31))
      ->excludes(listen);
  app.add_option("--requests", options.requests,
                 "Requests held at once, at 1.5 KB each (default: 4096)")
      ->check(CLI::Range(1, 1 << 20));
  app.add_flag("--once", options.once,
               "Stop when the first host leaves, or if none comes in 30 s");
  tools::AddOption(app, "--stats", "FILE", options.stats,
                   "Write the counters as JSON at exit");
  tools::AddDpdkOptions(app, options.dpdk);
  const auto done =
      tools::ParseAfterEal(app, {argv + 1, argv + argc}, options.dpdk);
  return tools::Finish(done ? *done : tools::RunCard(options));
}
