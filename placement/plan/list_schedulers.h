// The published list schedulers. Each keeps to groups and to what a device can
// run, and, where memory is counted, prefers a device that has room.
#ifndef SLUICE_PLACEMENT_PLAN_LIST_SCHEDULERS_H_
#define SLUICE_PLACEMENT_PLAN_LIST_SCHEDULERS_H_

#include "placement/plan/builder.h"
#include "placement/plan/problem.h"
#include "placement/plan/schedule.h"

namespace sluice::placement {

using ListScheduler = Schedule (*)(const Problem&, Memory);

// Topcuoglu, Hariri and Wu, 2002.
Schedule Heft(const Problem& problem, Memory memory);
Schedule Cpop(const Problem& problem, Memory memory);
// Arabnejad and Barbosa, 2014.
Schedule Peft(const Problem& problem, Memory memory);
// Hwang, Chow, Anger and Lee, 1989: whichever op and device can start first.
Schedule Etf(const Problem& problem, Memory memory);

// The ops in program order, on one device wherever it takes them.
Schedule InOrderOn(const Problem& problem, int device, Memory memory);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_LIST_SCHEDULERS_H_
