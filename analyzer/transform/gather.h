// In a nest that scatters into a sliding window, as a convolution's backward
// pass does with dx[y + i] += ..., neighbouring iterations conflict. This turns
// it into one that gathers each element's terms in the same order. The
// elements' loops are then free. A padded weight gradient gets the same shape,
// with the loops over its elements outside those that sum.
#ifndef SLUICE_ANALYZER_TRANSFORM_GATHER_H_
#define SLUICE_ANALYZER_TRANSFORM_GATHER_H_

#include <memory>

#include "analyzer/analysis/loop_analysis.h"

namespace sluice::analyzer {

struct Gathered {
  // Null if the region has no such nest. Its outermost loop stays as it is.
  std::unique_ptr<LoopAnalysis> analysis;
  // Whether the guard must find that a window's stride is 1.
  bool assumes_stride = false;
};

Gathered GatherWindows(Dependences& dependences, bool may_assume_stride,
                       Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_GATHER_H_
