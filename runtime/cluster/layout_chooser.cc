#include "runtime/cluster/layout_chooser.h"

#include <algorithm>

#include "nic/base/clock.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kMaxKinds = 4096;
// When the history is full, its older half goes.
constexpr std::size_t kMaxHistory = 2048;
// If this many calls gain nothing, planning stops for that many times the
// second number.
constexpr std::size_t kCallsBeforeBackoff = 256;
constexpr std::size_t kBackoffPerCall = 8;
constexpr std::uintptr_t kNear = 4096;

// A core is seldom faster, so a call that was never timed is not overrated.
constexpr double kGuessedRate = 1.5e-11;
constexpr double kLeastLongSeconds = 5e-5;
constexpr double kPlanningShare = 0.01;
constexpr double kMostCreditSeconds = 0.1;
constexpr double kStepsPerSecond = 5e7;

}  // namespace

LayoutChooser::Kind* LayoutChooser::Find(std::uint64_t key) {
  if (const auto found = kinds_.find(key); found != kinds_.end())
    return &found->second;
  if (kinds_.size() == kMaxKinds) return nullptr;
  facts_.emplace_back();
  return &(kinds_[key] = {.index = static_cast<int>(facts_.size() - 1)});
}

double LayoutChooser::SecondsOf(const Kind& kind, double work, int cores) {
  return work *
         (kind.rate.samples > 0 ? kind.rate.value : kGuessedRate / cores);
}

bool LayoutChooser::IsLong(double seconds) const {
  return seconds > kLeastLongSeconds + (8 * network_.link.latency);
}

bool LayoutChooser::BacksOff(const Kind& kind) {
  if (backoff_calls_ == 0) return false;
  backoff_calls_ = kind.calls > 1 ? backoff_calls_ - 1 : 0;
  return backoff_calls_ > 0;
}

placement::Layout LayoutChooser::Choose(
    const Kind& kind, placement::CallKind facts,
    std::vector<placement::SpreadCall::Touch> touches) {
  if (host_touch_count_ > 0) {
    placement::SpreadCall host;
    for (; host_touch_count_ > 0; --host_touch_count_) {
      const auto& [bytes, writes] = host_touches_[host_touch_count_ - 1];
      host.touches.push_back({bytes.begin, bytes.end, writes});
    }
    Remember(std::move(host));
  }
  placement::CallKind& known = facts_[kind.index];
  facts.layout = known.layout;
  has_news_ |= facts.allowed != known.allowed ||
               (IsLong(facts.seconds) && kind.calls <= 2);
  known = facts;
  Remember({kind.index, std::move(touches)});

  credit_seconds_ = std::min(credit_seconds_ + (facts.seconds * kPlanningShare),
                             kMostCreditSeconds);
  if ((has_news_ || 3 * unplanned_calls_ > history_.size()) &&
      credit_seconds_ >= planning_seconds_) {
    Plan();
  }
  return known.Allows(known.layout) ? known.layout : placement::kOnRoot;
}

void LayoutChooser::Plan() {
  const std::int64_t start = nic::Now();
  placement::ChooseLayouts(history_, facts_, network_,
                           credit_seconds_ * kStepsPerSecond);
  const double seconds = static_cast<double>(nic::Now() - start) / 1e9;
  credit_seconds_ -= seconds;
  // A search that ran out of steps thus gets more the next time.
  planning_seconds_ = std::min(1.5 * seconds, kMostCreditSeconds);
  if (history_.size() >= kCallsBeforeBackoff &&
      std::ranges::all_of(facts_, [](const placement::CallKind& kind) {
        return kind.layout == placement::kOnRoot;
      })) {
    backoff_calls_ = kBackoffPerCall * history_.size();
  }
  unplanned_calls_ = 0;
  has_news_ = false;
}

void LayoutChooser::Remember(placement::SpreadCall call) {
  if (history_.size() == kMaxHistory)
    history_.erase(history_.begin(), history_.begin() + (kMaxHistory / 2));
  history_.push_back(std::move(call));
  ++unplanned_calls_;
}

void LayoutChooser::NoteHostTouch(const Interval& bytes, bool writes) {
  for (HostTouch& touch : std::span(host_touches_).first(host_touch_count_)) {
    if (touch.writes == writes &&
        touch.bytes.Overlaps({bytes.begin - kNear, bytes.end + kNear})) {
      touch.bytes = Hull(touch.bytes, bytes);
      return;
    }
  }
  const auto size = [](const HostTouch& touch) {
    return touch.bytes.end - touch.bytes.begin;
  };
  if (host_touch_count_ < host_touches_.size()) {
    host_touches_[host_touch_count_++] = {bytes, writes};
  } else {
    *std::ranges::min_element(host_touches_, {}, size) = {bytes, writes};
  }
}

void LayoutChooser::NoteDrain() {
  Remember({placement::SpreadCall::kDrain, {}});
}

}  // namespace sluice::runtime
