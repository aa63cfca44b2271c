#include "placement/plan/loads.h"

#include <algorithm>

namespace sluice::placement {
namespace {

void AppendDistinct(std::vector<int>& items, Lists<int>& lists) {
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
  lists.Append(items);
}

}  // namespace

Units::Units(const Problem& problem)
    : problem(problem), unit_of_op(problem.op_count()) {
  const std::size_t devices = problem.devices.size();
  std::vector<std::vector<int>> touched;
  for (int op = 0; op < problem.op_count(); ++op) {
    const int unit = unit_of_op[op] =
        problem.group[op] == op ? count() : unit_of_op[problem.group[op]];
    if (unit == count()) {
      held.push_back(0);
      costs.resize(costs.size() + devices);
      touched.emplace_back();
    }
    held[unit] += problem.held[op];
    for (int d = 0; d < problem.device_count(); ++d)
      costs[unit * devices + d] += problem.Cost(op, d);
    for (const auto values : {problem.reads[op], problem.writes[op]}) {
      for (const int value : values) {
        if (problem.TensorOf(value).bytes > 0)
          touched[unit].push_back(problem.values[value].tensor);
      }
    }
  }
  for (std::vector<int>& list : touched) AppendDistinct(list, tensors);

  const Lists<int> reading_ops =
      Invert(problem.reads, static_cast<int>(problem.values.size()));
  Lists<int> writers;
  std::vector<int> others;
  for (int id = 0; id < reading_ops.size(); ++id) {
    const Problem::Value& value = problem.values[id];
    if (value.writer < 0) continue;
    const int unit = unit_of_op[value.writer];
    others.clear();
    for (const int op : reading_ops[id]) {
      if (unit_of_op[op] != unit) others.push_back(unit_of_op[op]);
    }
    if (others.empty()) continue;
    AppendDistinct(others, readers);
    writers.Append({&unit, 1});
    writer.push_back(unit);
    volume.push_back(value.volume);
  }
  nets_in = Invert(readers, count());
  nets_out = Invert(writers, count());
}

Loads::Loads(const Units& units)
    : units_(units),
      places_(nowhere() + 1),
      ports_(places_),
      device_(units.count(), nowhere()),
      load_(places_),
      bytes_(places_),
      readers_(units.volume.size() * places_),
      users_(units.problem.tensors.size() * places_),
      remote_(units.volume.size()) {
  for (int device = 0; device < nowhere(); ++device)
    ports_[device] = units.problem.devices[device].port;
  for (int net = 0; net < units.readers.size(); ++net)
    readers_[net * places_ + nowhere()] =
        static_cast<int>(units.readers[net].size());
}

void Loads::Connect(int net, int device, int change) {
  Cross(net, device, change);
  const bool was_sent = remote_[net] > 0;
  remote_[net] += change;
  if (was_sent != (remote_[net] > 0))
    Cross(net, device_[units_.writer[net]], change);
}

void Loads::Count(int unit, int device, int change) {
  // Whether the count goes from or to zero.
  const auto flips = [&](int& count) {
    return (count += change) == (change > 0 ? 1 : 0);
  };
  for (const int net : units_.nets_in[unit]) {
    if (flips(readers_[net * places_ + device]) &&
        device_[units_.writer[net]] != device)
      Connect(net, device, change);
  }
  // Arriving, a writer no longer has its net sent here, but sends it itself.
  for (const int net : units_.nets_out[unit]) {
    if (change < 0 && remote_[net] > 0) Cross(net, device, -1);
    if (readers_[net * places_ + device] > 0) {
      Cross(net, device, -change);
      remote_[net] -= change;
    }
    if (change > 0 && remote_[net] > 0) Cross(net, device, 1);
  }
  if (device == nowhere()) return;
  load_[device] += change * units_.Cost(unit, device);
  bytes_[device] += change * units_.held[unit];
  for (const int tensor : units_.tensors[unit]) {
    if (flips(users_[tensor * places_ + device]))
      bytes_[device] += change * units_.problem.tensors[tensor].bytes;
  }
}

void Loads::Move(int unit, int to) {
  if (device_[unit] == to) return;
  Count(unit, device_[unit], -1);
  device_[unit] = to;
  Count(unit, to, 1);
}

void Loads::Assign(std::span<const int> device_of_unit) {
  for (int unit = 0; unit < units_.count(); ++unit)
    Move(unit, device_of_unit[unit]);
}

double Loads::Busiest() const {
  return *std::max_element(load_.begin(), load_.end() - 1);
}

double Loads::Excess() const {
  double excess = 0;
  for (int device = 0; device < nowhere(); ++device)
    excess +=
        std::max(0.0, bytes_[device] - units_.problem.devices[device].memory);
  return excess;
}

}  // namespace sluice::placement
