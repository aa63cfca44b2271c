#include "placement/plan/ledger.h"

#include <algorithm>

namespace sluice::placement {

Ledger::Ledger(const Problem& problem)
    : problem_(problem),
      accounts_(problem.device_count()),
      copies_(problem.values.size()),
      readers_left_(problem.values.size()),
      is_in_place_(problem.values.size()),
      has_state_(problem.tensors.size() * problem.devices.size()),
      group_bytes_(problem.op_count()) {
  std::vector<int> updater(problem.tensors.size(), -1);
  for (int op = 0; op < problem.op_count(); ++op) {
    group_bytes_[problem.group[op]] += problem.held[op];
    for (const int value : problem.reads[op]) {
      ++readers_left_[value];
      updater[problem.values[value].tensor] = problem.values[value].updater;
    }
    for (const int value : problem.writes[op])
      is_in_place_[value] = updater[problem.values[value].tensor] == op;
  }
}

int Ledger::FindCopy(int value, int device) const {
  const auto& copies = copies_[value];
  const auto copy = std::ranges::find(copies, device, &Copy::device);
  return copy == copies.end() ? -1 : static_cast<int>(copy - copies.begin());
}

Ledger::Need Ledger::NeedOf(int op, int device) const {
  Need need = {group_bytes_[problem_.group[op]], 0};
  const auto add = [&](int value, bool is_new) {
    const auto& [bytes, is_state] = problem_.TensorOf(value);
    if (!is_state) {
      need.passing += is_new ? bytes : 0;
    } else if (!has_state_[problem_.values[value].tensor * accounts_.size() +
                           device]) {
      need.fixed += bytes;
    }
  };
  for (const int value : problem_.reads[op])
    add(value, FindCopy(value, device) < 0);
  for (const int value : problem_.writes[op]) {
    if (!is_in_place_[value]) add(value, true);
  }
  return need;
}

Ledger::Quote Ledger::Ask(const Schedule& schedule, int op, int device) const {
  const Account& account = accounts_[device];
  const Need need = NeedOf(op, device);
  const double room =
      problem_.devices[device].memory - account.fixed - need.fixed;
  Quote quote = {.floor = account.floor};
  double level = account.level + need.passing;
  for (const auto& [time, bytes] : account.releases) {
    if (level <= room) break;
    level -= bytes;
    quote.floor = std::max(quote.floor, time);
  }
  quote.shortage = std::max(0.0, std::max(level, account.peak) - room);
  quote.ready = quote.floor;
  for (const int id : problem_.reads[op]) {
    const Problem::Value& value = problem_.values[id];
    if (value.writer < 0) continue;
    const int copy = FindCopy(id, device);
    quote.ready = std::max(
        quote.ready,
        copy >= 0 ? copies_[id][copy].arrival
                  : std::max(quote.floor, schedule.end[value.writer]) +
                        problem_.Delay(value.volume,
                                       schedule.device[value.writer], device));
  }
  return quote;
}

void Ledger::Enter(Schedule& schedule, int op) {
  const int device = schedule.device[op];
  const double start = schedule.start[op];
  const double end = schedule.end[op];
  const double floor = Ask(schedule, op, device).floor;
  const Need need = NeedOf(op, device);

  double first_allocation = start;
  for (const int id : problem_.reads[op]) {
    const Problem::Value& value = problem_.values[id];
    if (value.writer < 0) continue;
    std::vector<Copy>& copies = copies_[id];
    if (const int copy = FindCopy(id, device); copy >= 0) {
      copies[copy].last_use = std::max(copies[copy].last_use, end);
      continue;
    }
    const int from = copies[0].device;
    const double departure =
        std::max({floor, copies[0].arrival,
                  start - problem_.Delay(value.volume, from, device)});
    schedule.transfers.push_back({id, from, device, departure, start});
    first_allocation = std::min(first_allocation, departure);
    copies[0].last_use = std::max(copies[0].last_use, start);
    copies.push_back({device, start, end});
  }

  Account& account = accounts_[device];
  if (problem_.devices[device].memory < kInfinity) {
    auto& releases = account.releases;
    while (!releases.empty() && releases.begin()->first <= first_allocation) {
      account.floor = std::max(account.floor, releases.begin()->first);
      account.level -= releases.begin()->second;
      releases.erase(releases.begin());
    }
    account.fixed += need.fixed;
    account.level += need.passing;
    account.peak = std::max(account.peak, account.level);
  }
  group_bytes_[problem_.group[op]] = 0;

  for (const int id : problem_.reads[op]) {
    const Problem::Value& value = problem_.values[id];
    has_state_[value.tensor * accounts_.size() + device] = true;
    if (--readers_left_[id] == 0)
      Release(id, value.updater == op ? device : -1);
  }
  for (const int id : problem_.writes[op]) {
    const Problem::Value& value = problem_.values[id];
    has_state_[value.tensor * accounts_.size() + device] = true;
    copies_[id].push_back({device, end, end});
    if (readers_left_[id] == 0 && !value.is_result) Release(id, -1);
  }
}

void Ledger::Release(int value, int except_device) {
  const auto& [bytes, is_state] = problem_.TensorOf(value);
  if (is_state || bytes == 0) return;
  for (const Copy& copy : copies_[value]) {
    if (copy.device != except_device &&
        problem_.devices[copy.device].memory < kInfinity) {
      accounts_[copy.device].releases.emplace(copy.last_use, bytes);
    }
  }
}

}  // namespace sluice::placement
