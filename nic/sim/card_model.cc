#include "nic/sim/card_model.h"

namespace sluice::nic::sim {

CardModel::CardModel(const Setup& setup, Engine& engine)
    : setup_(setup),
      engine_(engine),
      by_class_(setup.policy == Policy::kJbsrq),
      scheduler_({.requests = kRequests}, std::pmr::new_delete_resource()),
      cores_(setup.workers) {
  scheduler_.SetBound(setup.bound);
  for (int kind = 0; kind < std::ssize(setup.workload.classes); ++kind) {
    scheduler_.SetService(
        kind, {.priority = kind, .cores = CoreSet::First(setup.workers)}, 0);
  }
}

void CardModel::ArriveAt(ServiceId service, const Request& request) {
  const TaskId id = scheduler_.Admit(service, engine_.now());
  if (id == kNoTask) return;
  jobs_[id] = {.request = request,
               .work = request.left,
               .priority = scheduler_.graph().priority(service)};
  Dispatch();
}

void CardModel::Dispatch() {
  std::array<Assignment, 16> room;
  for (std::size_t count = room.size(); count == room.size();) {
    const std::span<const Assignment> burst =
        scheduler_.Dispatch(engine_.now(), room);
    for (const Assignment& next : burst) {
      jobs_[next.task].core = next.core;
      engine_.After(setup_.delay, [this, id = next.task] { Deliver(id); });
    }
    count = burst.size();
  }
}

void CardModel::Deliver(TaskId id) {
  Job& job = jobs_[id];
  job.on_host = engine_.now();
  cores_[job.core].queue.Push(job.priority, id);
  if (!cores_[job.core].busy) StartSlice(job.core);
}

void CardModel::StartSlice(CoreId core) {
  Core& own = cores_[core];
  own.busy = !own.queue.empty();
  if (!own.busy) return;
  const TaskId id = own.queue.Choose();
  Nanos& left = jobs_[id].request.left;
  const Nanos slice =
      by_class_ && setup_.quantum != 0 ? std::min(left, setup_.quantum) : left;
  left -= slice;
  const bool yields = own.unfinished != kNoTask && own.unfinished != id;
  own.unfinished = left > 0 ? id : kNoTask;
  engine_.After(slice + (yields ? setup_.yield_cost : 0),
                [this, id] { EndSlice(id); });
}

void CardModel::EndSlice(TaskId id) {
  Job& job = jobs_[id];
  if (job.request.left == 0) {
    cores_[job.core].queue.Finish();
    job.on_host = engine_.now() - job.on_host;
    engine_.Finish(job.request);
    engine_.After(setup_.delay, [this, id] {
      scheduler_.CompleteRequest(id, engine_.now(), jobs_[id].work,
                                 jobs_[id].on_host);
      Dispatch();
    });
  }
  StartSlice(job.core);
}

std::uint64_t CardModel::dropped(ServiceId service) const {
  const ServiceCounts& counts = scheduler_.counts(service);
  return counts.refused + counts.shed + counts.expired;
}

}  // namespace sluice::nic::sim
