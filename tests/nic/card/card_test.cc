#include "nic/card/card.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "nic/host/request_host.h"
#include "nic/load/stamp.h"
#include "nic/wire/memory_link.h"
#include "tests/nic/wire/faulty_link.h"

namespace sluice::nic {
namespace {

using Frame = std::vector<std::byte>;

constexpr std::uint32_t kIp = 0xc6120002;
constexpr Endpoint kClient = {
    .mac = {2, 0, 0, 0, 0, 9}, .port = 5555, .ip = 0xc6120001};

void Put(Link& link, const Frame& frame) {
  std::ranges::copy(frame, link.Send(frame.size()));
}

Frame Caught(MemoryCable& cable) {
  const Bytes frame = cable.far().Receive()[0];
  return {frame.begin(), frame.end()};
}

Frame Datagram(std::uint16_t port, Bytes payload, std::uint32_t ip = kIp) {
  static MemoryCable cable;
  SendUdp(cable.near(), kClient, {kBroadcast, port, ip}, payload);
  return Caught(cable);
}

// RFC 1071, a byte at a time.
unsigned Checksum(Bytes bytes, unsigned sum = 0) {
  for (std::size_t i = 0; i < bytes.size(); ++i)
    sum += static_cast<unsigned>(bytes[i]) << (i % 2 == 0 ? 8 : 0);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return sum;
}

void SetWord(Frame& frame, std::size_t at, unsigned word) {
  frame[at] = static_cast<std::byte>(word >> 8);
  frame[at + 1] = static_cast<std::byte>(word);
}

// Sets a word of the IP header, and mends its checksum.
Frame WithIpWord(Frame frame, std::size_t at, unsigned word) {
  SetWord(frame, 14 + at, word);
  SetWord(frame, 24, 0);
  SetWord(frame, 24, ~Checksum(Bytes(frame).subspan(14, 20)));
  return frame;
}

TEST(Packets, ChecksumsAreRightAtEveryLength) {
  std::mt19937 random(1);
  for (Frame payload; payload.size() <= 1472;
       payload.push_back(static_cast<std::byte>(random()))) {
    Frame frame = Datagram(9, payload);
    const unsigned length = 8 + payload.size();
    const unsigned pseudo = Checksum(Bytes(frame).subspan(26, 8), 17 + length);
    ASSERT_EQ(Checksum(Bytes(frame).subspan(14, 20)), 0xffffU);
    ASSERT_EQ(Checksum(Bytes(frame).subspan(34, length), pseudo), 0xffffU);
    ASSERT_TRUE(std::ranges::equal(ParsePacket(frame, false).payload, payload));
    if (payload.size() != 10) continue;
    SetWord(frame, 40, pseudo);
    EXPECT_EQ(ParsePacket(frame, /*from_kernel=*/true).kind, Packet::kUdp);
    EXPECT_EQ(ParsePacket(frame, /*from_kernel=*/false).kind, Packet::kDropped);
  }
}

// A card, with a client on its network link.
class CardTest : public testing::Test {
 protected:
  explicit CardTest(unsigned faults = 0)
      : host_end_(host_cable_.near(), faults, 1),
        card_end_(host_cable_.far(), faults, 2) {}

  Nanos PollCard() {
    now_ += 50'000;
    card_.Poll(now_);
    return now_;
  }
  std::uint64_t Count(const std::string& name, ServiceId service = -1) const {
    const Counters all =
        service < 0 ? card_.counters() : card_.counters(service);
    return std::map<std::string, std::uint64_t>(all.begin(), all.end())
        .at(name);
  }

  Card& card() { return card_; }
  Link& client() { return network_.near(); }
  Link& host_link() { return host_end_; }

 private:
  MemoryCable host_cable_;
  MemoryCable network_;
  FaultyLink host_end_;
  FaultyLink card_end_;
  Nanos now_ = 0;
  Card card_{{.ip = kIp,
              .secret = 1,
              .limits = {256, wire::kMaxTasks, 64},
              .blocks = 64},
             card_end_,
             {&network_.far()}};
};

// The host says whatever a test tells it to.
class ScriptedHostTest : public CardTest {
 protected:
  ScriptedHostTest() { Connect(); }

  void Connect() {
    session_.Restart();
    while (!session_.is_open()) Step();
    Say(wire::Service{0, 0, 0, 0, 0, 0, 0, CoreSet::First(2)},
        wire::Service{1, 0, 9000, 100, 0, 0, 0, CoreSet::First(2)});
  }
  template <typename... Records>
  void Say(const Records&... records) {
    (session_.channel().Write(records), ...);
    for (int i = 0; i < 4; ++i) Step();
  }
  void SayUses(TaskId task, const wire::BlockRun& run) {
    session_.channel().Write(wire::Uses{task}, BytesOf(run));
  }
  // The tasks and blocks that the card has named since the last call.
  std::vector<std::uint32_t> Heard() { return std::exchange(heard_, {}); }
  const wire::Session& session() { return session_.channel().session(); }
  bool is_open() const { return session_.is_open(); }

 private:
  void Step() {
    const Nanos now = PollCard();
    for (const Bytes frame : host_link().Receive()) {
      session_.Receive(frame, now,
                       [this]<typename Record>(const Record& record, auto...) {
                         if constexpr (std::is_same_v<Record, wire::Assign>)
                           heard_.push_back(record.task);
                         if constexpr (std::is_same_v<Record, wire::Evict>)
                           heard_.push_back(record.move.block);
                         return true;
                       });
    }
    session_.Send(now);
  }

  HostSession session_{host_link(), 7};
  std::vector<std::uint32_t> heard_;
};

using Ids = std::vector<std::uint32_t>;

TEST_F(ScriptedHostTest, ACompletionReleasesItsSuccessorsWithinTheCredit) {
  Say(wire::Task{5, 0, 0, 0}, wire::Task{6, 0, 0, 1}, wire::Task{7, 1, 0, 0},
      wire::Task{8, 1, 0, 0}, wire::Edge{5, 6}, wire::Edge{6, 7},
      wire::Edge{6, 8}, wire::Release{5}, wire::Release{6}, wire::Release{7},
      wire::Release{8});
  EXPECT_EQ(Heard(), Ids{});
  Say(wire::Credit{2, 0});
  EXPECT_EQ(Heard(), Ids{5});
  Say(wire::Completion{5});
  EXPECT_EQ(Heard(), Ids{7});
  Say(wire::Credit{2, 0});
  EXPECT_EQ(Heard(), Ids{});
  Say(wire::Credit{3, 0});
  EXPECT_EQ(Heard(), Ids{8});
}

TEST_F(ScriptedHostTest, ATaskWaitsForMovesWhichNeedCredit) {
  Say(wire::Cache{{64, 2, 1, cache::PolicyKind::kLru}}, wire::Credit{9, 1});
  SayUses(5, {40, 2, 1});
  SayUses(6, {42, 1, 0});
  Say(wire::Task{5, 0, 0, 0}, wire::Task{6, 0, 0, 0}, wire::Release{5},
      wire::Release{6});
  EXPECT_EQ(Heard(), Ids{40});
  Say(wire::Credit{9, 9}, wire::Evicted{{40, BlockAction::kLoad}});
  EXPECT_EQ(Heard(), Ids{41});
  Say(wire::Evicted{{41, BlockAction::kLoad}});
  EXPECT_EQ(Heard(), Ids{5});
  Say(wire::Completion{5});
  EXPECT_EQ(Heard(), (Ids{40, 42}));
  Say(wire::Evicted{{40, BlockAction::kWriteBack}},
      wire::Evicted{{42, BlockAction::kLoad}});
  EXPECT_EQ(Heard(), Ids{6});
}

TEST_F(ScriptedHostTest, ARecordThatBreaksTheRulesEndsTheSession) {
  std::uint64_t violations = 0;
  const auto expect_refused = [&](const auto&... records) {
    Say(records...);
    EXPECT_FALSE(is_open()) << violations;
    EXPECT_EQ(card().drops()[Drop::kViolation], ++violations);
    Connect();
  };
  const wire::Task task = {1, 0, 0, 0};
  expect_refused(task, task);
  expect_refused(wire::Task{wire::kMaxTasks, 0, 0, 0});
  expect_refused(wire::Task{1, kMaxCores, 0, 0});
  expect_refused(wire::Task{1, -2, 0, 0});
  expect_refused(wire::Task{1, 0, kMaxServices, 0});
  expect_refused(task, wire::Edge{1, 1});
  expect_refused(task, wire::Edge{1, 2});
  expect_refused(task, wire::Release{1}, wire::Release{1});
  expect_refused(task, wire::Completion{1});
  expect_refused(wire::Reply{0, 0, 0});
  expect_refused(wire::Bound{Balancer::kMaxBound + 1});
  expect_refused(wire::Service{0, kPriorities, 0, 0, 0, 0, 0, {}});
  expect_refused(wire::Service{0, 0, 0, 0, INT64_MAX, 0, 0, {}});
  expect_refused(wire::Rearm{kMaxServices});
  const wire::Cache cache = {{64, 2, 1, cache::PolicyKind::kLru}};
  expect_refused(wire::Discard{0, 1});
  expect_refused(cache, wire::Evicted{{1, BlockAction::kEvict}});
  expect_refused(cache, wire::Discard{60, 5});
  expect_refused(cache, cache);
  expect_refused(wire::Cache{{65, 2, 1, cache::PolicyKind::kLru}});
  expect_refused(wire::Assign{1, 0, 0, 0});
}

TEST_F(ScriptedHostTest, BadFramesAreCountedAndChangeNothing) {
  MemoryCable cable;
  const auto control = [&](wire::FrameKind kind, const wire::Session& tags) {
    wire::SendFrame(cable.near(), {.kind = kind, .session = tags});
    return Caught(cable);
  };
  const auto changed = [](Frame frame, std::size_t at) {
    frame[at] ^= std::byte{2};
    return frame;
  };
  const auto cut = [](const Frame& frame, int size) {
    return Frame(frame.begin(), frame.begin() + size);
  };
  const wire::Session old = session();
  Connect();
  const Frame close = control(wire::FrameKind::kClose, session());
  const Frame good = Datagram(9000, Frame(40));
  const auto expect = [&](Link& link, const Frame& frame, Drop reason) {
    const std::uint64_t before = card().drops()[reason];
    Put(link, frame);
    Say();
    EXPECT_EQ(card().drops()[reason], before + 1)
        << kDropNames[static_cast<int>(reason)];
  };
  for (int size = 1; size < std::ssize(good); ++size)
    expect(client(), cut(good, size), Drop::kShort);
  for (int size = 1; size < std::ssize(close); ++size)
    expect(host_link(), cut(close, size), Drop::kShort);
  expect(client(), Frame(kMaxFrame + 1), Drop::kOversized);
  expect(client(), Datagram(9000, Frame(wire::kMaxPayload + 1)),
         Drop::kOversized);
  expect(client(), WithIpWord(good, 6, 0x2000), Drop::kFragmented);
  expect(client(), WithIpWord(good, 6, 0x0001), Drop::kFragmented);
  expect(client(), WithIpWord(good, 0, 0x4400), Drop::kCorrupt);
  expect(client(), changed(good, 22), Drop::kCorrupt);
  expect(client(), changed(good, 50), Drop::kCorrupt);
  expect(client(), Datagram(9000, {}, kIp + 1), Drop::kNotOurs);
  expect(client(), Datagram(9001, {}), Drop::kNoService);
  expect(client(), close, Drop::kWrongLink);
  expect(host_link(), changed(close, 14), Drop::kWrongVersion);
  expect(host_link(), changed(close, 30), Drop::kCorrupt);
  expect(host_link(), control(wire::FrameKind::kData, session()),
         Drop::kReplayed);
  Put(host_link(), control(wire::FrameKind::kHello, {old.host_tag, 0}));
  expect(host_link(), control(wire::FrameKind::kData, old), Drop::kReplayed);
  expect(host_link(), control(wire::FrameKind::kClose, old), Drop::kReplayed);
  EXPECT_TRUE(card().has_session());
  EXPECT_EQ(Count("sessions"), 2U);
  EXPECT_EQ(Count("admitted", 1), 0U);
  Put(client(), good);
  Put(host_link(), close);
  Say();
  EXPECT_FALSE(card().has_session()) << "the intact frame does have its effect";
}

// A real host with four workers, over a faulty link.
class RequestHostTest : public CardTest {
 protected:
  RequestHostTest() : CardTest(/*faults=*/5) {}

  void Configure(const std::vector<HostService>& services) {
    ASSERT_TRUE(host_.Configure(services, 1));
    RunUntil([&] { return host_.ready(); });
  }

  template <typename Done>
  void RunUntil(Done done, bool working = true) {
    for (int step = 0; !done(); ++step) {
      ASSERT_LT(step, 200'000);
      const Nanos now = PollCard();
      for (const Bytes frame : host_link().Receive()) host_.Receive(frame, now);
      host_.HandOut();
      for (Worker& worker : workers_) {
        if (working) worker.Step();
      }
      host_.Send(now);
      for (const Bytes frame : client().Receive()) {
        const Packet packet = ParsePacket(frame, false);
        ASSERT_EQ(packet.to.port, kClient.port);
        ASSERT_EQ(packet.to.mac, kClient.mac);
        answers_.emplace(packet.from.port,
                         Stamp::Read(packet.payload)->intended);
      }
    }
  }

  void Ask(std::uint16_t port, int count) {
    for (int i = 0; i < count; ++i)
      Put(client(), Datagram(port, BytesOf(Stamp{.intended = i})));
  }

  RequestHost& host() { return host_; }
  const std::multimap<int, Nanos>& answers() const { return answers_; }

 private:
  std::vector<Worker> workers_ = std::vector<Worker>(4);
  RequestHost host_{
      host_link(), 1, {&workers_[0], &workers_[1], &workers_[2], &workers_[3]}};
  std::multimap<int, Nanos> answers_;
};

TEST_F(RequestHostTest, EveryRequestIsAnsweredOnceFromItsPort) {
  Configure({{.udp_port = 53, .config = {.cores = CoreSet::First(4)}},
             {.udp_port = 80,
              .config = {.priority = 1, .cores = CoreSet::First(1)}}});
  Ask(53, 100);
  Ask(80, 100);
  RunUntil([&] { return answers().size() == 200; });
  EXPECT_EQ(std::set(answers().begin(), answers().end()).size(), 200U);
  EXPECT_EQ(answers().count(53), 100U);
  EXPECT_EQ(host().served(), 200U);
  EXPECT_GT(Count("retransmissions"), 0U);
}

TEST_F(RequestHostTest, HintsMoveCoresAndReachAnIdleHost) {
  Configure({{.udp_port = 53,
              .config = {.epoch = 100'000},
              .least_cores = 1,
              .most_cores = 3}});
  EXPECT_EQ(Count("cores", 0), 1U);
  Ask(53, 50);
  RunUntil([&] { return Count("cores", 0) == 3; }, /*working=*/false);
  RunUntil([&] { return answers().size() == 50; });
  RunUntil([&] { return Count("cores", 0) == 1; });
  EXPECT_EQ(host().cores(0).size(), 1);
}

TEST_F(RequestHostTest, GraphsFinishAndANewSessionFollowsALostOne) {
  Configure({{.config = {.cores = CoreSet::First(4)}}});
  for (const TaskGraph& graph : {TaskGraph::Chain(9), TaskGraph::Wavefront(5),
                                 TaskGraph::Tree(8), TaskGraph::ForkJoin(6)}) {
    ASSERT_TRUE(host().SubmitGraph(graph, 0, 0, 0));
  }
  RunUntil([&] { return host().unfinished_graphs() == 0; });
  EXPECT_EQ(host().served(), 9U + 25 + 15 + 8);
  EXPECT_EQ(host().graph_latency().count(), 4U);
  card().EndSession();
  RunUntil([&] { return Count("sessions") == 2 && host().ready(); });
}

}  // namespace
}  // namespace sluice::nic
