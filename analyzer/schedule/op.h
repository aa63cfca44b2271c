// Later stages write guards, kernels and reports without deciding anything, so
// an op holds all that the scheduler chose for one nest: how tasks divide it,
// and its scheduled code for each machine, fallbacks included.
#ifndef SLUICE_ANALYZER_SCHEDULE_OP_H_
#define SLUICE_ANALYZER_SCHEDULE_OP_H_

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analyzer/ir/kernel.h"
#include "analyzer/schedule/wavefront.h"

namespace sluice::analyzer {

struct DeviceNeeds {
  bool has_doubles = false;
  // Correctly rounded division or square roots, of floats.
  bool divides = false;
  bool sets_errno = false;
  // Whether a device's bits may differ from the CPU's kernel's.
  bool differs = false;
  // Of the accesses through each pointer that the op reads: the widest.
  std::map<const Variable*, int, ById> alignments;
  // Of its stores: the narrowest, in bytes.
  int store_size = 8;
};

// Where an op has several of the first three, the later names it.
enum class KernelKind : uint8_t { kPlain, kLanes, kPacked, kSkewed, kLists };

struct Op {
  struct Dimension {
    int loop = -1;
    ExprPtr extent;
    int64_t grain = 1;
    // In place of a loop and an extent: the symbol whose values tasks divide,
    // from the least that the guard finds. See owners.h.
    int key = -1;
  };

  // The symbol that chooses an element of some tables. Kernels read those for
  // all of its range, which the source may not: see histograms.h.
  struct Bins {
    struct Table {
      ExprPtr address;
      int element_size;
    };

    int symbol = -1;
    // The first and the last in each array.
    std::vector<Table> outermost;
  };

  struct OnDevice {
    Kernel kernel;
    DeviceNeeds needs;
    // The op's dimension for each axis of the grid.
    std::vector<int> axes;
    bool is_tiled = false;
  };

  // The index of the dimension that splits the loop, or -1.
  int DimensionOf(int loop) const {
    for (int d = 0; d < std::ssize(dimensions); ++d) {
      if (dimensions[d].loop == loop) return d;
    }
    return -1;
  }

  bool HasKey() const {
    return !dimensions.empty() && dimensions.back().key >= 0;
  }
  // The symbol whose range its kernels are given, or -1.
  int RangedSymbol() const {
    if (HasKey()) return dimensions.back().key;
    return bins ? bins->symbol : -1;
  }

  Stmt nest;
  // The one best to split comes first.
  std::vector<Dimension> dimensions;
  KernelKind kind = KernelKind::kPlain;
  // Whether its CPU kernels run a phase at a time: see phases.h.
  bool is_phased = false;
  // If so, its one dimension is the nest's own loop, in blocks.
  std::optional<Wavefront> wavefront;
  std::optional<Bins> bins;
  // For CPUs, with the widest vectors first. The last runs on any.
  std::vector<Kernel> kernels;
  // A kernel takes `skip`, and leaves out its choices up to that level. These
  // are the levels that make a difference, which the runtime times.
  std::set<int> levels = {0};
  std::optional<OnDevice> device;
};

// For reports.
const char* NameOf(KernelKind kind);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_OP_H_
