// Task ids, the edges between them, and a join counter for each task. All
// memory is reserved by the constructor, and touched only as it is used.
#ifndef SLUICE_NIC_CORE_DEPENDENCY_TABLE_H_
#define SLUICE_NIC_CORE_DEPENDENCY_TABLE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <utility>
#include <vector>

#include "nic/core/prefetch.h"
#include "nic/core/types.h"

namespace sluice::nic {

class DependencyTable {
 public:
  DependencyTable(std::size_t max_tasks, std::size_t max_edges,
                  std::pmr::memory_resource* memory)
      : nodes_(memory), edges_(memory) {
    nodes_.reserve(max_tasks);
    edges_.reserve(max_edges);
  }

  // Adds a task with one hold on it. Its id is below `max_tasks`, and is new or
  // finished.
  void Add(TaskId task) {
    if (task >= nodes_.size()) nodes_.resize(task + 1);
    nodes_[task] = {.waits = 1};
  }

  // Makes `to`, which is held, wait for `from` unless that has finished.
  // Returns false if the table has no room for the edge.
  bool Link(TaskId from, TaskId to) {
    Node& source = nodes_[from];
    if (source.waits == kFinished) return true;
    if (source.near[1] == kNoTask) {
      source.near[source.near[0] == kNoTask ? 0 : 1] = to;
      ++nodes_[to].waits;
      return true;
    }
    if (free_edge_ == kEnd) {
      if (edges_.size() == edges_.capacity()) return false;
      free_edge_ = edges_.size();
      edges_.push_back({.to = kNoTask, .next = kEnd});
    }
    const std::uint32_t edge = free_edge_;
    free_edge_ = edges_[edge].next;
    edges_[edge] = {.to = to, .next = source.first_edge};
    source.first_edge = edge;
    ++nodes_[to].waits;
    return true;
  }

  // Drops the task's hold. Returns whether it is now ready.
  bool Release(TaskId task) { return --nodes_[task].waits == 0; }

  // Calls `ready` with each successor that waited only for `task`.
  template <typename Ready>
  void Finish(TaskId task, Ready ready) {
    const Node node = std::exchange(nodes_[task], Node());
    if (node.near[0] == kNoTask) return;
    if (Release(node.near[0])) ready(node.near[0]);
    if (node.near[1] == kNoTask) return;
    if (Release(node.near[1])) ready(node.near[1]);
    for (std::uint32_t edge = node.first_edge; edge != kEnd;) {
      const Successor successor = edges_[edge];
      edges_[edge].next = free_edge_;
      free_edge_ = edge;
      if (Release(successor.to)) ready(successor.to);
      edge = successor.next;
    }
  }

  void Prefetch(TaskId task) const { PrefetchToWrite(&nodes_[task]); }

 private:
  static constexpr std::uint32_t kEnd = UINT32_MAX;
  static constexpr std::int32_t kFinished = -1;

  struct Node {
    std::int32_t waits = kFinished;
    // The first two successors take no room in the table of edges.
    std::array<TaskId, 2> near = {kNoTask, kNoTask};
    std::uint32_t first_edge = kEnd;
  };
  struct Successor {
    TaskId to;
    std::uint32_t next;
  };

  std::pmr::vector<Node> nodes_;
  std::pmr::vector<Successor> edges_;
  std::uint32_t free_edge_ = kEnd;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_DEPENDENCY_TABLE_H_
