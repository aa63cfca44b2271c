#include "runtime/devices/device.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "runtime/devices/prelude.h"

namespace sluice::runtime {
namespace {

// As the prelude has them.
constexpr std::size_t kTileSide = 16;
constexpr std::size_t kTilePoints = 64;
// CUDA's limit for two of the axes. Kernels stride over what is left.
constexpr std::size_t kMostGroups = 65535;

}  // namespace

std::string WholeSource(const char* source) {
  return std::string(kPrelude) + source;
}

void PlanGrid(const sluice_device_code& code, int dims,
              const placement::Box& box, Launch& launch) {
  std::array<std::size_t, 3> extent = {1, 1, 1};
  for (int axis = 0; axis < dims; ++axis)
    extent[axis] = box.hi[code.axes[axis]] - box.lo[code.axes[axis]];
  // Some drivers compile a kernel again for each size of group.
  std::array<std::size_t, 3> covered = {64, 1, 1};
  if (dims > 1 && extent[0] < 32) covered = {8, 8, 1};
  launch.group_size = covered;
  if ((code.traits & SLUICE_IS_TILED) != 0) {
    launch.group_size = {kTileSide, kTileSide, 1};
    covered = {kTilePoints, kTilePoints, 1};
  }
  launch.slot_count = 0;
  for (int d = 0; d < placement::kMaxDims; ++d) {
    launch.groups[d] =
        std::min(((extent[d] - 1) / covered[d]) + 1, kMostGroups);
    launch.slots[launch.slot_count++] = box.lo[d];
    launch.slots[launch.slot_count++] = box.hi[d];
  }
  launch.reads_status = (code.traits & SLUICE_SETS_ERRNO) != 0;
}

void Abandon(const Device& device, const char* command, int error) {
  std::fprintf(stderr,
               "sluice: %s failed to %s (error %d), and results are lost; run "
               "again with --devices cpu\n",
               device.traits().name.c_str(), command, error);
  std::_Exit(1);
}

}  // namespace sluice::runtime
