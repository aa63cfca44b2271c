#include "runtime/memory/block_cache.h"

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace sluice::runtime {
namespace {

// Laid out as glibc's are, which a sanitizer's are not.
struct FakeBlock {
  std::size_t header;
  void* first_word = nullptr;
  void* second_word = nullptr;
  std::size_t third_word = 0;
};

int blocks_freed = 0;
void CountFree(void* /*block*/) { ++blocks_freed; }

TEST(BlockCache, GivesABlockOnlyForSizesThatItHolds) {
  const auto cache = std::make_unique<BlockCache>();
  FakeBlock block = {.header = 112 | 1};
  ASSERT_TRUE(cache->Keep(&block.first_word, CountFree));
  EXPECT_EQ(cache->Take(105), nullptr);
  EXPECT_EQ(cache->Take(88), nullptr);
  EXPECT_EQ(cache->Take(SIZE_MAX), nullptr);
  EXPECT_EQ(cache->Take(104), &block.first_word);
  EXPECT_EQ(cache->Take(104), nullptr);
}

TEST(BlockCache, MovesOnlyARoomyMappedBlockToACacheLine) {
  alignas(64) std::array<std::size_t, 16> words = {0, 8192 | 2};
  EXPECT_EQ(BlockCache::OnCacheLine(&words[2], 8000), &words[2]);
  ASSERT_EQ(BlockCache::OnCacheLine(&words[2], 4096), &words[8]);
  EXPECT_EQ(words[6], 48);
  EXPECT_EQ(words[7], (8192 - 48) | 2);
  words[1] = 8192 | 1;
  EXPECT_EQ(BlockCache::OnCacheLine(&words[2], 4096), &words[2]);
}

TEST(BlockCache, RefusesMappedAndLargeBlocks) {
  const auto cache = std::make_unique<BlockCache>();
  FakeBlock mapped = {.header = 4096 | 2};
  FakeBlock large = {.header = 1 << 20};
  EXPECT_FALSE(cache->Keep(&mapped.first_word, CountFree));
  EXPECT_FALSE(cache->Keep(&large.first_word, CountFree));
}

TEST(BlockCache, EmptiesWhenItIsFull) {
  const auto cache = std::make_unique<BlockCache>();
  std::vector<FakeBlock> blocks(1025, {.header = 16 << 10});
  blocks_freed = 0;
  for (FakeBlock& block : blocks) {
    EXPECT_EQ(blocks_freed, 0);
    cache->Keep(&block.first_word, CountFree);
  }
  EXPECT_EQ(blocks_freed, 1025);
  cache->Empty(CountFree);
  EXPECT_EQ(blocks_freed, 1025);
}

TEST(BlockCache, PassesOnAllOfALargeStructure) {
  const auto cache = std::make_unique<BlockCache>();
  std::vector<FakeBlock> blocks(BlockCache::kLongestList, {.header = 32});
  for (FakeBlock& block : blocks)
    ASSERT_TRUE(cache->Keep(&block.first_word, CountFree));
  FakeBlock extra = {.header = 32};
  blocks_freed = 0;
  EXPECT_FALSE(cache->Keep(&extra.first_word, CountFree));
  EXPECT_EQ(blocks_freed, BlockCache::kLongestList);
  EXPECT_FALSE(cache->Keep(&extra.first_word, CountFree));
  EXPECT_EQ(cache->Take(1), nullptr);
  EXPECT_TRUE(cache->Keep(&extra.first_word, CountFree));
}

TEST(BlockCache, PassesOnBothOfTwoFrees) {
  const auto cache = std::make_unique<BlockCache>();
  FakeBlock block = {.header = 32};
  blocks_freed = 0;
  EXPECT_TRUE(cache->Keep(&block.first_word, CountFree));
  EXPECT_FALSE(cache->Keep(&block.first_word, CountFree));
  EXPECT_EQ(blocks_freed, 1);
}

}  // namespace
}  // namespace sluice::runtime
