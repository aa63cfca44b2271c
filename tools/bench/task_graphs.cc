// The cost of each task in graphs of empty tasks on two threads: through
// Sluice's scheduler, oneTBB's flow graph and OpenMP's tasks. Sluice's and
// OpenMP's figures include handing over the graph. oneTBB's graph is built
// once, beforehand.
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <thread>
#include <vector>

#include "nic/home.h"

namespace {

namespace nic = sluice::nic;
using Edges = std::vector<nic::Edge>;

constexpr nic::TaskId kSide = 63;
constexpr nic::TaskId kTasks = kSide * kSide;
constexpr int kRounds = 101;

// In each graph a task has at most two inputs, and all lead to the last task.
Edges Chain() {
  Edges edges;
  for (nic::TaskId id = 1; id < kTasks; ++id) edges.push_back({id - 1, id});
  return edges;
}

Edges Wavefront() {
  Edges edges;
  for (nic::TaskId id = 1; id < kTasks; ++id) {
    if (id % kSide > 0) edges.push_back({id - 1, id});
    if (id >= kSide) edges.push_back({id - kSide, id});
  }
  return edges;
}

Edges Tree() {
  Edges edges;
  for (nic::TaskId id = 0; id + 1 < kTasks; ++id)
    edges.push_back({id, ((kTasks + 1) / 2) + (id / 2)});
  return edges;
}

// Each task counts its runs, so that no rival can leave one out.
class Rounds {
 public:
  void Run(nic::TaskId id) { ++runs_[id].count; }
  // As in the runtime, it shares a cache line with the task's results.
  std::atomic<bool>& finished(nic::TaskId id) { return runs_[id].finished; }

  template <typename Round>
  double Nanoseconds(Round round) {
    std::vector<double> times;
    for (int i = 0; i < kRounds; ++i) {
      const auto start = std::chrono::steady_clock::now();
      round();
      const std::chrono::duration<double, std::nano> time =
          std::chrono::steady_clock::now() - start;
      times.push_back(time.count() / kTasks);
    }
    if (!std::ranges::all_of(runs_,
                             [](const Count& c) { return c.count == kRounds; }))
      std::abort();
    std::ranges::sort(times);
    return times[kRounds / 2];
  }

 private:
  struct alignas(64) Count {
    int count = 0;
    std::atomic<bool> finished = false;
  };
  std::vector<Count> runs_ = std::vector<Count>(kTasks);
};

double ThroughSluice(const Edges& edges) {
  std::pmr::monotonic_buffer_resource memory;
  const auto home = std::make_unique<nic::Home>(
      nic::Home::Config{1, kTasks, 2 * kTasks, false}, &memory);
  const nic::ServiceId service = home->AddService().value();
  const nic::CoreId seat = home->SeatOf(service);
  home->SetWorkers(service, 1);
  std::vector<nic::NewTask> tasks;
  tasks.reserve(kTasks);
  for (nic::TaskId id = 0; id < kTasks; ++id)
    tasks.push_back({.id = id, .preferred = seat});
  Rounds rounds;
  std::atomic<bool>& last = rounds.finished(kTasks - 1);
  const auto work = [&](nic::CoreId core, const std::atomic<bool>& until) {
    home->Work(core, until, [&](nic::TaskId id) -> std::atomic<bool>& {
      rounds.Run(id);
      return rounds.finished(id);
    });
  };
  std::atomic<bool> stop = false;
  const std::jthread worker([&] { work(0, stop); });
  const double time = rounds.Nanoseconds([&] {
    last = false;
    home->Submit(service, tasks, edges, false);
    work(seat, last);
  });
  stop = true;
  home->Wake(0);
  return time;
}

double ThroughTbb(const Edges& edges) {
  namespace flow = oneapi::tbb::flow;
  const oneapi::tbb::global_control threads(
      oneapi::tbb::global_control::max_allowed_parallelism, 2);
  Rounds rounds;
  flow::graph graph;
  std::deque<flow::continue_node<flow::continue_msg>> nodes;
  std::vector<bool> has_input(kTasks);
  for (nic::TaskId id = 0; id < kTasks; ++id)
    nodes.emplace_back(graph,
                       [&rounds, id](flow::continue_msg) { rounds.Run(id); });
  for (const nic::Edge& edge : edges) {
    flow::make_edge(nodes[edge.from], nodes[edge.to]);
    has_input[edge.to] = true;
  }
  return rounds.Nanoseconds([&] {
    for (nic::TaskId id = 0; id < kTasks && !has_input[id]; ++id)
      nodes[id].try_put({});
    graph.wait_for_all();
  });
}

double ThroughOpenMp(const Edges& edges) {
  // The last slot stands for an input that a task does not have.
  std::vector<char> slots(kTasks + 1);
  std::vector<std::pair<nic::TaskId, nic::TaskId>> inputs(kTasks,
                                                          {kTasks, kTasks});
  for (const nic::Edge& edge : edges)
    inputs[edge.to] = {edge.from, inputs[edge.to].first};
  Rounds rounds;
  return rounds.Nanoseconds([&] {
#pragma omp parallel num_threads(2)
#pragma omp single
    for (nic::TaskId id = 0; id < kTasks; ++id) {
      [[maybe_unused]] char* const first = &slots[inputs[id].first];
      [[maybe_unused]] char* const second =
          inputs[id].second == kTasks ? first : &slots[inputs[id].second];
      [[maybe_unused]] char* const own = &slots[id];
      if (first == &slots.back()) {
#pragma omp task depend(out : *own)
        rounds.Run(id);
        continue;
      }
#pragma omp task depend(in : *first, *second) depend(out : *own)
      rounds.Run(id);
    }
  });
}

}  // namespace

int main() {
  const char* separator = "{";
  for (const auto& [name, edges] : {std::pair("chain", Chain()),
                                    {"wavefront", Wavefront()},
                                    {"tree", Tree()}}) {
    std::printf("%s\"%s\": ", separator, name);
    separator = "{";
    for (const auto& [rival, measure] : {std::pair("sluice", &ThroughSluice),
                                         {"tbb", &ThroughTbb},
                                         {"openmp", &ThroughOpenMp}}) {
      std::printf("%s\"%s\": %.1f", separator, rival, measure(edges));
      separator = ", ";
      // Longer than any rival's idle workers spin.
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    separator = "},\n";
  }
  std::printf("}}\n");
}
