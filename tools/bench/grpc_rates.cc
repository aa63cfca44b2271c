// A bare gRPC echo server, and a client that prints a server's calls a second.
//
//   grpc_rates serve THREADS      prints its address
//   grpc_rates ADDRESS SECONDS
#include <grpcpp/grpcpp.h>

#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "nic/base/clock.h"
#include "runtime/daemon/rpc/inference.grpc.pb.h"

namespace {

using Inference = inference::GRPCInferenceService;

constexpr int kWindow = 64;

struct Served {
  grpc::ServerContext context;
  inference::ModelInferRequest request;
  grpc::ServerAsyncResponseWriter<inference::ModelInferResponse> responder{
      &context};
  bool is_answered = false;
};

void Echo(Inference::AsyncService& service,
          grpc::ServerCompletionQueue& queue) {
  const auto open = [&] {
    auto* call = new Served;
    service.RequestModelInfer(&call->context, &call->request, &call->responder,
                              &queue, &queue, call);
  };
  for (int i = 0; i < kWindow; ++i) open();
  void* tag = nullptr;
  for (bool ok = false; queue.Next(&tag, &ok);) {
    auto* call = static_cast<Served*>(tag);
    if (!ok || std::exchange(call->is_answered, true)) {
      delete call;
      continue;
    }
    inference::ModelInferResponse response;
    response.mutable_raw_output_contents()->Swap(
        call->request.mutable_raw_input_contents());
    call->responder.Finish(response, {}, call);
    open();
  }
}

int Serve(int threads) {
  Inference::AsyncService service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(),
                           &port);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.RegisterService(&service);
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(threads);
  for (auto& queue : queues) queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  for (const auto& queue : queues)
    std::thread(Echo, std::ref(service), std::ref(*queue)).detach();
  std::fprintf(stderr, "127.0.0.1:%d\n", port);
  server->Wait();
  return 0;
}

struct Asked {
  grpc::ClientContext context;
  inference::ModelInferResponse response;
  grpc::Status status;
  std::unique_ptr<
      grpc::ClientAsyncResponseReader<inference::ModelInferResponse>>
      reader;
};

int Drive(const std::string& address, double seconds) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  const auto stub = Inference::NewStub(grpc::CreateCustomChannel(
      "ipv4:" + address, grpc::InsecureChannelCredentials(), arguments));
  inference::ModelInferRequest request;
  request.set_model_name("echo");
  auto& input = *request.add_inputs();
  input.set_name("x");
  input.set_datatype("FP32");
  input.add_shape(16);
  request.add_raw_input_contents(std::string(64, 'x'));
  grpc::CompletionQueue queue;
  const auto ask = [&] {
    auto* call = new Asked;
    call->reader = stub->AsyncModelInfer(&call->context, request, &queue);
    call->reader->Finish(&call->response, &call->status, call);
  };
  const auto start = sluice::nic::Now();
  const auto elapsed = [&] {
    return static_cast<double>(sluice::nic::Now() - start) / 1e9;
  };
  for (int i = 0; i < kWindow; ++i) ask();
  int good = 0;
  int calls = 0;
  void* tag = nullptr;
  bool ok = false;
  for (int left = kWindow; left > 0 && queue.Next(&tag, &ok); ++calls) {
    const std::unique_ptr<Asked> call(static_cast<Asked*>(tag));
    good += call->status.ok() && call->response.raw_output_contents(0) ==
                                     request.raw_input_contents(0);
    if (elapsed() < seconds) {
      ask();
    } else {
      --left;
    }
  }
  std::printf("%.0f\n", calls / elapsed());
  return good == calls ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  return std::string(argv[1]) == "serve" ? Serve(std::stoi(argv[2]))
                                         : Drive(argv[1], std::stod(argv[2]));
}
