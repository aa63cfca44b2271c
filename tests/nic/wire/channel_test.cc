#include "nic/wire/channel.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "nic/wire/memory_link.h"
#include "tests/nic/wire/faulty_link.h"

namespace sluice::nic::wire {
namespace {

// Sends numbered records of many sizes, and expects the same.
class Side {
 public:
  static constexpr std::uint32_t kRecords = 5000;

  Side(Link& link, unsigned faults, unsigned seed)
      : link_(link, faults, seed), random_(seed) {
    channel_.Open({1, 2}, kBroadcast);
  }

  void Step(Nanos now) {
    for (const Bytes bytes : link_.Receive()) {
      if (const std::optional<Frame> frame = ParseFrame(bytes, drops_))
        channel_.Receive(*frame,
                         [this](Bytes records) { return Take(records); });
    }
    for (unsigned left = random_() % 40;
         left > 0 && written_ < kRecords && channel_.free_frames() > 0;
         --left) {
      channel_.Write(Reply{written_, 0, 0}, PayloadOf(written_));
      ++written_;
    }
    channel_.Send(now);
    link_.Flush();
  }

  bool done() const { return taken_ == kRecords && channel_.all_acked(); }
  const Channel& channel() const { return channel_; }
  const Drops& drops() const { return drops_; }

 private:
  static std::vector<std::byte> PayloadOf(std::uint32_t number) {
    return std::vector<std::byte>(number % 7 == 0 ? kMaxPayload : number % 200,
                                  static_cast<std::byte>(number));
  }

  bool Take(Bytes records) {
    return ReadRecords<Reply>(
        records, [this](const Reply& reply, Bytes payload) {
          EXPECT_EQ(reply.request, taken_);
          return std::ranges::equal(payload, PayloadOf(taken_++));
        });
  }

  FaultyLink link_;
  std::mt19937 random_;
  Drops drops_;
  Channel channel_{link_, drops_};
  std::uint32_t written_ = 0;
  std::uint32_t taken_ = 0;
};

TEST(Channel, EachRecordArrivesOnceAndInOrderWhateverTheLinkDoes) {
  for (const unsigned faults : {0, 2, 10, 30}) {
    MemoryCable cable;
    Side near(cable.near(), faults, 1);
    Side far(cable.far(), faults, 2);
    for (int step = 0; !near.done() || !far.done(); ++step) {
      ASSERT_LT(step, 1'000'000) << faults;
      near.Step(step * Nanos{200'000});
      far.Step(step * Nanos{200'000});
      ASSERT_TRUE(near.channel().is_open() && far.channel().is_open());
    }
    EXPECT_EQ(near.channel().retransmissions() > 0, faults > 0);
    EXPECT_EQ(far.drops()[Drop::kReplayed] > 0, faults > 0);
    EXPECT_EQ(far.drops()[Drop::kCorrupt] > 0, faults > 0);
  }
}

// The example in docs/protocol.md.
TEST(Channel, VersionOneIsTheseBytes) {
  MemoryCable cable;
  Drops drops;
  Channel channel(cable.near(), drops);
  channel.Open({0x0a, 0x0b}, cable.far().mac());
  channel.Write(Task{.task = 7, .preferred = -1, .service = 3, .join = 0});
  channel.Send(0);
  std::string hex;
  for (const std::byte byte : cable.far().Receive()[0]) {
    for (const int shift : {4, 0})
      hex += "0123456789abcdef"[static_cast<int>(byte) >> shift & 15];
  }
  EXPECT_EQ(hex,
            "02000000000202000000000188b5"
            "01020c0000000a0000000b0000000000000000000000"
            "0400080007000000ffff0300"
            "b70cd9f0");
  EXPECT_EQ(
      (std::array{sizeof(Service), sizeof(Bound), sizeof(Credit), sizeof(Edge),
                  sizeof(Release), sizeof(Completion), sizeof(Reply),
                  sizeof(Rearm), sizeof(Evicted), sizeof(Assign),
                  sizeof(Request), sizeof(Hint), sizeof(Evict), sizeof(Cache),
                  sizeof(Uses), sizeof(Discard)}),
      (std::array<std::size_t, 16>{72, 4, 8, 8, 4, 4, 12, 4, 8, 8, 12, 4, 8, 16,
                                   4, 8}));
}

}  // namespace
}  // namespace sluice::nic::wire
