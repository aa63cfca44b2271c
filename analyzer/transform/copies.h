// What every iteration of a sparse loop writes would make all of them conflict.
// This finds what each task may have a copy of instead: scratch buffers, and
// under --staleness, state that is only added to.
#ifndef SLUICE_ANALYZER_TRANSFORM_COPIES_H_
#define SLUICE_ANALYZER_TRANSFORM_COPIES_H_

#include <optional>
#include <string>

#include "analyzer/analysis/scratch.h"
#include "analyzer/transform/precomputation.h"

namespace sluice::analyzer {

struct Copied {
  bool is_stale() const { return !scratch; }

  std::string name;
  // The memory of this base, or else the variable.
  int base = -1;
  const Variable* variable = nullptr;
  std::optional<Scratch> scratch;
  // Of stale state. Where the steps depend on the model, as a gradient does,
  // each task would make the whole correction, so their changes are averaged.
  Type type = Type::kU8;
  bool is_averaged = false;
};

// The buffers that each iteration fills and then reads.
std::vector<Copied> CopyScratch(const Region& region);

// These are absent unless every write adds to what was there.
std::optional<Copied> CopyStale(const Region& region,
                                const Precomputation& precomputed, int base);
std::optional<Copied> CopyStale(const Region& region,
                                const Precomputation& precomputed,
                                const Variable* variable);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_COPIES_H_
