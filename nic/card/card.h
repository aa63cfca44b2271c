// Everything that a card does, apart from moving frames: it keeps a session
// with one host, schedules the host's tasks, classifies UDP requests to the
// host's services and returns their answers, and answers ARP and ping.
//
// Time is an argument. It allocates only when it, a session or a cache starts,
// and is not thread-safe.
#ifndef SLUICE_NIC_CARD_CARD_H_
#define SLUICE_NIC_CARD_CARD_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "nic/core/pager.h"
#include "nic/core/request_scheduler.h"
#include "nic/wire/channel.h"
#include "nic/wire/packets.h"

namespace sluice::nic {

using Counters = std::vector<std::pair<std::string, std::uint64_t>>;

class Card {
 public:
  struct Config {
    std::uint32_t ip = 0;
    // Unpredictable, so that no earlier card's sessions can be replayed.
    std::uint64_t secret = 0;
    RequestScheduler::Limits limits = {4096, wire::kMaxTasks, wire::kMaxEdges};
    // The most that a host's cache may have.
    std::uint32_t blocks = PagerConfig::kMaxBlocks;
  };

  // The links outlive the card. Requests may come on the host link too.
  Card(Config config, Link& host, const std::vector<Link*>& network);

  // Returns whether any frame came.
  bool Poll(Nanos now);

  void EndSession() { channel_.Close(); }
  bool has_session() const { return channel_.is_open(); }

  const Drops& drops() const { return drops_; }
  Counters counters() const;
  // Of the latest session. Empty if it has no such service.
  Counters counters(ServiceId service) const;

 private:
  // A request that has yet to be answered.
  struct Datagram {
    Endpoint client;
    std::uint16_t port;
    std::uint16_t size;
    std::uint32_t link;
    std::uint32_t owner;
    std::array<std::byte, wire::kMaxPayload> payload;
  };
  // What belongs to one session.
  struct Host {
    explicit Host(const RequestScheduler::Limits& limits)
        : scheduler(limits, std::pmr::new_delete_resource()) {}

    RequestScheduler scheduler;
    wire::Credit credit = {};
    wire::Credit spent = {};
    std::optional<Pager> pager;
    std::array<std::optional<std::uint16_t>, kMaxServices> ports = {};
    std::array<std::uint32_t, kMaxServices> owners = {};
    // Each port's service, plus 1.
    std::array<std::uint8_t, UINT16_MAX + 1> services = {};
  };

  void TakeFrame(std::uint32_t link, Bytes frame);
  void TakeRequest(std::uint32_t link, const Packet& packet);
  void TakeControl(Bytes bytes);
  std::uint32_t TagFor(std::uint32_t host_tag) const;
  void Dispatch();
  void Page();
  void Forward(const Assignment& next);

  // These return false for a record that breaks the rules.
  bool Take(const wire::Service& record);
  bool Take(const wire::Bound& record);
  bool Take(const wire::Credit& record);
  bool Take(const wire::Task& record);
  bool Take(const wire::Edge& record);
  bool Take(const wire::Release& record);
  bool Take(const wire::Completion& record);
  bool Take(const wire::Reply& record, Bytes payload);
  bool Take(const wire::Rearm& record);
  bool Take(const wire::Evicted& record);
  bool Take(const wire::Cache& record);
  bool Take(const wire::Uses& record, Bytes payload);
  bool Take(const wire::Discard& record);

  // The scheduler's id for a task of the host's.
  TaskId IdOf(TaskId task) const { return config_.limits.requests + task; }
  bool TaskIs(TaskId task, TaskState state) const;

  const Config config_;
  std::vector<Link*> links_;  // The host link is the first.
  std::vector<Mac> macs_;
  Nanos now_ = 0;
  Drops drops_;
  wire::Channel channel_;
  std::unique_ptr<Host> host_;
  std::unique_ptr<Datagram[]> datagrams_;
  struct {
    std::uint64_t frames = 0;
    std::uint64_t sessions = 0;
    std::uint64_t tasks = 0;
    std::uint64_t requests = 0;
    std::uint64_t replies = 0;
    std::uint64_t hints = 0;
    std::uint64_t evictions = 0;
    std::uint64_t arp_replies = 0;
    std::uint64_t ping_replies = 0;
  } totals_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CARD_CARD_H_
