#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <vector>

#include "runtime/speculation/page_roles.h"
#include "runtime/speculation/temporaries.h"

namespace sluice::runtime {
namespace {

TEST(Temporaries, LiveBlocksNeverOverlap) {
  Temporaries heap(static_cast<char*>(Reserve(Temporaries::kBytes)));
  std::map<char*, std::size_t> live;
  std::mt19937 random(1);
  for (int step = 0; step < 20'000; ++step) {
    if (live.size() > random() % 200) {
      const auto chosen =
          std::next(live.begin(), static_cast<long>(random() % live.size()));
      ASSERT_TRUE(heap.Free(chosen->first));
      ASSERT_FALSE(heap.Free(chosen->first));
      live.erase(chosen);
      continue;
    }
    const std::size_t size = random() % (std::size_t{1} << random() % 20);
    auto* const block = static_cast<char*>(heap.Allocate(size, 0));
    ASSERT_TRUE(heap.Holds(block));
    ASSERT_GE(heap.SizeOf(block), size);
    const auto [at, is_new] = live.emplace(block, heap.SizeOf(block));
    ASSERT_TRUE(is_new);
    ASSERT_TRUE(std::next(at) == live.end() ||
                block + at->second <= std::next(at)->first);
    ASSERT_TRUE(at == live.begin() ||
                std::prev(at)->first + std::prev(at)->second <= block);
  }
  EXPECT_EQ(heap.Allocate(Temporaries::kBytes, 0), nullptr);
}

// A task reads a constant page with no note, so no such page may have been
// written since the epoch in which it was found constant.
TEST(PageRoles, AWriteToAConstantPageEndsTheEpoch) {
  constexpr std::uintptr_t kPage = PageRoles::kPageBytes;
  constexpr std::size_t kPages = 300;
  std::mt19937 random(2);
  const std::uintptr_t base =
      (reinterpret_cast<std::uintptr_t>(Reserve(2 * kRegionBytes)) +
       kRegionBytes) &
      -kRegionBytes;
  PageRoles roles;
  int endings = 0;
  for (int round = 0; round < 30; ++round) {
    roles.Forget();
    std::array<bool, kPages> is_trusted = {};
    std::array<bool, kPages> is_written = {};
    for (int step = 0; step < 3'000; ++step) {
      const std::size_t page = random() % kPages;
      const Interval bytes = {base + (page * kPage),
                              base + (page * kPage) + 1024};
      if (random() % 200 == 0) {
        const std::uint64_t epoch = roles.epoch();
        roles.NoteWrite(bytes);
        ASSERT_TRUE(!is_trusted[page] || roles.epoch() != epoch);
        is_written[page] = true;
        if (roles.epoch() == epoch) continue;
        is_trusted = {};
        ++endings;
        continue;
      }
      roles.NoteRead(bytes, false);
      const Interval extent = roles.ConstantAround(bytes);
      for (std::uintptr_t at = extent.begin; at < extent.end; at += kPage) {
        const std::size_t other = (at - base) / kPage;
        if (other >= kPages) break;
        ASSERT_FALSE(is_written[other]);
        is_trusted[other] = true;
      }
    }
  }
  EXPECT_GT(endings, 30);
}

TEST(PageRoles, TakesNoAddressNearTheWrap) {
  EXPECT_FALSE(IsInOneRegion({UINTPTR_MAX - 100, UINTPTR_MAX - 96}));
  EXPECT_TRUE(IsInOneRegion({4096, 4100}));
}

}  // namespace
}  // namespace sluice::runtime
