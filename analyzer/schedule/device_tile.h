// A product with one thread for each sum would read each operand from the
// device's memory many times. Here a group of 16 by 16 threads computes a tile
// of 64 lanes by 64 rows, and shares its operands through local memory. Each
// sum stays with one thread, so its terms keep their order.
#ifndef SLUICE_ANALYZER_SCHEDULE_DEVICE_TILE_H_
#define SLUICE_ANALYZER_SCHEDULE_DEVICE_TILE_H_

#include <vector>

#include "analyzer/schedule/kernel_scheduler.h"

namespace sluice::analyzer {

bool SuitsDevice(const Tiling& tiling, const Op& op);

// The op's dimension for each axis of the grid.
std::vector<int> TileAxes(const Tiling& tiling, const Op& op);

// `otherwise` runs if the sums have no terms.
Stmts ScheduleDeviceTile(const Tiling& tiling, Stmts otherwise,
                         KernelScheduler& scheduler);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_DEVICE_TILE_H_
