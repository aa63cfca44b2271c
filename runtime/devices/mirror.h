// A device needs only the bytes that it lacks, and the host only those that the
// device has changed. A mirror tracks both for one device, as they will be
// after all that has been submitted, and submits the transfers.
//
// To the window, the device's copy of a byte has another address. So the
// dependencies between transfers and kernels follow like any others.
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

  // Tasks that wait for the device prefer the last of the `cores`.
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
  void AwaitUsers(const Interval& addresses) override {
    window_.Wait(addresses, /*writes=*/true);
  }

  Interval WindowAddress(const Interval& bytes);
  void Move(const Interval& bytes, bool is_upload);

  const int index_;
  Device& device_;
  placement::DeviceCosts& costs_;
  Window& window_;
  const int cores_;
  DeviceMemory memory_;
  IntervalSet valid_;
  IntervalSet dirty_;
  std::array<DownloadBuffer, 2> download_buffers_;
  unsigned downloads_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_MIRROR_H_
