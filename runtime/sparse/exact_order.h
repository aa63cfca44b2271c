// Runs a sparse loop in parallel with the serial build's bits: iterations that
// share a cell keep their order. It inspects a window of iterations at a time,
// while the window before runs.
#ifndef SLUICE_RUNTIME_SPARSE_EXACT_ORDER_H_
#define SLUICE_RUNTIME_SPARSE_EXACT_ORDER_H_

#include <array>
#include <deque>
#include <vector>

#include "runtime/sparse/sparse_call.h"
#include "runtime/sparse/streamed_order.h"

namespace sluice::runtime {

class ExactOrder {
 public:
  ExactOrder(const sluice_op& op, SparseCall& call);

  // Whether conflicts left nothing to gain lately, so that this call should not
  // even be inspected.
  bool BacksOff();

  // Judges the call by its first window. It throws std::bad_alloc.
  bool Prepare();
  void Run();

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
    ExactOrder* order;
    Window* window;
    unsigned first;
    std::byte* seeds;
  };

  static void Inspect(const void* inspection, const long* lo, const long* hi);
  void Fill(Window& window, unsigned first, std::byte* seeds);
  Window& WindowAt(std::size_t index);
  const Window& StartInspecting(std::size_t index, unsigned first);
  bool Decline();
  bool SeemsHopeless();
  bool ChooseOrder();
  void ChooseParts(Cells cells, unsigned count);
  void RunWindow(const Window& window, std::size_t index);
  void TryWindow(const Window& window, std::size_t index);

  SparseCall& call_;
  sluice_op inspector_;
  StreamedOrder streamed_;
  bool streams_ = false;
  unsigned window_size_ = 0;
  unsigned parts_ = 1;
  unsigned owner_ = 0;
  // Whether each window keeps its cells and its schedule, for the next call.
  bool keeps_ = false;
  bool is_on_trial_ = false;
  bool shuns_keeping_ = false;
  std::int64_t trial_time_ = 0;
  // Picoseconds for each iteration. Floats would raise the program's flags.
  std::int64_t unkept_pace_ = 0;

  ExactScheduler scheduler_;
  std::vector<unsigned> first_cells_;
  std::deque<Window> windows_;
  std::array<Window, 2> spare_windows_;
  std::array<std::vector<std::byte>, 2> seeds_;
  std::vector<std::byte> terms_;
  unsigned backoff_ = 0;
  unsigned next_backoff_ = 1;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_EXACT_ORDER_H_
