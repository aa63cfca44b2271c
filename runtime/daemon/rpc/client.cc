#include "runtime/daemon/rpc/client.h"

#include <fcntl.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <chrono>
#include <utility>

#include "runtime/base/daemon_socket.h"

namespace sluice::daemon {
namespace {

grpc::ChannelArguments Arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  return arguments;
}

}  // namespace

absl::StatusOr<RpcClient> RpcClient::OverSocket(const std::string& path) {
  std::string problem;
  const int connection = runtime::ConnectToDaemon(path, problem);
  if (connection < 0) return absl::UnavailableError(problem);
  fcntl(connection, F_SETFL, O_NONBLOCK);
  return RpcClient(grpc::CreateCustomInsecureChannelFromFd(
      "localhost", connection, Arguments()));
}

RpcClient RpcClient::OverTcp(const std::string& address, const Tls& tls) {
  return RpcClient(grpc::CreateCustomChannel(
      "ipv4:" + address,
      tls.authority.empty()
          ? grpc::InsecureChannelCredentials()
          : grpc::SslCredentials({tls.authority, tls.key, tls.certificate}),
      Arguments()));
}

absl::Status RpcClient::Call(const std::string& method, const Message& request,
                             Message& response, nic::Nanos timeout) const {
  const Message* next = &request;
  return Stream(
      method, [&] { return std::exchange(next, nullptr); }, response,
      [] { return true; }, timeout);
}

absl::Status RpcClient::Stream(const std::string& method,
                               const std::function<const Message*()>& next,
                               Message& response,
                               const std::function<bool()>& on_response,
                               nic::Nanos timeout) const {
  grpc::CompletionQueue queue;
  const auto succeeds = [&] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  grpc::ClientContext context;
  if (timeout != 0) {
    context.set_deadline(std::chrono::system_clock::now() +
                         std::chrono::nanoseconds(timeout));
  }
  const auto call =
      grpc::TemplatedGenericStub<Message, Message>(channel_).PrepareCall(
          &context, method, &queue);
  call->StartCall(&queue);
  bool is_open = succeeds();
  for (const Message* request = nullptr;
       is_open && (request = next()) != nullptr;) {
    call->Write(*request, &queue);
    is_open = succeeds();
  }
  if (is_open) {
    call->WritesDone(&queue);
    succeeds();
  }
  bool wants_more = true;
  while (wants_more) {
    call->Read(&response, &queue);
    if (!succeeds()) break;
    wants_more = on_response();
  }
  if (!wants_more) context.TryCancel();
  grpc::Status status;
  call->Finish(&status, &queue);
  succeeds();
  if (!wants_more) return absl::OkStatus();
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

}  // namespace sluice::daemon
