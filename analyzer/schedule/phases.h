// A transposed convolution with a stride, which an input gradient is too, has
// no register tile as it stands: it either scatters or skips taps. Each of its
// phases has one: see PhasedNest. The op's guard and its tasks stay those of
// the original nest.
#ifndef SLUICE_ANALYZER_SCHEDULE_PHASES_H_
#define SLUICE_ANALYZER_SCHEDULE_PHASES_H_

#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// If the op is such a nest, has its CPU kernels run a phase at a time.
void AddPhasedKernels(const Plan& plan, Op& op, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_PHASES_H_
