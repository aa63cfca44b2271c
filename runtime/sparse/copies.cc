#include "runtime/sparse/copies.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "runtime/base/memory_access.h"
#include "runtime/base/system.h"
#include "runtime/submit/entry.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kMostBytes = std::size_t{1} << 30;
// Copies lie alike within this many bytes, and share no pair of cache lines.
constexpr std::size_t kAlignment = 128;
constexpr std::size_t kStep = 256;

}  // namespace

bool Copies::Prepare(std::span<const sluice_copy> descriptions,
                     unsigned parts) {
  descriptions_ = descriptions;
  parts_ = parts;
  offsets_.clear();
  stride_ = merged_bytes_ = 0;
  for (const sluice_copy& copy : descriptions) {
    if (copy.size > kMostBytes) return false;
    offsets_.push_back(stride_ + (copy.begin % kAlignment));
    stride_ = RoundUp(offsets_.back() + copy.size, kAlignment);
    if (copy.merge != SLUICE_DROP) merged_bytes_ += parts * copy.size;
  }
  if (stride_ * (parts + 1) > kMostBytes) return false;
  room_.resize((stride_ * (parts + 1)) + kAlignment);
  for (std::size_t i = 0; i < descriptions.size(); ++i) {
    const sluice_copy& copy = descriptions[i];
    if (copy.merge == SLUICE_DROP || copy.size == 0) continue;
    // The range may be wider than what the loop touches.
    if (!sluice_copy_if_mapped(CopyOf(i, parts), copy.begin, copy.size))
      return false;
    for (unsigned part = 0; part < parts; ++part)
      std::memcpy(CopyOf(i, part), CopyOf(i, parts), copy.size);
  }
  return true;
}

std::byte* Copies::RoomOf(unsigned part) {
  const auto start = reinterpret_cast<std::uintptr_t>(room_.data());
  return &room_[RoundUp(start, kAlignment) - start + (part * stride_)];
}

void Copies::AwaitOriginals() const {
  for (const sluice_copy& copy : descriptions_) {
    if (copy.merge != SLUICE_DROP)
      WaitFor({copy.begin, copy.begin + copy.size}, true);
  }
}

void Copies::Redirect(unsigned part, std::byte* args) {
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    const sluice_copy& copy = descriptions_[i];
    std::uintptr_t pointer = 0;
    std::memcpy(&pointer, args + copy.pointer, sizeof pointer);
    pointer += reinterpret_cast<std::uintptr_t>(CopyOf(i, part)) - copy.begin;
    std::memcpy(args + copy.pointer, &pointer, sizeof pointer);
  }
}

// Only what a part has changed is stored, and an average is over those parts.
template <typename T>
void Copies::Merge(std::size_t which) {
  const sluice_copy& copy = descriptions_[which];
  std::byte* const base = CopyOf(which, parts_);
  std::byte* const first = CopyOf(which, 0);
  const auto differs = [&](unsigned part, std::size_t at, std::size_t size) {
    return std::memcmp(first + (part * stride_) + at, base + at, size) != 0;
  };
  for (std::size_t begin = 0; begin < copy.size; begin += kStep) {
    const std::size_t size = std::min(kStep, copy.size - begin);
    unsigned changed = 0;
    while (changed < parts_ && !differs(changed, begin, size)) ++changed;
    if (changed == parts_) continue;
    for (std::size_t at = begin; at + sizeof(T) <= begin + size;
         at += sizeof(T)) {
      T value = {};
      std::memcpy(&value, base + at, sizeof value);
      T change = {};
      int count = 0;
      for (unsigned part = changed; part < parts_; ++part) {
        T own = {};
        std::memcpy(&own, first + (part * stride_) + at, sizeof own);
        if (!differs(part, at, sizeof own)) continue;
        change += own - value;
        ++count;
      }
      if (count == 0) continue;
      value += copy.merge == SLUICE_AVERAGE_FLOATS ? change / count : change;
      std::memcpy(base + at, &value, sizeof value);
      std::memcpy(reinterpret_cast<void*>(copy.begin + at), &value,
                  sizeof value);
    }
    for (unsigned part = 0; part < parts_; ++part)
      std::memcpy(first + (part * stride_) + begin, base + begin, size);
  }
}

void Copies::Merge() {
  if (merged_bytes_ == 0) return;
  WaitFor(BytesAt(room_.data(), room_.size()), true);
  AwaitOriginals();
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    if (descriptions_[i].merge != SLUICE_DROP)
      WithType(descriptions_[i], [&]<typename T>(T) { this->Merge<T>(i); });
  }
}

}  // namespace sluice::runtime
