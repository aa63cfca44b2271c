#include "runtime/daemon/tenants/service_queues.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "nic/base/clock.h"

namespace sluice::daemon {

absl::StatusOr<ServiceQueues> ServiceQueues::Create(const Layout& layout,
                                                    std::span<const int> cpus) {
  auto memory = SharedMemory::Create(
      "sluice-service",
      ServicePage::SlotOffset(layout, static_cast<int>(cpus.size()), 0));
  if (!memory.ok()) return memory.status();
  Fd bell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!bell.valid()) return Cannot("make an eventfd");
  return ServiceQueues(*std::move(memory), std::move(bell), layout, cpus);
}

ServiceQueues::ServiceQueues(SharedMemory memory, Fd bell, const Layout& layout,
                             std::span<const int> cpus)
    : memory_(std::move(memory)),
      bell_(std::move(bell)),
      layout_(layout),
      page_(new(memory_.data()) ServicePage),
      queues_(cpus.size()) {
  page_->queue_count = size();
  page_->layout = layout;
  for (int queue = 0; queue < size(); ++queue)
    page_->queues[queue].cpu = cpus[queue];
}

void ServiceQueues::Post(int queue, int cpu, Batch& batch, Nanos now) {
  Queue& own = queues_[queue];
  std::byte* slot = Slot(queue, own.posted);
  std::uint32_t row = 0;
  for (const Call* call = batch.first; call != nullptr; call = call->next) {
    for (int i = 0; i < layout_.tensors; ++i) {
      const Layout::Place& place = layout_.places[i];
      if (!place.is_output)
        nic::Put(slot + place.offset + row * place.stride, call->inputs[i]);
    }
    row += call->rows;
  }
  if (own.posted == own.taken) own.running_since = now;
  busy_.Insert(queue);
  batch.posted_at = now;
  own.batches[own.posted % ServicePage::kTurns] = &batch;
  ServicePage::Queue& shared = page_->queues[queue];
  ServicePage::Turn& turn = shared.turns[own.posted % ServicePage::kTurns];
  turn.rows.store(row, std::memory_order_relaxed);
  turn.call.store(0, std::memory_order_relaxed);
  shared.cpu.store(cpu, std::memory_order_relaxed);
  shared.posted = ++own.posted;
  shared.bell.Ring();
}

void ServiceQueues::SetLinger(int queue, Nanos linger) {
  if (std::exchange(queues_[queue].linger, linger) == linger) return;
  page_->queues[queue].linger = linger;
  if (linger == kNever) page_->queues[queue].bell.Ring();
}

bool ServiceQueues::IsCorrupt(int queue) const {
  const Queue& own = queues_[queue];
  return page_->queues[queue].done - own.taken > own.posted - own.taken;
}

Nanos ServiceQueues::WatchCall(int queue, Nanos now) {
  Queue& own = queues_[queue];
  const ServicePage::Turn& turn =
      page_->queues[queue].turns[own.taken % ServicePage::kTurns];
  const std::uint32_t call =
      std::min(turn.call.load(std::memory_order_relaxed),
               layout_.takes_rows ? 0 : running(queue)->calls - 1);
  if (call > own.call) {
    own.call = call;
    own.running_since = now;
  }
  return own.running_since;
}

ServiceQueues::Finished ServiceQueues::Take(int queue, const Spec& spec,
                                            Nanos now) {
  Queue& own = queues_[queue];
  Batch* batch = running(queue);
  const std::byte* slot = Slot(queue, own.taken);
  std::array<Bytes, kMaxTensors> outputs;
  std::uint32_t row = 0;
  for (Call* call = batch->first; call != nullptr; call = call->next) {
    for (int i = 0; i < layout_.tensors; ++i) {
      const Layout::Place& place = layout_.places[i];
      if (!place.is_output) continue;
      outputs[i] = {slot + place.offset + row * place.stride,
                    place.BytesFor(call->rows)};
    }
    call->TakeOutputs(spec, std::span(outputs).first(layout_.tensors));
    row += call->rows;
  }
  const ServicePage::Turn& turn =
      page_->queues[queue].turns[own.taken % ServicePage::kTurns];
  // The turn may have ended after `now` was read.
  const Nanos latest = std::max(nic::Now(), batch->posted_at);
  const Nanos start = std::clamp<Nanos>(turn.start, batch->posted_at, latest);
  const Nanos end = std::clamp<Nanos>(turn.end, start, latest);
  own.call = 0;
  own.running_since = now;
  if (++own.taken == own.posted) busy_.Erase(queue);
  return {batch, start, end};
}

}  // namespace sluice::daemon
