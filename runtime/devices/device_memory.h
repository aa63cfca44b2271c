// A device's memory may be smaller than the program's. This gives ranges of the
// program's addresses a buffer each, and has the cache's directory choose which
// to evict. It moves no data.
#ifndef SLUICE_RUNTIME_DEVICES_DEVICE_MEMORY_H_
#define SLUICE_RUNTIME_DEVICES_DEVICE_MEMORY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "cache/directory.h"
#include "runtime/call/footprint.h"
#include "runtime/devices/device.h"
#include "runtime/record/recorder.h"

namespace sluice::runtime {

// Copies on a device start and end at multiples of this.
inline constexpr std::uintptr_t kDeviceAlignment = 256;

class DeviceMemory {
 public:
  struct Buffer {
    DeviceBuffer handle = 0;
    std::byte* shadow = nullptr;
    std::size_t size = 0;
    // Where its first byte is to the window. A buffer that passes to another
    // segment thus waits for its earlier uses.
    std::uintptr_t address = 0;
  };
  struct Segment {
    Interval bytes;
    // The address for the buffer's first byte, so that both are aligned alike.
    std::uintptr_t origin;
    cache::BlockId block;
    Buffer buffer;  // None once it is evicted.
    int store_size;
  };
  struct Range {
    Interval bytes;
    bool writes;
  };
  // Knows what the buffers hold.
  class Contents {
   public:
    virtual ~Contents() = default;
    virtual bool HasAny(const Interval& bytes) const = 0;
    // These bytes are about to lose their buffer.
    virtual void GiveUp(const Interval& bytes) = 0;
    // Returns once no task uses these addresses, which are a buffer's in the
    // window.
    virtual void AwaitUsers(const Interval& addresses) = 0;
  };
  struct Settings {
    std::optional<std::uint64_t> budget;
    cache::PolicyKind policy;
    std::uintptr_t first_address;
  };

  DeviceMemory(Device& device, const Settings& settings, Contents& contents,
               CacheCounts& counts);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  // Requires that no task uses the buffers.
  ~DeviceMemory();

  std::uint64_t budget() const { return budget_; }
  // What a piece of an op should need, for a few to be under way at once.
  std::uint64_t piece_size() const;
  // Sorts the ranges, and returns them with those that overlap made one.
  static std::span<Range> Join(std::span<Range> ranges);
  // The least budget that holds joined ranges.
  static std::uint64_t Needs(std::span<const Range> ranges);

  // Puts each of the joined ranges within one segment that has a buffer. False
  // if memory is short.
  bool Reserve(std::span<const Range> ranges);
  // Requires that the byte has a buffer.
  Segment& SegmentAt(std::uintptr_t address) {
    return segments_.upper_bound(address)->second;
  }

 private:
  using Segments = std::map<std::uintptr_t, Segment>;  // By end.

  bool Covers(const Interval& bytes) const;
  void Cover(const Interval& asked, bool may_widen);
  bool Acquire(std::span<const Range> ranges);
  void EvictEmpty(std::uint64_t missing);
  bool Load(Segment& segment);
  void Unload(Segment& segment);
  void Forget(const Interval& bytes);
  void FreeOldestSpare();
  void Free(const Buffer& buffer);

  Device& device_;
  Contents& contents_;
  CacheCounts& counts_;
  const std::uint64_t budget_;
  std::uintptr_t next_address_;
  cache::Directory directory_;
  // An evicted segment stays, so that the policy knows it when it returns.
  Segments segments_;
  std::vector<Segment*> by_block_;
  std::vector<cache::BlockId> free_blocks_;
  std::vector<cache::Access> accesses_;
  // A driver is slow to allocate, and the next segment is often the same size.
  std::vector<Buffer> spares_;
  std::uint64_t allocated_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_DEVICE_MEMORY_H_
