// A request's way: admission, a batch, a core, and back.
#include "runtime/daemon/dispatch/dispatcher.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "runtime/daemon/dispatch/admission.h"

namespace sluice::daemon {
namespace {

// C takes any other byte in a bool as undefined.
absl::Status CheckValues(const Spec& spec, const Call& call) {
  for (std::size_t i = 0; i < spec.tensors.size(); ++i) {
    const Tensor& tensor = spec.tensors[i];
    if (!tensor.is_output && tensor.datatype == "BOOL" &&
        std::ranges::any_of(call.inputs[i],
                            [](std::byte b) { return b > std::byte{1}; })) {
      return absl::InvalidArgumentError("input " + Describe(tensor) +
                                        " must hold only bytes of 0 and 1");
    }
  }
  return absl::OkStatus();
}

void Dequeue(const Batch& batch) {
  batch.service->queued -= batch.calls;
  batch.service->queued_bytes -= batch.input_bytes;
}

}  // namespace

Dispatcher::Dispatcher(const std::vector<int>& cpus, std::uint32_t queue_limit,
                       RequestMode& mode)
    : cpus_(cpus),
      queue_limit_(queue_limit),
      mode_(mode),
      board_(cpus),
      allocator_(nic::CoreSet::First(board_.size())) {}

absl::StatusOr<const Dispatcher::Model*> Dispatcher::Find(
    std::string_view name) const {
  if (const auto found = models_.find(name); found != models_.end())
    return &found->second;
  std::vector<std::string> names;
  names.reserve(models_.size());
  for (const auto& [known, model] : models_) names.push_back(Quote(known));
  return absl::NotFoundError(
      absl::StrCat("no model is named ", Quote(name), "; ",
                   names.empty() ? "none is loaded"
                                 : "there are " + absl::StrJoin(names, ", ")));
}

void Dispatcher::Submit(std::string_view name, Call& call, Nanos now) {
  call.status = Accept(name, call, now);
  if (!call.status.ok()) finished_.push_back(&call);
}

absl::Status Dispatcher::Accept(std::string_view name, Call& call, Nanos now) {
  SLUICE_ASSIGN(const Model* model, Find(name));
  SLUICE_TRY(Bind(*model, call));
  busy_at_ = now;
  absl::Status status = Enqueue(*model->service, call, now);
  if (!status.ok()) model->counts->Add(Outcome::kRefused);
  return status;
}

// Counts a call that the model cannot take.
absl::Status Dispatcher::Bind(const Model& model, Call& call) const {
  if (is_draining_ || model.service == nullptr) {
    model.counts->Add(Outcome::kFailed);
    return absl::UnavailableError(
        is_draining_ ? "the daemon is shutting down"
                     : absl::StrCat("model ", Quote(model.spec.name),
                                    " is not ready: ", model.trouble));
  }
  const Service& service = *model.service;
  const auto inputs = std::span(call.inputs).first(service.layout.tensors);
  std::ranges::fill(inputs, Bytes());
  call.next = nullptr;
  absl::Status status = call.status;
  if (status.ok()) status = call.Bind(service.spec, service.layout);
  if (status.ok()) status = CheckValues(service.spec, call);
  if (!status.ok()) model.counts->Add(Outcome::kInvalid);
  call.input_bytes = 0;
  for (const Bytes input : inputs) call.input_bytes += input.size();
  return status;
}

absl::Status Dispatcher::Enqueue(Service& service, Call& call, Nanos now) {
  const Nanos wait = PredictWait(service, services_, board_.size());
  absl::Status status = CheckAdmission(service, call, wait, queue_limit_, now);
  if (!status.ok()) {
    // More cores would not help a request that is too slow alone.
    if (wait > 0) service.forecast.AddWork(service.time.Of(call.rows));
    return status;
  }
  if (!MayJoin(service, call, wait, now)) {
    Batch& batch = NewBatch(service);
    status = mode_.Admit(service.id, batch, now);
    if (!status.ok()) {
      Retire(batch, now, 0);
      return status;
    }
    service.open = &batch;
  }
  Join(*service.open, call);
  service.admitted_at = now;
  return absl::OkStatus();
}

Batch& Dispatcher::NewBatch(Service& service) {
  if (free_batches_.empty()) free_batches_.push_back(&batches_.emplace_back());
  Batch& batch = *free_batches_.back();
  free_batches_.pop_back();
  batch.service = &service;
  ++service.batches;
  return batch;
}

void Dispatcher::Join(Batch& batch, Call& call) {
  Service& service = *batch.service;
  (batch.last == nullptr ? batch.first : batch.last->next) = &call;
  batch.last = &call;
  ++batch.calls;
  ++service.queued;
  batch.input_bytes += call.input_bytes;
  service.queued_bytes += call.input_bytes;
  batch.rows += call.rows;
  batch.due = std::min(batch.due, DueAt(service, call));
  batch.wanted_until = std::max(batch.wanted_until, call.deadline);
  const Nanos added =
      std::max<Nanos>(service.time.Of(batch.rows) - batch.cost, 0);
  batch.cost += added;
  service.backlog += added;
  service.forecast.AddWork(added);
}

// While the call waited on the card, its service may have ended and left its id
// and its port to others.
void Dispatcher::OnArrived(std::uint32_t number, nic::CoreId core, Call& call,
                           Nanos now) {
  const auto found = std::ranges::find_if(models_, [&](const auto& entry) {
    return entry.second.number == number;
  });
  if (found == models_.end()) {
    CountDroppedDatagram();
    call.status = absl::UnavailableError("the model has been unloaded");
  } else {
    call.status = Bind(found->second, call);
  }
  if (!call.status.ok()) return finished_.push_back(&call);
  busy_at_ = now;
  Batch& batch = NewBatch(*found->second.service);
  Join(batch, call);
  OnAssigned(batch, core, now);
}

void Dispatcher::OnAssigned(Batch& batch, nic::CoreId core, Nanos now) {
  Service& service = *batch.service;
  if (batch.first == nullptr || batch.wanted_until < now) {
    FailCalls(batch, absl::DeadlineExceededError(
                         "the deadline passed before a core was free"));
    batch.assigned_at = now;
    return Retire(batch, now, 0);
  }
  if (service.open == &batch) service.open = nullptr;
  Dequeue(batch);
  // One queue's turns all go to one core, whatever a card says.
  if (service.overlaps() || service.assigned == 0) service.latest_core = core;
  ++service.assigned;
  batch.core = service.latest_core;
  batch.assigned_at = now;
  batch.spreads = ShouldSpread(service);
  board_.Add(batch);
  if (!service.overlaps()) Declare(service, now);
}

void Dispatcher::OnDropped(Batch& batch, const absl::Status& cause) {
  batch.id = nic::kNoTask;
  if (batch.core != nic::kNoCore)
    return;  // It is running, and will be answered.
  FailCalls(batch, cause);
  Retire(batch, busy_at_, 0);
}

// The batch stays, empty, until the scheduler lets go of it.
void Dispatcher::FailCalls(Batch& batch, const absl::Status& cause) {
  Service& service = *batch.service;
  const bool is_queued = batch.core == nic::kNoCore;
  for (Call* call = batch.first; call != nullptr; call = call->next) {
    call->status = cause;
    service.counts->Add(is_queued && absl::IsDeadlineExceeded(cause)
                            ? Outcome::kExpired
                            : Outcome::kFailed);
    finished_.push_back(call);
  }
  if (is_queued) Dequeue(batch);
  if (service.open == &batch) service.open = nullptr;
  batch.first = batch.last = nullptr;
  batch.calls = 0;
  batch.input_bytes = 0;
}

void Dispatcher::Release(Batch& batch, Nanos now, Nanos time) {
  if (batch.id == nic::kNoTask) return;
  // The bound covers the time that a queue would idle between two turns.
  const Nanos on_host =
      batch.posted_at == 0 ? now - batch.assigned_at : batch.waited + time;
  mode_.Complete(batch, now, time, on_host);
  batch.id = nic::kNoTask;
}

void Dispatcher::Retire(Batch& batch, Nanos now, Nanos time) {
  Service& service = *batch.service;
  Release(batch, now, time);
  --service.batches;
  service.backlog -= batch.cost;
  if (batch.core != nic::kNoCore) {
    board_.Remove(batch);
    --service.assigned;
    if (batch.is_overdue || !service.overlaps()) Declare(service, now);
  }
  batch = {};
  free_batches_.push_back(&batch);
}

void Dispatcher::Finish(const ServiceQueues::Finished& turn, Nanos now) {
  Batch& batch = *turn.batch;
  Service& service = *batch.service;
  Counts& counts = *service.counts;
  const Nanos time = turn.end - turn.start;
  service.time.Add(batch.rows, time);
  service.latest_work =
      std::min(time, service.time.Of(batch.rows)) * (1 + batch.helpers);
  if (batch.helpers > 0 && service.vain_spreads < INT_MAX)
    ++service.vain_spreads;
  if (batch.took_core) handovers_.Add(turn.start - batch.posted_at);
  ++counts.batches;
  counts.busy += time;
  for (Call* call = batch.first; call != nullptr; call = call->next) {
    const Nanos latency = std::max(now, turn.end) - call->arrived;
    call->status = absl::OkStatus();
    counts.Add(Outcome::kOk);
    counts.latency.Add(latency);
    if (service.spec.slo != 0 && latency > service.spec.slo) ++counts.late;
    finished_.push_back(call);
  }
  batch.waited = turn.start - batch.assigned_at;
  Retire(batch, now, time);
}

bool Dispatcher::Collect(Nanos now) {
  const std::size_t before = finished_.size();
  for (const std::shared_ptr<Service>& service : services_) {
    ServiceQueues& queues = service->queues;
    queues.busy().ForEach([&](int queue) {
      while (service->phase != Service::Phase::kEnded &&
             queues.busy().Contains(queue) && queues.HasNews(queue)) {
        if (queues.IsCorrupt(queue)) {
          return Fail(*service,
                      absl::InternalError("it has overwritten its queue"), now);
        }
        Finish(queues.Take(queue, service->spec, now), now);
      }
    });
  }
  if (now - ticked_at_ >= kTick) Tick(now);
  return finished_.size() != before;
}

bool Dispatcher::Dispatch(Nanos now) {
  const bool heard = mode_.Run(now, *this);
  if (has_leavers_) RemoveEnded(now);
  if (std::exchange(masks_are_stale_, false)) {
    for (const std::shared_ptr<Service>& service : services_)
      Declare(*service, now);
    mode_.Run(now, *this);
  }
  board_.Settle(now);
  return heard;
}

bool Dispatcher::WantBells(bool wanted) {
  bool has_news = false;
  for (const std::shared_ptr<Service>& service : services_) {
    if (service->phase == Service::Phase::kEnded) continue;
    service->queues.WantBell(wanted);
    service->queues.busy().ForEach(
        [&](int queue) { has_news |= service->queues.HasNews(queue); });
  }
  return has_news;
}

}  // namespace sluice::daemon
