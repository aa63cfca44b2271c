#include "placement/cpu/cost_model.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sluice::placement {
namespace {

// All in nanoseconds.
constexpr double kForkJoin = 1'500;  // With submission, in a dependent chain.
constexpr double kDispatch = 250;    // The submitter's cost for each task.
constexpr double kSteal = 3'000;  // Until a task is taken from an absent core.
constexpr double kUsualWakeUp = 50'000;
constexpr double kSlowWakeUp = 1'000'000;
constexpr double kNeverSplitBelow = 2'500;
// From here, a split that finds the other cores busy loses little.
constexpr double kSafeToSplit = 20'000;
constexpr double kAlwaysSplitAbove = 200'000;
constexpr double kShortestFoldedTask = 4'000;
// Kernels pack operands once a task, so an even load is cut finer than one task
// a core only into tasks this long.
constexpr double kLongTask = 2'000'000;

constexpr int kMaxRounds = 4;

// All in calls.
constexpr std::uint64_t kWarmUp = 3;  // Moves the data, and is not timed.
constexpr std::uint64_t kSurveyCalls = 8;
constexpr std::uint64_t kMaxWakeUpCalls = 104;
constexpr std::uint64_t kSecondSurvey = 128;
constexpr std::uint64_t kLongestPeriod = 2048;
constexpr std::uint64_t kTimeWholeEvery = 64;
constexpr std::uint64_t kTimeShortSplitEvery = 16;
constexpr std::uint64_t kTimeSplitEvery = 4;
// A trial may be several times slower, so long calls earn one first.
constexpr std::uint64_t kRaceBriefFrom = 32;
constexpr std::uint64_t kRaceLongFrom = 400;

// The gaps between surveys double until they reach kLongestPeriod.
std::uint64_t CallsSinceSurveyBegan(std::uint64_t call) {
  if (call < kSecondSurvey) return call;
  return (call - std::bit_floor(call)) % kLongestPeriod;
}

}  // namespace

std::uint64_t ShapeKey(double work, const Space& space) {
  std::uint64_t key = std::bit_cast<std::uint64_t>(work) >> 51;
  for (const std::uint64_t extent : space.extent) {
    key = key << 8 | (extent <= 8 ? extent : 8 + std::bit_width(extent - 1));
  }
  return key;
}

void CostModel::Estimate::Add(double sample) {
  samples_[next_] = static_cast<float>(sample);
  next_ = (next_ + 1) % kSamples;
  if (!known() && next_ != 0) return;
  float lowest = INFINITY;
  value_ = INFINITY;
  for (const float each : samples_) {
    value_ = std::min(value_, std::max(lowest, each));
    lowest = std::min(lowest, each);
  }
}

CostModel::Shape* CostModel::Find(std::uint64_t key) {
  if (keys_[latest_] != key) {
    const auto found = std::ranges::find(keys_, key) - keys_.begin();
    if (found == kMaxShapes) return nullptr;
    latest_ = static_cast<int>(found);
  }
  return &shapes_[latest_];
}

CostModel::Shape& CostModel::FindOrAdd(std::uint64_t key) {
  if (Shape* shape = Find(key)) return *shape;
  latest_ = static_cast<int>(added_++ % kMaxShapes);
  keys_[latest_] = key;
  Shape& shape = shapes_[latest_] = Shape();
  shape.rate = latest_rate_.value_or(kFirstRate);
  return shape;
}

bool CostModel::StaysWhole(double work, const Space& space) {
  Shape* shape = Find(ShapeKey(work, space));
  if (shape == nullptr || shape->calls >= shape->settled_until ||
      shape->settled.tasks > 1)
    return false;
  ++shape->calls;
  return true;
}

Plan CostModel::Choose(double work, const Space& space, int cores, int variants,
                       double longest) {
  const std::uint64_t key = ShapeKey(work, space);
  Shape& shape = FindOrAdd(key);
  if (shape.calls < shape.settled_until && shape.settled.cores <= cores) {
    ++shape.calls;
    return shape.settled;
  }
  Plan plan = {.shape = key, .work = work >= 1 ? std::min(work, 1e18) : 1};
  const double time =
      plan.work *
      (shape.whole_rate.known() ? shape.whole_rate.value() : shape.rate);
  // A tiled kernel is this much faster than the rate that is first assumed.
  plan.time = latest_rate_ ? time : time / 8;
  cores = CountGrains(space, cores);
  if (cores > 1 && ChooseToSplit(shape, time, plan)) {
    ChooseTasks(shape, time, cores, plan);
  }
  if (longest > 0 && time > longest * plan.tasks) {
    const double rounds = std::ceil(time / longest / plan.cores);
    const int most = CountGrains(space, kMaxTasks);
    plan.tasks =
        std::max(plan.tasks,
                 static_cast<int>(std::min<double>(rounds * plan.cores, most)));
    plan.timed = true;
  }
  const bool racing = ChooseVariant(shape, time, variants, plan);
  if (!racing && !plan.surveyed && shape.calls >= kSurveyCalls &&
      time < kAlwaysSplitAbove) {
    std::uint64_t period = kTimeWholeEvery;
    if (plan.tasks > 1) {
      period = time < kSafeToSplit ? kTimeShortSplitEvery : kTimeSplitEvery;
    }
    // Every survey starts at such a multiple, so none is skipped.
    shape.settled_until = (shape.calls / period + 1) * period;
    shape.settled = plan;
    shape.settled.timed = false;
  }
  ++shape.calls;
  return plan;
}

// Also sets whether the plan is timed and surveyed.
bool CostModel::ChooseToSplit(Shape& shape, double time, Plan& plan) {
  plan.timed = true;
  if (time < kNeverSplitBelow) return false;
  if (time >= kAlwaysSplitAbove) return true;

  const bool settled =
      time >= kSafeToSplit && shape.splits && shape.split_rate.known() &&
      1.3F * shape.split_rate.value() < shape.whole_rate.value();
  const std::uint64_t since = CallsSinceSurveyBegan(shape.calls);
  if (since == 0) shape.extra_calls = 0;
  const std::uint64_t wake_up = std::min(
      {static_cast<std::uint64_t>(kUsualWakeUp / time) + shape.extra_calls,
       static_cast<std::uint64_t>(kSlowWakeUp / time), kMaxWakeUpCalls});
  if (settled || since >= 2 * kSurveyCalls + wake_up) return shape.splits;
  plan.surveyed = true;
  const bool split = since >= kSurveyCalls;
  plan.timed = !shape.measured || since >= (split ? kSurveyCalls : 0) + kWarmUp;
  return split;
}

void CostModel::ChooseTasks(Shape& shape, double time, int cores, Plan& plan) {
  // This width minimises time / width + width * kDispatch. It is sticky, since
  // a new width moves every range to another core.
  const auto width = static_cast<int>(
      std::clamp<double>(std::sqrt(time / kDispatch), 2, cores));
  if (shape.cores > cores || std::abs(width - shape.cores) * 4 > width) {
    shape.cores = width;
  }
  plan.cores = shape.cores;
  const double share = time / plan.cores;
  int rounds =
      static_cast<int>(std::clamp<double>(share / kLongTask, 1, kMaxRounds));
  plan.folded = shape.uneven && share >= 2 * kShortestFoldedTask;
  if (plan.folded) rounds = share >= kAlwaysSplitAbove ? kMaxRounds : 2;
  plan.tasks = plan.cores * std::min(rounds, kMaxTasks / plan.cores);
}

// Returns whether a race is on.
bool CostModel::ChooseVariant(Shape& shape, double time, int variants,
                              Plan& plan) {
  plan.variant = shape.race.best();
  if (shape.race.IsOver(variants) || plan.surveyed ||
      shape.calls < (time < kSafeToSplit ? kRaceBriefFrom : kRaceLongFrom)) {
    return false;
  }
  if (const std::optional<int> trial = shape.race.Next()) {
    plan.variant = *trial;
    plan.raced = plan.timed = true;
  }
  return true;
}

// Unequal tasks may come from an uneven load, which folding cures, or from a
// slow core, where it only moves data. Folded, one core's first and last ranges
// tell which.
void CostModel::LearnSkew(Shape& shape, bool folded,
                          std::span<const TaskTime> times) {
  double total = 0;
  double longest = 0;
  double shortest = INFINITY;
  for (const TaskTime& time : times) {
    if (folded && time.core != times[0].core) continue;
    const double taken = std::max<std::int64_t>(time.nanoseconds, 1);
    total += taken;
    longest = std::max(longest, taken);
    shortest = std::min(shortest, taken);
  }
  shape.skew.Add(folded ? longest / shortest : longest * times.size() / total);
  if (!shape.skew.known()) return;
  const bool uneven =
      folded ? shape.skew.value() > 2
             : shape.skew.value() > 1.3F && shape.calls >= shape.fold_from;
  if (uneven == folded) return;
  shape.uneven = uneven;
  shape.skew = Estimate();
  shape.fold_from = shape.calls + std::min(4 * shape.calls, 4 * kLongestPeriod);
}

void CostModel::Learn(const Plan& plan, std::span<const TaskTime> times) {
  Shape* shape = Find(plan.shape);
  if (shape == nullptr) return;
  std::array<std::int64_t, 256> load;
  for (const TaskTime& time : times) load[time.core] = 0;
  std::int64_t total = 0;
  std::int64_t busiest = 0;
  for (const TaskTime& time : times) {
    const std::int64_t taken = std::max<std::int64_t>(time.nanoseconds, 1);
    total += taken;
    busiest = std::max(busiest, load[time.core] += taken);
  }

  const double rate = total / plan.work;
  if (plan.raced) return shape->race.Learn(rate, total < kSafeToSplit);
  // The rate falls quickly and rises slowly, for the reason Estimate gives.
  if (!shape->measured || rate < shape->rate / 2) {
    shape->rate = rate;
  } else {
    shape->rate += (std::min(rate, 3 * shape->rate) - shape->rate) / 4;
  }
  shape->measured = true;
  latest_rate_ = shape->rate;

  if (times.size() == 1) {
    shape->whole_rate.Add(rate);
    return;
  }
  if (plan.folded == shape->uneven) LearnSkew(*shape, plan.folded, times);
  const bool alone = busiest == total;
  if (alone && plan.surveyed) ++shape->extra_calls;
  if (alone && total >= kSafeToSplit) return;
  shape->split_rate.Add((busiest + kForkJoin + (alone ? kSteal : 0)) /
                        plan.work);
  if (plan.surveyed && shape->whole_rate.known() && shape->split_rate.known()) {
    shape->splits =
        shape->split_rate.value() < 0.95F * shape->whole_rate.value();
  }
}

}  // namespace sluice::placement
