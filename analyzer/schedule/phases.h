// The input gradient of a strided convolution scatters, so it has no register
// tile as it stands. Each of its phases has one: see PhasedNest. The op's guard
// and its tasks stay those of the original nest.
#ifndef SLUICE_ANALYZER_SCHEDULE_PHASES_H_
#define SLUICE_ANALYZER_SCHEDULE_PHASES_H_

#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// If the op is such a nest, puts its phases' tiles ahead of its CPU kernels.
void AddPhasedTiles(const Plan& plan, Op& op, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_PHASES_H_
