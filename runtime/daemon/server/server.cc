#include "runtime/daemon/server/server.h"

#include <grpc/support/log.h>
#include <grpcpp/alarm.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <thread>

#include "nic/base/clock.h"
#include "runtime/daemon/base/log.h"
#include "runtime/daemon/base/scheduling.h"
#include "runtime/daemon/rpc/tensors.h"
#include "runtime/daemon/server/connections.h"
#include "runtime/daemon/server/services.h"

namespace sluice::daemon {
namespace {

constexpr int kMostMessageBytes = kMaxRequestBytes + (1 << 20);
constexpr int kMostCallsPerConnection = 4096;
constexpr std::size_t kMostBufferBytes = std::size_t{2} << 30;
constexpr int kMostThreads = 256;
constexpr int kCpusPerQueue = 4;
// Calls that each queue has ready for requests to come.
constexpr int kOpenCalls = 32;
constexpr int kEventsPerBurst = 128;
constexpr int kFewCalls = 4;
// For clients to read the last of their answers, and close.
constexpr std::chrono::milliseconds kShutdownGrace(500);

// A completion queue of ModelInfer calls, and its thread.
class InferQueue {
 public:
  InferQueue(grpc::ServerBuilder& builder, AsyncInference& service,
             Engine& engine)
      : queue_(builder.AddCompletionQueue()),
        service_(service),
        engine_(engine) {}
  InferQueue(const InferQueue&) = delete;
  InferQueue& operator=(const InferQueue&) = delete;

  // Requires that the server has shut down, or never started.
  ~InferQueue() {
    Drop();
    thread_.joinable() ? thread_.join() : Run();
  }

  void Start() {
    for (int i = 0; i < kOpenCalls; ++i) Open();
    thread_ = std::thread([this] {
      pthread_setname_np(pthread_self(), "sluiced-grpc");
      AskForShortSlices();
      Run();
    });
  }

  // As RpcServer::Drain, as far as the kernel.
  bool Drain() {
    is_draining_ = true;
    return owed_ > 0;
  }

 private:
  struct RpcCall final : InferCall {
    explicit RpcCall(InferQueue& queue) : owner(queue) {}

    void Answer() override { owner.Answer(*this); }
    void Send() {
      if (!status.ok()) return responder.FinishWithError(ToGrpc(status), this);
      PackOutputs();
      responder.Finish(response, {}, this);
    }

    InferQueue& owner;
    grpc::ServerContext context;
    grpc::ServerAsyncResponseWriter<inference::ModelInferResponse> responder{
        &context};
    bool has_come = false;
    bool is_owed = false;
  };

  void Open() {
    auto* call = new RpcCall(*this);
    ++users_;
    service_.RequestModelInfer(&call->context, &call->request, &call->responder,
                               queue_.get(), queue_.get(), call);
  }

  void Drop() {
    if (--users_ == 0) queue_->Shutdown();
  }

  // Requests that have come together are submitted together, so that they can
  // share a batch, and one waking of the service.
  void Run() {
    running_ = this;
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) {
      Take(tag, ok);
      for (int events = 1;
           events < kEventsPerBurst && !burst_.empty() &&
           burst_.size() < kOpenCalls &&
           queue_->AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
               grpc::CompletionQueue::GOT_EVENT;
           ++events) {
        Take(tag, ok);
      }
      if (!burst_.empty()) engine_.Submit(burst_);
      for (; !burst_.empty(); burst_.pop_back()) Open();
    }
  }

  // Only a server that shuts down fails an open call, so then the calls run
  // out.
  void Take(void* tag, bool ok) {
    if (tag == &alarm_) return SendAnswered();
    auto* call = static_cast<RpcCall*>(tag);
    if (ok && !std::exchange(call->has_come, true)) return Prepare(*call);
    if (call->is_owed) --owed_;
    delete call;
    Drop();
  }

  // Two threads that use a busy connection hold each other up, so under load
  // the queue's own thread sends the answers.
  void Answer(RpcCall& call) {
    if (running_ == this || users_ <= kOpenCalls + kFewCalls)
      return call.Send();
    const std::lock_guard lock(mutex_);
    answered_.push_back(&call);
    if (answered_.size() == 1)
      alarm_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &alarm_);
  }

  void SendAnswered() {
    std::vector<RpcCall*> calls;
    {
      const std::lock_guard lock(mutex_);
      calls.swap(answered_);
    }
    for (RpcCall* call : calls) call->Send();
  }

  void Prepare(RpcCall& call) {
    // Clients that keep asking, and are refused, must not prolong a drain.
    call.is_owed = !is_draining_;
    if (call.is_owed) ++owed_;
    call.arrived = nic::Now();
    const Nanos left =
        (call.context.deadline() - std::chrono::system_clock::now()) /
        std::chrono::nanoseconds(1);
    if (left < kLongestSetting) call.deadline = call.arrived + left;
    call.status = call.UnpackInputs();
    burst_.emplace_back(call.request.model_name(), &call);
  }

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  AsyncInference& service_;
  Engine& engine_;
  std::atomic<int> users_ = 1;  // The server, and each call.
  std::atomic<int> owed_ = 0;   // Calls whose answers a drain waits for.
  std::atomic<bool> is_draining_ = false;
  std::vector<Engine::Request> burst_;
  static inline thread_local const InferQueue* running_ = nullptr;
  std::mutex mutex_;  // Guards the next two.
  std::vector<RpcCall*> answered_;
  grpc::Alarm alarm_;
  std::thread thread_;
};

std::shared_ptr<grpc::ServerCredentials> CredentialsOf(const Config& config) {
  if (config.tls_key.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      config.tls_client_ca.empty()
          ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
          : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = config.tls_client_ca;
  options.pem_key_cert_pairs.push_back(
      {config.tls_key, config.tls_certificate});
  return grpc::SslServerCredentials(options);
}

class Server final : public RpcServer {
 public:
  Server(const Config& config, Engine& engine, Supervisor& supervisor)
      : config_(config), services_(config, engine, supervisor) {}

  ~Server() override {
    // Past its deadline, gRPC still waits for the writes that it has begun.
    const std::future<void> ended = std::async(std::launch::async, [this] {
      if (server_ != nullptr)
        server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
      queues_.clear();
    });
    while (server_ != nullptr &&
           ended.wait_for(kShutdownGrace) == std::future_status::timeout)
      CutConnections(config_);
  }

  bool Listen(Config& config, Engine& engine) {
    grpc::ServerBuilder builder;
    int port = 0;
    if (config.listen)
      builder.AddListeningPort(config.listen->Text(), CredentialsOf(config),
                               &port);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                               kMostCallsPerConnection);
    builder.SetMaxReceiveMessageSize(kMostMessageBytes);
    builder.SetResourceQuota(grpc::ResourceQuota()
                                 .Resize(kMostBufferBytes)
                                 .SetMaxThreads(kMostThreads));
    builder.RegisterService(services_.inference.get())
        .RegisterService(services_.health.get())
        .RegisterService(services_.control.get());
    for (std::size_t cpu = 0; cpu < config.cpus.size(); cpu += kCpusPerQueue)
      queues_.emplace_back(builder, *services_.inference, engine);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return false;
    if (config.listen) config.listen->port = port;
    for (InferQueue& queue : queues_) queue.Start();
    return true;
  }

  void AddClient(Fd connection) override {
    grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
  }

  bool Drain() override {
    bool owes = false;
    for (InferQueue& queue : queues_) owes |= queue.Drain();
    return owes || HasUnsentBytes(config_);
  }

 private:
  const Config& config_;
  RpcServices services_;
  std::list<InferQueue> queues_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    Config& config, Engine& engine, Supervisor& supervisor) {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(Level::kWarning, "grpc", {{"text", entry->message}});
  });
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  auto server = std::make_unique<Server>(config, engine, supervisor);
  if (server->Listen(config, engine)) return server;
  return absl::UnavailableError(
      "cannot serve gRPC on " +
      (config.listen ? config.listen->Text() : "the socket") +
      (config.tls_key.empty()
           ? "; give --listen another address, or off"
           : "; check the address, and that the TLS key is the "
             "certificate's"));
}

}  // namespace sluice::daemon
