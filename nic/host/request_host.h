// A host that serves a card's synthetic requests and task graphs. It declares
// its services, passes the card's choices to workers, echoes each request once
// its work is done, and moves cores on the card's hints. If the session ends,
// it asks for another. Not thread-safe, but other threads may step the workers.
#ifndef SLUICE_NIC_HOST_REQUEST_HOST_H_
#define SLUICE_NIC_HOST_REQUEST_HOST_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "nic/core/core_allocator.h"
#include "nic/core/request_scheduler.h"
#include "nic/host/session.h"
#include "nic/host/worker.h"
#include "nic/load/histogram.h"
#include "nic/load/task_graph.h"

namespace sluice::nic {

struct HostService {
  std::uint16_t udp_port = 0;  // 0 for task graphs.
  ServiceConfig config{};
  // With an epoch, the allocator chooses the cores, within these counts.
  int least_cores = 0;
  int most_cores = 0;
};

class RequestHost {
 public:
  // The workers outlive the host.
  RequestHost(Link& link, std::uint32_t tag,
              const std::vector<Worker*>& workers);

  // Services are numbered by their place. Returns false, and changes nothing,
  // if their least cores are more than there are.
  [[nodiscard]] bool Configure(const std::vector<HostService>& services,
                               int bound);
  bool connected() const { return session_.is_open(); }
  // Whether the card has heard all of the configuration.
  bool ready() const { return ready_; }
  // Whether no request or task is with a worker.
  bool idle() const { return free_slots_.size() == slots_.size(); }

  // Takes a control frame.
  void Receive(Bytes frame, Nanos now);
  // Follows a burst of those, and gives the workers their jobs.
  void HandOut();
  // Answers what the workers have finished, and sends what is due.
  void Send(Nanos now);
  void Restart();
  // Ends the session, for good unless Send is called again.
  void Close() { session_.Close(); }

  // Each task takes `work`. Returns false if too many graphs are unfinished.
  [[nodiscard]] bool SubmitGraph(const TaskGraph& graph, ServiceId service,
                                 Nanos work, Nanos intended);
  int unfinished_graphs() const {
    return static_cast<int>(graphs_.size() - free_graphs_.size());
  }
  // From each graph's intended time to the end of its last task.
  Histogram& graph_latency() { return graph_latency_; }

  const CoreSet& cores(ServiceId service) const {
    return services_[service].config.cores;
  }
  std::uint64_t served() const { return served_; }
  std::uint64_t hints() const { return hints_; }

 private:
  struct Slot {
    TaskId id;
    std::uint32_t session;
    Nanos arrived;
    std::uint32_t work;
    std::int32_t size;  // -1 for a graph's task.
    std::array<std::byte, wire::kMaxPayload> payload;
  };
  struct Core {
    Worker* worker;
    int jobs = 0;
    std::vector<Job> staged{};
  };
  struct Graph {
    Nanos intended = 0;
    Nanos work = 0;
    TaskId undispatched = 0;
    TaskId unfinished = 0;
  };

  bool Take(const wire::Request& record, Bytes payload);
  bool Take(const wire::Assign& record);
  bool Take(const wire::Hint& record);
  static bool Take(const wire::Evict& /*record*/) { return false; }
  Slot* Stage(const wire::Assign& assign, Nanos work);
  void Collect(Core& core);
  void Answer(const Slot& slot);
  void Declare();
  void Forget();

  HostSession session_;
  Nanos now_ = 0;
  bool ready_ = false;

  std::vector<HostService> services_;
  std::optional<CoreAllocator> allocator_;
  int bound_ = RequestScheduler::kAdaptive;
  // What the card has yet to be told. The first two hold a bit a service.
  std::uint64_t undeclared_ = 0;
  std::uint64_t disarmed_ = 0;
  bool bound_undeclared_ = true;

  std::vector<Core> cores_;
  CoreSet busy_;
  std::vector<Slot> slots_ = std::vector<Slot>(Worker::kSlots);
  std::vector<std::uint32_t> free_slots_;
  std::array<Graph, wire::kMaxTasks / TaskGraph::kMostTasks> graphs_ = {};
  std::vector<std::uint32_t> free_graphs_;
  Histogram graph_latency_;
  std::uint64_t served_ = 0;
  std::uint64_t hints_ = 0;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_HOST_REQUEST_HOST_H_
