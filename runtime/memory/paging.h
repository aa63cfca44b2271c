// Once the store is spilling, a task can run only when its blocks are resident.
// For one thread, this tells the scheduler which blocks each task touches, and
// cuts an op that is too large to be resident at once.
#ifndef SLUICE_RUNTIME_MEMORY_PAGING_H_
#define SLUICE_RUNTIME_MEMORY_PAGING_H_

#include <set>
#include <span>
#include <vector>

#include "nic/modes/mode.h"
#include "runtime/memory/store.h"
#include "runtime/window/window.h"

namespace sluice::runtime {

class Paging final : public Window::Watcher {
 public:
  // Requires that the mode pages.
  Paging(Store& store, nic::SchedulerMode& mode, CacheCounts& counts,
         int cores);

  // The blocks that the iterations touch.
  std::uint64_t Count(std::span<const Access> accesses,
                      const placement::Box& box);
  bool IsOneTask(std::uint64_t blocks) const { return blocks <= task_blocks_; }

  // Submits the whole of an op, in pieces.
  void Stream(const Request& request, std::span<const Access> all,
              const OpNotes& notes, const FloatState& floats, Window& window);

  void OnTask(nic::TaskId task, std::span<const Access> accesses,
              const placement::Box& box) override;

 private:
  Store& store_;
  nic::SchedulerMode& mode_;
  CacheCounts& counts_;
  const int cores_;
  const std::uint64_t task_blocks_;
  std::vector<cache::BlockRun> runs_;  // What Count found, with no overlaps.
  std::vector<cache::BlockRun> found_;
  std::vector<placement::Box> pieces_;
  std::set<const sluice_op*> said_too_large_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_PAGING_H_
