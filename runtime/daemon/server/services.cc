#include "runtime/daemon/server/services.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "nic/base/clock.h"
#include "runtime/daemon/rpc/control.grpc.pb.h"
#include "runtime/daemon/rpc/convert.h"
#include "runtime/daemon/rpc/health.grpc.pb.h"
#include "runtime/daemon/rpc/tensors.h"

namespace sluice::daemon {
namespace {

namespace health = grpc::health::v1;
using Context = grpc::ServerContext;
using Health = health::HealthCheckResponse;
using std::chrono::milliseconds;

constexpr milliseconds kHandlerPoll(100);
constexpr milliseconds kShortestInterval(10);
// Each has a thread.
constexpr int kMostHealthWatchers = 64;

// Returns false if the client goes meanwhile.
bool Sleep(milliseconds time, const Context& context) {
  for (; time.count() > 0 && !context.IsCancelled(); time -= kHandlerPoll)
    std::this_thread::sleep_for(std::min(time, kHandlerPoll));
  return !context.IsCancelled();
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

absl::StatusOr<bool> IsModelReady(Engine& engine, const std::string& name) {
  return engine.Ask([&](const Dispatcher& dispatcher) -> absl::StatusOr<bool> {
    SLUICE_ASSIGN(const Dispatcher::Model* model, dispatcher.Find(name));
    return model->service != nullptr && !dispatcher.is_draining();
  });
}

class InferenceService final : public AsyncInference {
 public:
  explicit InferenceService(Engine& engine) : engine_(engine) {}

  grpc::Status ServerLive(Context*, const inference::ServerLiveRequest*,
                          inference::ServerLiveResponse* response) override {
    response->set_live(true);
    return {};
  }
  grpc::Status ServerReady(Context*, const inference::ServerReadyRequest*,
                           inference::ServerReadyResponse* response) override {
    response->set_ready(engine_.Ask(&Dispatcher::IsReady));
    return {};
  }
  // Clients poll this for a model that is yet to be loaded.
  grpc::Status ModelReady(Context*, const inference::ModelReadyRequest* request,
                          inference::ModelReadyResponse* response) override {
    response->set_ready(CheckVersion(request->version()).ok() &&
                        IsModelReady(engine_, request->name()).value_or(false));
    return {};
  }
  grpc::Status ServerMetadata(
      Context*, const inference::ServerMetadataRequest*,
      inference::ServerMetadataResponse* response) override {
    response->set_name("sluiced");
    response->set_version(SLUICE_VERSION);
    return {};
  }
  grpc::Status ModelMetadata(
      Context*, const inference::ModelMetadataRequest* request,
      inference::ModelMetadataResponse* response) override {
    return ToGrpc(engine_.Ask([&](const Dispatcher& dispatcher) {
      SLUICE_TRY(CheckVersion(request->version()));
      SLUICE_ASSIGN(const auto* model, dispatcher.Find(request->name()));
      response->set_name(model->spec.name);
      response->add_versions(kModelVersion);
      response->set_platform("sluice");
      for (const Tensor& tensor : model->spec.tensors) {
        auto& entry = tensor.is_output ? *response->add_outputs()
                                       : *response->add_inputs();
        entry.set_name(tensor.name);
        entry.set_datatype(tensor.datatype);
        entry.mutable_shape()->Add(tensor.shape.begin(), tensor.shape.end());
      }
      return absl::OkStatus();
    }));
  }

 private:
  Engine& engine_;
};

class HealthService final : public health::Health::Service {
 public:
  explicit HealthService(Engine& engine) : engine_(engine) {}

  // The name is empty, a gRPC service's or a model's. One model's fault leaves
  // the server as a whole healthy.
  grpc::Status Check(Context*, const health::HealthCheckRequest* request,
                     Health* response) override {
    const std::string& name = request->service();
    const absl::StatusOr<bool> is_ready =
        name.empty() || name == "inference.GRPCInferenceService"
            ? absl::StatusOr<bool>(!engine_.Ask(&Dispatcher::is_draining))
            : IsModelReady(engine_, name);
    response->set_status(!is_ready.ok() ? Health::SERVICE_UNKNOWN
                         : *is_ready    ? Health::SERVING
                                        : Health::NOT_SERVING);
    return ToGrpc(is_ready.status());
  }
  grpc::Status Watch(Context* context,
                     const health::HealthCheckRequest* request,
                     grpc::ServerWriter<Health>* writer) override {
    const absl::Cleanup leave = [&] { --watchers_; };
    if (++watchers_ > kMostHealthWatchers) {
      return {
          grpc::RESOURCE_EXHAUSTED,
          absl::StrCat(kMostHealthWatchers, " clients are watching already")};
    }
    Health latest;
    do {
      const Health::ServingStatus before = latest.status();
      Check(context, request, &latest);
      if (latest.status() != before && !writer->Write(latest)) break;
    } while (Sleep(kHandlerPoll, *context));
    return grpc::Status::CANCELLED;
  }

 private:
  Engine& engine_;
  std::atomic<int> watchers_ = 0;
};

class ControlService final : public control::Control::Service {
 public:
  ControlService(const Config& config, Engine& engine, Supervisor& supervisor)
      : config_(config), engine_(engine), supervisor_(supervisor) {}

  grpc::Status Load(Context* context,
                    grpc::ServerReader<control::LoadRequest>* reader,
                    control::ServiceStatus* response) override {
    return ForOwner(context, [&] {
      control::LoadRequest part;
      if (!reader->Read(&part) || !part.has_spec())
        return Invalid("the first message must have a spec");
      const Spec spec = FromMessage(part.spec());
      std::string library;
      do {
        if (library.size() + part.library().size() > kMaxLibraryBytes) {
          return absl::ResourceExhaustedError(
              absl::StrCat("the library has over ", kMaxLibraryBytes >> 20,
                           " MiB; read the weights in an --init function"));
        }
        library += part.library();
      } while (reader->Read(&part));
      SLUICE_TRY(supervisor_.Load(spec, library,
                                  [&] { return context->IsCancelled(); }));
      for (const Snapshot::Service& service : engine_.TakeSnapshot().services) {
        if (service.spec.name == spec.name) *response = ToMessage(service);
      }
      return absl::OkStatus();
    });
  }
  grpc::Status Unload(Context* context, const control::UnloadRequest* request,
                      control::UnloadResponse*) override {
    return ForOwner(context,
                    [&] { return supervisor_.Unload(request->name()); });
  }
  grpc::Status Status(Context* context, const control::StatusRequest*,
                      control::DaemonStatus* response) override {
    return ForOwner(context, [&] {
      *response = Summarise(engine_.TakeSnapshot());
      return absl::OkStatus();
    });
  }
  grpc::Status Watch(
      Context* context, const control::WatchRequest* request,
      grpc::ServerWriter<control::DaemonStatus>* writer) override {
    return ForOwner(context, [&] {
      const milliseconds interval =
          std::max(milliseconds(request->interval_ms()), kShortestInterval);
      Snapshot earlier;
      do {
        Snapshot latest = engine_.TakeSnapshot();
        if (!writer->Write(Summarise(WithLatenciesSince(latest, earlier))))
          break;
        earlier = std::move(latest);
      } while (Sleep(interval, *context));
      return absl::CancelledError("");
    });
  }

 private:
  // gRPC names a peer by its transport, and only AddClient's start with "fd:".
  static grpc::Status ForOwner(Context* context,
                               const std::function<absl::Status()>& act) {
    return ToGrpc(
        context->peer().starts_with("fd:")
            ? act()
            : absl::PermissionDeniedError(
                  "TCP carries inference alone; use the daemon's Unix socket"));
  }

  control::DaemonStatus Summarise(const Snapshot& snapshot) const {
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

  const Config& config_;
  Engine& engine_;
  Supervisor& supervisor_;
  const Nanos started_at_ = nic::Now();
};

}  // namespace

RpcServices::RpcServices(const Config& config, Engine& engine,
                         Supervisor& supervisor)
    : inference(std::make_unique<InferenceService>(engine)),
      health(std::make_unique<HealthService>(engine)),
      control(std::make_unique<ControlService>(config, engine, supervisor)) {}

}  // namespace sluice::daemon
