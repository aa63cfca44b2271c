// UDP requests, on the kernel's sockets and on DPDK's ports, in each home.
#include <csignal>

#include "absl/strings/str_cat.h"
#include "tests/runtime/daemon/daemon_sandbox.h"
#include "tests/runtime/daemon/udp_client.h"

namespace sluice::tools {
namespace {

using absl::StrCat;
using testing::StartsWith;

class FastPath : public DaemonSandbox {
 protected:
  std::string Memif(const char* role) const {
    return StrCat("net_memif9,socket-abstract=no,role=", role,
                  ",socket=", path().string(), "/port");
  }

  // Sends requests of 16 bytes to port 9000 until many have been answered.
  void DriveWithTestpmd() const {
    const std::uint64_t before = StatusOf("scale").ok();
    const auto client = Spawn("testpmd", {"sluice-testpmd",
                                          "--no-pci",
                                          "--no-huge",
                                          "-m",
                                          "64",
                                          "--no-shconf",
                                          "--no-telemetry",
                                          "--vdev",
                                          Memif("client"),
                                          "--",
                                          "--host-port",
                                          "none",
                                          "--forward-mode",
                                          "sched",
                                          "--workload",
                                          "fixed:0",
                                          "--window",
                                          "8",
                                          "--payload",
                                          "16",
                                          "--duration",
                                          "120"});
    // A closed loop goes on only as far as it is answered.
    EXPECT_TRUE(Eventually([&] {
      return StatusOf("scale").ok() > before + 1000;
    })) << client->log();
    EXPECT_EQ(Scale(1).value(), 2);
    client->Signal(SIGTERM);
    EXPECT_EQ(client->Wait(), 0);
    EXPECT_EQ(StatusOf("scale").invalid(), 0);
  }
};

TEST_F(FastPath, AnswersOnTheKernelsSockets) {
  for (const char* home : {"embedded", "dedicated"}) {
    StartDaemon({"--nic", home, "--state", home});
    Load("models.c --function row_sums --udp-port any --batch 8");
    const int port = StatusOf("row_sums").spec().udp_port();
    const UdpClient client(port);
    EXPECT_EQ(client.Ask(kHeader + BytesOf<int>({1, 2, 30, 40})),
              kHeader + BytesOf<int>({3, 70}));
    std::vector<std::string> wanted(100);
    std::vector<std::string> answers(100);
    for (int i = 0; i < 100; ++i) {
      client.Send(kHeader + BytesOf<int>({i, 1}));
      wanted[i] = kHeader + BytesOf<int>({i + 1});
    }
    for (std::string& answer : answers) answer = client.Receive();
    EXPECT_THAT(answers, testing::UnorderedElementsAreArray(wanted));

    client.Send("short");
    client.Send(kErrorHeader);
    EXPECT_EQ(
        client.Ask(StrCat(kHeader, "abc")),
        StrCat(kErrorHeader,
               "\3the request has 3 bytes after its header; expected 0 bytes "
               "and 1 to 4096 rows of 8 bytes: x INT32 [-1, 2]"));
    EXPECT_THAT(client.Ask("SL\2the client's."),
                StartsWith(StrCat(kErrorHeader, "\3a request starts")));
    EXPECT_THAT(
        Metrics(),
        testing::AllOf(
            HasSubstr("sluice_dropped_datagrams_total 2"),
            HasSubstr(
                R"(sluice_requests_total{service="row_sums",outcome="invalid"} 2)"),
            HasSubstr(
                R"(sluice_request_seconds_bucket{service="row_sums",le="50"} 101)")));
    if (home[0] == 'e') {
      ExpectRefusal(
          StrCat("sluice load models.c --function scale --udp-port ", port), 1,
          "belongs to 'row_sums'");
    }
  }
}

TEST_F(FastPath, APortPassesOnWhileItsOldRequestsRun) {
  StartDaemon();
  Load("models.c --function behave --timeout 2m --udp-port any");
  const int port = StatusOf("behave").spec().udp_port();
  const UdpClient client(port);
  client.Send(kHeader + BytesOf<int>({4}));
  AwaitLog(R"("service":"behave","text":"waiting")");
  Output("sluice unload behave");
  // No model has the port, so none may answer this.
  client.Send(kHeader + BytesOf<int>({5, 5}));
  Load(StrCat("models.c --function row_sums --udp-port ", port));
  EXPECT_EQ(client.Ask(kHeader + BytesOf<int>({1, 2})),
            kHeader + BytesOf<int>({3}));
  Write("go", "");
  EXPECT_EQ(client.Receive(), kHeader + BytesOf<int>({4}));
  EXPECT_EQ(StatusOf("row_sums").ok(), 1);
}

TEST_F(FastPath, TestpmdDrivesADpdkPort) {
  StartDaemon({"--vdev", Memif("server")});
  EXPECT_THAT(Load("models.c --function scale --udp-port any"),
              HasSubstr("UDP port 9000"));
  DriveWithTestpmd();
  AwaitLog("link_down");
  DriveWithTestpmd();
}

TEST_F(FastPath, ACardSchedulesRequestsOfBothKinds) {
  StartDaemon({"--nic", "offload", "--vdev", Memif("server")});
  AwaitLog("card_up");
  Load("models.c --function scale --udp-port 9000");
  DriveWithTestpmd();
}

TEST_F(FastPath, TheHostSchedulesWhileItsCardIsAway) {
  StartDaemon({"--nic", "offload:card"});
  Load("models.c --function scale");
  EXPECT_EQ(Scale(1).value(), 2);
  const auto card =
      Spawn("card", {"sluice-nic", "--no-pci", "--no-huge", "-m", "64",
                     "--no-shconf", "--no-telemetry", "--", "--listen", "card",
                     "--stats-period", "0.1"});
  AwaitLog("card_up");
  EXPECT_TRUE(Eventually([&] {
    return Scale(1).value() == 2 &&
           testing::Value(card->log(), testing::ContainsRegex("tasks [1-9]"));
  }));
  card->Signal(SIGKILL);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(Scale(2).value(), 4);
  AwaitLog("card_down");
}

}  // namespace
}  // namespace sluice::tools
