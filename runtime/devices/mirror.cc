#include "runtime/devices/mirror.h"

#include <algorithm>
#include <utility>

namespace sluice::runtime {
namespace {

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
               Window& window, int cores, const Options& options,
               CacheCounts& counts)
    : index_(index),
      device_(device),
      costs_(costs),
      window_(window),
      cores_(cores),
      memory_(device,
              {.budget = options.device_memory,
               .policy = options.policy,
               .first_address =
                   (std::uintptr_t{1} << 62) + (index * kAddressLimit)},
              *this, counts) {}

Mirror::~Mirror() {
  for (const DownloadBuffer& staging : download_buffers_) {
    if (staging.bytes != nullptr)
      device_.FreeStaging(staging.bytes, DownloadBuffer::kBytes);
  }
}

bool Mirror::Reserve(std::span<const DeviceMemory::Range> ranges) {
  for (DownloadBuffer& staging : download_buffers_) {
    if (staging.bytes == nullptr)
      staging.bytes = device_.AllocateStaging(DownloadBuffer::kBytes);
    if (staging.bytes == nullptr) return false;
  }
  return memory_.Reserve(ranges);
}

Interval Mirror::WindowAddress(const Interval& bytes) {
  const DeviceMemory::Segment& segment = memory_.SegmentAt(bytes.begin);
  const std::uintptr_t shift = segment.buffer.address - segment.origin;
  return {bytes.begin + shift, bytes.end + shift};
}

void Mirror::Fetch(const Interval& bytes) {
  valid_.ForEachGap(bytes, [&](const Interval& gap) { Move(gap, true); });
  valid_.Add(bytes);
}

void Mirror::WriteBack(const Interval& bytes) {
  dirty_.ForEachIn(bytes, [&](Interval part) {
    while (part.begin < part.end) {
      const std::uintptr_t end =
          std::min(part.end, memory_.SegmentAt(part.begin).bytes.end);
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
  const DeviceMemory::Segment& segment = memory_.SegmentAt(bytes.begin);
  const std::size_t offset = bytes.begin - segment.origin;
  const Transfer transfer = {
      .device = &device_,
      .buffer = segment.buffer.handle,
      .offset = offset,
      .host = bytes.begin,
      .shadow = segment.buffer.shadow + offset,
      .staging =
          is_upload
              ? nullptr
              : &download_buffers_[downloads_++ % download_buffers_.size()],
      .store_size = segment.store_size};
  const std::uintptr_t size = bytes.end - bytes.begin;
  const placement::Space space = {
      .extent = {static_cast<std::int64_t>(size), 1, 1},
      .grain = {kDeviceAlignment, 1, 1}};
  std::array<placement::Box, kMaxSlices> boxes;
  const int slices = placement::Split(
      space,
      std::span(boxes).first(std::min((size / kSliceBytes) + 1, kMaxSlices)));
  std::array<int, kMaxSlices> preferred;
  preferred.fill(std::max(cores_ - (is_upload ? 2 : 3), 0));
  const std::array accesses = {Bytewise(bytes, !is_upload),
                               Bytewise(WindowAddress(bytes), is_upload)};
  OpNotes notes = {};
  notes.device = index_;
  notes.transfer = is_upload ? Recorder::kUpload : Recorder::kDownload;
  if (size <= kShortTransfer) notes.rate = &costs_.latency;
  if (size >= kLongTransfer) {
    notes.rate = &costs_.per_byte;
    notes.work = static_cast<double>(size);
  }
  window_.Submit({.kernel = is_upload ? RunUpload : RunDownload,
                  .args = ArgsOf(transfer),
                  .extent = space.extent,
                  .accesses = accesses,
                  .boxes = std::span(boxes).first(slices),
                  .cores = preferred,
                  .floats = FloatState::Default(),
                  .notes = notes});
}

void Mirror::Run(const DeviceCall& call, std::span<const Access> accesses,
                 int store_size, OpNotes notes, const FloatState& floats) {
  std::array<Access, kMaxAccesses> on_device;
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    const Interval& bytes = accesses[i].bounds;
    on_device[i] = Stationary(WindowAddress(bytes), accesses[i].writes);
    if (!accesses[i].writes) continue;
    dirty_.Add(bytes);
    int& narrowest = memory_.SegmentAt(bytes.begin).store_size;
    narrowest = std::min(narrowest, store_size);
  }
  const std::size_t unused =
      (Launch::kMaxSlots - call.launch.slot_count) * sizeof(std::uint64_t);
  const placement::Box box = {.lo = {}, .hi = {1, 1, 1}};
  const int core = cores_ - 1;
  notes.device = index_;
  window_.Submit({.kernel = RunOnDevice,
                  .args = ArgsOf(call).first(sizeof call - unused),
                  .extent = box.hi,
                  .accesses = std::span(on_device).first(accesses.size()),
                  .boxes = std::span(&box, 1),
                  .cores = std::span(&core, 1),
                  .floats = floats,
                  .notes = notes});
}

}  // namespace sluice::runtime
