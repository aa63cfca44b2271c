#include "placement/devices/placer.h"

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <vector>

namespace sluice::placement {
namespace {

constexpr int kGpu = 2;
constexpr double kPerByte = 1e-10;

// An op reads some tensors and writes one.
struct Op {
  double on_cpu;
  double on_gpu;
  std::vector<int> reads;
  int writes;
  bool is_divisible = false;
};

// A simulated machine that runs one thing at a time. Tensors are of 10 MB, so
// one takes 1 ms to move.
class Machine {
 public:
  Machine() { book.devices[kGpu].per_byte = {kPerByte, 2}; }

  // Gives the device of each op in the last iteration.
  std::vector<int> Run(const std::vector<Op>& ops, int iterations,
                       bool drains = false) {
    std::vector<int> devices;
    for (int i = 0; i < iterations; ++i) {
      devices.clear();
      for (const Op& op : ops) devices.push_back(Run(op));
      if (!drains) continue;
      placer.Drained();
      now += kMove * static_cast<double>(dirty_.size());
      dirty_ = valid_ = {};
    }
    return devices;
  }

  CostBook book;
  Placer placer{book};
  double now = 0;
  int gpu_calls = 0;
  double cpu_share = 0;

 private:
  static constexpr std::uintptr_t kSize = 10'000'000;
  static constexpr double kMove = kSize * kPerByte;

  int Run(const Op& op) {
    std::vector<int> tensors = op.reads;
    tensors.push_back(op.writes);
    std::vector<Touch> touches;
    Placer::Call call = {
        .key = std::hash<double>()(op.on_cpu + op.on_gpu) + op.writes,
        .work = 1,
        .touches = {}};
    for (const int& tensor : tensors) {
      touches.push_back({2 * kSize * tensor, (2 * kSize * tensor) + kSize,
                         &tensor == &tensors.back()});
      call.missing[kCpu] += dirty_.contains(tensor) ? kSize : 0;
      call.missing[kGpu] += valid_.contains(tensor) ? 0 : kSize;
    }
    call.touches = touches;
    call.is_divisible = op.is_divisible;
    call.readiness[kGpu] = built_.contains(call.key) ? Placer::Readiness::kReady
                           : built_.empty() ? Placer::Readiness::kClosed
                                            : Placer::Readiness::kUnbuilt;
    const Placer::Choice choice = placer.Place(call, now);
    const double seconds = choice.device == kGpu ? op.on_gpu : op.on_cpu;
    now += seconds + (call.missing[choice.device] * kPerByte);
    if (choice.rate != nullptr) choice.rate->Add(seconds);
    cpu_share = choice.cpu_share;
    if (choice.device == kGpu) {
      ++gpu_calls;
      built_.insert(call.key);
      valid_.insert(tensors.begin(), tensors.end());
      dirty_.insert(op.writes);
    } else {
      for (const int tensor : tensors) dirty_.erase(tensor);
      valid_.erase(op.writes);
    }
    return choice.device;
  }

  std::set<std::uint64_t> built_;
  std::set<int> valid_;
  std::set<int> dirty_;
};

TEST(Placer, NeverTriesADeviceThatCannotRepayItsStart) {
  Machine machine;
  machine.Run({{1e-3, 1e-5, {0}, 1}}, 300);
  EXPECT_EQ(machine.gpu_calls, 0);
  EXPECT_EQ(machine.Run({{1e-3, 1e-5, {0}, 1}}, 2000), std::vector{kGpu});
}

TEST(Placer, StopsTryingADeviceThatIsSlowAtEverything) {
  std::vector<Op> ops;
  ops.reserve(20);
  for (int i = 0; i < 20; ++i)
    ops.push_back({0.1 / (i + 1), 0.5 / (i + 1), {i}, i + 1});
  Machine machine;
  EXPECT_EQ(machine.Run(ops, 2000), std::vector(20, kCpu));
  EXPECT_LE(machine.gpu_calls, 8);
}

TEST(Placer, APlanKeepsASlowOpWithItsNeighbours) {
  const std::vector<Op> ops = {
      {2e-2, 1e-3, {0, 3}, 1}, {1e-4, 3e-4, {1}, 2}, {2e-2, 2e-3, {2, 4}, 0}};
  Machine machine;
  EXPECT_EQ(machine.Run(ops, 2000), std::vector(3, kGpu));
  EXPECT_TRUE(machine.placer.has_plan());
  // The sequence changes, and is planned again.
  EXPECT_EQ(machine.Run({ops[0], ops[2]}, 1).size(), 2);
  EXPECT_FALSE(machine.placer.has_plan());
  machine.Run({ops[0], ops[2]}, 200);
  EXPECT_TRUE(machine.placer.has_plan());
}

TEST(Placer, CountsTheTransfersThatADrainForces) {
  const std::vector<Op> ops = {{3e-3, 1e-3, {0, 1}, 2}};
  EXPECT_EQ(Machine().Run(ops, 3000, /*drains=*/false), std::vector{kGpu});
  EXPECT_EQ(Machine().Run(ops, 3000, /*drains=*/true), std::vector{kCpu});
}

TEST(Placer, DividesALongOpBetweenDevicesOfLikeSpeed) {
  Machine machine;
  machine.Run({{0.2, 0.1, {0}, 1, true}}, 100);
  EXPECT_NEAR(machine.cpu_share, 1.0 / 3, 0.02);
  machine.Run({{0.2, 0.01, {0}, 1, true}}, 100);
  EXPECT_EQ(machine.cpu_share, 0);
}

TEST(CostFile, ALaterRunUsesWhatAnEarlierOneLearned) {
  const std::vector<Op> ops = {{1e-2, 1e-4, {0}, 1}};
  Machine first;
  first.book.devices[kGpu].name = "a \"GPU\"";
  first.Run(ops, 500);
  bool is_newer = false;
  Machine second;
  second.book = ParseCostFile(CostFileText(first.book), is_newer).value();
  EXPECT_EQ(second.Run(ops, 1), std::vector{kGpu});
  second.book.Name(kGpu, "another");
  EXPECT_FALSE(second.book.shapes.begin()->second.rates[kGpu].known());
}

TEST(CostFile, VersionOneOpens) {
  const std::string text = R"({"format": "sluice-costs", "version": 1,
    "devices": {"cuda": {"name": "G", "shares_cpus": false, "open_seconds": 0.5,
                         "build_seconds": 0.25, "latency": 1e-5}},
    "shapes": [{"key": "18446744073709551615", "calls": 9, "calls_last_run": 3, "cpu": 2e-9}]})";
  bool is_newer = false;
  const CostBook book = ParseCostFile(text, is_newer).value();
  EXPECT_EQ(book.devices[kGpu].link().latency, 1e-5);
  EXPECT_EQ(book.shapes.at(UINT64_MAX).rates[kCpu].Or(0), 2e-9);
  for (std::size_t cut = 0; cut < text.size(); cut += 7)
    EXPECT_FALSE(ParseCostFile(text.substr(0, cut), is_newer));
  std::string negative = text;
  EXPECT_FALSE(
      ParseCostFile(negative.insert(text.find("2e-9"), "-"), is_newer));
}

}  // namespace
}  // namespace sluice::placement
