// A buffer that every iteration reuses looks like a dependence, but is none if
// each overwrites it before reading it. This finds such buffers, of which an
// iteration may have a copy of its own.
#ifndef SLUICE_ANALYZER_ANALYSIS_SCRATCH_H_
#define SLUICE_ANALYZER_ANALYSIS_SCRATCH_H_

#include <cstdint>
#include <set>
#include <vector>

#include "analyzer/analysis/region.h"

namespace sluice::analyzer {

// The bytes at `origin` plus a multiple of each axis's stride.
struct Box {
  // The multiples are those i for which step * i < limit.
  struct Axis {
    Polynomial stride;
    Polynomial limit;
    int64_t step = 1;

    friend auto operator<=>(const Axis&, const Axis&) = default;
  };

  Polynomial origin;
  std::vector<Axis> axes;
};

// A base is scratch if a guard finds each of its claims true.
struct Scratch {
  // The access, at this offset, stays within the boxes, which leave no gaps.
  // The boxes are invariant.
  struct Claim {
    int access = -1;
    Polynomial offset;
    std::vector<Box> boxes;
  };

  int base = -1;
  std::set<int> accesses;
  // That reads find what their own iteration wrote.
  std::vector<Claim> claims;
  // What the last iteration writes. It must hold all of `accesses`.
  std::vector<Box> last_writes;
};

// `loop` is a counted loop that stands directly in the region's body.
std::vector<Scratch> FindScratch(const Region& region, const Stmt& loop);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_SCRATCH_H_
