// Starting, configuring, reloading, draining and restarting.
#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>
#include <csignal>
#include <future>
#include <random>

#include "tests/runtime/daemon/daemon_sandbox.h"
#include "tests/runtime/daemon/fuzz_daemon.h"
#include "tools/system/files.h"

namespace sluice::tools {
namespace {

using Lifetime = DaemonSandbox;

TEST_F(Lifetime, StartsWithNoConfiguration) {
  if (!Shell("unshare -Urn ip link set lo up").ok())
    GTEST_SKIP()
        << "the default ports need a network namespace of the test's own";
  const std::string status = Output(R"(unshare -Urn bash -ec '
    source ")" SLUICE_SOURCE_FOLDER R"(/tests/tools/nic/helpers.sh"
    ip link set lo up
    start first sluiced
    await first ready
    sluice status
    start second sluiced --socket other.sock
    await second ready
    sluice status --socket other.sock
    test -d other.sock.state
    finish "${started[0]}"
    test ! -e sluice.sock')");
  EXPECT_THAT(status, HasSubstr("gRPC 127.0.0.1:8001, metrics 127.0.0.1:8002"));
  EXPECT_THAT(status, HasSubstr("gRPC off, metrics off"));
}

TEST_F(Lifetime, ReadsItsFileAndNamesTheLineOfAnError) {
  const auto expect = [&](const std::string& line, const std::string& words) {
    Write("bad.toml", "listen = 'off'\nmetrics = 'off'\n" + line + "\n");
    ExpectRefusal("timeout 60 sluiced --config bad.toml", 2,
                  "bad.toml:3: " + words);
  };
  expect("colour = 1", "no setting is named 'colour'");
  expect("nic = ", "Error while parsing");
  expect("nic = 'card'", "nic: 'card' is not embedded");
  expect("queue_limit = 0", "queue_limit: '0' is not a number from 1 to 8192");
  expect("idle = true", "idle: expected a string");
  expect("cpus = '99999'", "cpus: '99999' holds CPU 99999");
  expect("longest-task = 5", "longest-task: ");
  expect("tls-key = 'models.c'", "tls-key: 'models.c' is not a PEM file");
  expect("version = 2", "this sluiced reads only version 1");
  ExpectRefusal("sluiced --config absent.toml", 2, "absent.toml");
  ExpectRefusal("sluiced --listen unix:x", 2,
                "--listen: 'unix:x' is not an address");

  Write("etc/good.toml",
        "\xEF\xBB\xBFversion = 1\r\nnic = 'dedicated'\r\nstate = "
        "'kept'\r\nlisten = 'off'\r\n");
  StartDaemon({"--config", "etc/good.toml"});
  EXPECT_EQ(Status().home(), "dedicated");
  EXPECT_TRUE(exists(path() / "etc/kept"));
  EXPECT_NE(address(), "");
  const std::string second = "timeout 60 sluiced --metrics off ";
  ExpectRefusal(second + "--listen off", 1, "is in use");
  ExpectRefusal(second + "--listen off --socket b --state etc/kept", 1,
                "another sluiced uses");
  ExpectRefusal(second + "--socket b --listen " + address(), 1,
                "cannot serve gRPC on");
  ExpectRefusal(
      "mkdir -m 777 open; " + second + "--listen off --socket b --state open",
      1, "no other user may write");
}

TEST(Readers, SurviveSamplesThatAreDamagedAtRandom) {
  std::mt19937 random(1);
  for (const auto& entry : std::filesystem::directory_iterator(
           SLUICE_SOURCE_FOLDER "/tests/runtime/daemon/samples")) {
    const std::string sample = ReadFileOrEmpty(entry.path());
    EXPECT_GT(FuzzDaemon(sample), 0) << entry.path();
    for (int run = 0; run < 100; ++run) {
      std::string damaged = sample;
      damaged.replace(random() % sample.size(), random() % 3,
                      sample.substr(random() % sample.size(), random() % 4));
      FuzzDaemon(damaged);
    }
  }
}

TEST_F(Lifetime, ReloadingDropsNoRequest) {
  StartDaemon();
  Load("models.c --function scale");
  std::atomic<bool> stopping = false;
  const auto ask = [&] {
    for (float latest = 2; !stopping;) {
      const absl::StatusOr<float> answer = Scale(1);
      ASSERT_EQ(answer.status(), absl::OkStatus());
      ASSERT_GE(*answer, std::exchange(latest, *answer));
    }
  };
  const std::array clients = {std::async(std::launch::async, ask),
                              std::async(std::launch::async, ask)};
  EXPECT_TRUE(Shell("sluice load models.c -DSCALE=3 --function scale").ok());
  ExpectRefusal(
      "sluice load models.c -DSCALE=1 --function scale --init read_start", 1,
      "start.txt is missing; the init function returned 7");
  stopping = true;
  EXPECT_EQ(Scale(1).value(), 3);
}

TEST_F(Lifetime, ServicesComeBackAfterARestart) {
  StartDaemon();
  Write("start.txt", "10");
  Load("models.c --function count --init read_start --slo 30s --udp-port any");
  Load("models.c --function scale");
  Output("sluice unload scale && rm models.c");
  const std::string spec = StatusOf("count").spec().DebugString();
  daemon().Signal(SIGKILL);
  daemon().Wait();

  remove(path() / "start.txt");
  StartDaemon();
  AwaitLog("start_failed");
  ExpectError(Count().status(), Code::kUnavailable, "start.txt is missing");
  Write("start.txt", "20");
  AwaitLog("restarted");
  EXPECT_EQ(Count().value(), 21);
  EXPECT_EQ(StatusOf("count").spec().DebugString(), spec);
  EXPECT_EQ(Status().services_size(), 1);
  daemon().Signal(SIGTERM);
  EXPECT_EQ(daemon().Wait(), 0);

  const std::string start = "; timeout 60 sluiced --listen off --metrics off";
  ExpectRefusal(
      R"(sed -i 's/"version": 1/"version": 9/' state/sluice/state.json)" +
          start,
      1, "it is of version 9");
  ExpectRefusal("truncate -s 40 state/sluice/state.json" + start, 1,
                "it is not a state file");
  EXPECT_TRUE(exists(path() / "state/sluice/1.so"));
}

TEST_F(Lifetime, AServiceComesBackWithoutItsFolder) {
  StartDaemon();
  Write("gone/start.txt", "10");
  Output(R"(cd gone && sluice load ../models.c --function scale &&
            sluice load ../models.c --function count --init read_start)");
  daemon().Signal(SIGTERM);
  EXPECT_EQ(daemon().Wait(), 0);
  remove_all(path() / "gone");
  // The daemon's own folder must not stand in.
  Write("start.txt", "20");
  StartDaemon();
  AwaitLog("cannot enter");
  AwaitLog("start.txt is missing");
  AwaitLog(R"("event":"restored","service":"scale")");
  EXPECT_EQ(Scale(1).value(), 2);
  Write("gone/start.txt", "30");
  AwaitLog("restarted");
  EXPECT_EQ(Count().value(), 31);
}

TEST_F(Lifetime, DrainsOnSigtermAndTellsSystemd) {
  const Fd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un name = {.sun_family = AF_UNIX, .sun_path = {}};
  (path() / "notify").string().copy(name.sun_path, sizeof name.sun_path - 1);
  ASSERT_EQ(
      bind(manager.get(), reinterpret_cast<sockaddr*>(&name), sizeof name), 0);
  const auto hear = [&] {
    std::array<char, 64> news = {};
    recv(manager.get(), news.data(), news.size() - 1, 0);
    return std::string(news.data());
  };
  StartDaemon({"--drain-timeout", "2m"},
              {std::string("NOTIFY_SOCKET=") + name.sun_path});
  EXPECT_EQ(hear(), "READY=1");
  Load("models.c --function behave --timeout 2m");
  auto slow = std::async(std::launch::async, [&] { return Behave(4); });
  AwaitLog(R"("service":"behave","text":"waiting")");
  daemon().Signal(SIGTERM);
  EXPECT_EQ(hear(), "STOPPING=1");
  EXPECT_TRUE(Eventually([&] { return Status().draining(); }));
  ExpectError(Behave(0), Code::kUnavailable, "shutting down");
  Write("go", "");
  EXPECT_EQ(slow.get(), absl::OkStatus());
  EXPECT_EQ(daemon().Wait(), 0);
}

TEST_F(Lifetime, TheExampleServesWhatItTrained) {
  const std::string output =
      Output("'" SLUICE_SOURCE_FOLDER "/examples/serve_and_train.sh' 1000 5");
  const std::size_t tested = output.find("test accuracy: ");
  ASSERT_NE(tested, std::string::npos);
  EXPECT_THAT(output, HasSubstr("served" + output.substr(tested + 4, 17)));
  EXPECT_THAT(output, HasSubstr("requests overlap"));
}

}  // namespace
}  // namespace sluice::tools
