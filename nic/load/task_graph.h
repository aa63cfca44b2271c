// The usual shapes of task graph. In each, all tasks lead to the last.
#ifndef SLUICE_NIC_LOAD_TASK_GRAPH_H_
#define SLUICE_NIC_LOAD_TASK_GRAPH_H_

#include <vector>

#include "nic/core/types.h"

namespace sluice::nic {

struct TaskGraph {
  // The most that a load generator's graph may have.
  static constexpr TaskId kMostTasks = 1024;

  static TaskGraph Chain(TaskId tasks) {
    TaskGraph graph = {tasks};
    for (TaskId id = 1; id < tasks; ++id) graph.edges.push_back({id - 1, id});
    return graph;
  }

  static TaskGraph Wavefront(TaskId side) {
    TaskGraph graph = {side * side};
    for (TaskId id = 1; id < graph.tasks; ++id) {
      if (id % side > 0) graph.edges.push_back({id - 1, id});
      if (id >= side) graph.edges.push_back({id - side, id});
    }
    return graph;
  }

  // A binary reduction.
  static TaskGraph Tree(TaskId leaves) {
    TaskGraph graph = {2 * leaves - 1};
    for (TaskId id = 0; id + 1 < graph.tasks; ++id)
      graph.edges.push_back({id, leaves + id / 2});
    return graph;
  }

  static TaskGraph ForkJoin(TaskId width) {
    TaskGraph graph = {width + 2};
    for (TaskId id = 1; id <= width; ++id) {
      graph.edges.push_back({0, id});
      graph.edges.push_back({id, width + 1});
    }
    return graph;
  }

  TaskId tasks = 0;
  std::vector<Edge> edges{};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_LOAD_TASK_GRAPH_H_
