// One device's copies of the program's memory: which are valid,
// and which are newer than the host's. It describes the state after all that
// has been submitted, and changes it by submitting transfers to the window.
//
// To the window, the device's copy of a byte is another byte, at Shadow(). So
// the dependencies between transfers and kernels follow like any others.
#ifndef SLUICE_RUNTIME_DEVICES_MIRROR_H_
#define SLUICE_RUNTIME_DEVICES_MIRROR_H_

#include <array>
#include <cstdint>
#include <span>

#include "placement/devices/cost_book.h"
#include "runtime/base/interval_map.h"
#include "runtime/devices/commands.h"
#include "runtime/devices/device_memory.h"
#include "runtime/window/window.h"

namespace sluice::runtime {

class Mirror final : DeviceMemory::Contents {
 public:
  // No address of the program's reaches this.
  static constexpr std::uintptr_t kAddressLimit = std::uintptr_t{1} << 57;

  // The last of `cores` lanes wait for the device.
  Mirror(int index, Device& device, placement::DeviceCosts& costs,
         Window& window, int cores, const Options& options,
         CacheCounts& counts);
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  // Requires that its tasks have finished.
  ~Mirror() override;

  DeviceMemory& memory() { return memory_; }
  // As DeviceMemory's. It may wait, as the window does.
  bool Reserve(std::span<const DeviceMemory::Range> ranges);

  const IntervalSet& valid() const { return valid_; }
  const IntervalSet& dirty() const { return dirty_; }

  // Each of these may wait, as the window does.
  void Fetch(const Interval& bytes);
  void WriteBack(const Interval& bytes);
  // Writes back first.
  void Invalidate(const Interval& bytes);
  // Runs a kernel on reserved bytes, which must be valid.
  void Run(const DeviceCall& call, std::span<const Access> accesses,
           int store_size, OpNotes notes, const FloatState& floats);

 private:
  bool HasAny(const Interval& bytes) const override {
    return valid_.Overlaps(bytes);
  }
  void GiveUp(const Interval& bytes) override { Invalidate(bytes); }
  void AwaitUsers(const Interval& shadow) override {
    window_.Wait(shadow, /*writes=*/true);
  }

  Interval Shadow(const Interval& bytes);
  void Move(const Interval& bytes, bool is_upload);

  const int index_;
  Device& device_;
  placement::DeviceCosts& costs_;
  Window& window_;
  const int cores_;
  DeviceMemory memory_;
  IntervalSet valid_;
  IntervalSet dirty_;
  std::array<Landing, 2> landings_;
  unsigned downloads_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_MIRROR_H_
