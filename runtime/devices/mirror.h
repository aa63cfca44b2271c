// One device's copies of the program's memory: where they lie, which are valid,
// and which are newer than the host's. It describes the state after all that
// has been submitted, and changes it by submitting transfers to the window.
//
// To the window, the device's copy of a byte is another byte, at Shadow(). So
// the dependencies between transfers and kernels follow like any others.
#ifndef SLUICE_RUNTIME_DEVICES_MIRROR_H_
#define SLUICE_RUNTIME_DEVICES_MIRROR_H_

#include <array>
#include <cstdint>
#include <map>
#include <span>

#include "placement/dynamic/cost_book.h"
#include "runtime/devices/commands.h"
#include "runtime/devices/interval_set.h"
#include "runtime/window.h"

namespace sluice::runtime {

class Mirror {
 public:
  // No address of the program's reaches this.
  static constexpr std::uintptr_t kAddressLimit = std::uintptr_t{1} << 57;

  // A stretch of addresses with a buffer behind it.
  struct Segment {
    Interval bytes;
    // The address for the buffer's first byte, so that both are aligned alike.
    std::uintptr_t origin;
    DeviceBuffer buffer;
    std::byte* twin;
    int store_size;
  };

  // The last of `cores` lanes wait for the device.
  Mirror(int index, Device& device, placement::DeviceCosts& costs,
         Window& window, int cores);
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  // Requires that its tasks have finished.
  ~Mirror();

  // Puts each of the ranges within one segment. False if memory is short. It
  // may wait, as the window does.
  bool Reserve(std::span<const Interval> ranges);
  // Requires that the byte has been reserved.
  const Segment& SegmentAt(std::uintptr_t address) const {
    return segments_.upper_bound(address)->second;
  }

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
  Interval Shadow(const Interval& bytes) const {
    return {bytes.begin + shadow_, bytes.end + shadow_};
  }
  bool Covers(const Interval& bytes) const;
  bool Grow(Interval bytes);
  void Evict(const Interval& bytes);
  void Free(const Segment& segment);
  void Move(const Interval& bytes, bool is_upload);

  const int index_;
  const std::uintptr_t shadow_;
  Device& device_;
  placement::DeviceCosts& costs_;
  Window& window_;
  const int cores_;
  std::map<std::uintptr_t, Segment> segments_;  // By end.
  std::uint64_t allocated_ = 0;
  IntervalSet valid_;
  IntervalSet dirty_;
  std::array<Landing, 2> landings_;
  unsigned downloads_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_MIRROR_H_
