#include "runtime/daemon/dispatch/admission.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace sluice::daemon {
namespace {

constexpr std::size_t kMostQueuedBytes = std::size_t{1} << 30;
// A service that seems too slow for its deadlines is measured again this often.
constexpr Nanos kProbeEvery = 100'000'000;
// Separate calls share a turn only to share the cost of starting it.
constexpr Nanos kLongestSharedTurn = 50'000;
constexpr Nanos kLeastSpread = 200'000;
constexpr Nanos kLeastSpreadWithoutSlo = 1'000'000;
constexpr int kMostVainSpreads = 32;

}  // namespace

Nanos DueAt(const Service& service, const Call& call) {
  return std::min(call.deadline, service.spec.slo == 0
                                     ? kNever
                                     : call.arrived + service.spec.slo);
}

// A service of the same priority is left out. One that has hung must not get
// its neighbours refused, and the scheduler drops what does wait too long.
Nanos PredictWait(const Service& service,
                  std::span<const std::shared_ptr<Service>> services,
                  int cores) {
  int batches = service.batches;
  Nanos work = service.backlog;
  for (const std::shared_ptr<Service>& other : services) {
    if (other->spec.priority >= service.spec.priority || other->mask.empty())
      continue;
    const int queues = other->queues.size();
    batches += std::min(other->batches, queues);
    work += other->backlog * queues / cores;
  }
  Nanos wait = batches < cores ? 0 : work / cores;
  if (service.batches >= service.queues.size())
    wait = std::max(wait, service.backlog / service.queues.size());
  // The batches that are running are half done, on average.
  const Nanos running = service.backlog / std::max(service.batches, 1);
  return std::max<Nanos>(wait - running / 2, 0);
}

absl::Status CheckAdmission(const Service& service, const Call& call,
                            Nanos wait, std::uint32_t queue_limit, Nanos now) {
  if (service.queued >= queue_limit ||
      service.queued_bytes + call.input_bytes > kMostQueuedBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the queue is full, with ", service.queued, " requests"));
  }
  const Nanos due = DueAt(service, call);
  // Waits vary, and a late answer has used a core for nothing.
  const Nanos needed = wait > 0 ? wait + wait / 2 + service.time.Of(call.rows)
                                : service.time.Least(call.rows);
  if (needed == 0 || now + needed <= due ||
      (wait == 0 &&
       now - service.admitted_at > std::max(kProbeEvery, 10 * needed))) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(absl::StrCat(
      "the request would take ", DescribeTime(now + needed - call.arrived),
      ", and its ", due == call.deadline ? "deadline" : "SLO", " is ",
      DescribeTime(std::max<Nanos>(due - call.arrived, 0))));
}

bool MayJoin(const Service& service, const Call& call, Nanos wait, Nanos now) {
  const Batch* batch = service.open;
  if (batch == nullptr || service.batches < service.queues.size()) return false;
  const bool takes_rows = service.layout.takes_rows;
  const std::uint32_t rows = batch->rows + call.rows;
  const Nanos cost = service.time.Of(rows);
  if (rows > (takes_rows ? service.spec.batch : service.layout.most_rows) ||
      cost == 0 || (!takes_rows && cost > kLongestSharedTurn)) {
    return false;
  }
  const Nanos ahead =
      std::max<Nanos>(wait - batch->cost / service.queues.size(), 0);
  return now + ahead + ahead / 2 + cost <=
         std::min(batch->due, DueAt(service, call));
}

bool ShouldSpread(const Service& service) {
  const Nanos least = service.spec.slo == 0
                          ? kLeastSpreadWithoutSlo
                          : std::max(kLeastSpread, service.spec.slo / 2);
  return service.latest_work > least &&
         (service.vain_spreads < kMostVainSpreads ||
          service.grants.WorkerTasks() > 0);
}

}  // namespace sluice::daemon
