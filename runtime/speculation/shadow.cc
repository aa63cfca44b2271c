#include "runtime/speculation/shadow.h"

#include <bit>
#include <new>
#include <utility>

#include "runtime/base/reserved.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kStateBytes = kRegionBytes / 64 * sizeof(ByteStates);
constexpr std::size_t kShadowBytes =
    kRegionBytes + kStateBytes + (kRegionBytes / PageRoles::kPageBytes);
// How far Widen looks each way.
constexpr std::uintptr_t kWidest = 16 << 10;

}  // namespace

void ShadowRegion::Map(std::uintptr_t address) {
  char* const pages = static_cast<char*>(Reserve(kShadowBytes));
  begin_ = address / kRegionBytes * kRegionBytes;
  shift_ = reinterpret_cast<std::intptr_t>(pages) - begin_;
  states_ = reinterpret_cast<ByteStates*>(pages + kRegionBytes);
  is_page_used_ = reinterpret_cast<bool*>(pages + kRegionBytes + kStateBytes);
}

// Reading a new page of states before writing it would fault twice.
bool ShadowRegion::IsUnused(const Interval& bytes) const {
  return SizeOf(bytes) <= PageRoles::kPageBytes &&
         !is_page_used_[(bytes.begin - begin_) / PageRoles::kPageBytes] &&
         !is_page_used_[(bytes.end - 1 - begin_) / PageRoles::kPageBytes];
}

ShadowRegion::Survey ShadowRegion::Look(const Interval& bytes) const {
  constexpr std::uint64_t kAll = ~std::uint64_t{0};
  if (IsUnused(bytes)) return {{}, {kAll, kAll, kAll, kAll}};
  Survey found = {};
  ForEachLine(bytes, [&](const ByteStates& line, std::uint64_t mask, auto) {
    found.some.known |= line.known & mask;
    // Terms that a later write has covered no longer matter.
    found.some.summed |= line.summed & ~line.known & mask;
    found.some.fresh |= line.fresh & mask;
    found.lacking.known |= ~line.known & mask;
    found.lacking.written |= ~line.written & mask;
    found.lacking.summed |= ~line.summed & mask;
    found.lacking.fresh |= ~line.fresh & mask;
    return true;
  });
  return found;
}

bool ShadowRegion::All(const Interval& bytes, State state) const {
  if (IsUnused(bytes)) return false;
  bool all = true;
  ForEachLine(bytes, [&](const ByteStates& line, std::uint64_t mask, auto) {
    return all = (~(line.*state) & mask) == 0;
  });
  return all;
}

void ShadowRegion::Set(const Interval& bytes, const ByteStates& which) {
  if (IsUnused(bytes)) {
    static_cast<volatile ByteStates&>(states_[(bytes.begin - begin_) / 64])
        .known = 0;
  }
  ForEachLine(bytes, [which](ByteStates& line, std::uint64_t mask, auto) {
    line.known |= which.known & mask;
    line.written |= which.written & mask;
    line.summed |= which.summed & mask;
    line.fresh |= which.fresh & mask;
    return true;
  });
  for (std::size_t page = (bytes.begin - begin_) / PageRoles::kPageBytes;
       page <= (bytes.end - 1 - begin_) / PageRoles::kPageBytes; ++page) {
    pages_ += std::exchange(is_page_used_[page], true) ? 0 : 1;
  }
}

void ShadowRegion::Clear(const Interval& bytes, const ByteStates& which) {
  ForEachLine(bytes, [which](ByteStates& line, std::uint64_t mask, auto) {
    line.known &= ~(which.known & mask);
    line.written &= ~(which.written & mask);
    line.summed &= ~(which.summed & mask);
    line.fresh &= ~(which.fresh & mask);
    return true;
  });
}

Interval ShadowRegion::Widen(const Interval& bytes, State state) const {
  std::uintptr_t end = bytes.end - begin_;
  for (const std::uintptr_t most = std::min(end + kWidest, kRegionBytes);
       end < most;) {
    const int ones = std::countr_one(states_[end / 64].*state >> end % 64);
    end += ones;
    if (ones == 0 || end % 64 != 0) break;
  }
  std::uintptr_t begin = bytes.begin - begin_;
  for (const std::uintptr_t least = begin - std::min(begin, kWidest);
       begin > least;) {
    const int ones = std::countl_one(states_[(begin - 1) / 64].*state
                                     << (63 - ((begin - 1) % 64)));
    begin -= ones;
    if (ones == 0 || begin % 64 != 0) break;
  }
  return {begin_ + begin, begin_ + end};
}

void ShadowRegion::Release() {
  Wipe(CopyOf(begin_), kShadowBytes);
  pages_ = 0;
}

ShadowRegion& Shadow::Add(std::uintptr_t address) {
  // Tasks on wrong values would soon use up the regions.
  [[maybe_unused]] const char probe =
      *reinterpret_cast<const volatile char*>(address);
  if (count_ == regions_.size()) throw std::bad_alloc();
  regions_[count_].Map(address);
  return regions_[count_++];
}

std::size_t Shadow::pages() const {
  std::size_t pages = 0;
  for (const ShadowRegion& region : std::span(regions_).first(count_))
    pages += region.pages();
  return pages;
}

void Shadow::Trim(std::size_t most_bytes) {
  if (pages() * PageRoles::kPageBytes <= most_bytes) return;
  for (ShadowRegion& region : std::span(regions_).first(count_))
    region.Release();
}

}  // namespace sluice::runtime
