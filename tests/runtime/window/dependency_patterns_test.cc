#include "runtime/window/dependency_patterns.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "runtime/base/page_memory.h"

namespace sluice::runtime {
namespace {

struct Touch {
  std::vector<Interval> ByTask() const {
    std::vector<Interval> bytes;
    bytes.reserve(boxes.size());
    for (const placement::Box& box : boxes)
      bytes.push_back(access.Touched(box));
    return bytes;
  }

  Access access;
  std::vector<placement::Box> boxes;
};

class DependencyPatternsTest : public testing::Test {
 protected:
  // One of `kinds` accesses and cuts of each sort, at about `address`.
  Touch RandomTouch(std::uintptr_t address, unsigned kinds) {
    const auto pick = [&] { return static_cast<long>(random_() % kinds); };
    const placement::Space space = {.extent = {40, 1 + pick(), 1}};
    std::vector<placement::Box> boxes(6 + (7 * pick()));
    boxes.resize(placement::Split(space, boxes));
    address += 8 * pick();
    const long step = (8 + (8 * pick())) * (pick() == 2 ? -1 : 1);
    const sluice_span span = {address, address + 4 + pick(), {step, 4, 0}, 1};
    return {ReadAccess(span, space.extent), boxes};
  }

  void ExpectAsDerived(const Touch& earlier, const Touch& later) {
    const auto derive = [&](std::span<TaskRange> ranges) {
      std::array lists = {earlier.ByTask(), later.ByTask()};
      MatchIntervals(lists[0], lists[1], ranges);
    };
    std::vector<TaskRange> expected(later.boxes.size());
    expected[2] = {.first = 1, .last = 2};
    std::vector<TaskRange> actual = expected;
    derive(expected);
    patterns_.Widen({earlier.access, patterns_.IdOf(earlier.boxes)},
                    {later.access, patterns_.IdOf(later.boxes)}, actual,
                    [&](std::span<TaskRange> ranges) {
                      ++derived_;
                      derive(ranges);
                    });
    for (std::size_t i = 0; i < actual.size(); ++i) {
      ASSERT_EQ(actual[i].first, expected[i].first);
      ASSERT_EQ(actual[i].last, expected[i].last);
    }
  }

  std::mt19937 random_{1};
  Arena arena_;
  DependencyPatterns patterns_{arena_.resource()};
  int derived_ = 0;
};

TEST_F(DependencyPatternsTest, AreThoseThatWouldBeDerived) {
  for (const unsigned kinds : {2, 3, 20}) {
    for (int i = 0; i < 5000; ++i) {
      const std::uintptr_t address = (1 << 20) + (random_() % 4096);
      ExpectAsDerived(RandomTouch(address, kinds), RandomTouch(address, kinds));
    }
  }
}

TEST_F(DependencyPatternsTest, AreDerivedOnceWhereverTheSequenceLies) {
  int first_time = 0;
  for (std::uintptr_t layer = 1; layer <= 4; ++layer) {
    random_.seed(2);
    for (int i = 0; i < 100; ++i) {
      const Touch earlier = RandomTouch(layer << 20, 3);
      const Touch later = RandomTouch(layer << 20, 3);
      if (earlier.boxes.size() >= 8 && later.boxes.size() >= 8)
        ExpectAsDerived(earlier, later);
    }
    if (layer == 1) first_time = derived_;
  }
  EXPECT_GT(first_time, 20);
  EXPECT_EQ(derived_, first_time);
}

}  // namespace
}  // namespace sluice::runtime
