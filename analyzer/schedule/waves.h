// An op that is a wavefront runs one diagonal of tiles at a time, and the
// points of a tile still depend on each other. This schedules a task's tiles so
// that several rows advance together. emit/waves.inc describes the tiles.
#ifndef SLUICE_ANALYZER_SCHEDULE_WAVES_H_
#define SLUICE_ANALYZER_SCHEDULE_WAVES_H_

#include "analyzer/schedule/kernel_scheduler.h"

namespace sluice::analyzer {

Stmts ScheduleWaves(const Wavefront& wavefront, KernelScheduler& scheduler);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_WAVES_H_
