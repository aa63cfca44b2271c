#include "tests/runtime/daemon/daemon_sandbox.h"

#include <google/protobuf/text_format.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "absl/strings/str_cat.h"

namespace sluice::tools {

using daemon::RpcClient;

void DaemonSandbox::SetUp() {
  for (const char* file : {"models.c", "products.c"})
    copy_file(
        Path(SLUICE_SOURCE_FOLDER "/tests/runtime/daemon/programs") / file,
        path() / file);
  // Nothing that a test starts may find the user's own daemon or state.
  setenv("XDG_RUNTIME_DIR", path().c_str(), 1);
  setenv("XDG_STATE_HOME", (path() / "state").c_str(), 1);
  setenv("RUNTIME_DIRECTORY", path().c_str(), 1);
  unsetenv("SLUICE_SOCKET");
  unsetenv("NOTIFY_SOCKET");
}

void DaemonSandbox::TearDown() {
  if (daemon_ == nullptr) return;
  if (!daemon_->HasEnded()) {
    daemon_->Signal(SIGTERM);
    EXPECT_TRUE(Eventually([&] { return daemon_->HasEnded(); }) &&
                daemon_->Wait() == 0);
  }
  if (HasFailure()) ADD_FAILURE() << "The daemon's log:\n" << daemon_->log();
}

std::unique_ptr<Background> DaemonSandbox::Spawn(
    const std::string& name, const Words& words,
    const Words& environment) const {
  const Path programs =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../bin";
  return std::make_unique<Background>(
      Command{.words = words,
              .environment = Join(
                  {{"PATH=" + programs.string() + ":" + Environment("PATH"),
                    "SLUICE_CACHE_DIR=" + (path() / "cache").string()},
                   environment}),
              .folder = path()},
      path() / (name + ".log"));
}

void DaemonSandbox::StartDaemon(const Words& options,
                                const Words& environment) {
  daemon_ = nullptr;
  daemon_ = Spawn(
      "daemon", Join({{"sluiced", "--listen", "0", "--metrics", "0"}, options}),
      environment);
  AwaitLog(R"("event":"ready")");
  address_ = Status().grpc_address();
}

void DaemonSandbox::AwaitLog(const std::string& text) const {
  const auto is_there = [&] {
    return daemon_->log().find(text) != std::string::npos;
  };
  Eventually([&] { return is_there() || daemon_->HasEnded(); });
  if (!is_there()) throw std::runtime_error("the daemon never logged " + text);
}

bool DaemonSandbox::Eventually(const std::function<bool()>& holds) {
  using Clock = std::chrono::steady_clock;
  for (const auto limit = Clock::now() + std::chrono::minutes(1);
       Clock::now() < limit;) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

std::string DaemonSandbox::Load(const std::string& arguments) const {
  const Outcome outcome = Shell("sluice load " + arguments);
  if (!outcome.ok()) throw std::runtime_error(arguments + ": " + outcome.err);
  return outcome.out;
}

void DaemonSandbox::ExpectRefusal(const std::string& script, int status,
                                  const std::string& words) const {
  const Outcome outcome = Shell(script);
  EXPECT_EQ(outcome.exit_code, status) << script;
  EXPECT_THAT(outcome.err, HasSubstr(words)) << script;
}

RpcClient DaemonSandbox::Socket() const {
  return RpcClient::OverSocket(path() / "sluice.sock").value();
}

control::v1::DaemonStatus DaemonSandbox::Status() const {
  control::v1::DaemonStatus status;
  EXPECT_EQ(Socket().Call(absl::StrCat(daemon::kControlPrefix, "Status"),
                          control::v1::StatusRequest(), status),
            absl::OkStatus());
  return status;
}

control::v1::ServiceStatus DaemonSandbox::StatusOf(
    const std::string& name) const {
  const control::v1::DaemonStatus status = Status();
  for (const auto& service : status.services()) {
    if (service.spec().name() == name) return service;
  }
  throw std::runtime_error("the status has no " + name);
}

std::string DaemonSandbox::Metrics() const {
  return Output("curl -sSf --noproxy '*' http://" + Status().metrics_address() +
                "/metrics");
}

Request DaemonSandbox::Parse(const std::string& text) {
  Request request;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &request))
      << text;
  return request;
}

absl::StatusOr<Response> DaemonSandbox::Infer(const Request& request,
                                              nic::Nanos timeout) const {
  Response response;
  absl::Status status =
      Tcp().Call(absl::StrCat(daemon::kInferencePrefix, "ModelInfer"), request,
                 response, timeout);
  if (!status.ok()) return status;
  return response;
}

void DaemonSandbox::ExpectError(const absl::Status& status, Code code,
                                const std::string& words) {
  EXPECT_EQ(status.code(), code) << status;
  EXPECT_THAT(std::string(status.message()), HasSubstr(words));
}

absl::StatusOr<float> DaemonSandbox::Scale(float x) const {
  const auto response = Infer(Parse(absl::StrCat(
      "model_name: 'scale' inputs { name: 'x' datatype: 'FP32' shape: 4 "
      "contents { fp32_contents: [0, 0, 0, ",
      x, "] } }")));
  if (!response.ok()) return response.status();
  return response->outputs(0).contents().fp32_contents(3);
}

absl::StatusOr<int> DaemonSandbox::Count() const {
  const auto response = Infer(Parse("model_name: 'count'"));
  if (!response.ok()) return response.status();
  int count = 0;
  response->raw_output_contents(0).copy(reinterpret_cast<char*>(&count),
                                        sizeof count);
  return count;
}

absl::Status DaemonSandbox::Behave(int how, nic::Nanos timeout) const {
  return Infer(
             Parse(absl::StrCat(
                 "model_name: 'behave' inputs { name: 'how' datatype: 'INT32' "
                 "shape: 1 contents { int_contents: ",
                 how, " } }")),
             timeout)
      .status();
}

}  // namespace sluice::tools
