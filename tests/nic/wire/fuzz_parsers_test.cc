// The fuzzer's target, on seeded inputs that are mostly well-formed.
#include "tests/nic/wire/fuzz_parsers.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <vector>

namespace sluice::nic {
namespace {

TEST(FuzzParsers, SurvivesRandomRecordsAndFrames) {
  constexpr std::array<std::array<std::uint8_t, 2>, 12> kTypesAndSizes = {
      {{1, 64},
       {2, 4},
       {4, 8},
       {4, 8},
       {5, 8},
       {6, 4},
       {6, 4},
       {7, 4},
       {8, 20},
       {32, 8},
       {33, 24},
       {34, 4}}};
  std::mt19937 random(1);
  std::uint64_t dispatched = 0;
  for (int run = 0; run < 30; ++run) {
    std::vector<std::uint8_t> input;
    for (int step = 0; step < 200; ++step) {
      const auto [type, size] =
          kTypesAndSizes[random() % kTypesAndSizes.size()];
      int kind = type < 32 ? kHostRecords : kCardRecords;
      if (random() % 2 == 0) kind = random() % kFuzzSteps;
      for (const int byte : {kind, size + 4, int{type}, 0, int{size}, 0})
        input.push_back(byte);
      for (int i = 0; i < size; ++i)
        input.push_back(random() % 100 == 0 ? random()
                        : i % 4 == 0        ? random() % 3
                                            : 0);
    }
    dispatched += FuzzParsers(input.data(), input.size());
  }
  EXPECT_GT(dispatched, 100U) << "the inputs no longer get past the parsers";
}

}  // namespace
}  // namespace sluice::nic
