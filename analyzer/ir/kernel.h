// The scheduler decides how a nest runs, and passes carry that out. So that
// neither needs to see inside the other, the decisions are part of the IR: each
// loop has a kind, a loop to be cut has a Strip, and each load has its staging.
// A Kernel is one such nest, for one machine.
#ifndef SLUICE_ANALYZER_IR_KERNEL_H_
#define SLUICE_ANALYZER_IR_KERNEL_H_

#include <compare>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/ir/stmt.h"

namespace sluice::analyzer {

struct Target {
  int vector_bytes = 16;
  int vector_registers = 16;
  // Whether this is any x86-64 machine, so that kernels come in several
  // variants and choose one when they run.
  bool has_variants = false;
  // Whether arithmetic may be fused and reordered.
  bool is_fast = false;
  bool is_device = false;

  bool HasFma() const { return vector_bytes > 16 || vector_registers > 16; }
  // Machines without AVX2 are too rare to be worth the time to compile tiles.
  bool IsFallback() const { return has_variants && vector_bytes == 16; }
  bool IsNeon() const { return vector_bytes == 16 && vector_registers > 16; }
};

// OpenCL and CUDA, whose threads are scalar and have FMA.
inline constexpr Target kDeviceTarget = {.vector_registers = 32,
                                         .is_device = true};

// SLUICE_MAX_SCRATCH: larger allocations fail.
inline constexpr int64_t kMaxScratchBytes = 4 << 20;

// How a loop is cut into strips. It becomes a *strip loop*, whose counter is
// `start`, around a *point loop*, whose counter is `position`.
struct Strip {
  // What becomes of a last strip that is short.
  enum class Edge : uint8_t {
    // Spare points repeat the last one, so they read only what the source reads
    // and raise only the flags that it raises.
    kRepeat,
    // It has at least one whole vector, and its vectors overlap.
    kOverlap,
    // There is none.
    kNone,
  };

  const Variable* start = nullptr;
  const Variable* count = nullptr;
  const Variable* position = nullptr;
  // The points of a whole strip.
  ExprPtr size;
  // In a register tile they are `copies` vectors of `width` lanes. On a device
  // they are `copies` points for each of `width` threads, along `axis`.
  int copies = 1;
  int width = 1;
  int axis = -1;
  Edge edge = Edge::kRepeat;
  // The counter of an enclosing loop that the strip loop moves out of, or null.
  const Variable* outside_of = nullptr;
  // If not 0, each point runs its inner loop this far behind the point before.
  int skew = 0;
  // Whether a strip of at most half as many rows gets a tile of its own.
  bool has_half_tile = false;
  // Whether each strip starts by copying the packed loads in it: to the
  // allocation `panel`, or without one to shared memory.
  bool packs = false;
  const Variable* panel = nullptr;
  // The pointers that those loads go through, if the runtime can watch all
  // their memory for writes. A later call may then find the panel full.
  VariableSet watched{};
};

// A math function, as the runtime's routines for one size of vector serve it.
struct RoutineUse {
  // The support code's name for its sluice_math.
  std::string Name() const {
    return "sl_routine_" + function + "_" + std::to_string(bytes) +
           (is_inexact ? "_inexact" : "");
  }
  auto operator<=>(const RoutineUse&) const = default;

  int bytes;
  Type type;
  std::string function;
  bool is_inexact;
};

// The optional parts of the support code that some code calls.
struct SupportNeeds {
  void Add(SupportNeeds other) {
    extremes.merge(other.extremes);
    transposes.merge(other.transposes);
    sums.merge(other.sums);
    winograd.merge(other.winograd);
    vector_math.merge(other.vector_math);
    routines.merge(other.routines);
    errno_forms.merge(other.errno_forms);
    has_sparse |= other.has_sparse;
    has_waves |= other.has_waves;
  }

  // Of fmin, fmax and their forms for floats.
  std::set<std::string> extremes;
  // By the size of their vectors.
  std::set<int> transposes;
  std::set<int> sums;
  std::set<int> winograd;
  // Of libmvec: the size of a vector, and a function.
  std::set<std::pair<int, std::string>> vector_math;
  std::set<RoutineUse> routines;
  // The functions that must set errno in order, each with the types of its
  // result and parameters.
  std::map<std::string, std::vector<Type>> errno_forms;
  bool has_sparse = false;
  bool has_waves = false;
};

struct Kernel {
  Target target;
  Stmts body;
  // The widest vector for loops of the kind kVector.
  int loop_bytes = 16;
  // Whether math calls must set errno in order.
  bool orders_errno = false;
  SupportNeeds needs;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_IR_KERNEL_H_
