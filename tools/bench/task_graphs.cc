// The cost of each task in graphs of empty tasks on two threads: through
// Sluice's scheduler, oneTBB's flow graph and OpenMP's tasks. `whole` times
// building the graph and running it. `run` times only the run, from the release
// of the tasks that have no inputs. OpenMP cannot do the two apart.
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "nic/load/task_graph.h"
#include "nic/modes/embedded.h"

namespace {

namespace nic = sluice::nic;
using Graph = nic::TaskGraph;

constexpr nic::TaskId kSide = 63;
constexpr nic::TaskId kTasks = kSide * kSide;
constexpr int kRounds = 101;

// In each graph a task has at most two inputs, and those with none come first.
nic::TaskId CountRoots(const Graph& graph) {
  return std::ranges::min(graph.edges, {}, &nic::Edge::to).to;
}

// Each task counts its runs, so that no rival can leave one out.
class Rounds {
 public:
  void Run(nic::TaskId id) { ++runs_[id].count; }
  // As in the runtime, it shares a cache line with the task's results.
  std::atomic<bool>& finished(nic::TaskId id) { return runs_[id].finished; }

  template <typename Prepare, typename Round>
  double Nanoseconds(Prepare prepare, Round round) {
    std::vector<double> times;
    for (int i = 0; i < kRounds; ++i) {
      prepare();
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

double ThroughSluice(const Graph& graph, bool whole) {
  std::pmr::monotonic_buffer_resource memory;
  const auto mode = std::make_unique<nic::EmbeddedMode>(
      nic::EmbeddedMode::Config{1, kTasks, 2 * kTasks, false}, &memory);
  const nic::ServiceId service = mode->AddService().value();
  const nic::CoreId submitter = mode->SubmitterSlot(service);
  mode->SetWorkers(service, 1);
  std::vector<nic::NewTask> tasks;
  tasks.reserve(kTasks);
  for (nic::TaskId id = 0; id < kTasks; ++id)
    tasks.push_back({.id = id, .preferred = submitter});
  Rounds rounds;
  std::atomic<bool>& last = rounds.finished(kTasks - 1);
  const auto work = [&](nic::CoreId core, const std::atomic<bool>& until) {
    mode->Work(core, until, [&](nic::TaskId id) -> std::atomic<bool>& {
      rounds.Run(id);
      return rounds.finished(id);
    });
  };
  std::atomic<bool> stop = false;
  const std::jthread worker([&] { work(0, stop); });
  std::vector<nic::TaskId> ids(kTasks);
  std::iota(ids.begin(), ids.end(), 0);
  const nic::TaskId roots = CountRoots(graph);
  const double time = rounds.Nanoseconds(
      [&] {
        last = false;
        if (whole) return;
        mode->Submit(service, tasks, graph.edges, /*hold=*/true);
        mode->Release(std::span(ids).subspan(roots));
      },
      [&] {
        if (whole) {
          mode->Submit(service, tasks, graph.edges, /*hold=*/false);
        } else {
          mode->Release(std::span(ids).first(roots));
        }
        work(submitter, last);
      });
  stop = true;
  mode->Wake(0);
  return time;
}

double ThroughTbb(const Graph& shape, bool whole) {
  namespace flow = oneapi::tbb::flow;
  const oneapi::tbb::global_control threads(
      oneapi::tbb::global_control::max_allowed_parallelism, 2);
  Rounds rounds;
  flow::graph graph;
  std::deque<flow::continue_node<flow::continue_msg>> nodes;
  const auto build = [&] {
    for (nic::TaskId id = 0; id < kTasks; ++id)
      nodes.emplace_back(graph,
                         [&rounds, id](flow::continue_msg) { rounds.Run(id); });
    for (const nic::Edge& edge : shape.edges)
      flow::make_edge(nodes[edge.from], nodes[edge.to]);
  };
  if (!whole) build();
  const nic::TaskId roots = CountRoots(shape);
  return rounds.Nanoseconds(
      [&] {
        if (whole) nodes.clear();
      },
      [&] {
        if (whole) build();
        for (nic::TaskId id = 0; id < roots; ++id) nodes[id].try_put({});
        graph.wait_for_all();
      });
}

double ThroughOpenMp(const Graph& graph) {
  // The last slot stands for an input that a task does not have.
  std::vector<char> slots(kTasks + 1);
  std::vector<std::pair<nic::TaskId, nic::TaskId>> inputs(kTasks,
                                                          {kTasks, kTasks});
  for (const nic::Edge& edge : graph.edges)
    inputs[edge.to] = {edge.from, inputs[edge.to].first};
  Rounds rounds;
  return rounds.Nanoseconds(
      [] {},
      [&] {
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
  const auto print = [&](const char* key, double nanoseconds) {
    std::printf("%s\"%s\": %.1f", separator, key, nanoseconds);
    separator = ", ";
    // Longer than any rival's idle workers spin.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  };
  for (const auto& [name, graph] : {std::pair("chain", Graph::Chain(kTasks)),
                                    {"wavefront", Graph::Wavefront(kSide)},
                                    {"tree", Graph::Tree((kTasks + 1) / 2)}}) {
    std::printf("%s\"%s\": ", separator, name);
    separator = "{";
    print("sluice_whole", ThroughSluice(graph, true));
    print("tbb_whole", ThroughTbb(graph, true));
    print("openmp_whole", ThroughOpenMp(graph));
    print("sluice_run", ThroughSluice(graph, false));
    print("tbb_run", ThroughTbb(graph, false));
    separator = "},\n";
  }
  std::printf("}}\n");
}
