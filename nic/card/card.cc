#include "nic/card/card.h"

#include <algorithm>
#include <cstring>

namespace sluice::nic {
namespace {

constexpr std::uint32_t kHostLink = 0;
constexpr std::size_t kBurst = 64;
constexpr Nanos kLongestSetting = 3'600'000'000'000;

// How far a total may still go. Totals wrap around.
std::uint32_t Left(std::uint32_t credit, std::uint32_t spent) {
  return std::max(static_cast<std::int32_t>(credit - spent), 0);
}

}  // namespace

Card::Card(Config config, Link& host, const std::vector<Link*>& network)
    : config_(config),
      links_({&host}),
      channel_(host, drops_),
      datagrams_(
          std::make_unique_for_overwrite<Datagram[]>(config_.limits.requests)) {
  links_.insert(links_.end(), network.begin(), network.end());
  for (const Link* link : links_) macs_.push_back(link->mac());
}

bool Card::Poll(Nanos now) {
  now_ = now;
  const std::uint64_t before = totals_.frames;
  for (std::uint32_t link = 0; link < links_.size(); ++link) {
    const std::span<const Bytes> frames = links_[link]->Receive();
    for (const Bytes frame : frames) TakeFrame(link, frame);
    totals_.frames += frames.size();
  }
  if (has_session()) Dispatch();
  channel_.Send(now);
  for (Link* link : links_) link->Flush();
  return totals_.frames != before;
}

void Card::TakeFrame(std::uint32_t link, Bytes frame) {
  const Packet packet = ParsePacket(frame, links_[link]->from_kernel());
  if (packet.kind == Packet::kDropped) return drops_.Count(packet.drop);
  if (packet.kind == Packet::kControl) {
    return link == kHostLink ? TakeControl(frame)
                             : drops_.Count(Drop::kWrongLink);
  }
  if (packet.to.ip != config_.ip) return drops_.Count(Drop::kNotOurs);
  if (packet.kind == Packet::kUdp) return TakeRequest(link, packet);
  if (!Answer(*links_[link], packet)) return drops_.Count(Drop::kLinkFull);
  ++(packet.kind == Packet::kPing ? totals_.ping_replies : totals_.arp_replies);
}

void Card::TakeRequest(std::uint32_t link, const Packet& packet) {
  if (packet.payload.size() > wire::kMaxPayload)
    return drops_.Count(Drop::kOversized);
  const ServiceId service =
      has_session() ? host_->services[packet.to.port] - 1 : -1;
  if (service < 0) return drops_.Count(Drop::kNoService);
  const TaskId id = host_->scheduler.Admit(service, now_);
  if (id == kNoTask) return;  // The scheduler has counted it.
  Datagram& datagram = datagrams_[id];
  datagram.client = packet.from;
  datagram.port = packet.to.port;
  datagram.size = packet.payload.size();
  datagram.link = link;
  datagram.owner = host_->owners[service];
  Put(datagram.payload.data(), packet.payload);
}

// A hello leaves no trace, so a replayed one disturbs nobody. The tag that it
// earns is good until the next session starts.
std::uint32_t Card::TagFor(std::uint32_t host_tag) const {
  const std::array<std::uint64_t, 3> key = {config_.secret, totals_.sessions,
                                            host_tag};
  return wire::Hash(BytesOf(key));
}

void Card::TakeControl(Bytes bytes) {
  const std::optional<wire::Frame> frame = wire::ParseFrame(bytes, drops_);
  if (!frame) return;
  const std::uint32_t host_tag = frame->session.host_tag;
  if (frame->kind == wire::FrameKind::kHello) {
    wire::SendFrame(*links_[kHostLink],
                    {.kind = wire::FrameKind::kWelcome,
                     .peer = frame->peer,
                     .session = {host_tag, TagFor(host_tag)}});
    return;
  }
  if (frame->kind == wire::FrameKind::kData &&
      frame->session != channel_.session() &&
      frame->session.card_tag == TagFor(host_tag)) {
    channel_.Close();
    host_ = std::make_unique<Host>(config_.limits);
    channel_.Open(frame->session, frame->peer);
    ++totals_.sessions;
  }
  channel_.Receive(*frame, [this](Bytes records) {
    return wire::ReadRecords<
        wire::Reply, wire::Completion, wire::Task, wire::Edge, wire::Release,
        wire::Credit, wire::Service, wire::Bound, wire::Rearm, wire::Evicted,
        wire::Uses, wire::Discard, wire::Cache>(
        records, [this](const auto&... record) { return Take(record...); });
  });
}

void Card::Dispatch() {
  if (host_->pager) Page();
  std::array<Assignment, kBurst> room;
  for (std::size_t most = 1, count = 1; count == most && most > 0;) {
    most = std::min<std::size_t>(
        {kBurst, channel_.free_frames(),
         Left(host_->credit.dispatches, host_->spent.dispatches)});
    const std::span<const Assignment> burst =
        host_->scheduler.Dispatch(now_, std::span(room).first(most));
    for (const Assignment& next : burst) Forward(next);
    count = burst.size();
    host_->spent.dispatches += count;
  }
  while (channel_.free_frames() > 0) {
    const std::optional<ServiceHint> hint = host_->scheduler.NextHint(now_);
    if (!hint) break;
    channel_.Write(wire::Hint{static_cast<std::uint16_t>(hint->service),
                              static_cast<std::uint16_t>(hint->hint)});
    ++totals_.hints;
  }
}

void Card::Forward(const Assignment& next) {
  const Scheduler& graph = host_->scheduler.graph();
  const ServiceId service = graph.service_of(next.task);
  wire::Assign assign = {
      .task = next.task,
      .core = static_cast<std::uint16_t>(next.core),
      .service = static_cast<std::uint8_t>(service),
      .priority = static_cast<std::uint8_t>(graph.priority(service))};
  if (host_->scheduler.IsRequest(next.task)) {
    const Datagram& datagram = datagrams_[next.task];
    channel_.Write(wire::Request{assign, datagram.owner},
                   Bytes(datagram.payload).first(datagram.size));
    ++totals_.requests;
  } else {
    assign.task -= IdOf(0);
    channel_.Write(assign);
    ++totals_.tasks;
  }
}

void Card::Page() {
  host_->scheduler.graph().Page();
  for (; host_->pager->has_moves() && channel_.free_frames() > 0 &&
         Left(host_->credit.evictions, host_->spent.evictions) > 0;
       ++host_->spent.evictions) {
    channel_.Write(wire::Evict{host_->pager->TakeMove()});
  }
}

bool Card::TaskIs(TaskId task, TaskState state) const {
  return task < config_.limits.tasks &&
         host_->scheduler.graph().state(IdOf(task)) == state;
}

bool Card::Take(const wire::Service& record) {
  if (record.service >= kMaxServices || record.priority >= kPriorities)
    return false;
  for (const Nanos time : {record.deadline, record.patience, record.epoch}) {
    if (time < 0 || time > kLongestSetting) return false;
  }
  // A port that another service had passes to this one.
  std::optional<std::uint16_t>& port = host_->ports[record.service];
  if (port && host_->services[*port] == record.service + 1)
    host_->services[*port] = 0;
  port = record.udp_port;
  if (*port != 0) host_->services[*port] = record.service + 1;
  host_->owners[record.service] = record.owner;
  host_->scheduler.SetService(record.service,
                              {.priority = record.priority,
                               .cores = record.cores,
                               .queue_limit = record.queue_limit,
                               .deadline = record.deadline,
                               .patience = record.patience,
                               .epoch = record.epoch},
                              now_);
  return true;
}

bool Card::Take(const wire::Bound& record) {
  if (record.bound > Balancer::kMaxBound) return false;
  host_->scheduler.SetBound(static_cast<int>(record.bound));
  return true;
}

bool Card::Take(const wire::Credit& record) {
  host_->credit = record;
  return true;
}

bool Card::Take(const wire::Task& record) {
  if (!TaskIs(record.task, TaskState::kFree) || record.preferred < kNoCore ||
      record.preferred >= kMaxCores || record.service >= kMaxServices) {
    return false;
  }
  host_->scheduler.graph().Add(record.service, {.id = IdOf(record.task),
                                                .preferred = record.preferred,
                                                .join = record.join != 0});
  return true;
}

bool Card::Take(const wire::Edge& record) {
  if (record.from >= config_.limits.tasks || record.from == record.to ||
      !TaskIs(record.to, TaskState::kHeld)) {
    return false;
  }
  return TaskIs(record.from, TaskState::kFree) ||
         host_->scheduler.graph().Link(IdOf(record.from), IdOf(record.to));
}

bool Card::Take(const wire::Release& record) {
  if (!TaskIs(record.task, TaskState::kHeld)) return false;
  host_->scheduler.graph().Release(IdOf(record.task));
  return true;
}

bool Card::Take(const wire::Completion& record) {
  if (!TaskIs(record.task, TaskState::kRunning)) return false;
  host_->scheduler.CompleteTask(IdOf(record.task));
  return true;
}

bool Card::Take(const wire::Reply& record, Bytes payload) {
  RequestScheduler& scheduler = host_->scheduler;
  if (!scheduler.IsRequest(record.request) ||
      scheduler.graph().state(record.request) != TaskState::kRunning) {
    return false;
  }
  const Datagram& datagram = datagrams_[record.request];
  if (SendUdp(*links_[datagram.link],
              {macs_[datagram.link], datagram.port, config_.ip},
              datagram.client, payload)) {
    ++totals_.replies;
  } else {
    drops_.Count(Drop::kLinkFull);
  }
  scheduler.CompleteRequest(record.request, now_, record.service_time,
                            record.time_on_host);
  return true;
}

bool Card::Take(const wire::Rearm& record) {
  if (record.service >= kMaxServices) return false;
  host_->scheduler.Rearm(static_cast<ServiceId>(record.service));
  return true;
}

bool Card::Take(const wire::Evicted& record) {
  if (!host_->pager || !host_->pager->Acknowledge(record.move)) return false;
  if (!record.move.brings_in()) ++totals_.evictions;
  return true;
}

bool Card::Take(const wire::Cache& record) {
  if (host_->pager || !record.config.IsValid() ||
      record.config.blocks > config_.blocks) {
    return false;
  }
  host_->scheduler.graph().SetPager(
      &host_->pager.emplace(record.config, IdOf(config_.limits.tasks)));
  return true;
}

bool Card::Take(const wire::Uses& record, Bytes payload) {
  const std::size_t count = payload.size() / sizeof(wire::BlockRun);
  if (!host_->pager || !TaskIs(record.task, TaskState::kFree) ||
      count > kMaxRuns || payload.size() % sizeof(wire::BlockRun) != 0) {
    return false;
  }
  std::array<cache::BlockRun, kMaxRuns> runs;
  for (std::size_t i = 0; i < count; ++i) {
    wire::BlockRun run = {};
    std::memcpy(&run, &payload[i * sizeof run], sizeof run);
    runs[i] = {run.first, run.count,
               run.writes != 0 ? cache::Mode::kUpdate : cache::Mode::kRead};
  }
  return host_->pager->Announce(IdOf(record.task),
                                std::span(runs).first(count));
}

bool Card::Take(const wire::Discard& record) {
  return host_->pager && host_->pager->Discard({record.first, record.count});
}

Counters Card::counters() const {
  Counters all = {{"frames", totals_.frames},
                  {"sessions", totals_.sessions},
                  {"tasks", totals_.tasks},
                  {"requests", totals_.requests},
                  {"replies", totals_.replies},
                  {"hints", totals_.hints},
                  {"evictions", totals_.evictions},
                  {"arp_replies", totals_.arp_replies},
                  {"ping_replies", totals_.ping_replies},
                  {"retransmissions", channel_.retransmissions()},
                  {"bound", host_ ? host_->scheduler.graph().bound() : 0}};
  for (std::size_t i = 0; i < kDropNames.size(); ++i) {
    all.emplace_back(std::string("dropped_").append(kDropNames[i]),
                     drops_[static_cast<Drop>(i)]);
  }
  return all;
}

Counters Card::counters(ServiceId service) const {
  if (!host_ || service < 0 || service >= kMaxServices ||
      !host_->ports[service])
    return {};
  const ServiceCounts& counts = host_->scheduler.counts(service);
  const Scheduler& graph = host_->scheduler.graph();
  return {{"udp_port", *host_->ports[service]},
          {"priority", graph.priority(service)},
          {"cores", graph.cores(service).size()},
          {"queued", graph.ready(service)},
          {"admitted", counts.admitted},
          {"dispatched", counts.dispatched},
          {"completed", counts.completed},
          {"refused", counts.refused},
          {"shed", counts.shed},
          {"expired", counts.expired},
          {"promoted", counts.promoted}};
}

}  // namespace sluice::nic
