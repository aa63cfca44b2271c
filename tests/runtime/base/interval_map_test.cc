#include "runtime/base/interval_map.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace sluice::runtime {
namespace {

TEST(IntervalSet, BehavesAsASetOfBytes) {
  constexpr int kSize = 48;
  using Bits = std::bitset<kSize>;
  const auto bits = [](const Interval& bytes) {
    return Bits((1ULL << bytes.end) - (1ULL << bytes.begin));
  };
  std::mt19937 random(1);
  const auto draw = [&] {
    const std::uintptr_t begin = random() % (kSize - 8);
    return Interval{begin, begin + 1 + (random() % 8)};
  };
  IntervalSet set;
  Bits model;
  for (int step = 0; step < 5000; ++step) {
    const Interval changed = draw();
    const bool adds = random() % 2 == 0;
    adds ? set.Add(changed) : set.Remove(changed);
    model = adds ? model | bits(changed) : model & ~bits(changed);

    const Interval asked = draw();
    Bits gaps;
    set.ForEachGap(asked, [&](const Interval& gap) { gaps |= bits(gap); });
    ASSERT_EQ(gaps, bits(asked) & ~model);
    ASSERT_EQ(set.CountIn(asked), (bits(asked) & model).count());
    ASSERT_EQ(set.Overlaps(asked), (bits(asked) & model).any());
  }
}

}  // namespace
}  // namespace sluice::runtime
