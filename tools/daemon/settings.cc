#include "tools/daemon/settings.h"

#include <arpa/inet.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "nic/load/workload.h"
#include "runtime/base/daemon_socket.h"
#include "runtime/daemon/dispatch/request_mode.h"
#include "runtime/daemon/supervisor/state_folder.h"
#include "runtime/daemon/tenants/spec.h"
#include "runtime/workers/cpus.h"
#include "tools/system/messages.h"
#include "tools/system/process.h"

namespace sluice::tools {
namespace {

using daemon::Config;

// Of the TOML file.
constexpr int kVersion = 1;

absl::Status Wrong(const Given& given, const std::string& what) {
  return absl::InvalidArgumentError(daemon::Quote(given.value) + " " + what);
}

template <auto kMember>
absl::Status ParsePath(const Given& given, Config& config) {
  if (given.value.empty()) return Wrong(given, "is no path");
  config.*kMember = given.folder / given.value;
  return absl::OkStatus();
}

template <auto kMember>
absl::Status ParsePem(const Given& given, Config& config) {
  SLUICE_ASSIGN(const std::string text, ReadFile(given.folder / given.value));
  const std::size_t start = text.find("-----BEGIN ");
  if (start == std::string::npos) return Wrong(given, "is not a PEM file");
  config.*kMember = text.substr(start);
  return absl::OkStatus();
}

template <auto kMember>
absl::Status ParseAddress(const Given& given, Config& config) {
  (config.*kMember).reset();
  if (given.value == "off") return absl::OkStatus();
  const std::size_t colon = given.value.rfind(':');
  std::string host =
      colon == std::string::npos ? "" : given.value.substr(0, colon);
  if (host.empty() || host == "localhost") host = "127.0.0.1";
  const bool is_v6 = host.starts_with('[') && host.ends_with(']');
  in6_addr number = {};
  int port = 0;
  if (inet_pton(is_v6 ? AF_INET6 : AF_INET,
                (is_v6 ? host.substr(1, host.size() - 2) : host).c_str(),
                &number) != 1 ||
      !absl::SimpleAtoi(given.value.substr(colon + 1), &port) || port < 0 ||
      port > UINT16_MAX) {
    return Wrong(given,
                 "is not an address; give one such as 8001, 0.0.0.0:8001 or "
                 "[::1]:8001, or off");
  }
  config.*kMember = daemon::Address{host, port};
  return absl::OkStatus();
}

template <auto kMember>
absl::Status ParseIp(const Given& given, Config& config) {
  in_addr address = {};
  if (inet_pton(AF_INET, given.value.c_str(), &address) != 1)
    return Wrong(given, "is not an IPv4 address");
  config.*kMember = ntohl(address.s_addr);
  return absl::OkStatus();
}

template <auto kMember>
absl::Status ParseTime(const Given& given, Config& config) {
  SLUICE_ASSIGN(const nic::Nanos time, nic::ParseTime(given.value));
  if (time < 1000) return Wrong(given, "is under 1us");
  config.*kMember = time;
  return absl::OkStatus();
}

template <auto kMember>
absl::Status AddWord(const Given& given, Config& config) {
  (config.*kMember).push_back(given.value);
  return absl::OkStatus();
}

absl::Status ParseCpus(const Given& given, Config& config) {
  const std::vector<int> allowed = AllowedCpus();
  std::set<int> cpus;
  for (const std::string& range : Words(absl::StrSplit(given.value, ','))) {
    const Words ends = absl::StrSplit(range, '-');
    int first = 0;
    int last = 0;
    if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &first) ||
        !absl::SimpleAtoi(ends.back(), &last) || first > last) {
      return Wrong(given, "is not a list of CPUs, such as 0-3,8");
    }
    for (int cpu = first; cpu <= last; ++cpu) {
      if (std::ranges::count(allowed, cpu) == 0)
        return Wrong(given, absl::StrCat("holds CPU ", cpu,
                                         ", which this process may not use"));
      cpus.insert(cpu);
    }
  }
  if (cpus.size() > nic::kMaxCores)
    return Wrong(given, absl::StrCat("holds over ", nic::kMaxCores, " CPUs"));
  config.cpus.assign(cpus.begin(), cpus.end());
  return absl::OkStatus();
}

absl::Status ParseMode(const Given& given, Config& config) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(given.value, absl::MaxSplits(':', 1));
  const auto& [name, card] = parts;
  const auto* const found = std::ranges::find(daemon::kModeNames, name);
  if (found == daemon::kModeNames.end() ||
      (name != given.value && (name != "offload" || card.empty()))) {
    return Wrong(given,
                 "is not embedded, dedicated, offload or offload:ADDRESS");
  }
  config.mode = static_cast<daemon::Mode>(found - daemon::kModeNames.begin());
  const bool is_device =
      card.starts_with("net_") || (card.find(':') != std::string::npos &&
                                   card.find('/') == std::string::npos);
  config.card =
      card.empty() || is_device ? card : absolute(given.folder / card).string();
  return absl::OkStatus();
}

absl::Status ParseIdle(const Given& given, Config& config) {
  config.spins = given.value == "spin";
  return config.spins || given.value == "nap"
             ? absl::OkStatus()
             : Wrong(given, "is neither nap nor spin");
}

absl::Status ParseQueueLimit(const Given& given, Config& config) {
  if (absl::SimpleAtoi(given.value, &config.queue_limit) &&
      config.queue_limit >= 1 && config.queue_limit <= daemon::kMaxQueueLimit) {
    return absl::OkStatus();
  }
  return Wrong(given, absl::StrCat("is not a number from 1 to ",
                                   daemon::kMaxQueueLimit));
}

constexpr auto kSettings = std::to_array<Setting>({
    {"socket", "FILE",
     "The Unix socket (default: $XDG_RUNTIME_DIR/sluice.sock)",
     ParsePath<&Config::socket>},
    {"state", "FOLDER",
     "Where services are kept (default: ~/.local/state/sluice, or "
     "SOCKET.state)",
     ParsePath<&Config::state>},
    {"listen", "ADDRESS",
     "For gRPC inference, or off (default: 127.0.0.1:8001)",
     ParseAddress<&Config::listen>},
    {"metrics", "ADDRESS", "For Prometheus, or off (default: 127.0.0.1:8002)",
     ParseAddress<&Config::metrics>},
    {"tls-cert", "FILE", "The certificate for --listen",
     ParsePem<&Config::tls_certificate>},
    {"tls-key", "FILE", "Its key", ParsePem<&Config::tls_key>},
    {"tls-client-ca", "FILE",
     "Admit only clients with a certificate from this authority",
     ParsePem<&Config::tls_client_ca>},
    {"cpus", "LIST", "The CPUs to share, such as 0-3,8 (default: all)",
     ParseCpus},
    {"nic", "MODE", "embedded (default), dedicated, offload or offload:ADDRESS",
     ParseMode},
    {"idle", "HOW",
     "With nothing to do: nap (default), or spin for least latency", ParseIdle},
    {"udp-address", "IP", "For the kernel's UDP sockets (default: 127.0.0.1)",
     ParseIp<&Config::udp_address>},
    {"vdev", "DEVICE", "Take UDP requests on this virtual DPDK port instead",
     AddWord<&Config::vdevs>, true},
    {"pci", "ADDRESS", "Or on this PCI port", AddWord<&Config::pci>, true},
    {"ip", "IP", "The address on those ports (default: 198.18.0.2)",
     ParseIp<&Config::ip>},
    {"eal", "WORD", "A further word for DPDK's EAL", AddWord<&Config::eal>,
     true},
    {"queue-limit", "N",
     "Requests that may wait for each service (default: 1024)",
     ParseQueueLimit},
    {"longest-task", "TIME",
     "Background ops are cut this short (default: 200us)",
     ParseTime<&Config::longest_task>},
    {"init-timeout", "TIME", "For a service to become ready (default: 5m)",
     ParseTime<&Config::init_timeout>},
    {"drain-timeout", "TIME",
     "For requests to finish after SIGTERM (default: 30s)",
     ParseTime<&Config::drain_timeout>},
});

absl::Status CheckTogether(const std::vector<Given>& settings,
                           const Config& config) {
  for (const Given& given : settings) {
    if (given.name.starts_with("tls-") &&
        (config.tls_key.empty() || config.tls_certificate.empty())) {
      return absl::InvalidArgumentError(
          given.place + ": TLS needs both tls-cert and tls-key");
    }
    if ((given.name == "vdev" || given.name == "pci") && !config.card.empty()) {
      return absl::InvalidArgumentError(
          given.place + ": a card that is already running has its own ports");
    }
  }
  return absl::OkStatus();
}

// A daemon on a socket of its own also has its own services.
absl::Status AddDefaults(Config& config) {
  const bool is_usual =
      config.socket.empty() && Environment("SLUICE_SOCKET").empty();
  if (config.socket.empty()) config.socket = runtime::DefaultSocket();
  if (is_usual)
    SLUICE_TRY(daemon::MakePrivateFolder(config.socket.parent_path()));
  const Path states = Environment("XDG_STATE_HOME");
  const Path home = Environment("HOME");
  if (config.state.empty()) {
    config.state = is_usual && states.is_absolute() ? states / "sluice"
                   : is_usual && home.is_absolute()
                       ? home / ".local/state/sluice"
                       : Path(config.socket.string() + ".state");
  }
  config.state = absolute(config.state);
  config.root = InstallRoot();
  if (config.cpus.empty()) {
    config.cpus = AllowedCpus();
    const int quota = runtime::CpuQuota("").value_or(nic::kMaxCores);
    config.cpus.resize(std::min<int>(
        {static_cast<int>(config.cpus.size()), quota, nic::kMaxCores}));
  }
  return absl::OkStatus();
}

absl::Status AddValue(const toml::node& node, Given given,
                      std::vector<Given>& all) {
  if (const auto* text = node.as_string()) {
    given.value = text->get();
  } else if (const auto* number = node.as_integer()) {
    given.value = std::to_string(number->get());
  } else {
    return absl::InvalidArgumentError(given.place +
                                      ": expected a string or a whole number");
  }
  all.push_back(std::move(given));
  return absl::OkStatus();
}

absl::Status AddKey(const Path& file, const toml::key& key,
                    const toml::node& node, std::vector<Given>& all) {
  std::string name(key.str());
  const std::string line =
      absl::StrCat(file.string(), ":", key.source().begin.line, ": ");
  if (name == "version") {
    if (node.value_exact<std::int64_t>() == kVersion) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(line, "this sluiced reads only version ", kVersion));
  }
  std::ranges::replace(name, '_', '-');
  const auto setting = std::ranges::find(AllSettings(), name, &Setting::name);
  if (setting == AllSettings().end()) {
    return absl::InvalidArgumentError(
        line + "no setting is named " + daemon::Quote(key.str()) +
        "; the keys are the options of 'sluiced --help'");
  }
  const Given given = {name, "", line + std::string(key.str()),
                       file.parent_path()};
  if (!setting->is_list || !node.is_array()) return AddValue(node, given, all);
  for (const toml::node& element : *node.as_array())
    SLUICE_TRY(AddValue(element, given, all));
  return absl::OkStatus();
}

}  // namespace

std::span<const Setting> AllSettings() { return kSettings; }

absl::StatusOr<std::vector<Given>> ReadSettingsFile(const Path& file) {
  const absl::StatusOr<std::string> text = ReadFile(file);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  if (IsUtf16(*text))
    return absl::InvalidArgumentError(file.string() +
                                      ":1: it is UTF-16; save it as UTF-8");
  std::vector<Given> all;
  try {
    const toml::table table = toml::parse(*text);
    for (const auto& [key, node] : table)
      SLUICE_TRY(AddKey(file, key, node, all));
  } catch (const toml::parse_error& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(file.string(), ":", error.source().begin.line, ": ",
                     daemon::Printable(error.description())));
  }
  return all;
}

absl::StatusOr<Config> MakeConfig(const std::vector<Given>& settings) {
  Config config;
  for (const Given& given : settings) {
    const auto* setting =
        std::ranges::find(kSettings, given.name, &Setting::name);
    if (const absl::Status status = setting->parse(given, config); !status.ok())
      return absl::InvalidArgumentError(
          absl::StrCat(given.place, ": ", status.message()));
  }
  SLUICE_TRY(CheckTogether(settings, config));
  SLUICE_TRY(AddDefaults(config));
  return config;
}

}  // namespace sluice::tools
