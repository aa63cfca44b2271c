#include "placement/devices/placer.h"

#include <algorithm>
#include <bit>

namespace sluice::placement {
namespace {

constexpr double kUsualCpuRate = 1e-10;
// A device's time over the CPU's, until a few kernels have shown better.
constexpr double kHopefulRatio = 0.25;
constexpr double kHopefulRatioOnCpus = 0.95;
constexpr int kEnoughKernels = 3;
constexpr int kTrials = 2;
constexpr double kShortestDivided = 1e-3;

// All in calls.
constexpr int kWatchFor = 2048;
constexpr std::size_t kLongestHistory = 4096;
constexpr std::uint64_t kTimeEvery = 32;
constexpr std::uint64_t kRefreshEvery = 256;
constexpr std::uint64_t kRestFor = 1 << 16;

double Written(std::span<const Touch> touches) {
  double bytes = 0;
  for (const Touch& touch : touches) bytes += touch.writes ? touch.bytes() : 0;
  return bytes;
}

}  // namespace

Placer::Placer(CostBook& book) : book_(book) {
  history_.reserve(kLongestHistory);
}

Placer::Choice Placer::Place(const Call& call, double now) {
  if (calls_++ % kRefreshEvery == 0) likely_ratio_ = {};
  for (int d = 1; d < kDevices; ++d) links_[d] = book_.devices[d].link();
  ShapeCosts& shape = book_.shapes[call.key];
  ++shape.calls;
  ++shape.calls_now;
  const ByDevice<double> seconds = Seconds(call, shape);
  const bool is_promising =
      *std::min_element(seconds.begin() + 1, seconds.end()) < seconds[kCpu] &&
      calls_ >= resting_until_;
  watch_for_ = is_promising ? kWatchFor : std::max(watch_for_ - 1, 0);

  Choice choice;
  const int planned = is_watching() ? Follow(call, seconds) : -1;
  if (const int probed = Probe(call, shape, seconds[kCpu]); probed != kCpu) {
    choice.device = probed;
    is_stale_ = true;
    likely_ratio_ = {};
  } else if (is_watching() && shape.rates[kCpu].known()) {
    choice.device = planned >= 0 && seconds[planned] < kInfinity
                        ? planned
                        : Earliest(call, shape, seconds, now);
    choice.cpu_share = Share(call, seconds, choice.device);
    double& busy = busy_until_[choice.device];
    busy =
        std::max(busy, now) + (seconds[choice.device] * (1 - choice.cpu_share));
  }
  if (is_watching()) {
    for (const Touch& touch : call.touches) Consumed(touch, !is_promising);
    for (const Touch& touch : call.touches) {
      if (touch.writes)
        results_[next_result_++ % results_.size()] = {touch, &shape};
    }
  }
  Measured& rate = shape.rates[choice.device];
  if (choice.cpu_share == 0 &&
      (choice.device != kCpu || !rate.known() ||
       static_cast<std::uint64_t>(shape.calls_now) % kTimeEvery == 0)) {
    choice.rate = &rate;
  }
  return choice;
}

double Placer::StartUp(const Call& call, int device) const {
  const DeviceCosts& costs = book_.devices[device];
  const Readiness readiness = call.readiness[device];
  return (readiness == Readiness::kClosed ? costs.open_seconds : 0) +
         (readiness == Readiness::kReady ? 0 : costs.build_seconds);
}

// A device counts once this run's savings should pay for starting it. A slower
// kernel may still save transfers, on a device that is running anyway.
ByDevice<double> Placer::Seconds(const Call& call,
                                 const ShapeCosts& shape) const {
  ByDevice<double> seconds;
  seconds.fill(kInfinity);
  seconds[kCpu] = call.work * shape.rates[kCpu].Or(kUsualCpuRate);
  const double to_come =
      std::max(shape.calls_now, shape.calls_last_run - shape.calls_now);
  for (int d = 1; d < kDevices; ++d) {
    if (call.readiness[d] == Readiness::kUnable || !shape.rates[d].known())
      continue;
    const double own = call.work * shape.rates[d].value;
    double saving = seconds[kCpu] - own;
    if (book_.devices[d].shares_cpus && saving <= 0) continue;
    if (call.readiness[d] != Readiness::kClosed)
      saving += links_[d].Time(call.missing[kCpu]);
    if (call.readiness[d] == Readiness::kReady ||
        to_come * saving > StartUp(call, d)) {
      seconds[d] = own;
    }
  }
  return seconds;
}

// The best that a new kernel may hope for, going by the others.
double Placer::LikelyRatio(int device) {
  double& ratio = likely_ratio_[device];
  if (ratio > 0) return ratio;
  int kernels = 0;
  ratio = kInfinity;
  for (const auto& [key, shape] : book_.shapes) {
    if (!shape.rates[kCpu].known() || !shape.rates[device].known()) continue;
    ++kernels;
    ratio =
        std::min(ratio, shape.rates[device].value / shape.rates[kCpu].value);
  }
  if (book_.devices[device].shares_cpus)
    return ratio = kernels == 0 ? kHopefulRatioOnCpus : ratio;
  return ratio = kernels < kEnoughKernels ? kHopefulRatio : ratio / 2;
}

// A shape is expected to be called as often again as it has been.
int Placer::Probe(const Call& call, ShapeCosts& shape, double on_cpu) {
  if (!shape.rates[kCpu].known()) return kCpu;
  for (int d = 1; d < kDevices; ++d) {
    if (call.readiness[d] == Readiness::kUnable || shape.rates[d].known() ||
        shape.trials[d] >= kTrials) {
      continue;
    }
    const double ratio = LikelyRatio(d);
    const double saving = (on_cpu * (1 - ratio)) - links_[d].latency +
                          (call.missing[kCpu] * links_[d].seconds_per_byte);
    const double price =
        StartUp(call, d) +
        (kTrials *
         (on_cpu + links_[d].Time(call.missing[d] + Written(call.touches))));
    if (shape.trials[d] > 0 || shape.calls * saving > price) {
      ++shape.trials[d];
      return d;
    }
  }
  return kCpu;
}

int Placer::Earliest(const Call& call, const ShapeCosts& shape,
                     const ByDevice<double>& seconds, double now) const {
  ByDevice<double> finish;
  double slowest_link = 0;
  for (int d = 1; d < kDevices; ++d) {
    const double bytes =
        call.missing[d] + (shape.returns ? Written(call.touches) : 0);
    finish[d] = bytes > 0 ? links_[d].Time(bytes) : 0;
    if (call.readiness[d] > Readiness::kClosed && call.missing[kCpu] > 0)
      slowest_link = std::max(slowest_link, links_[d].Time(call.missing[kCpu]));
  }
  finish[kCpu] = slowest_link;
  // A call that needs a result must also wait for its producer's queue.
  const bool depends = std::ranges::any_of(call.touches, [&](const Touch& own) {
    return std::ranges::any_of(results_, [&](const Result& result) {
      return result.shape != nullptr && result.bytes.Shared(own) > 0;
    });
  });
  for (int d = 0; d < kDevices; ++d)
    finish[d] +=
        seconds[d] + (depends ? 0 : std::max(busy_until_[d] - now, 0.0));
  return static_cast<int>(std::ranges::min_element(finish) - finish.begin());
}

double Placer::Share(const Call& call, const ByDevice<double>& seconds,
                     int device) const {
  if (device == kCpu || !call.is_divisible ||
      book_.devices[device].shares_cpus || seconds[device] < kShortestDivided) {
    return 0;
  }
  const Link& link = links_[device];
  const double whole = seconds[device] + link.Time(call.missing[device]);
  // The CPU's rows may have to join the others afterwards.
  const double on_cpu =
      seconds[kCpu] + link.Time(call.missing[kCpu] + Written(call.touches));
  const double share = whole / (whole + on_cpu);
  return share > 0.2 ? share : 0;
}

// Notes the call, and gives its planned device, or -1.
int Placer::Follow(const Call& call, const ByDevice<double>& seconds) {
  if (has_plan() && latest_ + 1 == plan_.size() &&
      (std::has_single_bit(++iterations_) || is_stale_)) {
    Replan();
  } else if (!has_plan() && history_.size() >= enough_history_) {
    enough_history_ = std::min(2 * enough_history_, kLongestHistory);
    if (const std::size_t period = FindPeriod(history_)) {
      history_.erase(history_.begin(), history_.end() - period);
      latest_ = period - 1;
      iterations_ = 0;
      Replan();
    } else if (history_.size() == kLongestHistory) {
      history_.clear();
    }
  }
  if (has_plan()) {
    latest_ = (latest_ + 1) % plan_.size();
    if (history_[latest_].key != call.key) {
      plan_.clear();
      history_.clear();
    }
  }
  if (!has_plan()) {
    latest_ = history_.size();
    history_.emplace_back();
  }
  PastCall& past = history_[latest_] = PastCall();
  past.key = call.key;
  past.seconds = seconds;
  for (const Touch& touch : call.touches) past.own.Add(touch);
  return has_plan() ? plan_[latest_] : -1;
}

void Placer::Replan() {
  plan_ = PlanRepetition(history_, links_);
  // Watching has a cost of its own.
  if (!is_stale_ && iterations_ >= 4 &&
      std::ranges::count(plan_, kCpu) == std::ssize(plan_)) {
    resting_until_ = calls_ + kRestFor;
    watch_for_ = 0;
  }
  is_stale_ = false;
}

void Placer::Consumed(const Touch& touch, bool by_host) {
  for (Result& result : results_) {
    if (result.shape == nullptr || result.bytes.Shared(touch) == 0) continue;
    result.shape->returns = by_host;
    if (by_host) result.shape = nullptr;
  }
}

void Placer::HostTouched(const Touch& touch) {
  if (!is_watching() || history_.empty()) return;
  history_[latest_].host.Add(touch);
  Consumed(touch, true);
}

void Placer::Drained() {
  busy_until_ = {};
  if (!is_watching() || history_.empty()) return;
  history_[latest_].drained = true;
  Consumed({.begin = 0, .end = UINTPTR_MAX}, true);
}

}  // namespace sluice::placement
