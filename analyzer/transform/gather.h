// In a nest that scatters into a sliding window, as a convolution's backward
// pass does with dx[y + i] += ..., neighbouring iterations conflict. This turns
// it into one that gathers each element's terms in the same order. The
// elements' loops are then free. A padded weight gradient gets the same shape,
// with the loops over its elements outside those that sum.
#ifndef SLUICE_ANALYZER_TRANSFORM_GATHER_H_
#define SLUICE_ANALYZER_TRANSFORM_GATHER_H_

#include <memory>
#include <optional>
#include <vector>

#include "analyzer/analysis/loop_analysis.h"

namespace sluice::analyzer {

// Null if the region has no such nest. Its outermost loop stays as it is.
std::unique_ptr<LoopAnalysis> GatherWindows(Dependences& dependences,
                                            Program& program);

// A window with a stride gives each element only every so many taps. Elements
// with the same remainder by the stride, or *phase*, get the same ones, so each
// phase is a gather with a stride of 1. This is such a nest, for one phase.
struct PhasedNest {
  struct Phase {
    // The nest reads it. It must take each value below `count`.
    const Variable* counter;
    ExprPtr count;
    // What must follow each such value.
    Stmts setup;
  };

  // A loop that keeps its number, but runs only every `stride`th of its old
  // iterations, from `first`.
  struct Thinned {
    int loop;
    ExprPtr first;
    ExprPtr stride;

    // How many of those lie below `end`.
    ExprPtr CountBelow(const ExprPtr& end) const;
  };

  // Its body is the nest, in which the loops that slide no window keep their
  // numbers. No guard tests it.
  std::unique_ptr<LoopAnalysis> analysis;
  std::vector<Phase> phases;
  std::vector<Thinned> thinned;
  // It is right only where the guard of the original holds, and this unless it
  // is null.
  ExprPtr test;
};

// Absent unless `nest`, which stands in no loop, scatters into such a window.
std::optional<PhasedNest> GatherPhases(const Stmt& nest,
                                       const Dependences& dependences,
                                       Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_GATHER_H_
