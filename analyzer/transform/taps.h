// A transposed convolution that gathers goes through all taps for each element,
// and skips those for which `(x + pad - k) % stride` is not zero. Elements of
// one phase skip the same taps. So this visits only the others, in their old
// order, with no test and no division.
#ifndef SLUICE_ANALYZER_TRANSFORM_TAPS_H_
#define SLUICE_ANALYZER_TRANSFORM_TAPS_H_

#include <optional>

#include "analyzer/transform/gather.h"

namespace sluice::analyzer {

// Whether `nest`, which stands in no loop, skips taps in that way, and its
// phases can run one after another.
bool TestsTaps(const Stmt& nest, Dependences& dependences);

// Absent unless it does.
std::optional<PhasedNest> SkipTapsByPhase(const Stmt& nest,
                                          Dependences& dependences,
                                          Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_TAPS_H_
