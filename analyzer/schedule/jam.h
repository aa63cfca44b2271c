// A recurrence such as a filter or a scan is one chain of dependent operations,
// which leaves a core idle. If a free loop stands around it, several of that
// loop's iterations can step through the recurrence side by side. So can those
// that would each read the same rows from memory.
#ifndef SLUICE_ANALYZER_SCHEDULE_JAM_H_
#define SLUICE_ANALYZER_SCHEDULE_JAM_H_

#include <optional>

#include "analyzer/schedule/kernel_scheduler.h"

namespace sluice::analyzer {

struct Jam {
  // How many iterations run side by side.
  int width = 0;
  // The loops of the body that move outside them.
  LoopList hoisted;
};

std::optional<Jam> FindJam(const Stmt& loop, Dependences& dependences);

Stmt ScheduleJam(const Stmt& loop, const Jam& jam, KernelScheduler& scheduler);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_JAM_H_
