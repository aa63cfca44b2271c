// The guards' test of rows, and the arena that holds them.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "runtime/include/abi.h"

namespace sluice::runtime {
namespace {

constexpr uint64_t kFirstKey = uint64_t{1} << 52;

bool Writes(const sluice_row& row) {
  return (row.key & SLUICE_ROW_WRITES) != 0;
}

bool AnyPairClashes(const std::vector<sluice_row>& rows) {
  return std::ranges::any_of(rows, [&](const sluice_row& a) {
    return Writes(a) && std::ranges::any_of(rows, [&](const sluice_row& b) {
             return a.key != (b.key | SLUICE_ROW_WRITES) && a.first <= b.last &&
                    b.first <= a.last;
           });
  });
}

// Rows side by side in random order, some listed twice, a few a byte too long.
std::vector<sluice_row> RandomRows(std::mt19937& random, uint32_t count) {
  std::vector<sluice_row> rows;
  for (uint32_t i = 0; i < count; ++i) {
    const auto slot = static_cast<int64_t>(random() % count);
    const int64_t first = 64 + (slot * 16);
    rows.push_back({first, first + (random() % count == 0 ? 16 : 15),
                    ((kFirstKey * (1 + (slot % 11))) + slot) |
                        (random() % 2 == 0 ? SLUICE_ROW_WRITES : 0)});
  }
  return rows;
}

TEST(RowsTest, ClashWhereSomePairDoes) {
  int clashes = 0;
  constexpr int kSeeds = 200;
  for (int seed = 0; seed < kSeeds; ++seed) {
    std::mt19937 random(seed);
    const auto rows = RandomRows(random, seed % 10 == 9 ? 1500 : seed % 40);
    auto buffer = rows;
    buffer.resize(2 * rows.size());
    sluice_span reads;
    sluice_span writes;
    const bool clash =
        sluice_rows_clash(buffer.data(), rows.size(), &reads, &writes) != 0;
    ASSERT_EQ(clash, AnyPairClashes(rows)) << "seed " << seed;
    clashes += clash ? 1 : 0;
    if (clash) continue;
    for (const sluice_row& row : rows) {
      const sluice_span& span = Writes(row) ? writes : reads;
      EXPECT_LE(span.begin, static_cast<uint64_t>(row.first));
      EXPECT_GT(span.end, static_cast<uint64_t>(row.last));
    }
  }
  EXPECT_GT(clashes, kSeeds / 10);
  EXPECT_LT(clashes, kSeeds * 9 / 10);
}

TEST(ArenaTest, HasOneUserAtATime) {
  void* const arena = sluice_claim_arena();
  ASSERT_NE(arena, nullptr);
  EXPECT_EQ(sluice_claim_arena(), nullptr);
  sluice_release_arena();
  EXPECT_EQ(sluice_claim_arena(), arena);
  sluice_release_arena();
}

}  // namespace
}  // namespace sluice::runtime
