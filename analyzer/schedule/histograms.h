// Gradient boosting adds each row's gradient, and its hessian or a count, to
// the same bin of several arrays, and the stores set its speed. This copies a
// few features' tables to the stack, with each bin's totals side by side in one
// vector. One addition and one store then serve them all.
#ifndef SLUICE_ANALYZER_SCHEDULE_HISTOGRAMS_H_
#define SLUICE_ANALYZER_SCHEDULE_HISTOGRAMS_H_

#include <optional>

#include "analyzer/schedule/op.h"

namespace sluice::analyzer {

class KernelScheduler;

// Absent unless the innermost loop only adds to such arrays.
std::optional<Op::Bins> FindBins(const Stmt& features, const Region& region);

// `rows` holds definitions and then that loop, whose iterations must be free.
// Other sizes than suit this run `otherwise`.
Stmt WithMergedBins(const Stmt& rows, const Op::Bins& bins, Stmts otherwise,
                    KernelScheduler& scheduler);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_HISTOGRAMS_H_
