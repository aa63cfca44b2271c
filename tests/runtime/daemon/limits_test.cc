// Clients just past the daemon's limits.
#include <sys/socket.h>

#include <atomic>
#include <future>
#include <utility>

#include "absl/strings/str_cat.h"
#include "runtime/base/daemon_socket.h"
#include "runtime/daemon/rpc/health.pb.h"
#include "runtime/workers/lease_page.h"
#include "tests/runtime/daemon/daemon_sandbox.h"
#include "tools/system/files.h"

namespace sluice::tools {
namespace {

using absl::StrCat;
using DaemonLimits = DaemonSandbox;
using Message = daemon::RpcClient::Message;

TEST_F(DaemonLimits, AttachedPrograms) {
  StartDaemon();
  std::vector<Fd> programs;
  const auto refusal = [&] {
    std::string problem;
    const int connection = programs
                               .emplace_back(runtime::ConnectToDaemon(
                                   path() / "sluice.sock", problem))
                               .get();
    const runtime::Hello hello = {.priority = runtime::kBatchPriority};
    runtime::Welcome welcome;
    EXPECT_EQ(send(connection, &hello, sizeof hello, 0), sizeof hello);
    EXPECT_EQ(recv(connection, &welcome, sizeof welcome, MSG_WAITALL),
              sizeof welcome);
    return std::string(welcome.refusal.data());
  };
  for (int i = 0; i < 256; ++i) ASSERT_EQ(refusal(), "") << i;
  EXPECT_THAT(refusal(), HasSubstr("256 programs are attached"));
  programs.clear();
  EXPECT_TRUE(Eventually([&] { return Status().programs_size() == 0; }));
  EXPECT_EQ(refusal(), "");
}

TEST_F(DaemonLimits, HealthWatchers) {
  StartDaemon();
  const auto watch = [&](const std::function<bool()>& on_answer) {
    const grpc::health::v1::HealthCheckRequest check;
    grpc::health::v1::HealthCheckResponse health;
    const Message* unsent = &check;
    return Tcp().Stream(
        "/grpc.health.v1.Health/Watch",
        [&] { return std::exchange(unsent, nullptr); }, health, on_answer);
  };
  std::atomic<int> watching = 0;
  std::atomic<bool> is_over = false;
  std::vector<std::future<absl::Status>> watchers(64);
  for (auto& watcher : watchers) {
    watcher = std::async(std::launch::async, watch, [&] {
      ++watching;
      is_over.wait(false);
      return false;
    });
  }
  EXPECT_TRUE(Eventually([&] { return watching == 64; }));
  ExpectError(watch([] { return false; }), Code::kResourceExhausted,
              "64 clients are watching");
  is_over = true;
  is_over.notify_all();
}

TEST_F(DaemonLimits, ALibrarysSize) {
  StartDaemon();
  control::v1::LoadRequest part;
  part.mutable_spec()->set_name("large");
  part.set_library(std::string(1 << 20, 'x'));
  int mebibytes = 0;
  control::v1::ServiceStatus loaded;
  ExpectError(Socket().Stream(
                  StrCat(daemon::kControlPrefix, "Load"),
                  [&] { return ++mebibytes <= 1025 ? &part : nullptr; }, loaded,
                  [] { return true; }),
              Code::kResourceExhausted, "over 1024 MiB");
  EXPECT_EQ(Status().services_size(), 0);
}

// HTTP/2 has the client hold back the calls past what the server announces.
TEST_F(DaemonLimits, CallsOnAConnectionAndInAQueue) {
  StartDaemon();
  std::string device = address();
  device[device.find(':')] = '/';
  EXPECT_THAT(Output("exec 3<>/dev/tcp/" + device +
                     R"(; printf 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n' >&3
                        head -c 33 <&3 | od -An -tx1 -w64)"),
              HasSubstr("00 03 00 00 10 00"));
  ExpectRefusal("sluiced --queue-limit 8193", 2, "8192");
}

}  // namespace
}  // namespace sluice::tools
