// The dispatcher, with real services' processes, on a clock that only the test
// moves.
#include "runtime/daemon/dispatch/dispatcher.h"

#include <sched.h>
#include <sys/resource.h>

#include <deque>

#include "absl/strings/str_cat.h"
#include "nic/base/clock.h"
#include "nic/card/card.h"
#include "nic/wire/memory_link.h"
#include "runtime/daemon/supervisor/child.h"
#include "tests/runtime/daemon/daemon_sandbox.h"
#include "tests/runtime/daemon/udp_client.h"

namespace sluice::tools {
namespace {

using absl::StrCat;
using daemon::Service;
using daemon::Spec;
using nic::Bytes;
using nic::Nanos;
using testing::Each;
using testing::ElementsAre;

constexpr Nanos kSecond = 1'000'000'000;
constexpr std::uint32_t kQueueLimit = 1024;

// A call of programs/gated.c.
struct GatedCall final : daemon::Call {
  absl::Status Bind(const Spec&, const daemon::Layout&) override {
    inputs[0] = input;
    return absl::OkStatus();
  }
  void TakeOutputs(const Spec&, std::span<const Bytes> outputs) override {
    std::memcpy(answer.data(), outputs[1].data(), sizeof answer);
  }
  void Answer() override { is_answered = true; }

  int gate = 0;
  Bytes input = nic::BytesOf(gate);
  std::array<int, 3> answer = {};
  bool is_answered = false;
};

class Dispatching : public DaemonSandbox {
 protected:
  void SetUp() override { Start(daemon::MakeLocalMode(kQueueLimit)); }

  void Start(std::unique_ptr<daemon::RequestMode> home) {
    mode_ = std::move(home);
    dispatcher_ =
        std::make_unique<daemon::Dispatcher>(cpus_, kQueueLimit, *mode_);
  }

  static Spec Gated(const std::string& name, int udp_port = 0) {
    return {.name = name,
            .tensors = {{"gate", "INT32", {1}}, {"answer", "INT32", {3}, true}},
            .udp_port = udp_port};
  }
  static Spec OneLane(Spec spec) {
    spec.shared_state = "it has one queue";
    return spec;
  }

  Service& Publish(Spec spec, int mark = 1, const std::string& flags = "") {
    const Path library = path() / StrCat(children_.size(), ".so");
    Output(StrCat("cc -shared -fPIC -DMARK=", mark, " ", flags, " -o ",
                  library.filename().string(),
                  " '" SLUICE_SOURCE_FOLDER
                  "/tests/runtime/daemon/programs/gated.c'"));
    daemon::Config config;
    config.root =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() / "..";
    spec.folder = path();
    children_.push_back(daemon::Child::Start(config, cpus_, spec, library, [] {
                          return false;
                        }).value());
    dispatcher_->Publish(children_.back()->service(), false, now_);
    return *children_.back()->service();
  }

  // It gets no core before the next Step.
  GatedCall& Submit(int gate) {
    GatedCall& call = calls_.emplace_back();
    call.gate = gate;
    return Submit(call);
  }
  GatedCall& Submit(Bytes input, std::uint32_t rows) {
    GatedCall& call = calls_.emplace_back();
    call.input = input;
    call.rows = rows;
    return Submit(call);
  }

  void Pass(Nanos time) { dispatcher_->Collect(now_ += time); }
  void Step(Nanos time = 0) {
    Pass(time);
    dispatcher_->Dispatch(now_);
    std::vector<daemon::Call*> finished;
    dispatcher_->TakeFinished(finished);
    for (daemon::Call* call : finished) call->Answer();
    mode_->Flush(now_);
  }
  bool Finishes(const GatedCall& call) {
    return Eventually([&] {
      Step();
      return call.is_answered;
    });
  }
  bool Reaches(int gate) const {
    return Eventually([&] { return exists(path() / StrCat("at", gate)); });
  }
  void Open(int gate) const { Write(StrCat("go", gate), ""); }

  daemon::Dispatcher& dispatcher() const { return *dispatcher_; }
  Nanos now() const { return now_; }

 private:
  GatedCall& Submit(GatedCall& call) {
    call.arrived = now_;
    dispatcher_->Submit("a", call, now_);
    return call;
  }

  const std::vector<int> cpus_ = std::vector<int>(2, sched_getcpu());
  // Ahead of the real clock, so every turn seems to take no time.
  Nanos now_ = nic::Now() + 3600 * kSecond;
  std::deque<GatedCall> calls_;
  std::vector<std::unique_ptr<daemon::Child>> children_;
  std::unique_ptr<daemon::RequestMode> mode_;
  std::unique_ptr<daemon::Dispatcher> dispatcher_;
};

TEST_F(Dispatching, EachCallOfASharedTurnHasTheWholeTimeout) {
  const Service& service = Publish(OneLane(Gated("a")));
  const Nanos timeout = service.spec.timeout;
  ASSERT_TRUE(Finishes(Submit(0)));
  for (const int gate : {1, 2, 3}) Submit(gate);
  const GatedCall& hung = Submit(4);
  ASSERT_EQ(service.batches, 1);
  Step();
  for (const int gate : {1, 2, 3, 4}) {
    ASSERT_TRUE(Reaches(gate));
    Step(timeout / 4);
    Step(timeout / 2);
    ASSERT_FALSE(hung.is_answered) << gate << ": " << hung.status;
    if (gate != hung.gate) Open(gate);
  }
  Step(timeout);
  ExpectError(hung.status, Code::kDeadlineExceeded, "ran past its timeout");
}

TEST_F(Dispatching, EachCallOfASharedTurnHasAlignedTensors) {
  const Service& service = Publish(OneLane(Gated("a")));
  ASSERT_TRUE(Finishes(Submit(0)));
  std::vector<const GatedCall*> calls;
  for (int gate = 1; gate <= 32; ++gate) {
    Open(gate);
    calls.push_back(&Submit(gate));
  }
  ASSERT_EQ(service.batches, 1);
  ASSERT_TRUE(Finishes(*calls.back()));
  for (const GatedCall* call : calls)
    EXPECT_THAT(call->answer, ElementsAre(1, call->gate, 0));
}

TEST_F(Dispatching, EveryLaneHasALargeStackWhenThereIsNoLimit) {
  rlimit before = {};
  getrlimit(RLIMIT_STACK, &before);
  const rlimit none = {RLIM_INFINITY, RLIM_INFINITY};
  if (setrlimit(RLIMIT_STACK, &none) != 0)
    GTEST_SKIP() << "the stack has a hard limit";
  Publish(Gated("a"), 1, "-DSTACK_BYTES=16000000");
  setrlimit(RLIMIT_STACK, &before);
  Submit(1);
  Submit(2);
  Step();
  EXPECT_TRUE(Reaches(1) && Reaches(2));
}

TEST_F(Dispatching, ARequestAvoidsTheCoreOfACallThatHasJustBecomeOverdue) {
  const Service& service = Publish(Gated("a"));
  const GatedCall& slow = Submit(1);
  Step();
  Pass(kSecond);
  const GatedCall& quick = Submit(2);
  Step();
  ASSERT_EQ(service.queues.busy().size(), 2);
  Open(2);
  EXPECT_TRUE(Finishes(quick));
  EXPECT_FALSE(slow.is_answered);
}

TEST_F(Dispatching, AQueueHoldsAGibibyteOfAnyMixOfSizes) {
  constexpr std::size_t kRowBytes = 1 << 20;
  Spec spec = OneLane(Gated("a"));
  spec.tensors[0].shape = {-1, kRowBytes / sizeof(int)};
  // Nothing reads it, since no call gets a core.
  const auto room = std::make_unique_for_overwrite<std::byte[]>(32 * kRowBytes);
  const auto fill = [&](std::uint32_t rows, int most) {
    int taken = 0;
    while (taken < most &&
           Submit({room.get(), rows * kRowBytes}, rows).status.ok()) {
      ++taken;
    }
    return taken;
  };
  Publish(spec);
  EXPECT_EQ(fill(1, 100), 100);
  EXPECT_EQ(fill(32, 100), 28);
  EXPECT_EQ(fill(1, 100), 28);
}

TEST_F(Dispatching, ACallThatLeavesTheQueueGivesItsBytesBack) {
  Service& service = Publish(OneLane(Gated("a")));
  ASSERT_TRUE(Finishes(Submit(0)));
  Submit(0);
  EXPECT_EQ(service.queued_bytes, sizeof(int));
  dispatcher().Fail(service, absl::InternalError("it is told to"), now());
  EXPECT_EQ(service.queued_bytes, 0);
}

// The card is in this thread, and moves only when the test polls it.
class DispatchingOnACard : public Dispatching {
 protected:
  static constexpr int kPort = 9000;
  static constexpr std::size_t kDatagrams = 12;

  void SetUp() override {
    Start(daemon::MakeCardMode(host_.near(), 1, 2,
                               daemon::MakeLocalMode(kQueueLimit)));
    Publish(Gated("a", kPort), 1);
    for (int i = 0; i < 8; ++i) Exchange();
    const std::string request = kHeader + BytesOf<int>({0});
    for (std::size_t i = 0; i < kDatagrams; ++i) {
      SendUdp(network_.near(), {.port = 1, .ip = 1}, {.port = kPort, .ip = kIp},
              std::as_bytes(std::span(request)));
    }
    // The cores have room for only a few, so the card queues the rest.
    card_.Poll(now());
  }

  std::vector<std::string> Answers() {
    std::vector<std::string> answers;
    EXPECT_TRUE(Eventually([&] {
      Exchange();
      for (const Bytes frame : network_.near().Receive()) {
        const Bytes answer = nic::ParsePacket(frame, false).payload;
        answers.emplace_back(reinterpret_cast<const char*>(answer.data()),
                             answer.size());
      }
      return answers.size() == kDatagrams;
    }));
    return answers;
  }

 private:
  static constexpr std::uint32_t kIp = 2;

  void Exchange() {
    Step(50'000);
    card_.Poll(now());
  }

  nic::MemoryCable host_;
  nic::MemoryCable network_;
  nic::Card card_{{.ip = kIp}, host_.far(), {&network_.far()}};
};

TEST_F(DispatchingOnACard, QueuedDatagramsFollowTheirModelThroughAReload) {
  Publish(Gated("a", kPort), 2);
  Step();
  EXPECT_THAT(Answers(), Each(kHeader + BytesOf<int>({2, 0, 0})));
}

TEST_F(DispatchingOnACard, QueuedDatagramsPassOverTheNextServiceWithTheirId) {
  Publish(Gated("a", kPort), 2);
  Step();
  ASSERT_EQ(Publish(Gated("b"), 3).id, 0);
  EXPECT_THAT(Answers(), Each(kHeader + BytesOf<int>({2, 0, 0})));
}

TEST_F(DispatchingOnACard, QueuedDatagramsNeverReachTheirPortsNextModel) {
  dispatcher().Unload("a", now());
  Step();
  ASSERT_EQ(Publish(Gated("b", kPort), 3).id, 0);
  EXPECT_THAT(Answers(), Each(testing::StartsWith(kErrorHeader)));
  EXPECT_EQ(dispatcher().TakeSnapshot().dropped_datagrams, kDatagrams);
}

TEST_F(DispatchingOnACard, QueuedDatagramsThatFailAreCounted) {
  const daemon::Dispatcher::Model& model = *dispatcher().Find("a").value();
  dispatcher().Fail(*model.service, absl::InternalError("it is told to"),
                    now());
  EXPECT_THAT(Answers(), Each(HasSubstr("is not ready: it is told to")));
  EXPECT_EQ((*model.counts)[daemon::Outcome::kFailed], kDatagrams);
}

}  // namespace
}  // namespace sluice::tools
