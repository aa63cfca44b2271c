// The scheduler's speed on one thread, in nanoseconds: its decisions alone, and
// through rings beside DPDK's event_sw. For both, one thread plays the
// producer, the scheduler and the same number of workers.
#include <rte_dev.h>
#include <rte_eventdev.h>
#include <rte_service.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "nic/base/clock.h"
#include "nic/core/request_scheduler.h"
#include "nic/dpdk/eal.h"
#include "nic/host/worker.h"
#include "nic/modes/dedicated.h"

namespace {

namespace nic = sluice::nic;

constexpr int kBurst = 32;
// A virtual CPU's speed changes twofold from moment to moment. So all take
// turns for some rounds, and each figure is the best of its rounds' medians.
constexpr int kRounds = 12;
constexpr int kTurns = 3;
constexpr int kItemsPerTurn = 50'000;

std::uint64_t allocations = 0;
std::uint64_t allocations_while_timed = 0;

void Require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "nic_core: %s\n", what);
  std::exit(1);
}

// `step` returns how many items it has finished.
template <typename Step>
double NanosecondsEach(Step step, bool is_rival = false) {
  std::array<double, kTurns> times = {};
  const std::uint64_t before = allocations;
  for (double& time : times) {
    const nic::Nanos start = nic::Now();
    int items = 0;
    for (int steps = 0; items < kItemsPerTurn; items += step())
      Require(++steps < 10 * kItemsPerTurn, "events are being lost");
    time = static_cast<double>(nic::Now() - start) / items;
  }
  if (!is_rival) allocations_while_timed += allocations - before;
  std::ranges::sort(times);
  return times[kTurns / 2];
}

// A decision admits a request, picks its core and later completes it. Four
// services at two priorities keep every worker loaded, and requests complete in
// random order.
double Decisions(int workers) {
  constexpr int kServices = 4;
  constexpr std::size_t kRandoms = 1 << 16;
  const auto scheduler = std::make_unique<nic::RequestScheduler>(
      nic::RequestScheduler::Limits{4096}, std::pmr::new_delete_resource());
  scheduler->SetBound(4);
  for (int service = 0; service < kServices; ++service) {
    scheduler->SetService(
        service,
        {.priority = service % 2, .cores = nic::CoreSet::First(workers)}, 0);
  }
  std::vector<std::uint32_t> randoms(kRandoms);
  std::ranges::generate(randoms, std::mt19937(1));
  std::vector<nic::TaskId> running;
  running.reserve(4096);
  std::size_t drawn = 0;
  nic::Nanos now = 0;
  std::array<nic::Assignment, kBurst> room = {};
  return NanosecondsEach([&] {
    now += 1000;
    for (int i = 0; i < kBurst; ++i)
      scheduler->Admit(randoms[drawn++ % kRandoms] % kServices, now);
    const std::span<nic::Assignment> burst = scheduler->Dispatch(now, room);
    for (const nic::Assignment& next : burst) running.push_back(next.task);
    while (std::ssize(running) > 2 * workers) {
      nic::TaskId& id =
          running[randoms[drawn++ % kRandoms] * running.size() >> 32];
      scheduler->CompleteRequest(id, now, 1000, 1000);
      id = running.back();
      running.pop_back();
    }
    return static_cast<int>(burst.size());
  });
}

// The dedicated mode also has a dependency table, a lock, and fences for
// threads that sleep. event_sw has none of these.
double ThroughDedicatedMode(int burst, int workers) {
  std::pmr::monotonic_buffer_resource memory;
  const auto mode = std::make_unique<nic::DedicatedMode>(
      nic::DedicatedMode::Config{.workers = workers - 1,
                                 .tasks_per_service = kBurst,
                                 .edges_per_service = 1,
                                 .oversubscribed = false},
      &memory);
  const nic::ServiceId service = mode->AddService().value();
  mode->SetWorkers(service, workers - 1);
  std::vector<nic::NewTask> tasks(burst);
  for (int id = 0; id < burst; ++id) tasks[id].id = id;
  std::atomic<bool> finished = false;
  return NanosecondsEach([&] {
    mode->Submit(service, tasks, {}, false);
    int done = 0;
    while (done < burst) {
      Require(mode->ServeOnce(), "a task was not dispatched");
      for (nic::CoreId core = 0; core < workers; ++core) {
        for (nic::TaskId id = 0; (id = mode->TryNext(core)) != nic::kNoTask;
             ++done)
          mode->Complete(core, id, finished);
      }
    }
    return done;
  });
}

// Each event takes a ring to the scheduler, one to its worker and one back.
double ThroughSluice(int burst, int workers) {
  using Ring = nic::Ring<nic::Job, 64>;
  struct Worker {
    Ring in;
    Ring out;
    std::array<nic::Job, kBurst> staged;
    std::size_t count = 0;
  };
  const auto scheduler = std::make_unique<nic::RequestScheduler>(
      nic::RequestScheduler::Limits{4096}, std::pmr::new_delete_resource());
  scheduler->SetBound(nic::Balancer::kMaxBound);
  scheduler->SetService(0, {.cores = nic::CoreSet::First(workers)}, 0);
  const auto arrivals = std::make_unique<Ring>();
  std::vector<Worker> all(workers);
  const std::vector<nic::Job> events(burst);
  std::array<nic::Job, kBurst> room = {};
  std::array<nic::Assignment, kBurst> assignments = {};
  const auto push = [](Ring& ring, std::span<const nic::Job> jobs) {
    Require(jobs.empty() || ring.Push(jobs) == jobs.size(), "a ring is full");
  };
  return NanosecondsEach([&] {
    push(*arrivals, events);
    for (const nic::Job& event : arrivals->Pop(room))
      scheduler->Admit(event.priority, 0);
    for (const nic::Assignment& next : scheduler->Dispatch(0, assignments))
      all[next.core].staged[all[next.core].count++].slot = next.task;
    int done = 0;
    for (Worker& worker : all) {
      push(worker.in,
           std::span(worker.staged).first(std::exchange(worker.count, 0)));
      push(worker.out, worker.in.Pop(room));
      for (const nic::Job& job : worker.out.Pop(room)) {
        scheduler->CompleteRequest(job.slot, 0, 0, 0);
        ++done;
      }
    }
    return done;
  });
}

struct EventSw {
  int device;
  std::uint32_t service;
};

EventSw StartEventSw(const std::string& name, int workers, std::uint8_t type) {
  Require(rte_eal_hotplug_add("vdev", name.c_str(), "") == 0, "no event_sw");
  const int device = rte_event_dev_get_dev_id(name.c_str());
  rte_event_dev_config config = {};
  config.nb_events_limit = 4096;
  config.nb_event_queues = 1;
  config.nb_event_ports = workers + 1;
  config.nb_event_queue_flows = 1024;
  config.nb_event_port_dequeue_depth = config.nb_event_port_enqueue_depth = 128;
  rte_event_queue_conf queue = {};
  queue.schedule_type = type;
  queue.nb_atomic_flows = queue.nb_atomic_order_sequences = 1024;
  rte_event_port_conf port = {};
  port.new_event_threshold = 4096;
  port.dequeue_depth = port.enqueue_depth = 64;
  bool ok = rte_event_dev_configure(device, &config) == 0 &&
            rte_event_queue_setup(device, 0, &queue) == 0;
  for (int id = 0; ok && id <= workers; ++id) {
    ok = rte_event_port_setup(device, id, &port) == 0 &&
         (id == 0 || rte_event_port_link(device, id, nullptr, nullptr, 0) == 1);
  }
  std::uint32_t service = 0;
  Require(ok && rte_event_dev_service_id_get(device, &service) == 0 &&
              rte_service_runstate_set(service, 1) == 0 &&
              rte_service_set_runstate_mapped_check(service, 0) == 0 &&
              rte_event_dev_start(device) == 0,
          "event_sw does not start");
  return {device, service};
}

// Port 0 produces. A worker's next dequeue releases its events.
double ThroughEventSw(int burst, int workers, std::uint8_t type) {
  static std::map<std::string, EventSw> started;
  const std::string name =
      "event_sw" + std::to_string((burst * 1000) + (workers * 10) + type);
  if (!started.contains(name))
    started[name] = StartEventSw(name, workers, type);
  const int device = started[name].device;
  const std::uint32_t service = started[name].service;
  std::array<rte_event, kBurst> events = {};
  for (int i = 0; i < kBurst; ++i) {
    events[i].flow_id = i;
    events[i].op = RTE_EVENT_OP_NEW;
    events[i].sched_type = type;
  }
  std::array<rte_event, kBurst> room = {};
  return NanosecondsEach(
      [&] {
        rte_event_enqueue_new_burst(device, 0, events.data(), burst);
        rte_service_run_iter_on_app_lcore(service, 0);
        int done = 0;
        for (int id = 1; id <= workers; ++id)
          done += rte_event_dequeue_burst(device, id, room.data(), burst, 0);
        return done;
      },
      /*is_rival=*/true);
}

using Figures = std::map<std::string, double>;

void Keep(const std::string& key, double time, Figures& best) {
  double& kept = best.emplace(key, time).first->second;
  kept = std::min(kept, time);
}

// The rival's figure is that of the faster kind of queue.
void TimeRings(int burst, int workers, Figures& best) {
  const std::string name =
      (burst == 1 ? "singly_" : "bursts_") + std::to_string(workers);
  Keep(name + "_sluice", ThroughSluice(burst, workers), best);
  for (const int type : {RTE_SCHED_TYPE_ATOMIC, RTE_SCHED_TYPE_PARALLEL})
    Keep(name + "_event_sw", ThroughEventSw(burst, workers, type), best);
  Keep(name + "_dedicated", ThroughDedicatedMode(burst, workers), best);
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  void* block = std::malloc(size);
  Require(block != nullptr, "out of memory");
  return block;
}
[[gnu::noinline]] void* operator new(std::size_t size,
                                     std::align_val_t alignment) {
  ++allocations;
  void* block = nullptr;
  Require(
      posix_memalign(
          &block, std::max(static_cast<std::size_t>(alignment), sizeof block),
          size) == 0,
      "out of memory");
  return block;
}

int main() {
  const absl::Status eal = nic::StartEal(
      {"--no-pci", "--no-huge", "-m", "1024", "--no-shconf", "--no-telemetry",
       "--lcores", "0@" + std::to_string(sched_getcpu())});
  Require(eal.ok(), "the EAL does not start");
  Figures best;
  for (int round = 0; round < kRounds; ++round) {
    for (const int workers : {16, 64, 256})
      Keep("decision_" + std::to_string(workers), Decisions(workers), best);
    for (const int workers : {1, 4, 16}) TimeRings(1, workers, best);
    for (const int workers : {4, 16}) TimeRings(kBurst, workers, best);
  }
  std::printf("{");
  for (const auto& [key, time] : best)
    std::printf("\"%s\": %.1f,\n", key.c_str(), time);
  Require(allocations > 0, "allocations are not being counted");
  std::printf("\"allocations\": %.0f}\n",
              static_cast<double>(allocations_while_timed));
}
