#include "tools/daemon/status_view.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "runtime/base/daemon_socket.h"
#include "tools/system/text.h"

namespace sluice::tools {
namespace {

using OrderedJson = nlohmann::ordered_json;

std::string PriorityName(int priority) {
  return std::string(runtime::kPriorityNames.at(priority));
}

std::string TimeOrDash(double nanoseconds) {
  return nanoseconds == 0
             ? "-"
             : daemon::DescribeTime(static_cast<nic::Nanos>(nanoseconds));
}

// Shows counters as totals, or as rates.
class View {
 public:
  View(const control::DaemonStatus& status,
       const control::DaemonStatus* earlier)
      : status_(status),
        earlier_(earlier != nullptr
                     ? *earlier
                     : control::DaemonStatus::default_instance()),
        shows_rates_(earlier != nullptr) {}

  std::string Services() const {
    if (status_.services().empty()) return "\nNo service is loaded.\n";
    std::vector<Words> rows = {{"SERVICE", "PRIORITY", "SLO", "P50", "P99",
                                Title("OK"), Title("LATE"), Title("REFUSED"),
                                Title("ERRORS"), "QUEUE", "HELD",
                                shows_rates_ ? "BUSY" : "RESTARTS"}};
    std::string troubles;
    for (const control::ServiceStatus& now : status_.services()) {
      control::ServiceStatus then;
      for (const control::ServiceStatus& other : earlier_.services()) {
        if (other.spec().name() == now.spec().name()) then = other;
      }
      rows.push_back(
          {now.spec().name(), PriorityName(now.spec().priority()),
           TimeOrDash(now.spec().slo_ns()),
           TimeOrDash(now.latency().p50_us() * 1e3),
           TimeOrDash(now.latency().p99_us() * 1e3), Count(now.ok(), then.ok()),
           Count(now.late(), then.late()),
           Count(now.refused() + now.expired(),
                 then.refused() + then.expired()),
           Count(now.invalid() + now.failed(), then.invalid() + then.failed()),
           absl::StrCat(now.queued()), absl::StrCat(now.held_cores()),
           shows_rates_
               ? Count(100 * now.busy_seconds(), 100 * then.busy_seconds()) +
                     "%"
               : absl::StrCat(now.restarts())});
      if (!now.trouble().empty())
        absl::StrAppend(&troubles, now.spec().name(),
                        " is not ready: ", now.trouble(), "\n");
    }
    return "\n" + TableText(rows, 2) + troubles;
  }

  std::string Programs() const {
    if (status_.programs().empty()) return "";
    std::vector<Words> rows = {
        {"PROGRAM", "PRIORITY", "PID", "CORES", Title("TASKS")}};
    for (const control::ProgramStatus& now : status_.programs()) {
      const auto then = std::ranges::find(earlier_.programs(), now.pid(),
                                          &control::ProgramStatus::pid);
      rows.push_back(
          {now.name(), PriorityName(now.priority()), absl::StrCat(now.pid()),
           absl::StrCat(now.cores()),
           Count(now.tasks(),
                 then == earlier_.programs().end() ? 0 : then->tasks())});
    }
    return "\n" + TableText(rows, 2);
  }

 private:
  std::string Title(const std::string& name) const {
    return shows_rates_ ? name + "/s" : name;
  }
  std::string Count(double now, double then) const {
    const double seconds =
        shows_rates_ ? status_.uptime_seconds() - earlier_.uptime_seconds() : 1;
    return absl::StrFormat("%.0f", std::max(now - then, 0.0) / seconds);
  }

  const control::DaemonStatus& status_;
  const control::DaemonStatus& earlier_;
  const bool shows_rates_;
};

OrderedJson ToJson(const control::Latency& latency) {
  return {{"count", latency.count()},
          {"p50_us", latency.p50_us()},
          {"p99_us", latency.p99_us()}};
}

OrderedJson ToJson(const control::ServiceStatus& service) {
  const daemon::Spec spec = daemon::FromMessage(service.spec());
  OrderedJson json = {{"name", spec.name},
                      {"function", spec.function},
                      {"inputs", OrderedJson::array()},
                      {"outputs", OrderedJson::array()},
                      {"priority", PriorityName(spec.priority)},
                      {"slo_us", static_cast<double>(spec.slo) / 1e3},
                      {"udp_port", spec.udp_port},
                      {"overlaps", spec.shared_state.empty()},
                      {"ready", service.trouble().empty()},
                      {"trouble", service.trouble()},
                      {"pid", service.pid()},
                      {"ok", service.ok()},
                      {"late", service.late()},
                      {"invalid", service.invalid()},
                      {"refused", service.refused()},
                      {"expired", service.expired()},
                      {"failed", service.failed()},
                      {"batches", service.batches()},
                      {"restarts", service.restarts()},
                      {"busy_seconds", service.busy_seconds()},
                      {"latency", ToJson(service.latency())},
                      {"queued", service.queued()},
                      {"held_cores", service.held_cores()},
                      {"forecast_cores", service.forecast_cores()},
                      {"tasks", service.tasks()}};
  for (const daemon::Tensor& tensor : spec.tensors) {
    json[tensor.is_output ? "outputs" : "inputs"].push_back(
        {{"name", tensor.name},
         {"datatype", tensor.datatype},
         {"shape", tensor.shape}});
  }
  return json;
}

}  // namespace

std::string DescribeService(const control::ServiceStatus& service) {
  const daemon::Spec spec = daemon::FromMessage(service.spec());
  return absl::StrCat(
      spec.name, " is ready",
      spec.udp_port == 0 ? "" : absl::StrCat(", on UDP port ", spec.udp_port),
      "\n  inputs:  ", daemon::DescribeTensors(spec, /*outputs=*/false),
      "\n  outputs: ", daemon::DescribeTensors(spec, /*outputs=*/true),
      "\n  requests ",
      spec.shared_state.empty() ? "overlap"
                                : "take turns: " + spec.shared_state,
      "\n");
}

std::string StatusAsText(const control::DaemonStatus& status,
                         const control::DaemonStatus* earlier) {
  const auto or_off = [](const std::string& address) {
    return address.empty() ? "off" : address;
  };
  const View view(status, earlier);
  return absl::StrFormat(
             "sluiced %s%s, pid %d, up %.0fs, %d core%s, %s scheduler\n"
             "gRPC %s, metrics %s\n",
             status.version(), status.draining() ? " (draining)" : "",
             status.pid(), status.uptime_seconds(), status.cpus_size(),
             status.cpus_size() == 1 ? "" : "s", status.home(),
             or_off(status.grpc_address()), or_off(status.metrics_address())) +
         view.Services() + view.Programs();
}

std::string StatusAsJson(const control::DaemonStatus& status) {
  OrderedJson json = {
      {"version", 1},
      {"pid", status.pid()},
      {"uptime_seconds", status.uptime_seconds()},
      {"cpus", std::vector(status.cpus().begin(), status.cpus().end())},
      {"home", status.home()},
      {"grpc", status.grpc_address()},
      {"metrics", status.metrics_address()},
      {"draining", status.draining()},
      {"handover", ToJson(status.handover())},
      {"services", OrderedJson::array()},
      {"programs", OrderedJson::array()}};
  for (const control::ServiceStatus& service : status.services())
    json["services"].push_back(ToJson(service));
  for (const control::ProgramStatus& program : status.programs()) {
    json["programs"].push_back({{"name", program.name()},
                                {"pid", program.pid()},
                                {"priority", PriorityName(program.priority())},
                                {"cores", program.cores()},
                                {"tasks", program.tasks()}});
  }
  return json.dump() + "\n";
}

}  // namespace sluice::tools
