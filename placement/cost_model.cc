#include "placement/cost_model.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sluice::placement {
namespace {

// All in nanoseconds.
constexpr double kForkJoin = 900;
constexpr double kDispatch = 250;  // The submitter's cost for each task.
constexpr double kNeverSplitBelow = 2'500;
constexpr double kAlwaysSplitAbove = 200'000;
constexpr double kWarmUp = 100'000;  // Wakes the workers and moves the data.
constexpr double kShortestFoldedTask = 4'000;
// Kernels pack operands once a task, so an even load is cut finer than one task
// a core only into tasks this long.
constexpr double kLongTask = 2'000'000;

constexpr int kMaxRounds = 4;
constexpr int kMaxTrialInterval = 8192;

}  // namespace

int LaneOf(const Plan& plan, int index, int count) {
  if (!plan.folded) return index * std::min(plan.cores, count) / count;
  const int lane = index % plan.cores;
  return index / plan.cores % 2 == 0 ? lane : plan.cores - 1 - lane;
}

bool CostModel::Median::Add(double sample) {
  batch[count++] = static_cast<float>(sample);
  if (count < kBatch) return false;
  std::ranges::sort(batch);
  value = batch[kBatch / 2];
  count = 0;
  return true;
}

CostModel::SizeClass& CostModel::ClassOf(double work) {
  const auto exponent =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(work)));
  SizeClass& size = classes_[exponent % classes_.size()];
  if (size.exponent != exponent) {
    size = SizeClass();
    size.exponent = exponent;
    size.rate = latest_rate_;
  }
  return size;
}

Plan CostModel::Choose(double work, int cores) {
  Plan plan = {.work = work >= 1 ? std::min(work, 1e18) : 1};
  if (cores == 1) return plan;
  SizeClass& size = ClassOf(plan.work);
  const double time = size.rate * plan.work;
  const unsigned call = size.calls++;
  if (time < kNeverSplitBelow) {
    plan.timed = call < 4 || call % 32 == 0;
    return plan;
  }

  bool split = true;
  plan.timed = true;
  if (time < kAlwaysSplitAbove) {
    if (size.trial_calls_left == 0 && --size.until_trial <= 0) {
      size.until_trial = size.trial_interval;
      size.trial_calls_left =
          Median::kBatch + std::clamp(static_cast<int>(kWarmUp / time), 2, 32);
      (size.splits ? size.whole_rate : size.split_rate).count = 0;
    }
    if (size.trial_calls_left > 0) {
      split = !size.splits;
      plan.timed = size.trial_calls_left-- <= Median::kBatch;
    } else {
      split = size.splits;
      plan.timed = call < 32 || call % 3 == 0;
    }
  }
  if (!split) return plan;

  // This width minimises time / width + width * kDispatch. It is sticky, since
  // a new width moves every range to another core.
  const auto width = static_cast<int>(
      std::clamp<double>(std::sqrt(time / kDispatch), 2, cores));
  if (size.cores > cores || std::abs(width - size.cores) * 4 > width)
    size.cores = width;
  plan.cores = size.cores;
  const double share = time / plan.cores;
  int rounds =
      static_cast<int>(std::clamp<double>(share / kLongTask, 1, kMaxRounds));
  plan.folded = size.uneven && share >= 2 * kShortestFoldedTask;
  if (plan.folded) rounds = share >= kAlwaysSplitAbove ? kMaxRounds : 2;
  plan.tasks = plan.cores * std::min(rounds, kMaxTasks / plan.cores);
  return plan;
}

void CostModel::Learn(const Plan& plan, std::span<const TaskTime> times) {
  std::array<double, 256> load;
  for (const TaskTime& time : times) load[time.core] = 0;
  double total = 1;
  double longest = 0;
  double busiest = 0;
  for (const TaskTime& time : times) {
    const auto nanoseconds = static_cast<double>(time.nanoseconds);
    total += nanoseconds;
    longest = std::max(longest, nanoseconds);
    load[time.core] += nanoseconds;
    busiest = std::max(busiest, load[time.core]);
  }

  // Preemption and page faults only ever add time, so the rate falls quickly
  // and rises slowly.
  SizeClass& size = ClassOf(plan.work);
  const double rate = total / plan.work;
  if (!size.measured || rate < size.rate / 2) {
    size.rate = rate;
  } else {
    size.rate += (std::min(rate, 3 * size.rate) - size.rate) / 4;
  }
  size.measured = true;
  latest_rate_ = size.rate;

  if (plan.cores == 1) {
    if (size.whole_rate.Add(rate)) Judge(size, /*split=*/false);
    return;
  }
  if (size.skew.Add(longest * times.size() / total)) {
    size.uneven = size.skew.value > (size.uneven ? 1.2F : 1.35F);
  }
  if (size.split_rate.Add((busiest + kForkJoin) / plan.work))
    Judge(size, /*split=*/true);
}

// Follows a new median for one way of running.
void CostModel::Judge(SizeClass& size, bool split) {
  const float kept = (size.splits ? size.split_rate : size.whole_rate).value;
  const float other = (size.splits ? size.whole_rate : size.split_rate).value;
  if (kept == 0 || other == 0) return;
  if (split == size.splits) {
    if (kept > 1.25F * other) size.until_trial = std::min(size.until_trial, 16);
    return;
  }
  if (other < 0.95F * kept) {
    size.splits = split;
    size.trial_calls_left = 0;
    size.trial_interval = 64;
  } else {
    size.trial_interval = std::min(
        size.trial_interval * (other > 1.5F * kept ? 8 : 2), kMaxTrialInterval);
  }
  size.until_trial = size.trial_interval;
}

}  // namespace sluice::placement
