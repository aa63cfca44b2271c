// `sluice load`, `unload`, `status` and `top`, which talk to the daemon.

#include "tools/daemon/control.h"

#include "runtime/base/daemon_socket.h"
#include "tools/bin/arguments.h"
#include "tools/bin/compiler_words.h"

namespace sluice::tools {
namespace {

void AddLoadOptions(CLI::App& app, ControlOptions& options) {
  app.footer(
      "In full: sluice load FILE... [compiler flags] --function NAME "
      "[OPTIONS]");
  app.add_option("--function", options.function, "The function to serve")
      ->required();
  app.add_option("--name", options.name,
                 "The model's name (default: the function's)");
  app.add_option("--init", options.init,
                 "A function to run first, as to load weights");
  app.add_option("--priority", options.priority, "Default: normal")
      ->check(CLI::IsMember(Words(runtime::kPriorityNames.begin(),
                                  runtime::kPriorityNames.end())));
  AddOption(app, "--slo", "TIME", options.slo,
            "Refuse what cannot be answered in this time, such as 500us");
  AddOption(app, "--timeout", "TIME", options.timeout,
            "A call that takes longer has hung (default: 10s)");
  app.add_option("--batch", options.batch,
                 "Rows of different requests that one call may get");
  AddOption(app, "--udp-port", "PORT", options.udp_port,
            "Also take datagrams on this port, or any");
  app.add_flag("--fast")->description("Allow fused, reordered and vector math");
  app.add_flag("--exact")->description(
      "Keep the serial build's bits, despite -Ofast");
}

int Main(const std::string& command, Words words) {
  CLI::App app("", "sluice " + command);
  ControlOptions options;
  AddOption(app, "--socket", "FILE", options.socket, "The daemon's socket");
  Words compiler_words;
  if (command == "load") {
    app.description(
        "Serves a function from sluiced, in place of any of that name.");
    AddLoadOptions(app, options);
    const SortedWords sorted = SortWords(words, app);
    words = sorted.own;
    compiler_words = Join({sorted.compiler, sorted.program});
  } else if (command == "unload") {
    app.description("Stops serving a model, once its requests have finished.");
    app.add_option("name,--name", options.name, "The model")->required();
  } else {
    app.description("Shows the daemon's services and programs.");
    AddFormat(app, options.format, {"text", "json"});
  }
  if (command == "top") {
    AddOption(app, "--interval", "TIME", options.interval, "Default: 1s");
    app.add_option("--count", options.count, "Stop after so many frames")
        ->check(CLI::Range(1, INT_MAX));
  }
  if (const auto done = Parse(app, words, app.get_name()))
    return Conclude(*done);
  return Conclude(ControlCommand(command, options, compiler_words));
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  return argc < 2 ? 2 : sluice::tools::Main(argv[1], {argv + 2, argv + argc});
}
