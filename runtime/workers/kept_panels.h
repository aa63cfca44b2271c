// A kernel packs an operand into panels before it multiplies. While the operand
// stays as it is, as weights do in inference, later calls can use the same
// panels. This holds those of one operand, for the tasks of any core.
// Thread-safe.
#ifndef SLUICE_RUNTIME_WORKERS_KEPT_PANELS_H_
#define SLUICE_RUNTIME_WORKERS_KEPT_PANELS_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory_resource>
#include <mutex>
#include <span>

namespace sluice::runtime {

class KeptPanels {
 public:
  // Has the thread's kernel find its panels in `panels`, while it lasts.
  class Use {
   public:
    explicit Use(KeptPanels& panels) : panels_(panels) { current_ = this; }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() {
      EndFilling();
      current_ = nullptr;
    }

    // As sluice_find_panel.
    static void* Find(void* scratch, std::size_t size,
                      std::span<const long> key);

   private:
    void EndFilling();

    static inline constinit thread_local Use* current_ = nullptr;
    KeptPanels& panels_;
    // Of the panel that the kernel was last told to fill.
    std::atomic<bool>* is_full_ = nullptr;
  };

  // Everything that it keeps lies in `room`.
  explicit KeptPanels(std::span<std::byte> room)
      : memory_(room.data(), room.size(), std::pmr::null_memory_resource()),
        left_(room.size()) {}

 private:
  struct Panel {
    std::byte* bytes = nullptr;
    std::atomic<bool> is_full = false;
  };
  struct ByWords {
    bool operator()(std::span<const long> a, std::span<const long> b) const {
      return std::ranges::lexicographical_compare(a, b);
    }
  };

  // Null if there is no room.
  Panel* Add(std::span<const long> key, std::size_t size);

  std::mutex mutex_;
  std::pmr::monotonic_buffer_resource memory_;
  std::size_t left_;
  std::pmr::map<std::span<const long>, Panel, ByWords> panels_{&memory_};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WORKERS_KEPT_PANELS_H_
