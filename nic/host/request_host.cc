#include "nic/host/request_host.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "nic/load/stamp.h"

namespace sluice::nic {
namespace {

std::uint32_t Saturate(Nanos time) {
  return std::clamp<Nanos>(time, 0, UINT32_MAX);
}

std::uint64_t FirstBits(std::size_t count) {
  return count == 64 ? UINT64_MAX : (std::uint64_t{1} << count) - 1;
}

}  // namespace

RequestHost::RequestHost(Link& link, std::uint32_t tag,
                         const std::vector<Worker*>& workers)
    : session_(link, tag) {
  for (Worker* worker : workers)
    cores_.emplace_back(worker).staged.reserve(Worker::kMostJobs);
  for (std::uint32_t slot = slots_.size(); slot-- > 0;)
    free_slots_.push_back(slot);
  Forget();
}

bool RequestHost::Configure(const std::vector<HostService>& services,
                            int bound) {
  CoreAllocator allocator(CoreSet::First(static_cast<int>(cores_.size())));
  std::vector<HostService> all = services;
  for (ServiceId id = 0; id < std::ssize(all); ++id) {
    HostService& service = all[id];
    if (service.config.epoch == 0) continue;
    if (!allocator.Add(id, {service.config.priority, service.least_cores,
                            service.most_cores})) {
      return false;
    }
    service.config.cores = allocator.cores(id);
  }
  // A service that is gone loses its port, and finishes what it has queued.
  for (std::size_t id = all.size(); id < services_.size(); ++id)
    all.push_back({.config = {.cores = CoreSet::First(1)}});
  services_ = std::move(all);
  allocator_ = allocator;
  bound_ = bound;
  bound_undeclared_ = true;
  undeclared_ = disarmed_ = FirstBits(services_.size());
  ready_ = false;
  return true;
}

void RequestHost::Restart() {
  session_.Restart();
  Forget();
}

// Jobs of the old session run to their ends, and are not answered.
void RequestHost::Forget() {
  ready_ = false;
  bound_undeclared_ = true;
  undeclared_ = FirstBits(services_.size());
  graphs_ = {};
  free_graphs_.clear();
  for (std::uint32_t graph = graphs_.size(); graph-- > 0;)
    free_graphs_.push_back(graph);
}

void RequestHost::Receive(Bytes frame, Nanos now) {
  now_ = now;
  session_.Receive(frame, now, [this](const auto&... record) {
    return this->Take(record...);
  });
}

void RequestHost::HandOut() {
  busy_.ForEach([this](CoreId id) {
    Core& core = cores_[id];
    if (core.staged.empty()) return;
    core.worker->Give(core.staged);
    core.staged.clear();
  });
}

RequestHost::Slot* RequestHost::Stage(const wire::Assign& assign, Nanos work) {
  if (assign.core >= cores_.size() || assign.priority >= kPriorities ||
      cores_[assign.core].jobs == Worker::kMostJobs || free_slots_.empty()) {
    return nullptr;
  }
  const std::uint32_t index = free_slots_.back();
  free_slots_.pop_back();
  Core& core = cores_[assign.core];
  ++core.jobs;
  busy_.Insert(assign.core);
  core.staged.push_back({index, assign.priority, work});
  Slot& slot = slots_[index];
  slot.id = assign.task;
  slot.session = session_.tag();
  slot.arrived = now_;
  slot.work = Saturate(work);
  slot.size = -1;
  return &slot;
}

bool RequestHost::Take(const wire::Request& record, Bytes payload) {
  const std::optional<Stamp> stamp = Stamp::Read(payload);
  Slot* slot = Stage(record.assign, stamp ? stamp->work : 0);
  if (slot == nullptr) return false;
  slot->size = static_cast<std::int32_t>(payload.size());
  Put(slot->payload.data(), payload);
  return true;
}

bool RequestHost::Take(const wire::Assign& record) {
  if (record.task >= wire::kMaxTasks) return false;
  Graph& graph = graphs_[record.task / TaskGraph::kMostTasks];
  if (graph.undispatched == 0) return false;
  --graph.undispatched;
  return Stage(record, graph.work) != nullptr;
}

bool RequestHost::Take(const wire::Hint& record) {
  if (record.service >= services_.size()) return false;
  ++hints_;
  disarmed_ |= std::uint64_t{1} << record.service;
  const std::uint64_t changed =
      allocator_->Act(record.service, static_cast<Hint>(record.hint));
  ForEachBit(changed, [this](ServiceId id) {
    services_[id].config.cores = allocator_->cores(id);
  });
  undeclared_ |= changed;
  return true;
}

void RequestHost::Send(Nanos now) {
  now_ = now;
  if (session_.IsLost(now)) Restart();
  busy_.ForEach([this](CoreId id) {
    Collect(cores_[id]);
    if (cores_[id].jobs == 0) busy_.Erase(id);
  });
  if (session_.is_open()) Declare();
  session_.Send(now);
}

void RequestHost::Collect(Core& core) {
  std::array<Job, Worker::kMostJobs> room;
  const std::size_t most =
      session_.is_open()
          ? std::min<std::size_t>(room.size(), session_.channel().free_frames())
          : room.size();
  for (const Job& job :
       core.worker->TakeFinished(std::span(room).first(most))) {
    const Slot& slot = slots_[job.slot];
    if (slot.session == session_.tag()) Answer(slot);
    free_slots_.push_back(job.slot);
    --core.jobs;
  }
}

void RequestHost::Answer(const Slot& slot) {
  ++served_;
  if (slot.size >= 0) {
    return session_.channel().Write(
        wire::Reply{slot.id, slot.work, Saturate(now_ - slot.arrived)},
        Bytes(slot.payload).first(slot.size));
  }
  session_.channel().Write(wire::Completion{slot.id});
  const std::uint32_t index = slot.id / TaskGraph::kMostTasks;
  if (--graphs_[index].unfinished > 0) return;
  graph_latency_.Add(now_ - graphs_[index].intended);
  free_graphs_.push_back(index);
}

void RequestHost::Declare() {
  wire::Channel& channel = session_.channel();
  if (session_.has_room() && std::exchange(bound_undeclared_, false))
    channel.Write(wire::Bound{static_cast<std::uint32_t>(bound_)});
  for (; session_.has_room() && undeclared_ != 0;
       undeclared_ &= undeclared_ - 1) {
    const ServiceId id = std::countr_zero(undeclared_);
    channel.Write(
        ServiceRecord(id, services_[id].config, services_[id].udp_port));
  }
  for (; session_.has_room() && disarmed_ != 0; disarmed_ &= disarmed_ - 1) {
    channel.Write(
        wire::Rearm{static_cast<std::uint32_t>(std::countr_zero(disarmed_))});
  }
  if (session_.has_room()) {
    if (const auto credit =
            session_.CreditIfDue(free_slots_.size(), Worker::kSlots / 4, now_))
      channel.Write(*credit);
  }
  ready_ |= channel.all_acked();
}

bool RequestHost::SubmitGraph(const TaskGraph& graph, ServiceId service,
                              Nanos work, Nanos intended) {
  wire::Channel& channel = session_.channel();
  // No record here takes over 12 bytes.
  const std::size_t frames =
      (2 * graph.tasks + graph.edges.size()) / (wire::kMaxRecordBytes / 12) + 2;
  if (!ready_ || free_graphs_.empty() || channel.free_frames() < frames)
    return false;
  graphs_[free_graphs_.back()] = {intended, work, graph.tasks, graph.tasks};
  const TaskId first = free_graphs_.back() * TaskGraph::kMostTasks;
  free_graphs_.pop_back();
  for (TaskId id = first; id < first + graph.tasks; ++id)
    channel.Write(
        wire::Task{id, kNoCore, static_cast<std::uint8_t>(service), 0});
  for (const Edge& edge : graph.edges)
    channel.Write(wire::Edge{first + edge.from, first + edge.to});
  for (TaskId id = first; id < first + graph.tasks; ++id)
    channel.Write(wire::Release{id});
  return true;
}

}  // namespace sluice::nic
