// A call can be fused with the next only if it has not started. So this holds
// back calls that stream memory, and submits them as one chain. Only one thread
// may call it.
#ifndef SLUICE_RUNTIME_WINDOW_FUSER_H_
#define SLUICE_RUNTIME_WINDOW_FUSER_H_

#include <array>
#include <optional>
#include <random>

#include "runtime/window/chain.h"
#include "runtime/window/window.h"

namespace sluice::runtime {

class Fuser {
 public:
  // With `stress`, calls of any size are fused, and cut at random.
  Fuser(Window& window, std::mt19937_64* stress)
      : window_(window), stress_(stress) {}

  // Whether the call is bound by memory that the cores' caches cannot hold.
  static bool IsWorthHolding(const Chain::Call& call, double work, int cores);

  bool empty() const { return !holding_; }
  const Chain& held() const { return slots_[next_].chain; }

  // These follow the first call that is held.
  const OpNotes& notes() const { return notes_; }
  const FloatState& floats() const { return floats_; }

  // Each returns whether it took the call. Start may wait as the window does.
  bool Start(const Chain::Call& call, const OpNotes& notes,
             const FloatState& floats);
  bool Join(const Chain::Call& call, OpRecord& record);

  // Submits the chain as its trapezoids and its seams.
  void Submit(int cores);
  // For a call that nothing joined, which the caller submits as it is.
  void Drop() { holding_ = false; }

 private:
  static constexpr int kSlots = 4;

  struct Slot {
    Chain chain;
    std::optional<unsigned> last_op;  // In the window's order.
  };

  Window& window_;
  std::mt19937_64* const stress_;
  bool holding_ = false;
  int next_ = 0;
  OpNotes notes_ = {};
  FloatState floats_;
  std::array<Slot, kSlots> slots_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_FUSER_H_
