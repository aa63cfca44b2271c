#include "runtime/daemon/server/handlers.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "nic/base/clock.h"
#include "runtime/daemon/rpc/tensors.h"

namespace sluice::daemon {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kHandlerPoll(100);
constexpr milliseconds kShortestInterval(10);
// Each has a thread.
constexpr int kMostHealthWatchers = 64;

// Returns false if the client goes meanwhile.
bool Sleep(milliseconds time, const Handlers::IsCancelled& is_cancelled) {
  for (; time.count() > 0 && !is_cancelled(); time -= kHandlerPoll)
    std::this_thread::sleep_for(std::min(time, kHandlerPoll));
  return !is_cancelled();
}

Snapshot WithLatenciesSince(Snapshot snapshot, const Snapshot& earlier) {
  snapshot.handovers.Subtract(earlier.handovers);
  for (Snapshot::Service& service : snapshot.services) {
    for (const Snapshot::Service& before : earlier.services) {
      if (before.spec.name == service.spec.name)
        service.counts.latency.Subtract(before.counts.latency);
    }
  }
  return snapshot;
}

}  // namespace

Handlers::Handlers(const Config& config, Engine& engine, Supervisor& supervisor)
    : config_(config),
      engine_(engine),
      supervisor_(supervisor),
      started_at_(nic::Now()) {}

bool Handlers::IsReady() {
  bool is_ready = false;
  engine_.With(
      [&](Dispatcher& dispatcher, Nanos) { is_ready = dispatcher.IsReady(); });
  return is_ready;
}

absl::StatusOr<bool> Handlers::IsReady(const std::string& model,
                                       const std::string& version) {
  SLUICE_RETURN_IF_ERROR(CheckVersion(version));
  absl::StatusOr<bool> is_ready;
  engine_.With([&](Dispatcher& dispatcher, Nanos) {
    const auto found = dispatcher.Find(model);
    if (found.ok()) {
      is_ready = (*found)->service != nullptr && !dispatcher.is_draining();
    } else {
      is_ready = found.status();
    }
  });
  return is_ready;
}

void Handlers::Describe(inference::ServerMetadataResponse& response) {
  response.set_name("sluiced");
  response.set_version(SLUICE_VERSION);
}

absl::Status Handlers::Describe(const inference::ModelMetadataRequest& request,
                                inference::ModelMetadataResponse& response) {
  SLUICE_RETURN_IF_ERROR(CheckVersion(request.version()));
  absl::Status status;
  Spec spec;
  engine_.With([&](Dispatcher& dispatcher, Nanos) {
    const auto found = dispatcher.Find(request.name());
    status = found.status();
    if (found.ok()) spec = (*found)->spec;
  });
  SLUICE_RETURN_IF_ERROR(status);
  response.set_name(spec.name);
  response.add_versions(kModelVersion);
  response.set_platform("sluice");
  for (const Tensor& tensor : spec.tensors) {
    auto& entry =
        tensor.is_output ? *response.add_outputs() : *response.add_inputs();
    entry.set_name(tensor.name);
    entry.set_datatype(tensor.datatype);
    entry.mutable_shape()->Add(tensor.shape.begin(), tensor.shape.end());
  }
  return absl::OkStatus();
}

// One model's fault leaves the server as a whole healthy.
absl::Status Handlers::CheckHealth(const std::string& service,
                                   Health& response) {
  absl::StatusOr<bool> is_ready;
  if (service.empty() || service == "inference.GRPCInferenceService") {
    engine_.With([&](Dispatcher& dispatcher, Nanos) {
      is_ready = !dispatcher.is_draining();
    });
  } else {
    is_ready = IsReady(service, "");
  }
  response.set_status(!is_ready.ok() ? Health::SERVICE_UNKNOWN
                      : *is_ready    ? Health::SERVING
                                     : Health::NOT_SERVING);
  return is_ready.status();
}

absl::Status Handlers::WatchHealth(const std::string& service,
                                   const Stream<Health>& write,
                                   const IsCancelled& is_cancelled) {
  const absl::Cleanup leave = [&] { --health_watchers_; };
  if (++health_watchers_ > kMostHealthWatchers) {
    return absl::ResourceExhaustedError(
        absl::StrCat(kMostHealthWatchers, " clients are watching already"));
  }
  Health health;
  do {
    const Health::ServingStatus before = health.status();
    CheckHealth(service, health).IgnoreError();
    if (health.status() != before && !write(health)) break;
  } while (Sleep(kHandlerPoll, is_cancelled));
  return absl::CancelledError("");
}

absl::Status Handlers::Load(const Stream<control::LoadRequest>& read,
                            const IsCancelled& is_cancelled,
                            control::ServiceStatus& response) {
  control::LoadRequest part;
  if (!read(part) || !part.has_spec())
    return absl::InvalidArgumentError("the first message must have a spec");
  const Spec spec = FromMessage(part.spec());
  std::string library;
  do {
    if (library.size() + part.library().size() > kMaxLibraryBytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the library has over ", kMaxLibraryBytes >> 20,
                       " MiB; read the weights in an --init function"));
    }
    library += part.library();
  } while (read(part));
  SLUICE_RETURN_IF_ERROR(supervisor_.Load(spec, library, is_cancelled));
  for (const Snapshot::Service& service : engine_.TakeSnapshot().services) {
    if (service.spec.name == spec.name) response = ToMessage(service);
  }
  return absl::OkStatus();
}

absl::Status Handlers::Watch(const control::WatchRequest& request,
                             const Stream<control::DaemonStatus>& write,
                             const IsCancelled& is_cancelled) {
  const milliseconds interval =
      std::max(milliseconds(request.interval_ms()), kShortestInterval);
  Snapshot earlier;
  do {
    Snapshot snapshot = engine_.TakeSnapshot();
    control::DaemonStatus status =
        Summarise(WithLatenciesSince(snapshot, earlier));
    if (!write(status)) break;
    earlier = std::move(snapshot);
  } while (Sleep(interval, is_cancelled));
  return absl::CancelledError("");
}

control::DaemonStatus Handlers::Summarise(const Snapshot& snapshot) const {
  control::DaemonStatus status = ToMessage(snapshot);
  status.set_version(SLUICE_VERSION);
  status.set_pid(getpid());
  status.set_uptime_seconds(static_cast<double>(nic::Now() - started_at_) /
                            1e9);
  status.set_home(std::string(kModeNames[static_cast<int>(config_.mode)]));
  if (config_.listen) status.set_grpc_address(config_.listen->Text());
  if (config_.metrics) status.set_metrics_address(config_.metrics->Text());
  return status;
}

}  // namespace sluice::daemon
