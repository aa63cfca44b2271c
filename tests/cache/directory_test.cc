#include "cache/directory.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "cache/size.h"

namespace sluice::cache {
namespace {

using Accesses = std::vector<Access>;
using enum Mode;

// Two tiers that hold a version number for each block, and a scheduler that
// runs random tasks on them, several at once and out of order.
class Model {
 public:
  Model(unsigned seed, PolicyKind policy)
      : random_(seed),
        budget_(12 + Below(60)),
        is_cyclic_(seed % 2 == 0),
        directory_({.budget = budget_,
                    .blocks = kBlocks,
                    .tasks = kWindow,
                    .accesses = 2 * kWindow,
                    .history = 128},
                   policy) {
    for (BlockId block = 0; block < kBlocks; ++block) {
      bytes_.push_back(1 + Below(3));
      directory_.Define(block, bytes_[block], block % 3 > 0);
    }
  }

  void Step() {
    const std::size_t pick = Below(window_.size() + 1);
    const unsigned action = Below(10);
    if (pick == window_.size() || action < 3) return Announce();
    Task& task = window_[pick];
    if (task.is_running) return Finish(pick);
    if (action == 3) return Obey(directory_.Prefetch(task.id));
    if (const BlockId block = Below(kBlocks); action == 4 && !IsPinned(block)) {
      Obey(directory_.Evict(block));
      EXPECT_FALSE(upper_.contains(block));
    }
    if (IsReady(pick)) Start(task);
  }

  int finished() const { return finished_; }

 private:
  static constexpr BlockId kBlocks = 30;
  static constexpr TaskId kWindow = 12;

  struct Task {
    TaskId id;
    Accesses accesses;
    // What its reads must see, in a serial run. A discarded block has no
    // version.
    std::map<BlockId, int> expected{};
    int version = 0;
    bool is_running = false;
  };

  unsigned Below(std::size_t count) { return random_() % count; }

  static bool Names(const Task& task, BlockId block) {
    return std::ranges::count(task.accesses, block, &Access::block) > 0;
  }

  bool IsPinned(BlockId block) const {
    return std::ranges::any_of(window_, [&](const Task& task) {
      return task.is_running && task.accesses[0].mode != kDiscard &&
             Names(task, block);
    });
  }

  // Whether the first task in the window to name the block ignores its data.
  bool IsDead(BlockId block) const {
    const auto task = std::ranges::find_if(
        window_, [&](const Task& t) { return Names(t, block); });
    return task != window_.end() &&
           std::ranges::none_of(task->accesses, [&](Access a) {
             return a.block == block && Reads(a.mode);
           });
  }

  bool IsReady(std::size_t place) const {
    for (const Access& mine : window_[place].accesses) {
      for (const Task& earlier : std::span(window_).first(place)) {
        for (const Access& theirs : earlier.accesses) {
          if (theirs.block == mine.block &&
              (theirs.mode != kRead || mine.mode != kRead))
            return false;
        }
      }
    }
    return true;
  }

  void Announce() {
    TaskId id = 0;
    while (std::ranges::count(window_, id, &Task::id) > 0) ++id;
    if (id == kWindow) return;
    // A cyclic program now and then does something else, to mislead a forecast.
    std::minstd_rand choice(
        is_cyclic_ && Below(30) > 0 ? 1 + 7919 * (announced_ % 20) : random_());
    Task task = {id, {}};
    const bool discards = choice() % 8 == 0;
    for (unsigned n = 1 + choice() % 4; n > 0; --n) {
      task.accesses.push_back(
          {static_cast<BlockId>(choice() % kBlocks),
           discards
               ? kDiscard
               : std::array{kRead, kRead, kUpdate, kOverwrite}[choice() % 4]});
    }
    if (!directory_.Announce(id, task.accesses)) return;
    task.version = ++announced_;
    for (const auto& [block, mode] : task.accesses) {
      if (Reads(mode) && serial_[block] >= 0)
        task.expected[block] = serial_[block];
    }
    for (const auto& [block, mode] : task.accesses) {
      if (mode != kRead) serial_[block] = discards ? -1 : task.version;
    }
    window_.push_back(task);
  }

  void Obey(Directory::Commands commands) {
    for (const auto& [kind, block] : commands) {
      const bool evicts = kind == Command::kDrop || kind == Command::kWriteBack;
      ASSERT_EQ(upper_.contains(block), evicts);
      EXPECT_FALSE(IsPinned(block));
      if (kind == Command::kWriteBack || kind == Command::kLoad) {
        EXPECT_FALSE(IsDead(block));
      }
      if (kind == Command::kWriteBack) {
        EXPECT_NE(lower_[block], upper_[block]) << "it was clean";
        lower_[block] = upper_[block];
      }
      if (evicts) upper_.erase(block);
      if (!evicts) upper_[block] = kind == Command::kLoad ? lower_[block] : -1;
      resident_ += evicts ? -bytes_[block] : bytes_[block];
      EXPECT_LE(resident_, budget_);
    }
    EXPECT_EQ(directory_.resident_bytes(), resident_);
  }

  void Start(Task& task) {
    std::uint64_t needed = 0;
    for (BlockId block = 0; block < kBlocks; ++block)
      needed += IsPinned(block) || (task.accesses[0].mode != kDiscard &&
                                    Names(task, block))
                    ? bytes_[block]
                    : 0;
    const std::uint64_t loaded =
        directory_.counts().bytes_loaded + directory_.MissingBytes(task.id);
    const auto commands = directory_.Acquire(task.id);
    ASSERT_EQ(commands.has_value(), needed <= budget_);
    if (!commands) return;
    Obey(*commands);
    EXPECT_EQ(directory_.counts().bytes_loaded, loaded);
    task.is_running = true;
  }

  void Finish(std::size_t place) {
    const Task& task = window_[place];
    for (const auto& [block, version] : task.expected)
      EXPECT_EQ(upper_.at(block), version);
    for (const auto& [block, mode] : task.accesses) {
      if (Writes(mode)) upper_.at(block) = task.version;
    }
    directory_.Finish(task.id);
    window_.erase(window_.begin() + static_cast<int>(place));
    ++finished_;
  }

  std::mt19937 random_;
  const std::uint64_t budget_;
  const bool is_cyclic_;
  Directory directory_;
  std::vector<std::uint64_t> bytes_;
  std::vector<Task> window_;
  std::map<BlockId, int> upper_;
  std::map<BlockId, int> lower_;
  std::map<BlockId, int> serial_;
  std::uint64_t resident_ = 0;
  int announced_ = 0;
  int finished_ = 0;
};

TEST(Directory, KeepsPinsDataAndBudgetUnderEveryPolicy) {
  for (const std::string_view name : kPolicyNames) {
    for (unsigned seed = 0; seed < 30 && !HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << name << " " << seed);
      Model model(seed, *FindPolicy(name));
      for (int step = 0; step < 3000 && !HasFailure(); ++step) model.Step();
      EXPECT_GT(model.finished(), 200);
    }
  }
}

// Blocks 0, 1 and 2 are read in turn, and fill the cache. Then block 3 is read,
// with `later` in the window behind it.
class FullCache {
 public:
  FullCache(PolicyKind policy, const std::vector<Accesses>& later,
            Mode first_mode = kRead)
      : directory_({.budget = 3,
                    .blocks = 8,
                    .tasks = 16,
                    .accesses = 32,
                    .history = 32},
                   policy) {
    for (BlockId block = 0; block < 8; ++block)
      directory_.Define(block, 1, true);
    for (BlockId block = 0; block < 4; ++block)
      directory_.Announce(block,
                          Accesses{{block, block == 0 ? first_mode : kRead}});
    for (TaskId task = 0; task < later.size(); ++task)
      directory_.Announce(4 + task, later[task]);
    for (TaskId task = 0; task < 3; ++task) {
      directory_.Acquire(task);
      directory_.Finish(task);
    }
  }

  BlockId Victim() { return directory_.Acquire(3)->front().block; }
  Directory& directory() { return directory_; }

 private:
  Directory directory_;
};

TEST(Policy, EachEvictsByItsOwnRule) {
  // Block 1 has one reader. Block 2 has two, which also need what is not here.
  const std::vector<Accesses> later = {
      {{1}}, {{2}, {4}}, {{2}, {5}}, {{0}}, {{0}}};
  EXPECT_EQ(FullCache(PolicyKind::kLru, {{{0}}}).Victim(), 0);
  EXPECT_EQ(FullCache(PolicyKind::kLrc, later).Victim(), 1);
  EXPECT_EQ(FullCache(PolicyKind::kLerc, later).Victim(), 2);
  EXPECT_EQ(FullCache(PolicyKind::kDistance, later).Victim(), 0);
  EXPECT_EQ(FullCache(PolicyKind::kDistance, {{{0}}, {{2}}, {{1}}}).Victim(),
            1);
  // Block 0 is a little farther off, but would have to be written back.
  EXPECT_EQ(FullCache(PolicyKind::kDistance, later, kUpdate).Victim(), 0);
  EXPECT_EQ(FullCache(PolicyKind::kAuto, {{{1}}, {{4}}, {{2}}, {{0}}}, kUpdate)
                .Victim(),
            2);
}

TEST(Policy, DeadBlocksGoFirst) {
  for (const std::string_view name : kPolicyNames) {
    EXPECT_EQ(FullCache(*FindPolicy(name), {{{1, kOverwrite}}, {{1}}}).Victim(),
              1);
    EXPECT_EQ(FullCache(*FindPolicy(name), {{{1, kDiscard}}}).Victim(), 1);
  }
}

TEST(Directory, PrefetchesOnlyInPlaceOfWhatIsNeededLater) {
  FullCache cache(PolicyKind::kAuto, {{{0}, {1}}, {{4}}, {{2}}});
  const Directory::Commands commands = cache.directory().Prefetch(3);
  ASSERT_EQ(commands.size(), 2);
  EXPECT_EQ(commands[0].block, 2);
  EXPECT_EQ(cache.directory().MissingBytes(3), 0);
  EXPECT_TRUE(cache.directory().Prefetch(5).empty());
}

TEST(Directory, SaysWhatATaskTooLargeNeeds) {
  FullCache cache(PolicyKind::kAuto, {{{4}, {5}, {6}, {7}, {7, kUpdate}}});
  EXPECT_FALSE(cache.directory().Acquire(4));
  EXPECT_EQ(cache.directory().Footprint(4), 4);
}

TEST(Size, ReadsAsPeopleType) {
  EXPECT_EQ(ParseSize("4096"), 4096);
  EXPECT_EQ(ParseSize("256M"), 256 << 20);
  EXPECT_EQ(ParseSize(" 256 MiB "), 256 << 20);
  EXPECT_EQ(ParseSize("1.5g"), 3 << 29);
  EXPECT_EQ(ParseSize("2 kB"), 2000);
  EXPECT_EQ(ParseSize("8e9"), 8'000'000'000);
  for (const char* bad :
       {"", "M", "-1", "1,5G", "1 5", "3x", "1MM", "nan", "inf", "1e30"})
    EXPECT_EQ(ParseSize(bad), std::nullopt) << bad;
}

}  // namespace
}  // namespace sluice::cache
