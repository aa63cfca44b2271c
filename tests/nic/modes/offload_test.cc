// The offload home, with a real card at the far end of a faulty link.
#include <gtest/gtest.h>

#include "nic/base/clock.h"
#include "nic/card/card.h"
#include "nic/host/card_relay.h"
#include "nic/wire/memory_link.h"
#include "tests/nic/modes/random_graphs.h"
#include "tests/nic/wire/faulty_link.h"

namespace sluice::nic {
namespace {

class Offload {
 public:
  explicit Offload(unsigned faults, Nanos patience = 60'000'000'000)
      : host_end_(cable_.near(), faults, 1),
        card_end_(cable_.far(), faults, 2),
        relay_(host_end_, 1, patience, counts_) {
    host_end_.OnReceive([this] {
      if (counts_.tasks < dies_after_) card_.Poll(Now());
    });
    EXPECT_TRUE(relay_.Connect());
  }

  void DieAfter(std::uint64_t tasks) { dies_after_ = tasks; }
  Relay* relay() { return &relay_; }
  const RelayCounts& counts() const { return counts_; }

 private:
  MemoryCable cable_;
  FaultyLink host_end_;
  FaultyLink card_end_;
  Card card_{{}, card_end_, {}};
  std::uint64_t dies_after_ = UINT64_MAX;
  RelayCounts counts_;
  CardRelay relay_;
};

TEST(Offload, TheCardDispatchesEveryTaskOnceDespiteFaults) {
  for (const auto& [workers, faults] :
       {std::pair(0, 0U), {3, 0U}, {1, 3U}, {2, 10U}}) {
    Offload offload(faults);
    const int tasks = RunRandomGraphs({.workers = workers,
                                       .relay = offload.relay(),
                                       .rounds = faults == 0 ? 20 : 2});
    EXPECT_EQ(offload.counts().tasks, tasks);
    EXPECT_FALSE(offload.counts().taken_over);
  }
}

TEST(Offload, TheHostFinishesWheneverTheCardDies) {
  for (const int tasks : {0, 1, 7, 100, 333, 1000}) {
    Offload offload(/*faults=*/0, /*patience=*/20'000'000);
    offload.DieAfter(tasks);
    const int all = RunRandomGraphs(
        {.workers = tasks % 3, .relay = offload.relay(), .rounds = 10});
    EXPECT_TRUE(offload.counts().taken_over);
    EXPECT_LT(offload.counts().tasks, all);
  }
}

TEST(Offload, TheCardPagesDespiteFaultsAndTheHostAfterIt) {
  for (const unsigned faults : {0U, 5U}) {
    Offload offload(faults);
    const int tasks = RunRandomGraphs(
        {.workers = 1, .relay = offload.relay(), .rounds = 1, .budget = 6});
    EXPECT_EQ(offload.counts().tasks, tasks);
    EXPECT_FALSE(offload.counts().taken_over);
  }
  Offload offload(/*faults=*/0, /*patience=*/20'000'000);
  offload.DieAfter(50);
  RunRandomGraphs({.workers = 1,
                   .relay = offload.relay(),
                   .rounds = 3,
                   .budget = 6,
                   .card_may_die = true});
  EXPECT_TRUE(offload.counts().taken_over);
}

// A card that repeats a choice, or names a task or a core at random.
class LyingRelay final : public Relay {
 public:
  explicit LyingRelay(unsigned seed) : random_(seed) {}

  void SetService(ServiceId /*service*/, int /*priority*/,
                  const CoreSet& /*cores*/) override {}
  void Add(ServiceId /*service*/, const NewTask& task) override {
    added_.push_back(task.id);
  }
  void Link(const Edge& /*edge*/) override {}
  void Release(TaskId /*task*/) override {}
  void Complete(TaskId /*task*/) override {}
  std::optional<std::span<Assignment>> Exchange(bool /*owed*/) override {
    if (added_.empty()) return std::span<Assignment>();
    choice_ = {added_[random_() % 3 % added_.size()],
               static_cast<CoreId>(random_() % 4), false};
    return std::span(&choice_, 1);
  }
  void Abandon() override { ++abandoned_; }

  int abandoned() const { return abandoned_; }

 private:
  std::mt19937 random_;
  std::vector<TaskId> added_;
  Assignment choice_ = {};
  int abandoned_ = 0;
};

TEST(Offload, AWrongChoiceIsNeverFollowed) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    LyingRelay relay(seed);
    RunRandomGraphs({.workers = 1, .relay = &relay, .rounds = 2});
    EXPECT_EQ(relay.abandoned(), 1);
  }
}

}  // namespace
}  // namespace sluice::nic
