#include "runtime/window/packed_operands.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>

#include "runtime/base/reserved.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kMostOperands = 256;
constexpr std::size_t kLeastOperandBytes = 128 << 10;
// Fresh pages cost about as much as packing an operand this often.
constexpr std::size_t kCallsToRepay = 16;
// A touch costs well under a tenth of the packing of this many bytes.
constexpr std::size_t kBytesPerTouch = 8 << 10;
constexpr std::size_t kMostTouches = 4096;
// For all of the process's threads.
constexpr std::size_t kMostRoom = 512 << 20;
constexpr std::size_t kLeastRoomInHugePages = 8 << 20;

constinit std::atomic<std::size_t> room_taken = 0;

std::size_t SizeOf(const PackedOperands::Operand& operand) {
  std::size_t bytes = 0;
  for (const Interval& part : operand)
    bytes += std::min(runtime::SizeOf(part), kMostRoom);
  return bytes;
}

// Panels are padded, and a call may be cut in more than one way.
std::size_t RoomFor(const PackedOperands::Operand& operand) {
  return 2 * std::max(SizeOf(operand), kLeastOperandBytes);
}

// Null if memory is short.
KeptPanels* MapPanels(std::size_t room) {
  if (room_taken.load(std::memory_order_relaxed) + room > kMostRoom ||
      !IsAddressSpaceFree())
    return nullptr;
  void* const pages = mmap(nullptr, room, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  room_taken.fetch_add(room, std::memory_order_relaxed);
  if (room >= kLeastRoomInHugePages) madvise(pages, room, MADV_HUGEPAGE);
  return new (pages) KeptPanels(std::span(static_cast<std::byte*>(pages), room)
                                    .subspan(sizeof(KeptPanels)));
}

bool Overlaps(const PackedOperands::Operand& operand, const Interval& bytes) {
  return std::ranges::any_of(
      operand, [&](const Interval& part) { return part.Overlaps(bytes); });
}

template <typename Visit>
void ForEachWrite(const Request& request, Visit visit) {
  for (const sluice_span& span :
       std::span(request.call.spans, request.call.span_count)) {
    if (span.writes != 0 && span.begin != span.end)
      visit(ReadAccess(span, request.space.extent).bounds);
  }
}

}  // namespace

PackedOperands::PackedOperands(bool is_stressed,
                               std::pmr::memory_resource* memory)
    : is_stressed_(is_stressed),
      due_(is_stressed ? 1 : kCallsToRepay),
      watched_(memory),
      forgotten_(memory) {
  watched_.reserve(kMostOperands);
  forgotten_.reserve(kMostOperands);
}

std::optional<PackedOperands::Operand> PackedOperands::OperandOf(
    const Request& request) const {
  Operand operand = {};
  unsigned long spans = request.extras.packed_spans;
  if (spans == 0 || std::popcount(spans) > std::ssize(operand))
    return std::nullopt;
  for (std::size_t i = 0; spans != 0; spans &= spans - 1) {
    operand[i++] = ReadAccess(request.call.spans[std::countr_zero(spans)],
                              request.space.extent)
                       .bounds;
  }
  if (!is_stressed_ && SizeOf(operand) < kLeastOperandBytes)
    return std::nullopt;
  bool is_written = false;
  ForEachWrite(request, [&](const Interval& bytes) {
    is_written |= Overlaps(operand, bytes);
  });
  if (is_written) return std::nullopt;
  return operand;
}

KeptPanels* PackedOperands::Watch(const Operand& operand) {
  auto found = std::ranges::find(watched_, operand, &Watched::operand);
  if (found == watched_.end()) {
    if (watched_.size() + forgotten_.size() == kMostOperands) return nullptr;
    found = watched_.insert(found, {.operand = operand});
  }
  touches_left_ =
      is_stressed_ ? kMostTouches
                   : std::min(touches_left_ + SizeOf(operand) / kBytesPerTouch,
                              kMostTouches);
  if (++found->calls == due_ && found->panels == nullptr)
    found->panels = MapPanels(RoomFor(operand));
  return found->panels;
}

void PackedOperands::NoteWrite(const Interval& bytes) {
  std::erase_if(watched_, [&](const Watched& each) {
    if (!Overlaps(each.operand, bytes)) return false;
    Forget(each);
    return true;
  });
}

void PackedOperands::NoteWrites(const Request& request) {
  ForEachWrite(request, [&](const Interval& bytes) { NoteWrite(bytes); });
}

void PackedOperands::NoteTouches(std::size_t touches) {
  if (touches > touches_left_) ForgetAll();
  touches_left_ -= std::min(touches, touches_left_);
}

void PackedOperands::ForgetAll() {
  for (const Watched& each : watched_) Forget(each);
  watched_.clear();
}

void PackedOperands::Forget(const Watched& watched) {
  if (watched.panels == nullptr) return;
  forgotten_.push_back(watched);
  // A program that changes its operands this soon will do so again.
  if (!is_stressed_ && watched.calls < due_ + 2 * kCallsToRepay)
    due_ = std::max(due_, 2 * watched.calls);
}

void PackedOperands::FreeForgotten() {
  for (const Watched& each : forgotten_) {
    std::destroy_at(each.panels);
    munmap(each.panels, RoomFor(each.operand));
    room_taken.fetch_sub(RoomFor(each.operand), std::memory_order_relaxed);
  }
  forgotten_.clear();
}

}  // namespace sluice::runtime
