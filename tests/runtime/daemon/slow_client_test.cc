// A drain, beside a client that reads its answer only when the test says so.
// gRPC's own clients read ahead, so this one speaks HTTP/2 itself.
#include <arpa/inet.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "runtime/base/daemon_socket.h"
#include "tests/runtime/daemon/daemon_sandbox.h"
#include "tools/system/files.h"

namespace sluice::tools {
namespace {

using absl::StrCat;

// Far more than the kernel's buffers hold, and what the daemon's side does.
constexpr std::size_t kHugeAnswer = 60'000'000;
constexpr std::size_t kLargeAnswer = 500'000;

enum FrameType : char { kData, kHeaders, kSettings = 4, kWindowUpdate = 8 };
constexpr char kEndStream = 1;
constexpr char kEndHeaders = 4;
constexpr std::size_t kFrameHeaderBytes = 9;

std::string BigEndian(std::uint32_t number, std::size_t bytes) {
  return BytesOf<std::uint32_t>({htonl(number)}).substr(sizeof number - bytes);
}

std::string Frame(FrameType type, char flags, std::uint32_t stream,
                  const std::string& payload) {
  return BigEndian(payload.size(), 3) + static_cast<char>(type) + flags +
         BigEndian(stream, 4) + payload;
}

std::string Header(const std::string& name, const std::string& value) {
  return BigEndian(name.size(), 2) + name + BigEndian(value.size(), 1) + value;
}

// All that a client says, with windows so wide that it need say no more.
std::string CallOf(const Request& request) {
  constexpr std::uint32_t kInitialWindowSetting = 4;
  const std::string window = BigEndian(1 << 30, 4);
  const std::string message = request.SerializeAsString();
  return StrCat(
      "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
      Frame(kSettings, 0, 0, BigEndian(kInitialWindowSetting, 2) + window),
      Frame(kWindowUpdate, 0, 0, window),
      Frame(kHeaders, kEndHeaders, 1,
            StrCat(
                Header(":method", "POST"), Header(":scheme", "http"),
                Header(":path", StrCat(daemon::kInferencePrefix, "ModelInfer")),
                Header(":authority", "localhost"), Header("te", "trailers"),
                Header("content-type", "application/grpc"))),
      Frame(kData, kEndStream, 1,
            '\0' + BigEndian(message.size(), 4) + message));
}

class SlowClient : public DaemonSandbox {
 protected:
  int OverTcp() const {
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int room = 64 << 10;
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
    sockaddr_in to = {};
    to.sin_family = AF_INET;
    to.sin_port = htons(std::stoi(address().substr(address().find(':') + 1)));
    to.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    EXPECT_EQ(connect(fd, reinterpret_cast<sockaddr*>(&to), sizeof to), 0);
    return fd;
  }
  int OverSocket() const {
    std::string problem;
    return runtime::ConnectToDaemon(path() / "sluice.sock", problem);
  }

  void Serve(std::size_t bytes, const std::string& drain_timeout) {
    StartDaemon({"--drain-timeout", drain_timeout});
    Write("big.c", StrCat("void big(char y[", bytes, "]) { y[0] = 1; }"));
    Load("big.c --function big --timeout 2m");
  }
  // The drain starts once the answer has.
  void AskAndThenDrain(int connection) {
    connection_.emplace(connection);
    const std::string call = CallOf(Parse("model_name: 'big'"));
    EXPECT_EQ(send(connection, call.data(), call.size(), MSG_NOSIGNAL),
              call.size());
    EXPECT_TRUE(Eventually([&] {
      ReadSome(kTrickle, MSG_DONTWAIT);
      return received_.size() >= kTrickle;
    }));
    daemon().Signal(SIGTERM);
    AwaitLog("draining");
  }

  // At this rate, a huge answer would take minutes.
  void ExpectDaemonEndsBesideATrickle() {
    ASSERT_TRUE(Eventually([&] {
      ReadSome(kTrickle, MSG_DONTWAIT);
      return daemon().HasEnded();
    }));
    EXPECT_EQ(daemon().Wait(), 0);
  }

  void ExpectDaemonWaitsForAllOf(std::size_t bytes) {
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(Shell("sluice status").ok());
    while (ReadSome(1 << 16, 0)) {
    }
    std::size_t data = 0;
    bool has_trailers = false;
    for (std::string_view rest = received_; rest.size() >= kFrameHeaderBytes;) {
      std::size_t size = 0;
      for (const unsigned char byte : rest.substr(0, 3))
        size = size << 8 | byte;
      ASSERT_GE(rest.size(), kFrameHeaderBytes + size);
      if (rest[3] == kData) data += size;
      has_trailers |= rest[3] == kHeaders && (rest[4] & kEndStream) != 0;
      rest.remove_prefix(kFrameHeaderBytes + size);
    }
    EXPECT_GT(data, bytes);
    EXPECT_TRUE(has_trailers);
    EXPECT_EQ(daemon().Wait(), 0);
  }

 private:
  static constexpr std::size_t kTrickle = 4096;

  // Returns whether there was any.
  bool ReadSome(std::size_t most, int flags) {
    std::string room(most, '\0');
    const ssize_t size = recv(connection_->get(), room.data(), most, flags);
    if (size > 0) received_.append(room, 0, size);
    return size > 0;
  }

  std::optional<Fd> connection_;
  std::string received_;
};

TEST_F(SlowClient, GetsAnAnswerThatWaitsInTheDaemon) {
  Serve(kHugeAnswer, "2m");
  AskAndThenDrain(OverSocket());
  ExpectDaemonWaitsForAllOf(kHugeAnswer);
}

TEST_F(SlowClient, GetsAnAnswerThatWaitsInTheKernel) {
  Serve(kLargeAnswer, "2m");
  AskAndThenDrain(OverTcp());
  ExpectDaemonWaitsForAllOf(kLargeAnswer);
}

TEST_F(SlowClient, IsCutOffAtTheDrainTimeout) {
  Serve(kHugeAnswer, "10ms");
  AskAndThenDrain(OverTcp());
  ExpectDaemonEndsBesideATrickle();
}

TEST_F(SlowClient, IsCutOffByASecondSignal) {
  Serve(kHugeAnswer, "10m");
  AskAndThenDrain(OverSocket());
  daemon().Signal(SIGTERM);
  ExpectDaemonEndsBesideATrickle();
}

}  // namespace
}  // namespace sluice::tools
