// In an in-place stencil or a table of dynamic programming, no loop is free.
// This finds the skew under which the points of a diagonal are independent.
#ifndef SLUICE_ANALYZER_SCHEDULE_WAVEFRONT_H_
#define SLUICE_ANALYZER_SCHEDULE_WAVEFRONT_H_

#include <optional>

#include "analyzer/analysis/dependence.h"

namespace sluice::analyzer {

// The nest's loop runs over rows, and the one that ends its body over columns.
// A point depends only on points in its own or earlier rows for which
// column + skew * row is less.
struct Wavefront {
  int skew = 1;
};

// `reductions` are the variables that the points may update in any order.
std::optional<Wavefront> FindWavefront(const Stmt& nest,
                                       const VariableSet& reductions,
                                       Dependences& dependences);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_WAVEFRONT_H_
