#include "placement/plan/schedule.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace sluice::placement {
namespace {

// One value on one device, over some time.
struct Stay {
  int value;
  int device;
  double from;
  double to;
};

// Every use of a value that is not state, sorted by value and device.
std::vector<Stay> Uses(const Problem& problem, const Schedule& schedule) {
  std::vector<Stay> uses;
  const auto add = [&](const Stay& stay) {
    if (!problem.TensorOf(stay.value).is_state) uses.push_back(stay);
  };
  for (int op = 0; op < problem.op_count(); ++op) {
    const int device = schedule.device[op];
    const double start = schedule.start[op];
    const double end = schedule.end[op];
    for (const int value : problem.writes[op]) {
      add({value, device, start,
           problem.values[value].is_result ? kInfinity : end});
    }
    // An update hands the room on to the value that it writes.
    for (const int value : problem.reads[op])
      add({value, device, start,
           problem.values[value].updater == op ? start : end});
  }
  for (const Transfer& transfer : schedule.transfers) {
    add({transfer.value, transfer.from, transfer.start, transfer.end});
    add({transfer.value, transfer.to, transfer.start, transfer.end});
  }
  std::ranges::sort(uses, {}, [](const Stay& stay) {
    return std::pair(stay.value, stay.device);
  });
  return uses;
}

// What each device holds throughout.
std::vector<double> FixedBytes(const Problem& problem,
                               const Schedule& schedule) {
  std::vector<double> bytes(problem.device_count());
  std::vector<bool> is_counted(problem.tensors.size() * bytes.size());
  for (int op = 0; op < problem.op_count(); ++op) {
    const int device = schedule.device[op];
    bytes[device] += problem.held[op];
    for (const auto values : {problem.reads[op], problem.writes[op]}) {
      for (const int value : values) {
        const std::size_t key =
            problem.values[value].tensor * bytes.size() + device;
        if (!problem.TensorOf(value).is_state || is_counted[key]) continue;
        is_counted[key] = true;
        bytes[device] += problem.TensorOf(value).bytes;
      }
    }
  }
  return bytes;
}

}  // namespace

std::vector<int> StartOrder(const Schedule& schedule) {
  std::vector<int> order(schedule.device.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int op) {
    return std::tuple(schedule.start[op], schedule.end[op], op);
  });
  return order;
}

Schedule Replay(const Problem& problem, std::span<const int> order,
                std::span<const int> device) {
  Schedule schedule;
  schedule.device.assign(device.begin(), device.end());
  schedule.start.resize(order.size());
  schedule.end.resize(order.size());
  std::vector<double> idle(problem.device_count());
  for (const int op : order) {
    double start = idle[device[op]];
    for (const auto& [from, volume] : problem.before[op]) {
      start =
          std::max(start, schedule.end[from] +
                              problem.Delay(volume, device[from], device[op]));
    }
    schedule.start[op] = start;
    schedule.end[op] = idle[device[op]] = start + problem.Cost(op, device[op]);
    schedule.makespan = std::max(schedule.makespan, schedule.end[op]);
  }
  return schedule;
}

void SendEagerly(const Problem& problem, Schedule& schedule) {
  schedule.transfers.clear();
  std::vector<bool> is_sent(problem.values.size() * problem.devices.size());
  for (int op = 0; op < problem.reads.size(); ++op) {
    const int to = schedule.device[op];
    for (const int id : problem.reads[op]) {
      const Problem::Value& value = problem.values[id];
      const std::size_t key = id * problem.devices.size() + to;
      if (value.writer < 0 || schedule.device[value.writer] == to ||
          is_sent[key])
        continue;
      is_sent[key] = true;
      const int from = schedule.device[value.writer];
      const double start = schedule.end[value.writer];
      schedule.transfers.push_back(
          {id, from, to, start, start + problem.Delay(value.volume, from, to)});
    }
  }
  schedule.excess = Excess(problem, schedule);
}

std::vector<std::vector<MemoryLevel>> MemoryUse(const Problem& problem,
                                                const Schedule& schedule) {
  std::vector<std::vector<MemoryLevel>> changes(problem.device_count());
  const std::vector<Stay> uses = Uses(problem, schedule);
  for (std::size_t i = 0; i < uses.size();) {
    Stay stay = uses[i];
    for (; i < uses.size() && uses[i].value == stay.value &&
           uses[i].device == stay.device;
         ++i) {
      stay.from = std::min(stay.from, uses[i].from);
      stay.to = std::max(stay.to, uses[i].to);
    }
    const double bytes = problem.TensorOf(stay.value).bytes;
    changes[stay.device].push_back({stay.from, bytes});
    if (stay.to < kInfinity) changes[stay.device].push_back({stay.to, -bytes});
  }
  const std::vector<double> fixed = FixedBytes(problem, schedule);
  std::vector<std::vector<MemoryLevel>> use(problem.device_count());
  for (int device = 0; device < problem.device_count(); ++device) {
    std::ranges::sort(changes[device], {}, [](const MemoryLevel& change) {
      return std::pair(change.time, change.bytes);
    });
    std::vector<MemoryLevel>& levels = use[device];
    levels.push_back({0, fixed[device]});
    for (const auto& [time, bytes] : changes[device]) {
      if (time > levels.back().time)
        levels.push_back({time, levels.back().bytes});
      levels.back().bytes += bytes;
    }
  }
  return use;
}

MemoryLevel Peak(std::span<const MemoryLevel> levels) {
  return std::ranges::max(levels, {}, &MemoryLevel::bytes);
}

double Excess(const Problem& problem, const Schedule& schedule) {
  if (!problem.LimitsMemory()) return 0;
  const auto use = MemoryUse(problem, schedule);
  double excess = 0;
  for (int device = 0; device < problem.device_count(); ++device)
    excess +=
        std::max(0.0, Peak(use[device]).bytes - problem.devices[device].memory);
  return excess;
}

}  // namespace sluice::placement
