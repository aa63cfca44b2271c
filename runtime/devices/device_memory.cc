#include "runtime/devices/device_memory.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace sluice::runtime {
namespace {

constexpr std::uint32_t kMaxSegments = 8192;
constexpr std::uint32_t kHistory = 1 << 16;
constexpr std::size_t kMaxSpares = 8;
constexpr cache::TaskId kOnlyTask = 0;

std::uintptr_t OriginOf(const Interval& bytes) {
  return bytes.begin / kDeviceAlignment * kDeviceAlignment;
}

// Sizes come in steps, so that buffers can pass between segments. They do not
// depend on where the bytes start.
std::size_t BufferSize(const Interval& bytes) {
  const std::size_t size = bytes.end - bytes.begin;
  const std::size_t step =
      std::max(std::bit_floor(size) / 16, kDeviceAlignment);
  return ((size + step - 1) / step * step) + kDeviceAlignment;
}

}  // namespace

DeviceMemory::DeviceMemory(Device& device, const Settings& settings,
                           Contents& contents, CacheCounts& counts)
    : device_(device),
      contents_(contents),
      counts_(counts),
      budget_(std::min(settings.budget.value_or(UINT64_MAX),
                       device.traits().memory / 16 * 15)),
      next_address_(settings.first_address),
      directory_({.budget = budget_,
                  .blocks = kMaxSegments,
                  .tasks = 1,
                  .accesses = Launch::kMaxSlots,
                  .history = kHistory},
                 settings.policy) {}

DeviceMemory::~DeviceMemory() {
  for (const auto& [end, segment] : segments_) Free(segment.buffer);
  for (const Buffer& buffer : spares_) Free(buffer);
}

std::uint64_t DeviceMemory::piece_size() const {
  return std::min(budget_ / 8, device_.traits().largest_buffer / 2);
}

std::span<DeviceMemory::Range> DeviceMemory::Join(std::span<Range> ranges) {
  std::ranges::sort(ranges, {},
                    [](const Range& range) { return range.bytes.begin; });
  std::size_t count = 0;
  for (const Range& range : ranges) {
    if (count > 0 && ranges[count - 1].bytes.Overlaps(range.bytes)) {
      Range& last = ranges[count - 1];
      last = {Hull(last.bytes, range.bytes), last.writes || range.writes};
    } else {
      ranges[count++] = range;
    }
  }
  return ranges.first(count);
}

std::uint64_t DeviceMemory::Needs(std::span<const Range> ranges) {
  std::uint64_t size = 0;
  for (const Range& range : ranges) size += BufferSize(range.bytes);
  return size;
}

bool DeviceMemory::Covers(const Interval& bytes) const {
  const auto found = segments_.upper_bound(bytes.begin);
  return found != segments_.end() && found->second.bytes.Contains(bytes);
}

bool DeviceMemory::Reserve(std::span<const Range> ranges) {
  if (Needs(ranges) > budget_ ||
      std::ranges::any_of(ranges, [&](const Range& range) {
        return BufferSize(range.bytes) > device_.traits().largest_buffer;
      })) {
    return false;
  }
  if (segments_.size() + (2 * ranges.size()) > kMaxSegments) Forget(kAllMemory);
  for (const Range& range : ranges) Cover(range.bytes, /*may_widen=*/true);
  // One range's segment may have taken the place of an earlier one's.
  if (std::ranges::all_of(
          ranges, [&](const Range& range) { return Covers(range.bytes); }) &&
      Acquire(ranges)) {
    return true;
  }
  for (const bool forgets_all : {false, true}) {
    for (const Range& range : ranges)
      Forget(forgets_all ? kAllMemory : range.bytes);
    while (!spares_.empty()) FreeOldestSpare();
    for (const Range& range : ranges) Cover(range.bytes, /*may_widen=*/false);
    if (Acquire(ranges)) return true;
  }
  return false;
}

// Replaces the segments that the bytes overlap by one. A range that keeps
// growing gets room to spare.
void DeviceMemory::Cover(const Interval& asked, bool may_widen) {
  if (Covers(asked)) return;
  Interval bytes = asked;
  auto next = segments_.upper_bound(bytes.begin);
  const std::uintptr_t floor =
      next == segments_.begin() ? 0 : std::prev(next)->first;
  std::uintptr_t spare = 0;
  for (; next != segments_.end() && next->second.bytes.begin < asked.end;
       ++next) {
    const Interval& old = next->second.bytes;
    bytes = Hull(bytes, old);
    spare = std::max(spare, (old.end - old.begin) / 2);
  }
  const std::uintptr_t ceiling =
      next == segments_.end() ? UINTPTR_MAX : next->second.bytes.begin;
  if (asked.end == bytes.end) bytes.end += std::min(spare, ceiling - bytes.end);
  if (asked.begin == bytes.begin)
    bytes.begin -= std::min(spare, bytes.begin - floor);
  if (!may_widen || BufferSize(bytes) > piece_size()) bytes = asked;
  Forget(bytes);

  if (free_blocks_.empty()) {
    free_blocks_.push_back(by_block_.size());
    by_block_.push_back(nullptr);
  }
  const cache::BlockId block = free_blocks_.back();
  free_blocks_.pop_back();
  by_block_[block] = &segments_[bytes.end];
  *by_block_[block] = {.bytes = bytes,
                       .origin = OriginOf(bytes),
                       .block = block,
                       .buffer = {},
                       .store_size = 0};
  directory_.Define(block, BufferSize(bytes), /*has_data=*/true);
}

// The buffers are handed over in program order, so a call's pins can go at
// once.
bool DeviceMemory::Acquire(std::span<const Range> ranges) {
  accesses_.clear();
  for (const Range& range : ranges) {
    accesses_.push_back(
        {SegmentAt(range.bytes.begin).block,
         range.writes ? cache::Mode::kUpdate : cache::Mode::kRead});
  }
  std::uint64_t footprint = 0;
  for (std::size_t i = 0; i < accesses_.size(); ++i) {
    if (i == 0 || accesses_[i].block != accesses_[i - 1].block)
      footprint += BufferSize(by_block_[accesses_[i].block]->bytes);
  }
  if (footprint > budget_) return false;
  directory_.Announce(kOnlyTask, accesses_);
  EvictEmpty(directory_.MissingBytes(kOnlyTask));
  const std::uint64_t hits = directory_.counts().hits;
  const cache::Directory::Commands commands = *directory_.Acquire(kOnlyTask);
  counts_.hits += directory_.counts().hits - hits;
  bool has_room = true;
  for (const auto& [kind, block] : commands) {
    if (kind == cache::Command::kLoad) {
      has_room = has_room && Load(*by_block_[block]);
    } else {
      Unload(*by_block_[block]);
      ++counts_.evictions;
    }
  }
  directory_.Finish(kOnlyTask);
  for (const cache::Access& access : accesses_) {
    if (by_block_[access.block]->buffer.handle == 0)
      directory_.Evict(access.block);
  }
  return has_room;
}

// A segment whose every byte the host has taken back is dead, and goes first.
void DeviceMemory::EvictEmpty(std::uint64_t missing) {
  for (auto& [end, segment] : segments_) {
    if (directory_.resident_bytes() + missing <= budget_) return;
    if (segment.buffer.handle == 0 || contents_.HasAny(segment.bytes) ||
        std::ranges::count(accesses_, segment.block, &cache::Access::block) > 0)
      continue;
    directory_.Evict(segment.block);
    Unload(segment);
  }
}

bool DeviceMemory::Load(Segment& segment) {
  const std::size_t size = BufferSize(segment.bytes);
  segment.store_size = sizeof(double);
  if (const auto spare = std::ranges::find(spares_, size, &Buffer::size);
      spare != spares_.end()) {
    segment.buffer = *spare;
    spares_.erase(spare);
    return true;
  }
  while (allocated_ + size > budget_ && !spares_.empty()) FreeOldestSpare();
  Buffer buffer = {.handle = device_.Allocate(size),
                   .shadow = nullptr,
                   .size = size,
                   .address = next_address_};
  if (buffer.handle == 0) return false;
  buffer.shadow = device_.AllocateStaging(size);
  if (buffer.shadow == nullptr) {
    device_.Free(buffer.handle);
    return false;
  }
  next_address_ += size;
  allocated_ += size;
  counts_.peak_device_bytes =
      std::max(counts_.peak_device_bytes.load(), allocated_);
  segment.buffer = buffer;
  return true;
}

void DeviceMemory::Unload(Segment& segment) {
  if (segment.buffer.handle == 0) return;
  contents_.GiveUp(segment.bytes);
  spares_.push_back(std::exchange(segment.buffer, {}));
  if (spares_.size() > kMaxSpares) FreeOldestSpare();
}

void DeviceMemory::Forget(const Interval& bytes) {
  for (auto at = segments_.upper_bound(bytes.begin);
       at != segments_.end() && at->second.bytes.begin < bytes.end;
       at = segments_.erase(at)) {
    directory_.Evict(at->second.block);
    Unload(at->second);
    free_blocks_.push_back(at->second.block);
  }
}

void DeviceMemory::FreeOldestSpare() {
  const Buffer& buffer = spares_.front();
  contents_.AwaitUsers({buffer.address, buffer.address + buffer.size});
  Free(buffer);
  spares_.erase(spares_.begin());
}

void DeviceMemory::Free(const Buffer& buffer) {
  if (buffer.handle == 0) return;
  device_.Free(buffer.handle);
  device_.FreeStaging(buffer.shadow, buffer.size);
  allocated_ -= buffer.size;
}

}  // namespace sluice::runtime
