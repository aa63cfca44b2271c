#include "runtime/memory/large_blocks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace sluice::runtime {
namespace {

using testing::ElementsAre;

class LargeBlocksTest : public testing::Test {
 protected:
  static constexpr std::size_t kSize = 40 << 20;

  LargeBlocksTest() { freed.clear(); }

  // After that size has been freed, and then asked for.
  void Keep(std::size_t count, std::size_t size = kSize) {
    ASSERT_FALSE(cache.Keep(starts.data(), size));
    ASSERT_FALSE(cache.Keep(&starts[1], size));
    ASSERT_EQ(cache.Take(size), nullptr);
    for (std::size_t i = 0; i < count; ++i)
      ASSERT_TRUE(cache.Keep(&starts[i], size));
  }

  static inline std::vector<void*> freed;
  std::array<char, 40> starts = {};
  LargeBlocks cache{[](void* block) { freed.push_back(block); }};
};

TEST_F(LargeBlocksTest, GivesTheLatestBlockOfASizeThatRecurs) {
  Keep(2);
  EXPECT_EQ(cache.Take(kSize + 1), nullptr);
  EXPECT_EQ(cache.Take(kSize / 2), nullptr);
  EXPECT_EQ(cache.Take(kSize), &starts[1]);
  EXPECT_EQ(cache.Take(kSize - 100), starts.data());
  EXPECT_EQ(cache.Take(kSize), nullptr);
}

TEST_F(LargeBlocksTest, FreesAsMuchAsTheHeapGrowsDownToItsSlack) {
  Keep(4);
  for (int request = 0; request < 40; ++request) cache.MakeRoom(kSize / 40);
  EXPECT_THAT(freed, ElementsAre(starts.data()));
  cache.MakeRoom(100 * kSize);
  EXPECT_THAT(freed, ElementsAre(starts.data(), &starts[1], &starts[2]));
}

TEST_F(LargeBlocksTest, BoundsItsBlocksAndItsBytes) {
  Keep(LargeBlocks::kMostBlocks + 1, 1 << 20);
  EXPECT_THAT(freed, ElementsAre(starts.data()));
  cache.Empty();
  freed.clear();
  Keep(3, LargeBlocks::kMostBytes / 2);
  EXPECT_THAT(freed, ElementsAre(starts.data()));
}

TEST_F(LargeBlocksTest, PassesOnBothOfTwoFrees) {
  Keep(1);
  EXPECT_FALSE(cache.Keep(starts.data(), kSize));
  EXPECT_THAT(freed, ElementsAre(starts.data()));
}

}  // namespace
}  // namespace sluice::runtime
