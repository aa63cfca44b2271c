#include "placement/plan/builder.h"

#include <algorithm>
#include <queue>

namespace sluice::placement {

Builder::Builder(const Problem& problem, Memory memory)
    : problem_(problem),
      gaps_(problem.device_count()),
      group_device_(problem.op_count(), -1) {
  schedule_.device.resize(problem.op_count());
  schedule_.start.resize(problem.op_count());
  schedule_.end.resize(problem.op_count());
  if (memory == Memory::kCounted) ledger_.emplace(problem);
}

double Builder::Ready(int op, int device) const {
  double ready = 0;
  for (const auto& [from, volume] : problem_.before[op]) {
    ready = std::max(
        ready, schedule_.end[from] +
                   problem_.Delay(volume, schedule_.device[from], device));
  }
  return ready;
}

Builder::Slot Builder::Probe(int op, int device, double earliest) const {
  const Ledger::Quote quote =
      ledger_ ? ledger_->Ask(schedule_, op, device) : Ledger::Quote();
  const double ready = std::max({earliest, quote.ready, Ready(op, device)});
  return {device, gaps_[device].Find(ready, problem_.Cost(op, device)),
          quote.shortage};
}

void Builder::Place(int op, const Slot& slot) {
  const double end = slot.start + problem_.Cost(op, slot.device);
  schedule_.device[op] = group_device_[problem_.group[op]] = slot.device;
  schedule_.start[op] = slot.start;
  schedule_.end[op] = end;
  schedule_.makespan = std::max(schedule_.makespan, end);
  gaps_[slot.device].Occupy(slot.start, end);
  if (ledger_) ledger_->Enter(schedule_, op);
}

void Builder::PlacePreferably(int op, int device) {
  if (Allows(op, device)) {
    const Slot slot = Probe(op, device);
    if (slot.shortage == 0) return Place(op, slot);
  }
  PlaceBest(op, [](int) { return 0.0; });
}

Schedule Builder::Finish() && {
  if (ledger_) schedule_.excess = Excess(problem_, schedule_);
  return std::move(schedule_);
}

std::vector<int> PriorityOrder(const Problem& problem,
                               std::span<const double> priority) {
  // The earlier op wins a tie.
  std::priority_queue<std::pair<double, int>> ready;
  std::vector<int> waits_for(problem.op_count());
  for (int op = 0; op < problem.op_count(); ++op) {
    waits_for[op] = static_cast<int>(problem.before[op].size());
    if (waits_for[op] == 0) ready.emplace(priority[op], -op);
  }
  std::vector<int> order;
  order.reserve(problem.op_count());
  while (!ready.empty()) {
    order.push_back(-ready.top().second);
    ready.pop();
    for (const Problem::Edge& edge : problem.after[order.back()]) {
      if (--waits_for[edge.op] == 0) ready.emplace(priority[edge.op], -edge.op);
    }
  }
  return order;
}

}  // namespace sluice::placement
