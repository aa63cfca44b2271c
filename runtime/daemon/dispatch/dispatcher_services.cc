// Services' lives, and the cores that they hold.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "runtime/daemon/dispatch/dispatcher.h"

namespace sluice::daemon {
namespace {

using Phase = Service::Phase;

constexpr Nanos kEpoch = 1'000'000;
// Forecasts have decayed to nothing by then.
constexpr Nanos kQuietAfter = 1'000'000'000;
constexpr Nanos kLeastOverdue = 10'000'000;
constexpr int kOverdueFactor = 4;
// A core is held ahead of a load that would keep it this busy.
constexpr double kHoldFrom = 0.85;

}  // namespace

Service* Dispatcher::ServiceOf(nic::ServiceId id) const {
  const auto found = std::ranges::find(services_, id, &Service::id);
  return found == services_.end() ? nullptr : found->get();
}

void Dispatcher::Publish(const std::shared_ptr<Service>& service,
                         bool is_restart, Nanos now) {
  Model& model = models_[service->spec.name];
  if (model.number == 0) model.number = ++models_numbered_;
  service->model = model.number;
  if (is_restart) ++model.counts->restarts;
  service->counts = model.counts;
  nic::ServiceId id = 0;
  while (ServiceOf(id) != nullptr) ++id;
  service->id = id;
  services_.push_back(service);
  // With no least, this cannot fail.
  std::ignore = allocator_.Add(
      id, {.priority = service->spec.priority, .most = service->queues.size()});
  // In this order, a card never finds the port without a service.
  Declare(*service, now, /*always=*/true);
  Dismiss(model, now);
  model.spec = service->spec;
  model.service = service;
  model.trouble.clear();
}

void Dispatcher::SetTrouble(const Spec& spec, std::string trouble) {
  Model& model = models_[spec.name];
  if (model.service != nullptr) return;
  model.spec = spec;
  model.trouble = std::move(trouble);
}

void Dispatcher::Dismiss(Model& model, Nanos now) {
  if (const std::shared_ptr<Service> old =
          std::exchange(model.service, nullptr)) {
    old->phase = Phase::kRetiring;
    has_leavers_ = true;
    Declare(*old, now, /*always=*/true);
  }
}

void Dispatcher::Unload(const std::string& name, Nanos now) {
  Dismiss(models_[name], now);
  models_.erase(name);
}

void Dispatcher::Fail(Service& service, const absl::Status& cause, Nanos now) {
  if (service.phase == Phase::kEnded || service.id < 0) return;
  const std::string trouble(cause.message());
  const auto named = [&](absl::StatusCode code) {
    return absl::Status(code, absl::StrCat("model ", Quote(service.spec.name),
                                           " has stopped: ", trouble));
  };
  if (service.phase == Phase::kServing) {
    Model& model = models_[service.spec.name];
    Dismiss(model, now);
    model.trouble = trouble;
  }
  service.phase = Phase::kEnded;
  has_leavers_ = true;
  service.queues.busy().ForEach([&](int queue) {
    FailCalls(*service.queues.running(queue), named(cause.code()));
  });
  for (Batch& batch : batches_) {
    if (batch.service != &service) continue;
    FailCalls(batch, named(absl::StatusCode::kUnavailable));
    if (batch.core != nic::kNoCore) Retire(batch, now, 0);
  }
  Declare(service, now);
  service.end(cause);
}

void Dispatcher::EndAll(const absl::Status& cause, Nanos now) {
  is_draining_ = true;
  for (auto& [name, model] : models_) Dismiss(model, now);
  for (const std::shared_ptr<Service>& service : services_) {
    if (service->batches > 0) Fail(*service, cause, now);
  }
}

bool Dispatcher::IsReady() const {
  return !is_draining_ && std::ranges::all_of(models_, [](const auto& entry) {
    return entry.second.service != nullptr;
  });
}

void Dispatcher::RemoveEnded(Nanos now) {
  has_leavers_ = false;
  for (const std::shared_ptr<Service>& service : std::vector(services_)) {
    if (service->phase == Phase::kServing) continue;
    while (Move(*service, nic::Hint::kScaleDown)) {
    }
    if (service->batches > 0) {
      has_leavers_ = true;
      continue;
    }
    if (std::exchange(service->phase, Phase::kEnded) == Phase::kRetiring)
      service->end(absl::OkStatus());
    mode_.SetService(service->id, {.cores = nic::CoreSet::First(1)}, {}, now);
    board_.Forget(*service);
    std::erase(services_, service);
  }
}

void Dispatcher::Detach(Program& program) {
  program.grants.Release();
  board_.Detach(program);
}

// Returns whether the service's cores changed.
bool Dispatcher::Move(const Service& service, nic::Hint hint) {
  if (allocator_.Act(service.id, hint) == 0) return false;
  std::vector<Service*> holders(board_.size());
  for (const std::shared_ptr<Service>& each : services_) {
    allocator_.cores(each->id).ForEach(
        [&](nic::CoreId core) { holders[core] = each.get(); });
  }
  for (nic::CoreId core = 0; core < board_.size(); ++core)
    board_.SetHolder(core, holders[core]);
  masks_are_stale_ = true;
  return true;
}

int Dispatcher::CoresAhead(const Service& service) const {
  return service.phase != Phase::kServing
             ? 0
             : static_cast<int>(
                   std::min<double>(service.forecast.cores() + 1 - kHoldFrom,
                                    service.queues.size()));
}

void Dispatcher::OnHint(nic::ServiceId id, nic::Hint hint, Nanos /*now*/) {
  const Service* service = ServiceOf(id);
  if (service == nullptr || service->phase != Phase::kServing) return;
  // A service that is stuck has no use for more cores.
  if (hint == nic::Hint::kCongested
          ? !service->mask.empty()
          : allocator_.cores(id).size() > CoresAhead(*service)) {
    Move(*service, hint);
  }
}

nic::CoreSet Dispatcher::MaskOf(const Service& service) const {
  const nic::CoreSet all = nic::CoreSet::First(board_.size());
  if (service.phase == Phase::kEnded) return all;
  nic::CoreSet mask = all;
  for (nic::CoreId core = 0; core < board_.size(); ++core) {
    const Service* holder = board_.holder(core);
    if (holder != nullptr && holder != &service &&
        holder->spec.priority <= service.spec.priority) {
      mask.Erase(core);
    }
  }
  if (mask.empty()) mask = all;
  if (!service.overlaps()) {
    const nic::CoreSet& held = allocator_.cores(service.id);
    if (!held.empty()) mask = held;
    if (service.assigned > 0 || !mode_.is_local()) {
      mask = {};
      mask.Insert(service.assigned > 0 ? service.latest_core
                                       : service.id % board_.size());
    }
  }
  mask.ForEach([&](nic::CoreId core) {
    if (std::ranges::any_of(board_.batches(core), [&](const Batch* batch) {
          return batch->service == &service && batch->is_overdue;
        })) {
      mask.Erase(core);
    }
  });
  return mask;
}

void Dispatcher::Declare(Service& service, Nanos now, bool always) {
  const Spec& spec = service.spec;
  const nic::CoreSet mask = MaskOf(service);
  const Nanos wait =
      spec.slo == 0 ? 0
                    : std::max(spec.slo - service.time.Of(1), spec.slo / 4 + 1);
  if (!always && mask == service.mask &&
      std::abs(wait - service.told_wait) <= spec.slo / 16) {
    return;
  }
  service.mask = mask;
  service.told_wait = wait;
  mode_.SetService(
      service.id,
      {.priority = spec.priority,
       .cores = mask,
       .queue_limit = queue_limit_,
       .deadline = wait,
       .epoch = kEpoch},
      {service.phase == Phase::kServing ? spec.udp_port : 0, service.model},
      now);
}

// An overdue batch, and its service's others on that core, no longer count
// there. So one that hangs, or is passed over, holds nobody up for long.
void Dispatcher::MarkOverdue(Nanos now) {
  for (nic::CoreId core = 0; core < board_.size(); ++core) {
    std::uint64_t stuck = 0;
    for (Batch* batch : board_.batches(core)) {
      const std::uint64_t bit = std::uint64_t{1} << batch->service->id;
      if (batch->is_overdue ||
          now - batch->assigned_at >
              std::max(kLeastOverdue, kOverdueFactor * batch->cost)) {
        stuck |= bit;
      }
      if ((stuck & bit) == 0 || batch->is_overdue) continue;
      board_.MarkOverdue(*batch);
      // The core leaves the service's mask before the scheduler sees it free.
      Declare(*batch->service, now);
      Release(*batch, now, now - batch->assigned_at);
    }
  }
}

void Dispatcher::Tick(Nanos now) {
  const Nanos length = now - std::exchange(ticked_at_, now);
  MarkOverdue(now);
  board_.Review();
  masks_are_stale_ = true;
  for (const std::shared_ptr<Service>& service : services_) {
    if (service->phase == Phase::kEnded) continue;
    service->forecast.EndInterval(length);
    while (allocator_.cores(service->id).size() < CoresAhead(*service) &&
           Move(*service, nic::Hint::kCongested)) {
    }
    const Nanos timeout = service->spec.timeout;
    service->queues.busy().ForEach([&](int queue) {
      if (service->phase == Phase::kEnded ||
          now - service->queues.WatchCall(queue, now) <= timeout) {
        return;
      }
      Fail(*service,
           absl::DeadlineExceededError("a call ran past its timeout of " +
                                       DescribeTime(timeout)),
           now);
    });
  }
}

bool Dispatcher::needs_ticks(Nanos now) const {
  return has_requests() || now - busy_at_ < kQuietAfter ||
         board_.programs().size() > 1 ||
         std::ranges::any_of(services_, [&](const auto& service) {
           return !allocator_.cores(service->id).empty() ||
                  service->forecast.cores() > 0.001;
         });
}

Snapshot Dispatcher::TakeSnapshot() const {
  Snapshot snapshot = {.cpus = cpus_,
                       .is_draining = is_draining_,
                       .services = {},
                       .programs = {},
                       .handovers = handovers_,
                       .dropped_datagrams = dropped_datagrams_};
  for (const auto& [name, model] : models_) {
    Snapshot::Service& entry = snapshot.services.emplace_back(
        Snapshot::Service{model.spec, *model.counts, model.trouble});
    if (model.service == nullptr) continue;
    entry.pid = model.service->pid;
    entry.queued = model.service->queued;
    entry.held_cores = allocator_.cores(model.service->id).size();
    entry.forecast = model.service->forecast.cores();
    entry.tenant = model.service->grants.Counts();
  }
  for (const auto& program : board_.programs()) {
    snapshot.programs.push_back({program->name, program->pid, program->priority,
                                 static_cast<int>(program->cores.size()),
                                 program->grants.Counts()});
  }
  return snapshot;
}

}  // namespace sluice::daemon
