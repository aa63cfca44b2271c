// Where arithmetic may differ from the source's, a 3x3 convolution can do with
// fewer than half of its products. This finds one in a tiling, and has
// emit/winograd.inc make its sums. Only the whole nest's shape chooses, so the
// bits do not depend on how tasks divide it.
#ifndef SLUICE_ANALYZER_SCHEDULE_WINOGRAD_H_
#define SLUICE_ANALYZER_SCHEDULE_WINOGRAD_H_

#include "analyzer/schedule/kernel_scheduler.h"

namespace sluice::analyzer {

// Gives `otherwise` alone unless the tiling may be such a convolution.
Stmts ScheduleWinograd(const Tiling& tiling, Stmts otherwise,
                       KernelScheduler& scheduler);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_WINOGRAD_H_
