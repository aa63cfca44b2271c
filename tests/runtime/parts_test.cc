// The parts of the runtime that hold no state of the process.
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "runtime/call/footprint.h"
#include "runtime/workers/cpus.h"

namespace sluice::runtime {
namespace {

class CpuQuotaTest : public testing::Test {
 protected:
  ~CpuQuotaTest() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = root_ + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  std::optional<int> Quota() const { return CpuQuota(root_); }

 private:
  const std::string root_ =
      testing::TempDir() + "sluice-quota-" + std::to_string(getpid());
};

TEST_F(CpuQuotaTest, TakesTheTightestAncestorRoundedUp) {
  Write("/proc/self/cgroup", "0::/a/b/c\n");
  Write("/sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n");
  EXPECT_EQ(Quota(), std::nullopt);
  Write("/sys/fs/cgroup/a/b/cpu.max", "800000 100000\n");
  EXPECT_EQ(Quota(), 8);
  Write("/sys/fs/cgroup/cpu.max", "250000 100000\n");
  EXPECT_EQ(Quota(), 3);
}

TEST_F(CpuQuotaTest, ReadsVersionOne) {
  Write("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
  for (const std::string group : {"job", "other"}) {
    Write("/sys/fs/cgroup/cpu/" + group + "/cpu.cfs_period_us", "50000\n");
  }
  Write("/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "50000\n");
  Write("/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(Quota(), std::nullopt);
  Write("/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "100000\n");
  EXPECT_EQ(Quota(), 2);
}

TEST_F(CpuQuotaTest, IgnoresMissingAndMalformedFiles) {
  EXPECT_EQ(Quota(), std::nullopt);
  Write("/proc/self/cgroup", "\nnonsense\n1:cpu\n0::relative\n0::/\n");
  Write("/sys/fs/cgroup/cpu.max", "100000 0\n");
  EXPECT_EQ(Quota(), std::nullopt);
}

TEST(CpuShares, DivideTheAllowedCpus) {
  cpu_set_t allowed = {};
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  const int count = CPU_COUNT(&allowed);
  EXPECT_FALSE(CpuShares::Divide(allowed, count + 1));
  const std::optional<CpuShares> shares = CpuShares::Divide(allowed, count);
  ASSERT_TRUE(shares);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    const std::optional<int> share = shares->ShareOf(cpu);
    ASSERT_EQ(share.has_value(), CPU_ISSET(cpu, &allowed) != 0);
    if (!share) continue;
    const cpu_set_t own = shares->CpusOf(*share);
    EXPECT_EQ(CPU_COUNT(&own), 1);
    EXPECT_TRUE(CPU_ISSET(cpu, &own));
  }
}

TEST(CpuShares, TheNearestShareACacheAndANode) {
  setenv("HWLOC_SYNTHETIC", "pack:2 numa:1 l3:2 core:3 pu:1", 1);
  cpu_set_t allowed = {};
  for (int cpu = 0; cpu < 12; ++cpu) CPU_SET(cpu, &allowed);
  const std::optional<CpuShares> shares = CpuShares::Divide(allowed, 12);
  unsetenv("HWLOC_SYNTHETIC");
  ASSERT_TRUE(shares);
  std::vector<int> order(12);
  for (int place = 0; place < 12; ++place)
    order[place] = shares->Nearest(8, place, 12);
  EXPECT_EQ(order, (std::vector{8, 6, 7, 9, 10, 11, 0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(shares->GroupOf(11), 3);
}

TEST(Footprint, ABoxTouchesTheHullOfItsIterations) {
  const Access access = ReadAccess({1000, 1004, {-100, 0, 4}, 0}, {5, 3, 10});
  EXPECT_EQ(access.bounds, (Interval{600, 1040}));
  EXPECT_EQ(access.Touched({{1, 0, 2}, {3, 3, 4}}), (Interval{808, 916}));
  EXPECT_FALSE(IsDense(access, {5, 3, 10}));
}

TEST(Footprint, ASpanThatDoesNotFitJoinsItsNeighbour) {
  std::vector<sluice_span> spans;
  for (unsigned long i = 1; i <= kMaxAccesses; ++i) {
    spans.push_back({1000 * i, 1000 * i + 8, {}, 0});
  }
  spans.push_back({3010, 3020, {}, 1});
  const sluice_call call = {nullptr, 0, {}, 1, spans.data(), kMaxAccesses + 1};
  std::array<Access, kMaxAccesses> accesses = {};
  ASSERT_EQ(ReadAccesses(call, {1, 1, 1}, accesses).size(), kMaxAccesses);
  EXPECT_EQ(accesses[2].bounds, (Interval{3000, 3020}));
  EXPECT_TRUE(accesses[2].writes);
  EXPECT_FALSE(accesses.back().writes);
}

TEST(Footprint, MatchedRangesHoldEveryOverlap) {
  std::mt19937 random(1);
  const auto intervals = [&] {
    std::vector<Interval> list(1 + random() % 6);
    for (Interval& interval : list) {
      interval.begin = random() % 40;
      interval.end = interval.begin + 1 + random() % 10;
    }
    return list;
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const std::vector<Interval> earlier = intervals();
    const std::vector<Interval> later = intervals();
    std::array copies = {earlier, later};
    std::vector<TaskRange> ranges(later.size());
    MatchIntervals(copies[0], copies[1], ranges);
    for (int i = 0; i < std::ssize(later); ++i) {
      for (int j = 0; j < std::ssize(earlier); ++j) {
        ASSERT_TRUE(!later[i].Overlaps(earlier[j]) ||
                    (ranges[i].first <= j && j < ranges[i].last));
      }
    }
  }
}

}  // namespace
}  // namespace sluice::runtime
