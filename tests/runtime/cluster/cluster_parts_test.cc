// The cluster's geometry, directory, messages and planner, without MPI.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "runtime/cluster/command.h"
#include "runtime/cluster/holders.h"
#include "runtime/cluster/rank_cache.h"

namespace sluice::runtime {
namespace {

using placement::Box;
using placement::CallKind;
using placement::Point;
using placement::SpreadCall;

constexpr std::uintptr_t kBase = 1 << 20;

std::set<std::uintptr_t> BytesOf(const Intervals& intervals) {
  std::set<std::uintptr_t> bytes;
  for (auto [at, end] : intervals) {
    while (at < end) bytes.insert(at++);
  }
  return bytes;
}

TEST(Pattern, HoldsEveryByteThatABoxTouches) {
  std::mt19937 random(1);
  const auto between = [&](long least, long most) {
    return least + static_cast<long>(random() % (most - least + 1));
  };
  for (int round = 0; round < 1500; ++round) {
    const unsigned long tooth = kBase + between(-90, 90);
    const sluice_comb comb = {tooth, tooth + between(1, 9), between(-24, 24)};
    sluice_span span = {kBase, kBase + between(1, 60), {}, 1};
    Point extent;
    Box box;
    for (int d = 0; d < 3; ++d) {
      span.step[d] = between(-2, 2) * between(0, 70);
      extent[d] = between(1, 4);
      box.lo[d] = between(0, extent[d] - 1);
      box.hi[d] = between(box.lo[d] + 1, extent[d]);
    }
    const Pattern pattern(span, &comb, extent);
    Intervals listed;
    pattern.List(box, listed);
    Normalize(listed);
    ASSERT_TRUE(
        pattern.access().Touched(box).Contains(Hull(listed[0], listed.back())));
    const std::set<std::uintptr_t> bytes = BytesOf(listed);
    for (unsigned long byte = span.begin; byte < span.end; ++byte) {
      const long period = std::abs(comb.period);
      if (period != 0 &&
          (byte + (200 * period) - tooth) % period >= comb.end - tooth)
        continue;
      for (long i = 0; i < 64; ++i) {
        std::uintptr_t moved = byte;
        for (int d = 0; d < 3; ++d) {
          moved += span.step[d] *
                   std::min(box.lo[d] + ((i >> (2 * d)) & 3), box.hi[d] - 1);
        }
        ASSERT_TRUE(bytes.contains(moved)) << round;
      }
    }
  }
}

TEST(Pattern, AColumnIsOnlyItsOwnBytes) {
  // Iteration j goes down column j of 3 rows of 10 floats.
  const sluice_span span = {kBase, kBase + 84, {4, 0, 0}, 1};
  const sluice_comb comb = {kBase, kBase + 4, 40};
  const Point extent = {10, 1, 1};
  const Pattern pattern(span, &comb, extent);
  Intervals listed;
  pattern.List({{5, 0, 0}, {10, 1, 1}}, listed);
  EXPECT_EQ(listed, Intervals({{kBase + 20, kBase + 40},
                               {kBase + 60, kBase + 80},
                               {kBase + 100, kBase + 120}}));
  EXPECT_EQ(FindSplits({&pattern, 1}, extent), 1U);
  EXPECT_EQ(pattern.Describe().period[0], 40);
  const Pattern without(span, nullptr, extent);
  EXPECT_EQ(FindSplits({&without, 1}, extent), 0U);
}

TEST(Pattern, PastItsLimitItFillsGaps) {
  for (const long count : {Pattern::kMaxRuns, Pattern::kMaxRuns + 1}) {
    Intervals listed;
    Pattern({kBase, kBase + 4, {8, 0, 0}, 0}, nullptr, {count, 1, 1})
        .List({{}, {count, 1, 1}}, listed);
    EXPECT_EQ(listed.size(), count == Pattern::kMaxRuns ? count : 1);
    EXPECT_EQ(listed.back().end, kBase + (8 * count) - 4);
  }
}

TEST(Holders, AgreeWithATableOfBytes) {
  std::mt19937 random(2);
  Holders holders;
  std::array<Held, 41> table = {};
  for (int round = 0; round < 3000; ++round) {
    const auto [begin, end] = std::minmax({random() % 41, random() % 41});
    const RankSet bit = Only(static_cast<int>(random() % 3));
    const auto change = [&](const Held& held) {
      return Held{round % 3 == 0 ? bit : held.ranks | bit};
    };
    holders.Update({begin, end}, change);
    for (auto at = begin; at < end; ++at) table[at] = change(table[at]);
    std::size_t runs = 0;
    holders.ForEach({0, table.size()}, [&](Interval run, const Held& held) {
      ++runs;
      EXPECT_TRUE(run.begin == 0 || table[run.begin - 1] != held);
      while (run.begin < run.end) ASSERT_EQ(table[run.begin++], held);
    });
    ASSERT_EQ(holders.size(), runs);
  }
}

TEST(Command, ABlockOfAMatrixIsShortAndComesBackTheSame) {
  Command sent = {.head = {.kind = Command::kSend, .peer = 3},
                  .bytes = {{5, 9}}};
  for (std::uintptr_t row = 1; row <= 1000; ++row)
    sent.bytes.push_back({row * 100, (row * 100) + 30});
  sent.bytes.push_back({200000, 200030});
  Message message;
  PutCommand(sent, message);
  EXPECT_LT(message.size(), 200);
  MessageReader reader(message);
  const Command taken = TakeCommand(reader);
  EXPECT_TRUE(reader.empty());
  EXPECT_EQ(taken.head.peer, 3);
  EXPECT_EQ(taken.bytes, sent.bytes);
}

TEST(RankCache, StaysWithinItsBudgetAndKeepsWhatIsAsked) {
  constexpr std::uintptr_t kBlock = 64 << 10;
  std::mt19937 random(3);
  RankCache cache(8 * kBlock, cache::PolicyKind::kAuto);
  std::set<std::uintptr_t> resident;
  for (int round = 0; round < 1500; ++round) {
    const std::uintptr_t block = random() % 2000;
    const Intervals asked = {{block * kBlock, (block + 1) * kBlock}};
    ASSERT_EQ(cache.Needs(asked), kBlock);
    for (std::uintptr_t at = asked[0].begin; at < asked[0].end; at += 4096)
      resident.insert(at);
    for (const Interval& gone : cache.Admit(asked)) {
      ASSERT_FALSE(gone.Overlaps(asked[0]));
      resident.erase(resident.lower_bound(gone.begin),
                     resident.lower_bound(gone.end));
    }
    ASSERT_LE(resident.size() * 4096, cache.budget());
  }
}

// A heavy op that goes by the batch and needs all weights, their gradient from
// two factors, and the update.
std::vector<CallKind> PlanLayer(std::uint64_t factor_bytes, double seconds,
                                bool drains = false) {
  constexpr std::uint64_t kWeights = 16 << 20;
  const auto tensor = [](std::uint64_t number, std::uint64_t size, bool writes,
                         bool is_dealt) {
    return SpreadCall::Touch{
        .begin = number << 40,
        .end = (number << 40) + size,
        .writes = writes,
        .period = {is_dealt ? static_cast<double>(size) : 0}};
  };
  std::vector<SpreadCall> calls;
  for (int step = 0; step < 50; ++step) {
    calls.push_back({0,
                     {tensor(0, kWeights, false, false),
                      tensor(1, factor_bytes, true, true)}});
    calls.push_back({1,
                     {tensor(1, factor_bytes, false, false),
                      tensor(2, kWeights, true, true)}});
    calls.push_back(
        {2,
         {tensor(2, kWeights, false, true), tensor(0, kWeights, true, true)}});
    if (drains) calls.push_back({SpreadCall::kDrain, {}});
  }
  constexpr unsigned kAny =
      1U | 1U << placement::kEverywhere | 1U << placement::kOnRoot;
  // The gradient's work grows with its factors.
  std::vector<CallKind> kinds = {
      {seconds, {1024, 1, 1}, kAny},
      {static_cast<double>(factor_bytes) * 4e-8, {1024, 1, 1}, kAny},
      {1e-3, {1024, 1, 1}, kAny}};
  ChooseLayouts(calls, kinds, {4, {2e-5, 1e-9}}, 1e7);
  return kinds;
}

TEST(Layouts, MoveAProductOrItsFactorsWhicheverIsLess) {
  const std::vector<CallKind> thin = PlanLayer(64 << 10, 1);
  EXPECT_EQ(thin[0].layout, 0);
  EXPECT_EQ(thin[1].layout, placement::kEverywhere);
  EXPECT_EQ(thin[2].layout, placement::kEverywhere);
  for (const CallKind& kind : PlanLayer(32 << 20, 1)) EXPECT_EQ(kind.layout, 0);
}

TEST(Layouts, StayAtHomeWhereMovingCostsMoreThanItSaves) {
  for (const CallKind& kind : PlanLayer(1 << 10, 1e-4, /*drains=*/true))
    EXPECT_EQ(kind.layout, placement::kOnRoot);
}

}  // namespace
}  // namespace sluice::runtime
