// Unroll-and-jam for sums of integers. The host compiler spreads one over lanes
// itself, but then waits for its single accumulator.
#ifndef SLUICE_ANALYZER_CODEGEN_GROUPED_SUMS_H_
#define SLUICE_ANALYZER_CODEGEN_GROUPED_SUMS_H_

#include "analyzer/codegen/kernel.h"

namespace sluice::analyzer {

// Writes a loop around such a sum so that several iterations add side by side,
// and then finish in order. False, with nothing written, for any other loop.
bool WriteGroupedSums(const Stmt& loop, const Dependences& dependences,
                      KernelWriter& kernel);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_GROUPED_SUMS_H_
