#include "runtime/daemon/dispatch/core_board.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/base/daemon_socket.h"

namespace sluice::daemon {
namespace {

// On a core that nobody else wants, a service's thread polls this long for its
// next turn.
constexpr Nanos kBriefLinger = 20'000;
constexpr unsigned kReviewsPerTurn = 2;

int PriorityOf(const Batch* batch) { return batch->service->spec.priority; }

}  // namespace

CoreBoard::CoreBoard(const std::vector<int>& cpus) {
  for (const int cpu : cpus) cores_.push_back({.cpu = cpu});
}

void CoreBoard::Add(Batch& batch) {
  cores_[batch.core].batches.push_back(&batch);
  changed_.Insert(batch.core);
  if (batch.spreads) ++spreading_;
}

void CoreBoard::Remove(Batch& batch) {
  Core& core = cores_[batch.core];
  std::erase(core.batches, &batch);
  changed_.Insert(batch.core);
  if (batch.spreads) --spreading_;
  batch.service->grants.SetSubmitter(batch.core, true, core.cpu);
}

void CoreBoard::MarkOverdue(Batch& batch) {
  batch.is_overdue = true;
  changed_.Insert(batch.core);
}

void CoreBoard::SetHolder(nic::CoreId core, Service* holder) {
  if (std::exchange(cores_[core].holder, holder) != holder)
    needs_dividing_ = true;
}

void CoreBoard::Forget(const Service& service) {
  std::erase(helped_, &service);
  for (Core& core : cores_) {
    for (Service** role : {&core.helped, &core.lingering, &core.owner}) {
      if (*role == &service) *role = nullptr;
    }
  }
  changed_ = nic::CoreSet::First(size());
}

void CoreBoard::Attach(std::shared_ptr<Program> program) {
  programs_.push_back(std::move(program));
  needs_dividing_ = true;
}

void CoreBoard::Detach(const Program& program) {
  std::erase_if(programs_,
                [&](const auto& each) { return each.get() == &program; });
  needs_dividing_ = true;
}

void CoreBoard::Review() {
  if (programs_.size() < 2) return;
  ++reviews_;
  for (const auto& program : programs_)
    program->is_active = program->grants.WantsCores();
  needs_dividing_ = true;
}

// Services borrow low-numbered cores first, so a program's own thread, which
// feeds its workers, gets its highest.
void CoreBoard::Divide() {
  for (Core& core : cores_) core.program = nullptr;
  std::array<std::vector<Program*>, nic::kPriorities> levels;
  for (const auto& program : programs_) {
    program->cores.clear();
    program->is_active |= programs_.size() == 1;
    if (program->is_active) levels[program->priority].push_back(program.get());
  }
  for (std::vector<Program*>& level : levels) {
    // Linux sets the lowest level aside at once, so that has held cores too.
    std::vector<nic::CoreId> free;
    for (nic::CoreId id = 0; !level.empty() && id < size(); ++id) {
      if (cores_[id].program == nullptr &&
          (cores_[id].holder == nullptr ||
           level[0]->priority == runtime::kBatchPriority)) {
        free.push_back(id);
      }
    }
    if (level.size() > free.size()) {
      std::ranges::rotate(
          level, level.begin() + static_cast<int>(reviews_ / kReviewsPerTurn %
                                                  level.size()));
    }
    for (int rank = 0; rank < size(); ++rank) {
      for (Program* program : level) {
        if (free.empty() || rank >= program->threads) continue;
        cores_[free.back()].program = program;
        cores_[free.back()].rank = rank;
        program->cores.push_back(free.back());
        free.pop_back();
      }
    }
  }
  for (const auto& program : programs_) {
    program->grants.SetHelpers(
        std::max(static_cast<int>(program->cores.size()) - 1, 0));
    // One that runs no ops must be free to get to its next.
    if (program->cores.empty())
      program->grants.SetSubmitter(0, !program->is_active, -1);
  }
  changed_ = nic::CoreSet::First(size());
}

// The cores that have no batch go to the workers of services whose batches
// spread, the highest priority first.
void CoreBoard::LendHelpers() {
  std::vector<Service*> wanting;
  for (const Core& core : cores_) {
    for (const Batch* batch : core.batches) {
      if (batch->spreads && !batch->is_overdue &&
          std::ranges::count(wanting, batch->service) == 0) {
        wanting.push_back(batch->service);
      }
    }
  }
  std::ranges::sort(wanting, {}, [](Service* s) {
    return std::pair(s->spec.priority, s->id);
  });
  for (Service* service : helped_) {
    if (std::ranges::count(wanting, service) == 0)
      service->grants.SetHelpers(0);
  }
  for (Core& core : cores_) core.helped = nullptr;
  for (Service* service : wanting) {
    int helpers = 0;
    for (Core& core : cores_) {
      if (!core.batches.empty() || core.helped != nullptr ||
          (core.holder != nullptr && core.holder != service) ||
          (core.program != nullptr &&
           core.program->priority < service->spec.priority)) {
        continue;
      }
      core.helped = service;
      service->grants.SetWorker(helpers++, true, core.cpu);
    }
    service->grants.SetHelpers(helpers);
  }
  helped_ = std::move(wanting);
  changed_ = nic::CoreSet::First(size());
}

void CoreBoard::Settle(Nanos now) {
  if (std::exchange(needs_dividing_, false)) Divide();
  if (changed_.empty()) return;
  if (spreading_ > 0 || !helped_.empty()) LendHelpers();
  std::exchange(changed_, {}).ForEach([&](nic::CoreId id) {
    SettleCore(id, now);
  });
}

void CoreBoard::SetLingering(nic::CoreId id, Service* service) {
  Core& core = cores_[id];
  if (Service* before = std::exchange(core.lingering, service);
      before != nullptr && before != service) {
    before->queues.SetLinger(before->QueueOn(id), 0);
  }
  if (service == nullptr) return;
  const Nanos alone = service == core.holder ? kNever : kBriefLinger;
  service->queues.SetLinger(service->QueueOn(id),
                            core.program == nullptr ? alone : 0);
}

void CoreBoard::SettleCore(nic::CoreId id, Nanos now) {
  Core& core = cores_[id];
  const Batch* first = nullptr;
  for (const Batch* batch : core.batches) {
    if (!batch->is_overdue &&
        (first == nullptr || PriorityOf(batch) < PriorityOf(first))) {
      first = batch;
    }
  }
  Service* owner = first != nullptr ? first->service : nullptr;
  const Service* before = std::exchange(core.owner, owner);
  const bool takes_core =
      before != owner && (before != nullptr || core.program_runs);

  const Service* user = owner != nullptr ? owner : core.helped;
  core.program_runs =
      core.program != nullptr &&
      (user == nullptr || user->spec.priority > core.program->priority);
  if (core.program != nullptr && core.rank == 0) {
    core.program->grants.SetSubmitter(0, core.program_runs, core.cpu);
  } else if (core.program != nullptr) {
    core.program->grants.SetWorker(core.rank - 1, core.program_runs, core.cpu);
  }
  if (user != nullptr) {
    SetLingering(id, owner);
  } else if (core.holder != nullptr || core.lingering != nullptr) {
    SetLingering(id, core.holder != nullptr ? core.holder : core.lingering);
  }

  // The owner's later batches wait in its queue, unless it is another's turn.
  bool is_owners_turn = true;
  for (Batch* batch : core.batches) {
    Service& service = *batch->service;
    const bool runs = batch->is_overdue || &service == owner;
    service.grants.SetSubmitter(id, runs, core.cpu);
    if (!runs && PriorityOf(batch) <= PriorityOf(first)) is_owners_turn = false;
    if (batch->posted_at == 0 && runs &&
        (is_owners_turn || batch->is_overdue) &&
        service.queues.HasRoom(service.QueueOn(id))) {
      batch->took_core = takes_core && batch == first;
      batch->helpers = service.grants.helpers();
      service.queues.Post(service.QueueOn(id), core.cpu, *batch, now);
    }
  }
}

}  // namespace sluice::daemon
