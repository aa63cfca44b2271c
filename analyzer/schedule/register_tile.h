// A Tiling says which loops of a nest become lanes and rows. How large a tile
// is depends on the machine, and whether it pays on the sizes of each call.
// This chooses the shapes, and puts each behind a test of those sizes.
#ifndef SLUICE_ANALYZER_SCHEDULE_REGISTER_TILE_H_
#define SLUICE_ANALYZER_SCHEDULE_REGISTER_TILE_H_

#include "analyzer/schedule/kernel_scheduler.h"

namespace sluice::analyzer {

// `otherwise` runs where the sizes suit no tile, or there is no room for its
// panel. A nest's first choice may get two shapes.
Stmts ScheduleRegisterTiles(const Tiling& tiling, bool is_first_choice,
                            Stmts otherwise, KernelScheduler& scheduler);

// Tasks should cut the lane loop at multiples of this.
int64_t LaneGrain(const Tiling& tiling, const Region& region);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_REGISTER_TILE_H_
