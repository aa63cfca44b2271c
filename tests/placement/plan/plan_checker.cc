#include "tests/placement/plan/plan_checker.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

namespace sluice::placement {
namespace {

constexpr double kSlack = 1e-9;

int OpCount(const OpGraph& graph) { return static_cast<int>(graph.ops.size()); }
int DeviceCount(const OpGraph& graph) {
  return static_cast<int>(graph.machine.devices.size());
}
bool Has(const std::vector<int>& ids, int id) {
  return std::ranges::count(ids, id) > 0;
}

double Cost(const OpGraph& graph, int op, int device) {
  const std::map costs(graph.ops[op].costs.begin(), graph.ops[op].costs.end());
  const Machine::Device& named = graph.machine.devices[device];
  if (costs.contains(named.name)) return costs.at(named.name);
  return costs.contains(named.kind) ? costs.at(named.kind) : kInfinity;
}

Link LinkOf(const OpGraph& graph, int device) {
  return graph.machine.devices[device].link.value_or(graph.machine.link);
}

double Delay(const OpGraph& graph, int tensor, int from, int to) {
  if (from == to) return 0;
  const Link a = LinkOf(graph, from);
  const Link b = LinkOf(graph, to);
  return std::max(a.latency, b.latency) +
         graph.tensors[tensor].bytes *
             std::max(a.seconds_per_byte, b.seconds_per_byte);
}

// The last op before `op` to write the tensor, or -1.
int Writer(const OpGraph& graph, int tensor, int op) {
  int writer = op - 1;
  while (writer >= 0 && !Has(graph.ops[writer].writes, tensor)) --writer;
  return writer;
}

bool Conflict(const OpGraph::Op& a, const OpGraph::Op& b) {
  return std::ranges::any_of(
             a.writes,
             [&](int t) { return Has(b.reads, t) || Has(b.writes, t); }) ||
         std::ranges::any_of(a.reads, [&](int t) { return Has(b.writes, t); });
}

std::string CheckDevices(const OpGraph& graph, const std::vector<int>& device) {
  if (device.size() != graph.ops.size()) return "an op has no device";
  std::map<std::string, int> groups;
  for (int op = 0; op < OpCount(graph); ++op) {
    const OpGraph::Op& named = graph.ops[op];
    if (device[op] < 0 || device[op] >= DeviceCount(graph) ||
        Cost(graph, op, device[op]) == kInfinity)
      return named.name + " cannot run on its device";
    if (!named.colocation.empty() &&
        groups.emplace(named.colocation, device[op]).first->second !=
            device[op])
      return named.name + " is apart from its group";
  }
  return "";
}

// When the op's data can be there, and earlier users of its tensors have ended.
double Ready(const OpGraph& graph, const std::vector<int>& device,
             const std::vector<double>& end, int op) {
  double ready = 0;
  for (int other = 0; other < op; ++other) {
    if (Conflict(graph.ops[other], graph.ops[op]))
      ready = std::max(ready, end[other]);
  }
  for (const int tensor : graph.ops[op].reads) {
    const int writer = Writer(graph, tensor, op);
    if (writer >= 0)
      ready = std::max(ready, end[writer] + Delay(graph, tensor, device[writer],
                                                  device[op]));
  }
  return ready;
}

// By tensor, writer and device: from when to when that value is there.
using Stays = std::map<std::tuple<int, int, int>, std::pair<double, double>>;

void Stay(Stays& stays, int tensor, int writer, int device, double from,
          double to) {
  auto& stay =
      stays.try_emplace({tensor, writer, device}, from, to).first->second;
  stay = {std::min(stay.first, from), std::max(stay.second, to)};
}

std::string CheckMemory(const OpGraph& graph, const Schedule& schedule,
                        Stays stays) {
  std::set<int> state;
  std::map<int, int> unread;
  std::vector<double> held(DeviceCount(graph));
  for (int op = 0; op < OpCount(graph); ++op) {
    const int device = schedule.device[op];
    held[device] += graph.ops[op].held;
    for (const int tensor : graph.ops[op].reads) {
      if (Writer(graph, tensor, op) < 0) state.insert(tensor);
      Stay(stays, tensor, Writer(graph, tensor, op), device, schedule.start[op],
           schedule.end[op]);
      unread.erase(tensor);
    }
    for (const int tensor : graph.ops[op].writes) {
      Stay(stays, tensor, op, device, schedule.start[op], schedule.end[op]);
      unread[tensor] = op;
    }
  }
  for (const auto& [tensor, op] : unread)
    Stay(stays, tensor, op, schedule.device[op], schedule.start[op], kInfinity);
  std::set<double> times = {0};
  for (const auto& [key, stay] : stays) times.insert(stay.first);
  for (const double time : times) {
    std::set<std::pair<int, int>> resident;
    for (const auto& [key, stay] : stays) {
      const auto [tensor, writer, device] = key;
      if (state.contains(tensor) || (stay.first <= time && time < stay.second))
        resident.emplace(device, tensor);
    }
    std::vector<double> bytes = held;
    for (const auto& [device, tensor] : resident)
      bytes[device] += graph.tensors[tensor].bytes;
    for (int device = 0; device < DeviceCount(graph); ++device) {
      if (bytes[device] > graph.machine.devices[device].memory)
        return graph.machine.devices[device].name + " is over its memory";
    }
  }
  return "";
}

// kInfinity if a device is over its memory.
double TimePerSample(const OpGraph& graph, const std::vector<int>& device) {
  double busiest = 0;
  for (int d = 0; d < DeviceCount(graph); ++d) {
    double load = 0;
    double bytes = 0;
    std::set<int> touched;
    std::set<std::pair<int, int>> crossing;
    for (int op = 0; op < OpCount(graph); ++op) {
      const OpGraph::Op& named = graph.ops[op];
      for (const int tensor : named.reads) {
        const int writer = Writer(graph, tensor, op);
        if (writer >= 0 && (device[writer] == d) != (device[op] == d))
          crossing.emplace(tensor, writer);
      }
      if (device[op] != d) continue;
      load += Cost(graph, op, d);
      bytes += named.held;
      touched.insert(named.reads.begin(), named.reads.end());
      touched.insert(named.writes.begin(), named.writes.end());
    }
    for (const auto& [tensor, writer] : crossing)
      load += LinkOf(graph, d).latency +
              graph.tensors[tensor].bytes * LinkOf(graph, d).seconds_per_byte;
    for (const int tensor : touched) bytes += graph.tensors[tensor].bytes;
    if (bytes > graph.machine.devices[d].memory) return kInfinity;
    busiest = std::max(busiest, load);
  }
  return busiest;
}

double LeastOverDevices(
    const OpGraph& graph,
    const std::function<double(const std::vector<int>&)>& measure) {
  double least = kInfinity;
  std::vector<int> device(graph.ops.size());
  for (int carry = 0; carry < OpCount(graph);) {
    if (CheckDevices(graph, device).empty())
      least = std::min(least, measure(device));
    for (carry = 0;
         carry < OpCount(graph) && ++device[carry] == DeviceCount(graph);
         ++carry)
      device[carry] = 0;
  }
  return least;
}

}  // namespace

std::string CheckSchedule(const OpGraph& graph, const Problem& problem,
                          const Schedule& schedule) {
  if (std::string fault = CheckDevices(graph, schedule.device); !fault.empty())
    return fault;
  const auto& [device, start, end, makespan, transfers, excess] = schedule;
  Stays stays;
  std::map<std::tuple<int, int, int>, double> arrivals;
  for (const Transfer& transfer : transfers) {
    const int tensor = problem.values[transfer.value].tensor;
    const int writer = problem.values[transfer.value].writer;
    if (transfer.from != device[writer] ||
        transfer.start < end[writer] - kSlack ||
        std::abs(transfer.end - transfer.start -
                 Delay(graph, tensor, transfer.from, transfer.to)) > kSlack)
      return "a transfer of " + graph.tensors[tensor].name + " is impossible";
    arrivals[{tensor, writer, transfer.to}] = transfer.end;
    for (const int side : {transfer.from, transfer.to})
      Stay(stays, tensor, writer, side, transfer.start, transfer.end);
  }
  double last = 0;
  for (int op = 0; op < OpCount(graph); ++op) {
    const std::string& name = graph.ops[op].name;
    if (std::abs(end[op] - start[op] - Cost(graph, op, device[op])) > kSlack)
      return name + " has the wrong length";
    if (start[op] < Ready(graph, device, end, op) - kSlack)
      return name + " starts too early";
    for (int other = 0; other < op; ++other) {
      if (device[other] == device[op] && start[op] < end[other] - kSlack &&
          start[other] < end[op] - kSlack)
        return name + " overlaps " + graph.ops[other].name;
    }
    for (const int tensor : graph.ops[op].reads) {
      const int writer = Writer(graph, tensor, op);
      if (writer < 0 || device[writer] == device[op]) continue;
      const auto arrival = arrivals.find({tensor, writer, device[op]});
      if (arrival == arrivals.end() || arrival->second > start[op] + kSlack)
        return name + " lacks " + graph.tensors[tensor].name;
    }
    last = std::max(last, end[op]);
  }
  if (last != makespan) return "the makespan is wrong";
  return CheckMemory(graph, schedule, std::move(stays));
}

std::string CheckPipeline(const OpGraph& graph, const ThroughputPlan& plan) {
  if (std::string fault = CheckDevices(graph, plan.device); !fault.empty())
    return fault;
  const double time = TimePerSample(graph, plan.device);
  if (time == kInfinity) return "a device is over its memory";
  return std::abs(time - plan.time_per_sample) > kSlack
             ? "the time per sample is wrong"
             : "";
}

bool IsContiguous(const OpGraph& graph, const std::vector<int>& device) {
  std::set<std::pair<int, int>> edges;
  for (int op = 0; op < OpCount(graph); ++op) {
    for (int other = 0; other < op; ++other) {
      if (Conflict(graph.ops[other], graph.ops[op]))
        edges.emplace(device[other], device[op]);
    }
  }
  std::vector<int> stage(DeviceCount(graph));
  std::iota(stage.begin(), stage.end(), 0);
  do {
    if (std::ranges::all_of(edges, [&](const auto& edge) {
          return stage[edge.first] <= stage[edge.second];
        }))
      return true;
  } while (std::ranges::next_permutation(stage).found);
  return false;
}

double ShortestMakespan(const OpGraph& graph) {
  std::vector<std::vector<int>> orders;
  std::vector<int> order(graph.ops.size());
  std::iota(order.begin(), order.end(), 0);
  do {
    bool is_valid = true;
    for (int i = 0; i < OpCount(graph) && is_valid; ++i) {
      for (int j = 0; j < i; ++j)
        is_valid &= order[j] < order[i] ||
                    !Conflict(graph.ops[order[i]], graph.ops[order[j]]);
    }
    if (is_valid) orders.push_back(order);
  } while (std::ranges::next_permutation(order).found);
  return LeastOverDevices(graph, [&](const std::vector<int>& device) {
    double shortest = kInfinity;
    std::vector<double> end(device.size());
    for (const std::vector<int>& ops : orders) {
      std::vector<double> idle(DeviceCount(graph));
      for (const int op : ops) {
        idle[device[op]] = end[op] =
            std::max(idle[device[op]], Ready(graph, device, end, op)) +
            Cost(graph, op, device[op]);
      }
      shortest = std::min(shortest, std::ranges::max(idle));
    }
    return shortest;
  });
}

double LeastTimePerSample(const OpGraph& graph) {
  return LeastOverDevices(graph, [&](const std::vector<int>& device) {
    return TimePerSample(graph, device);
  });
}

}  // namespace sluice::placement
