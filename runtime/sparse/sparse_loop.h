// Runs one sparse loop of the program, call after call: inspects it a window at
// a time, on another core, while the window before runs. It submits its tasks
// through the ABI, so it must be called from outside the runtime.
#ifndef SLUICE_RUNTIME_SPARSE_SPARSE_LOOP_H_
#define SLUICE_RUNTIME_SPARSE_SPARSE_LOOP_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "runtime/abi.h"
#include "runtime/sparse/schedule.h"

namespace sluice::runtime {

class SparseLoop {
 public:
  struct Settings {
    int cores = 1;
    std::optional<std::uint64_t> stress_seed;
    // If set, any order will do, and this chooses it.
    std::optional<std::uint64_t> relax_seed;
  };

  SparseLoop(const sluice_op& op, const sluice_sparse& code);

  // Whether conflicts left nothing to gain lately, so that this call should not
  // even be inspected.
  bool Rests();

  // False if the loop must run as written, in which case none of it has run.
  // Requires an empty window, and leaves one.
  bool Run(const sluice_call& call, std::uint64_t cells,
           const Settings& settings);

 private:
  // Consecutive iterations, with their cells if those are kept.
  struct Window {
    unsigned first = 0;
    unsigned count = 0;
    // False if memory was short, so that they must run one by one.
    bool is_scheduled = false;
    std::vector<unsigned> cells;
    Schedule schedule;
  };
  struct Inspection {
    SparseLoop* loop;
    Window* window;
    unsigned first;
  };
  struct Round {
    SparseLoop* loop;
    const Schedule* schedule;
    std::size_t index;
    // The place whose terms come first in the buffer.
    std::size_t first_place;
  };

  static void Inspect(const void* inspection, const long* lo, const long* hi);
  static void RunLists(const void* round, const long* lo, const long* hi);

  bool Start();
  Cells ListCells(unsigned first, unsigned& count);
  void Fill(Window& window, unsigned first);
  Window& WindowAt(std::size_t index);
  void RunExact();
  bool PrepareRelaxed();
  void RunRelaxed();
  void RunRound(const Schedule& schedule, std::size_t round,
                std::size_t first_place);
  void RunOneByOne(const Window& window);
  void Finish(const unsigned* places, std::size_t count);
  void CallWithList(sluice_kernel kernel, const sluice_list& list,
                    const auto& each) const;

  const sluice_sparse& code_;
  const sluice_kernel kernel_;
  sluice_op inspector_;
  sluice_op runner_;

  // Of the current call.
  Settings settings_;
  const sluice_call* call_ = nullptr;
  unsigned total_ = 0;
  std::uint64_t cell_count_ = 0;
  unsigned window_size_ = 0;
  unsigned parts_ = 1;
  unsigned owner_ = 0;
  // Whether each window keeps its cells and its schedule, for the next call.
  bool keeps_ = false;

  ExactScheduler scheduler_;
  std::vector<unsigned> listed_;
  std::vector<unsigned> first_cells_;
  std::deque<Window> windows_;
  std::array<Window, 2> spare_windows_;
  std::vector<std::byte> terms_;
  std::uint64_t calls_ = 0;
  unsigned rest_ = 0;
  unsigned next_rest_ = 1;

  std::vector<unsigned> all_cells_;
  std::optional<Schedule> relaxed_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_SPARSE_LOOP_H_
