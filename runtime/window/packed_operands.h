// Kept panels are right only while their operand is unchanged. The runtime
// hears of each write by a thread that has `pending` set, and any other writer
// must synchronise through a call that drains. So this watches the operands
// that kernels pack, and gives panels to those that last. The backlog keeps
// `pending` set while it watches any. Only that thread may call it.
#ifndef SLUICE_RUNTIME_WINDOW_PACKED_OPERANDS_H_
#define SLUICE_RUNTIME_WINDOW_PACKED_OPERANDS_H_

#include <array>
#include <cstddef>
#include <memory_resource>
#include <optional>
#include <vector>

#include "runtime/call/request.h"
#include "runtime/workers/kept_panels.h"

namespace sluice::runtime {

class PackedOperands {
 public:
  // The bytes that one call packs. Unused parts are zeros.
  using Operand = std::array<Interval, 4>;

  // Under stress any operand gets panels, at its first call.
  PackedOperands(bool is_stressed, std::pmr::memory_resource* memory);

  bool is_watching() const { return !watched_.empty(); }

  // Nothing if the call packs too little to be worth watching.
  std::optional<Operand> OperandOf(const Request& request) const;
  // Follows NoteWrites for the call. Gives its tasks' panels, or null.
  KeptPanels* Watch(const Operand& operand);

  // These precede the writes, and leave errno alone.
  void NoteWrite(const Interval& bytes);
  void NoteWrites(const Request& request);
  // Each touch of memory costs a call while `pending` is set. This forgets all
  // operands once the touches have cost what their panels could save.
  void NoteTouches(std::size_t touches);
  void ForgetAll();

  // Frees the panels of forgotten operands. No task may be left to use them.
  void FreeForgotten();

 private:
  struct Watched {
    Operand operand;
    std::size_t calls = 0;
    KeptPanels* panels = nullptr;
  };

  void Forget(const Watched& watched);

  const bool is_stressed_;
  // The call, of those that find an operand unchanged, at which it gets panels.
  std::size_t due_;
  std::size_t touches_left_ = 0;
  // Together they have at most kMostOperands.
  std::pmr::vector<Watched> watched_;
  std::pmr::vector<Watched> forgotten_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_PACKED_OPERANDS_H_
