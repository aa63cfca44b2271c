// `sluice load`, `unload`, `status` and `top`, which talk to the daemon.

#include <CLI/CLI.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "nic/load/workload.h"
#include "runtime/base/daemon_socket.h"
#include "runtime/daemon/rpc/client.h"
#include "tools/daemon/service_build.h"
#include "tools/daemon/status_view.h"
#include "tools/driver/command_line.h"
#include "tools/system/descriptor.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using daemon::RpcClient;

constexpr std::size_t kPartBytes = 1 << 20;
constexpr nic::Nanos kAnswerWithin = 30'000'000'000;

struct Options {
  std::string socket = runtime::DefaultSocket();
  std::string format = "text";
  std::string name;
  std::string function;
  std::string init;
  std::string priority = "normal";
  std::string slo;
  std::string timeout = "10s";
  std::string udp_port;
  std::uint32_t batch = 1;
  std::string interval = "1s";
  int count = 0;
};

std::string Method(const char* name) {
  return std::string(daemon::kControlPrefix) + name;
}

absl::Status ParseTime(const char* flag, const std::string& text,
                       nic::Nanos& time) {
  const absl::StatusOr<nic::Nanos> parsed = nic::ParseTime(text);
  time = parsed.value_or(0);
  if (time > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      flag, ": ",
      parsed.ok() ? "it must be above 0" : parsed.status().message()));
}

absl::StatusOr<daemon::Spec> SpecOf(const Options& options) {
  daemon::Spec spec = {
      .name = options.name.empty() ? options.function : options.name,
      .function = options.function,
      .folder = std::filesystem::current_path(),
      .priority = runtime::FindPriority(options.priority).value(),
      .batch = options.batch};
  SLUICE_TRY(daemon::CheckName(spec.name));
  SLUICE_TRY(daemon::CheckName(spec.function));
  if (!options.init.empty()) SLUICE_TRY(daemon::CheckName(options.init));
  if (daemon::Printable(spec.folder) != spec.folder) {
    return absl::InvalidArgumentError(
        "the working folder's name is not plain UTF-8; load from another "
        "folder");
  }
  if (!options.slo.empty())
    SLUICE_TRY(ParseTime("--slo", options.slo, spec.slo));
  SLUICE_TRY(ParseTime("--timeout", options.timeout, spec.timeout));
  if (options.udp_port == "any") {
    spec.udp_port = daemon::Spec::kAnyUdpPort;
  } else if (!options.udp_port.empty() &&
             (!absl::SimpleAtoi(options.udp_port, &spec.udp_port) ||
              spec.udp_port < 1 || spec.udp_port > UINT16_MAX)) {
    return absl::InvalidArgumentError(
        "--udp-port: give a number from 1 to 65535, or any");
  }
  return spec;
}

absl::Status Load(const Options& options, const Words& compiler_words) {
  absl::StatusOr<daemon::Spec> spec = SpecOf(options);
  SLUICE_TRY(spec.status());
  // There is no use in building for a daemon that is absent.
  std::string problem;
  if (!Descriptor(runtime::ConnectToDaemon(options.socket, problem)).valid())
    return absl::UnavailableError(problem);
  absl::StatusOr<std::string> library;
  WithOrderlyInterrupts([&] {
    library = BuildService(compiler_words, options.init, *spec);
    return 0;
  });
  SLUICE_TRY(library.status());
  const absl::StatusOr<RpcClient> client =
      RpcClient::OverSocket(options.socket);
  SLUICE_TRY(client.status());
  control::LoadRequest part;
  *part.mutable_spec() = daemon::ToMessage(*spec);
  std::size_t sent = 0;
  const auto next = [&]() -> const RpcClient::Message* {
    if (sent == library->size()) return nullptr;
    if (sent > 0) part.clear_spec();
    part.set_library(library->substr(sent, kPartBytes));
    sent += part.library().size();
    return &part;
  };
  control::ServiceStatus loaded;
  SLUICE_TRY(client->Stream(Method("Load"), next, loaded, [] { return true; }));
  Print(stdout, DescribeService(loaded));
  return absl::OkStatus();
}

absl::Status Unload(const Options& options, const RpcClient& client) {
  SLUICE_TRY(daemon::CheckName(options.name));
  control::UnloadRequest request;
  request.set_name(options.name);
  control::UnloadResponse response;
  return client.Call(Method("Unload"), request, response);
}

absl::Status ShowStatus(const Options& options, const RpcClient& client) {
  control::DaemonStatus status;
  SLUICE_TRY(client.Call(Method("Status"), control::StatusRequest(), status,
                         kAnswerWithin));
  Print(stdout,
        options.format == "json" ? StatusAsJson(status) : StatusAsText(status));
  return absl::OkStatus();
}

// The first frame has the means since the daemon started.
absl::Status Top(const Options& options, const RpcClient& client) {
  nic::Nanos interval = 0;
  SLUICE_TRY(ParseTime("--interval", options.interval, interval));
  control::WatchRequest request;
  request.set_interval_ms(interval / 1'000'000);
  const RpcClient::Message* unsent = &request;
  const bool redraws =
      isatty(STDOUT_FILENO) != 0 && Environment("TERM") != "dumb";
  control::DaemonStatus earlier;
  control::DaemonStatus status;
  int frames = 0;
  const absl::Status ending = client.Stream(
      Method("Watch"), [&] { return std::exchange(unsent, nullptr); }, status,
      [&] {
        Print(stdout, options.format == "json" ? StatusAsJson(status)
                      : redraws
                          ? "\033[H\033[J" + StatusAsText(status, &earlier)
                          : StatusAsText(status, &earlier) + "\n");
        earlier = status;
        return ++frames != options.count;
      });
  return ending.ok() || frames == 0
             ? ending
             : absl::UnavailableError("the daemon has stopped");
}

void AddLoadOptions(CLI::App& app, Options& options) {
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
  app.add_option("--slo", options.slo,
                 "Refuse what cannot be answered in this time, such as 500us")
      ->type_name("TIME");
  app.add_option("--timeout", options.timeout,
                 "A call that takes longer has hung (default: 10s)")
      ->type_name("TIME");
  app.add_option("--batch", options.batch,
                 "Rows of different requests that one call may get");
  app.add_option("--udp-port", options.udp_port,
                 "Also take datagrams on this port, or any")
      ->type_name("PORT");
  app.add_flag("--fast")->description("Allow fused, reordered and vector math");
  app.add_flag("--exact")->description(
      "Keep the serial build's bits, despite -Ofast");
}

// Only the words that are Sluice's own reach CLI11. Returns the compiler's.
Words TakeCompilerWords(Words& words, const CLI::App& app) {
  Words own;
  Words others;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string name = word.substr(0, word.find('='));
    const bool is_own =
        IsOwnOption(word) && name != "--fast" && name != "--exact";
    const CLI::Option* option =
        is_own ? app.get_option_no_throw(name) : nullptr;
    const bool takes_value =
        is_own ? option != nullptr && option->get_items_expected_min() > 0 &&
                     name == word
               : TakesValue(word);
    Words& to = is_own ? own : others;
    to.push_back(word);
    if (takes_value && i + 1 < words.size()) to.push_back(words[++i]);
  }
  words = own;
  return others;
}

int Main(const std::string& command, Words words) {
  CLI::App app("", "sluice " + command);
  Options options;
  app.add_option("--socket", options.socket, "The daemon's socket")
      ->type_name("FILE");
  Words compiler_words;
  if (command == "load") {
    app.description(
        "Serves a function from sluiced, in place of any of that name.");
    AddLoadOptions(app, options);
    compiler_words = TakeCompilerWords(words, app);
  } else if (command == "unload") {
    app.description("Stops serving a model, once its requests have finished.");
    app.add_option("name,--name", options.name, "The model")->required();
  } else {
    app.description("Shows the daemon's services and programs.");
    app.add_option("--format", options.format)
        ->check(CLI::IsMember({"text", "json"}));
  }
  if (command == "top") {
    app.add_option("--interval", options.interval, "Default: 1s")
        ->type_name("TIME");
    app.add_option("--count", options.count, "Stop after so many frames")
        ->check(CLI::Range(1, INT_MAX));
  }
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Conclude(absl::InvalidArgumentError(
        error.what() + ("; see 'sluice " + command + " --help'")));
  }
  if (command == "load") return Conclude(Load(options, compiler_words));
  const absl::StatusOr<RpcClient> client =
      RpcClient::OverSocket(options.socket);
  if (!client.ok()) return Conclude(client.status());
  return Conclude(command == "unload"   ? Unload(options, *client)
                  : command == "status" ? ShowStatus(options, *client)
                                        : Top(options, *client));
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  return argc < 2 ? 2 : sluice::tools::Main(argv[1], {argv + 2, argv + argc});
}
