#include "placement/devices/history.h"

#include <algorithm>

#include "placement/plan/iteration.h"

namespace sluice::placement {
namespace {

constexpr double kClearGain = 0.95;

// Builds one iteration's graph. Each device keeps what it has read or written
// until the host writes it, or drains.
class GraphBuilder {
 public:
  GraphBuilder(std::span<const PastCall> calls, const ByDevice<Link>& links)
      : calls_(calls), links_(links), count_(static_cast<int>(calls.size())) {
    for (const PastCall& call : calls)
      costs.insert(costs.end(), call.seconds.begin(), call.seconds.end());
    for (int op = 0; op < count_; ++op) {
      for (const Touch& touch : calls[op].own) {
        FindSources(op, touch);
        if (touch.writes) Charge(op, Returned(op, touch));
      }
    }
  }

  std::vector<double> costs;
  std::vector<Dependency> dependencies;

 private:
  void Charge(int op, double bytes) {
    for (int d = 1; d < kDevices && bytes > 0; ++d)
      costs[(op * kDevices) + d] += links_[d].Time(bytes);
  }

  // What one iteration passes to the next costs the same to move whichever way
  // the edge points.
  void Connect(int a, int b, double bytes) {
    if (a != b) dependencies.push_back({std::min(a, b), std::max(a, b), bytes});
  }

  void FindSources(int op, const Touch& touch) {
    double left = touch.bytes();
    bool is_fetched = false;
    for (int age = 1; age <= count_ && left > 0; ++age) {
      const int other = (op - age + count_) % count_;
      const PastCall& call = calls_[other];
      double from_host = call.drained ? left : 0;
      for (const Touch& host : call.host)
        from_host += host.writes ? host.Shared(touch) : 0;
      if (!is_fetched) Charge(op, std::min(from_host, left));
      left -= from_host;
      for (const Touch& earlier : call.own) {
        const double shared = std::min(earlier.Shared(touch), left);
        if (shared <= 0) continue;
        if (earlier.writes) {
          Connect(other, op, shared);
          left -= shared;
        } else {
          // An earlier reader that has a choice pays for the fetch.
          is_fetched |= shared == left &&
                        *std::min_element(call.seconds.begin() + 1,
                                          call.seconds.end()) < kInfinity;
        }
      }
    }
  }

  // The bytes that the host needs before another call writes them.
  double Returned(int op, const Touch& touch) const {
    double bytes = 0;
    for (int age = 0; age < count_; ++age) {
      const PastCall& call = calls_[(op + age) % count_];
      if (age > 0 && std::ranges::any_of(call.own, [&](const Touch& later) {
            return later.writes && later.Shared(touch) == touch.bytes();
          })) {
        break;
      }
      if (call.drained) return touch.bytes();
      for (const Touch& host : call.host) bytes += host.Shared(touch);
    }
    return std::min(bytes, touch.bytes());
  }

  const std::span<const PastCall> calls_;
  const ByDevice<Link>& links_;
  const int count_;
};

}  // namespace

void Touches::Add(const Touch& touch) {
  const auto gap = [&](const Touch& kept) {
    const std::uintptr_t from = std::min(kept.end, touch.end);
    return std::max({kept.begin, touch.begin, from}) - from;
  };
  for (Touch& kept : std::span(list_).first(size_)) {
    if (kept.writes != touch.writes || gap(kept) > 0) continue;
    kept = {std::min(kept.begin, touch.begin), std::max(kept.end, touch.end),
            touch.writes};
    return;
  }
  if (size_ < list_.size()) {
    list_[size_++] = touch;
    return;
  }
  Touch& kept = *std::ranges::min_element(list_, {}, gap);
  kept = {std::min(kept.begin, touch.begin), std::max(kept.end, touch.end),
          kept.writes || touch.writes};
}

std::size_t FindPeriod(std::span<const PastCall> calls) {
  calls = calls.subspan(calls.size() / 4);
  // For each prefix, the longest proper prefix that also ends it.
  std::vector<std::size_t> border(calls.size() + 1);
  for (std::size_t i = 1, length = 0; i < calls.size(); ++i) {
    while (length > 0 && calls[i].key != calls[length].key)
      length = border[length];
    if (calls[i].key == calls[length].key) ++length;
    border[i + 1] = length;
  }
  const std::size_t period = calls.size() - border.back();
  return 2 * period <= calls.size() ? period : 0;
}

std::vector<int> PlanRepetition(std::span<const PastCall> calls,
                                const ByDevice<Link>& links) {
  const GraphBuilder graph(calls, links);
  std::vector<int> devices(calls.size());
  const double planned = PlanIteration({.devices = links,
                                        .costs = graph.costs,
                                        .dependencies = graph.dependencies},
                                       devices);
  double on_cpu = 0;
  for (const PastCall& call : calls) on_cpu += call.seconds[kCpu];
  if (planned > kClearGain * on_cpu) std::ranges::fill(devices, kCpu);
  return devices;
}

}  // namespace sluice::placement
