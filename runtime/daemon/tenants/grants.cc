#include "runtime/daemon/tenants/grants.h"

#include <new>
#include <utility>

namespace sluice::daemon {

absl::StatusOr<Grants> Grants::Create(const Terms& terms) {
  SLUICE_ASSIGN(
      SharedMemory memory,
      SharedMemory::Create("sluice-lease", sizeof(runtime::LeasePage)));
  return Grants(std::move(memory), terms);
}

Grants::Grants(SharedMemory memory, const Terms& terms)
    : memory_(std::move(memory)),
      page_(new(memory_.data()) runtime::LeasePage),
      submitters_(terms.cores),
      workers_(terms.cores) {
  page_->cores = terms.cores;
  page_->longest_task = terms.longest_task;
  page_->has_pinned_submitters = terms.has_pinned_submitters;
  page_->runs_when_idle = terms.runs_when_idle;
}

void Grants::Set(runtime::Permit& permit, State& known, State wanted) {
  if (known == wanted) return;
  permit.cpu = wanted.cpu;
  permit.granted = wanted.granted;
  if (known.granted) permit.changed = true;
  if (wanted.granted) permit.bell.Ring();
  known = wanted;
}

void Grants::SetHelpers(int helpers) {
  if (helpers == helpers_) return;
  for (int worker = helpers; worker < helpers_; ++worker)
    SetWorker(worker, false, workers_[worker].cpu);
  page_->helpers = helpers_ = helpers;
}

void Grants::Release() {
  page_->released = true;
  for (std::size_t i = 0; i < submitters_.size(); ++i) {
    page_->submitters[i].bell.Ring();
    page_->workers[i].changed = true;
    page_->workers[i].bell.Ring();
  }
}

bool Grants::WantsCores() {
  const std::uint64_t looks = page_->submitters[0].looks + WorkerTasks();
  return std::exchange(looks_, looks) != looks ||
         (!submitters_[0].granted && page_->submitters[0].bell.is_awaited());
}

std::uint64_t Grants::WorkerTasks() const {
  std::uint64_t tasks = 0;
  for (std::size_t i = 0; i < workers_.size(); ++i)
    tasks += page_->workers[i].tasks;
  return tasks;
}

TenantCounts Grants::Counts() const {
  TenantCounts counts = {WorkerTasks(), page_->cache_bytes_loaded,
                         page_->cache_evictions};
  for (std::size_t i = 0; i < submitters_.size(); ++i)
    counts.tasks += page_->submitters[i].tasks;
  return counts;
}

}  // namespace sluice::daemon
