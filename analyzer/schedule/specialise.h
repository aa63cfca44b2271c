// A window that slides along a row, as in a depthwise convolution or a pooling
// layer, can fill vector lanes only if its stride is a small constant, and is
// quick only if its taps are unrolled. A general layer knows neither until it
// is called. This adds kernels for the values that nearly all networks use.
#ifndef SLUICE_ANALYZER_SCHEDULE_SPECIALISE_H_
#define SLUICE_ANALYZER_SCHEDULE_SPECIALISE_H_

#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// If the op has such a window and no packed tiles, puts those ahead of its CPU
// kernels, behind tests of the values.
void AddSpecialisedKernels(const Plan& plan, Op& op, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_SPECIALISE_H_
