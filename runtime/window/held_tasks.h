// A missing dependency stays hidden if tasks happen to finish early. So under
// stress, each task is held back until the program needs its result, and tasks
// are then released in a random order.
#ifndef SLUICE_RUNTIME_WINDOW_HELD_TASKS_H_
#define SLUICE_RUNTIME_WINDOW_HELD_TASKS_H_

#include <algorithm>
#include <memory_resource>
#include <random>
#include <span>
#include <vector>

#include "nic/core/scheduler.h"

namespace sluice::runtime {

class HeldTasks {
 public:
  // For the `tasks` ids from `first`.
  HeldTasks(nic::TaskId first, int tasks, int edges,
            std::pmr::memory_resource* memory)
      : first_(first),
        marks_(tasks, memory),
        edges_(memory),
        released_(memory) {
    edges_.reserve(edges);
    released_.reserve(tasks);
  }

  // Edges come after the edges into their sources.
  void Add(std::span<const nic::NewTask> tasks,
           std::span<const nic::Edge> edges) {
    for (const nic::NewTask& task : tasks)
      marks_[task.id - first_].held = !task.join;
    edges_.insert(edges_.end(), edges.begin(), edges.end());
  }

  // Precedes the reuse of a finished task's id.
  void Forget(nic::TaskId task) {
    std::erase_if(edges_, [&](const nic::Edge& edge) {
      return edge.from == task || edge.to == task;
    });
  }

  void Need(nic::TaskId task) { marks_[task - first_].needed = true; }

  // The held tasks that are needed or that needed ones wait for, shuffled.
  std::span<const nic::TaskId> Release(std::mt19937_64& random) {
    for (std::size_t i = edges_.size(); i-- > 0;) {
      if (marks_[edges_[i].to - first_].needed) Need(edges_[i].from);
    }
    released_.clear();
    for (nic::TaskId i = 0; i < marks_.size(); ++i) {
      if (marks_[i].needed && marks_[i].held) released_.push_back(first_ + i);
      if (marks_[i].needed) marks_[i] = Marks();
    }
    std::ranges::shuffle(released_, random);
    return released_;
  }

 private:
  struct Marks {
    bool held = false;
    bool needed = false;
  };

  nic::TaskId first_;
  std::pmr::vector<Marks> marks_;
  std::pmr::vector<nic::Edge> edges_;
  std::pmr::vector<nic::TaskId> released_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_HELD_TASKS_H_
