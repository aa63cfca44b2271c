// Serves a task's malloc and new. A block that may outlive the task comes from
// the program's allocator. Once a place in the code has shown that its blocks
// do not, it gets Temporaries, which cost less to make and to check.
//
// Not thread-safe. Its functions may throw std::bad_alloc.
#ifndef SLUICE_RUNTIME_SPECULATION_TASK_HEAP_H_
#define SLUICE_RUNTIME_SPECULATION_TASK_HEAP_H_

#include <cstring>
#include <memory_resource>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtime/base/page_memory.h"
#include "runtime/speculation/temporaries.h"
#include "runtime/speculation/transaction.h"

namespace sluice::runtime {

class TaskHeap {
 public:
  // `memory` is as for Temporaries.
  TaskHeap(char* memory, Transaction& transaction)
      : transaction_(transaction), temporaries_(memory) {}

  void Begin(Predictions& predictions) { predictions_ = &predictions; }
  // Null if there is no room.
  void* Allocate(std::uint32_t origin, std::size_t size,
                 std::size_t alignment) {
    void* const block = predictions_->Of(origin) == Prediction::kTemporary &&
                                alignment <= Temporaries::kAlignment
                            ? temporaries_.Allocate(size, origin)
                            : AllocateLasting(origin, size, alignment);
    // glibc leaves pointers here, which read as numbers next to zero. Some
    // programs get by on that, with a tiny block that they never clear.
    if (block != nullptr) std::memset(block, 0, Temporaries::kAlignment);
    return block;
  }
  // False, and absent, for a block that is not the task's.
  bool Free(void* block) {
    return temporaries_.Holds(block) ? temporaries_.Free(block)
                                     : FreeLasting(block);
  }
  std::optional<std::size_t> SizeOf(void* block) const;

  // Whether some temporaries have outlived the task, which must then run again.
  bool LearnOfEscapes();
  // Follows every Begin. Live blocks become the program's if it has committed.
  void Reset(bool has_committed);

 private:
  struct Block {
    std::size_t size;
    std::uint32_t origin;
    bool is_live;
  };
  struct Tally {
    int made;
    int live;
  };

  void* AllocateLasting(std::uint32_t origin, std::size_t size,
                        std::size_t alignment);
  bool FreeLasting(void* address);
  void Disown(void* address, const Block& block);
  void ReleaseSpares();

  Transaction& transaction_;
  Predictions* predictions_ = nullptr;
  Temporaries temporaries_;

  PageMemory pages_;
  std::pmr::unsynchronized_pool_resource pool_{&pages_};
  std::pmr::unordered_map<void*, Block> blocks_{&pool_};
  // By size. Another task could get a block that went back to malloc, while
  // this one's caches still lead to it.
  std::pmr::unordered_map<std::size_t, std::pmr::vector<void*>> spares_{&pool_};
  std::size_t spare_bytes_ = 0;
  // For the origins that have no prediction yet.
  std::pmr::unordered_map<std::uint32_t, Tally> tallies_{&pool_};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_TASK_HEAP_H_
