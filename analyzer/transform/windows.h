// A convolution with nothing to share between filters, such as a depthwise one,
// is best run with its lanes along a row of the image. At a padded edge the
// lanes then differ in their windows. This turns the bounds that say so back
// into tests, which become masks.
#ifndef SLUICE_ANALYZER_TRANSFORM_WINDOWS_H_
#define SLUICE_ANALYZER_TRANSFORM_WINDOWS_H_

#include "analyzer/analysis/dependence.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Whether the loop is free, moves through memory in small steps, and changes
// the bounds of only the innermost loops in it, which are clamped.
bool SlidesWindow(const Stmt& loop, Dependences& dependences);

// The body of such a loop, with bounds that do not use its counter.
Stmts WithTestedWindow(const Stmt& loop);

// Keeps in variables the sums that such a loop adds up in memory. That is right
// only where no window is empty. Gives a test of that, or null if it has none.
ExprPtr HoldWindowSums(Stmt& loop, const Region& region, Program& program);

// A test of whether most of those wider bounds lie in a typical window.
ExprPtr IsWindowMostlyFull(const Stmt& loop);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_WINDOWS_H_
