#include "runtime/devices/mirror.h"

#include <algorithm>
#include <utility>

namespace sluice::runtime {
namespace {

constexpr std::uintptr_t kAlignment = 256;
constexpr std::size_t kMaxSegments = 4096;
// A later slice, or another transfer, can go while one is being staged.
constexpr std::uintptr_t kSliceBytes = std::uintptr_t{4} << 20;
constexpr std::uintptr_t kMaxSlices = 16;
// Transfers of these sizes show the link's latency, and its bandwidth.
constexpr std::uintptr_t kShortTransfer = 16 << 10;
constexpr std::uintptr_t kLongTransfer = 256 << 10;

Access Bytewise(const Interval& bytes, bool writes) {
  return {.first = {bytes.begin, bytes.begin + 1},
          .step = {1, 0, 0},
          .bounds = bytes,
          .writes = writes};
}

}  // namespace

Mirror::Mirror(int index, Device& device, placement::DeviceCosts& costs,
               Window& window, int cores)
    : index_(index),
      shadow_((std::uintptr_t{1} << 62) + (index * kAddressLimit)),
      device_(device),
      costs_(costs),
      window_(window),
      cores_(cores) {}

Mirror::~Mirror() {
  for (const auto& [end, segment] : segments_) Free(segment);
  for (const Landing& landing : landings_) {
    if (landing.bytes != nullptr)
      device_.FreeStaging(landing.bytes, Landing::kBytes);
  }
}

bool Mirror::Covers(const Interval& bytes) const {
  const auto found = segments_.upper_bound(bytes.begin);
  return found != segments_.end() && found->second.bytes.Contains(bytes);
}

bool Mirror::Reserve(std::span<const Interval> ranges) {
  const auto covers = [&](const Interval& bytes) { return Covers(bytes); };
  if (std::ranges::all_of(ranges, covers)) return true;
  if (std::ranges::any_of(ranges, [&](const Interval& bytes) {
        return bytes.end - bytes.begin > device_.traits().largest_buffer;
      })) {
    return false;
  }
  for (Landing& landing : landings_) {
    if (landing.bytes == nullptr)
      landing.bytes = device_.AllocateStaging(Landing::kBytes);
    if (landing.bytes == nullptr) return false;
  }
  const auto grow = [&](const Interval& bytes) {
    return Covers(bytes) || Grow(bytes);
  };
  if (std::ranges::all_of(ranges, grow)) return true;
  Evict(kAllMemory);
  return std::ranges::all_of(ranges, grow);
}

// Replaces the segments that the bytes overlap by one. A range that keeps
// growing gets room to spare.
bool Mirror::Grow(Interval bytes) {
  const Interval asked = bytes;
  auto next = segments_.upper_bound(bytes.begin);
  const std::uintptr_t floor =
      next == segments_.begin() ? 0 : std::prev(next)->first;
  std::uintptr_t largest = 0;
  for (; next != segments_.end() && next->second.bytes.begin < asked.end;
       ++next) {
    const Interval& old = next->second.bytes;
    bytes = {std::min(bytes.begin, old.begin), std::max(bytes.end, old.end)};
    largest = std::max(largest, old.end - old.begin);
  }
  const std::uintptr_t ceiling =
      next == segments_.end() ? kAddressLimit : next->second.bytes.begin;
  const bool has_room = allocated_ + largest < device_.traits().memory / 2;
  const std::uintptr_t spare = has_room ? largest / 2 : 0;
  if (asked.end == bytes.end) bytes.end += std::min(spare, ceiling - bytes.end);
  if (asked.begin == bytes.begin)
    bytes.begin -= std::min(spare, bytes.begin - floor);
  Evict(bytes);

  Segment segment = {.bytes = bytes,
                     .origin = bytes.begin / kAlignment * kAlignment,
                     .buffer = 0,
                     .twin = nullptr,
                     .store_size = sizeof(double)};
  const std::size_t size = bytes.end - segment.origin;
  if (segments_.size() == kMaxSegments ||
      allocated_ + size > device_.traits().memory) {
    return false;
  }
  segment.buffer = device_.Allocate(size);
  if (segment.buffer == 0) return false;
  segment.twin = device_.AllocateStaging(size);
  if (segment.twin == nullptr) {
    device_.Free(segment.buffer);
    return false;
  }
  allocated_ += size;
  segments_.emplace(bytes.end, segment);
  return true;
}

// Requires that no segment lies partly within the bytes.
void Mirror::Evict(const Interval& bytes) {
  auto at = segments_.upper_bound(bytes.begin);
  if (at == segments_.end() || at->second.bytes.begin >= bytes.end) return;
  Invalidate(bytes);
  window_.Drain();
  for (; at != segments_.end() && at->second.bytes.begin < bytes.end;
       at = segments_.erase(at)) {
    Free(at->second);
  }
}

void Mirror::Free(const Segment& segment) {
  const std::size_t size = segment.bytes.end - segment.origin;
  device_.Free(segment.buffer);
  device_.FreeStaging(segment.twin, size);
  allocated_ -= size;
}

void Mirror::Fetch(const Interval& bytes) {
  valid_.ForEachGap(bytes, [&](const Interval& gap) { Move(gap, true); });
  valid_.Add(bytes);
}

void Mirror::WriteBack(const Interval& bytes) {
  dirty_.ForEachIn(bytes, [&](Interval part) {
    while (part.begin < part.end) {
      const std::uintptr_t end =
          std::min(part.end, SegmentAt(part.begin).bytes.end);
      Move({std::exchange(part.begin, end), end}, false);
    }
  });
  dirty_.Remove(bytes);
}

void Mirror::Invalidate(const Interval& bytes) {
  WriteBack(bytes);
  valid_.Remove(bytes);
}

void Mirror::Move(const Interval& bytes, bool is_upload) {
  const Segment& segment = SegmentAt(bytes.begin);
  const std::size_t offset = bytes.begin - segment.origin;
  const Transfer transfer = {
      .device = &device_,
      .buffer = segment.buffer,
      .offset = offset,
      .host = bytes.begin,
      .twin = segment.twin + offset,
      .landing =
          is_upload ? nullptr : &landings_[downloads_++ % landings_.size()],
      .store_size = segment.store_size};
  const std::uintptr_t size = bytes.end - bytes.begin;
  const placement::Space space = {
      .extent = {static_cast<std::int64_t>(size), 1, 1},
      .grain = {kAlignment, 1, 1}};
  std::array<placement::Box, kMaxSlices> boxes;
  const int slices = placement::Split(
      space,
      std::span(boxes).first(std::min((size / kSliceBytes) + 1, kMaxSlices)));
  std::array<int, kMaxSlices> lanes;
  lanes.fill(std::max(cores_ - (is_upload ? 2 : 3), 0));
  const std::array accesses = {Bytewise(bytes, !is_upload),
                               Bytewise(Shadow(bytes), is_upload)};
  OpNotes notes = {};
  notes.device = index_;
  notes.transfer = is_upload ? Recorder::kUpload : Recorder::kDownload;
  if (size <= kShortTransfer) notes.rate = &costs_.latency;
  if (size >= kLongTransfer) {
    notes.rate = &costs_.per_byte;
    notes.work = static_cast<double>(size);
  }
  window_.Submit({.kernel = is_upload ? RunUpload : RunDownload,
                  .args = std::as_bytes(std::span(&transfer, 1)),
                  .extent = space.extent,
                  .accesses = accesses,
                  .boxes = std::span(boxes).first(slices),
                  .lanes = lanes,
                  .floats = FloatState::Default(),
                  .notes = notes});
}

void Mirror::Run(const DeviceCall& call, std::span<const Access> accesses,
                 int store_size, OpNotes notes, const FloatState& floats) {
  std::array<Access, kMaxAccesses> shadows;
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    const Interval& bytes = accesses[i].bounds;
    shadows[i] = Stationary(Shadow(bytes), accesses[i].writes);
    if (!accesses[i].writes) continue;
    dirty_.Add(bytes);
    int& narrowest = segments_.upper_bound(bytes.begin)->second.store_size;
    narrowest = std::min(narrowest, store_size);
  }
  const std::size_t unused =
      (Launch::kMaxSlots - call.launch.slot_count) * sizeof(std::uint64_t);
  const placement::Box box = {.lo = {}, .hi = {1, 1, 1}};
  const int lane = cores_ - 1;
  notes.device = index_;
  window_.Submit(
      {.kernel = RunOnDevice,
       .args = std::as_bytes(std::span(&call, 1)).first(sizeof call - unused),
       .extent = box.hi,
       .accesses = std::span(shadows).first(accesses.size()),
       .boxes = std::span(&box, 1),
       .lanes = std::span(&lane, 1),
       .floats = floats,
       .notes = notes});
}

}  // namespace sluice::runtime
