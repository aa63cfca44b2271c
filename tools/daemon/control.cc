#include "tools/daemon/control.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "nic/load/workload.h"
#include "runtime/base/daemon_socket.h"
#include "runtime/daemon/rpc/client.h"
#include "tools/daemon/service_build.h"
#include "tools/daemon/status_view.h"
#include "tools/system/files.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using daemon::RpcClient;

constexpr std::size_t kPartBytes = 1 << 20;
constexpr nic::Nanos kAnswerWithin = 30'000'000'000;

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

absl::StatusOr<daemon::Spec> SpecOf(const ControlOptions& options) {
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

absl::Status Load(const ControlOptions& options, const Words& compiler_words) {
  SLUICE_ASSIGN(daemon::Spec spec, SpecOf(options));
  // There is no use in building for a daemon that is absent.
  std::string problem;
  if (!Fd(runtime::ConnectToDaemon(options.socket, problem)).valid())
    return absl::UnavailableError(problem);
  absl::StatusOr<std::string> library;
  WithOrderlyInterrupts([&] {
    library = BuildService(compiler_words, options.init, spec);
    return 0;
  });
  SLUICE_TRY(library.status());
  SLUICE_ASSIGN(const RpcClient client, RpcClient::OverSocket(options.socket));
  control::LoadRequest part;
  *part.mutable_spec() = daemon::ToMessage(spec);
  std::size_t sent = 0;
  const auto next = [&]() -> const RpcClient::Message* {
    if (sent == library->size()) return nullptr;
    if (sent > 0) part.clear_spec();
    part.set_library(library->substr(sent, kPartBytes));
    sent += part.library().size();
    return &part;
  };
  control::ServiceStatus loaded;
  SLUICE_TRY(client.Stream(Method("Load"), next, loaded, [] { return true; }));
  Print(stdout, DescribeService(loaded));
  return absl::OkStatus();
}

absl::Status Unload(const ControlOptions& options, const RpcClient& client) {
  SLUICE_TRY(daemon::CheckName(options.name));
  control::UnloadRequest request;
  request.set_name(options.name);
  control::UnloadResponse response;
  return client.Call(Method("Unload"), request, response);
}

absl::Status ShowStatus(const ControlOptions& options,
                        const RpcClient& client) {
  control::DaemonStatus status;
  SLUICE_TRY(client.Call(Method("Status"), control::StatusRequest(), status,
                         kAnswerWithin));
  Print(stdout,
        options.format == "json" ? StatusAsJson(status) : StatusAsText(status));
  return absl::OkStatus();
}

// The first frame has the means since the daemon started.
absl::Status Top(const ControlOptions& options, const RpcClient& client) {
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

}  // namespace

absl::Status ControlCommand(const std::string& command,
                            const ControlOptions& options,
                            const Words& compiler_words) {
  if (command == "load") return Load(options, compiler_words);
  SLUICE_ASSIGN(const RpcClient client, RpcClient::OverSocket(options.socket));
  if (command == "unload") return Unload(options, client);
  return command == "status" ? ShowStatus(options, client)
                             : Top(options, client);
}

}  // namespace sluice::tools
