// Noting every read would cost a loop more than a second core gains. So once
// its tasks have read a page for a while, and none has written it, they all
// take it to be constant and read it with no note. If one then writes it after
// all, the epoch changes, and every task that was running starts again.
//
// Thread-safe, apart from Forget.
#ifndef SLUICE_RUNTIME_SPECULATION_PAGE_ROLES_H_
#define SLUICE_RUNTIME_SPECULATION_PAGE_ROLES_H_

#include <array>
#include <atomic>
#include <cstdint>

#include "runtime/call/footprint.h"
#include "runtime/speculation/spin.h"

namespace sluice::runtime {

// Tables are kept for each aligned stretch of this size that is touched.
inline constexpr std::uintptr_t kRegionBytes = std::uintptr_t{1} << 30;

// No program's memory lies near the end of the addresses, where sums wrap.
inline bool IsInOneRegion(const Interval& bytes) {
  return bytes.begin < bytes.end && bytes.end < -kRegionBytes &&
         bytes.begin / kRegionBytes == (bytes.end - 1) / kRegionBytes;
}

// Arguments must be in one region. Functions may throw std::bad_alloc.
class PageRoles {
 public:
  static constexpr std::uintptr_t kPageBytes = 4096;

  std::uint64_t epoch() const { return epoch_; }

  // The constant pages around the bytes. Empty unless they hold them all.
  Interval ConstantAround(const Interval& bytes) const;
  // Gives whether some page has become constant. `is_repeated` says that the
  // task has read the bytes before.
  bool NoteRead(const Interval& bytes, bool is_repeated);
  // Precedes the write. It faults where that would, so that a commit does not.
  void NoteWrite(const Interval& bytes);
  // The program may have put its memory to other uses. No task may be running.
  void Forget();

 private:
  static constexpr std::size_t kPages = kRegionBytes / kPageBytes;
  static constexpr std::size_t kMostRegions = 256;
  using Bits = std::array<std::atomic<std::uint64_t>, kPages / 64>;

  struct Table {
    Bits constant;
    Bits written;
    std::array<std::atomic<std::uint16_t>, kPages> reads;
  };
  struct Region {
    std::uintptr_t number;
    Table* table;
  };

  Table* Find(std::uintptr_t address) const;
  Table& FindOrAdd(std::uintptr_t address);
  void MakeConstant(Table& table, std::size_t page);

  std::atomic<std::uint64_t> epoch_ = 0;
  // Each mistake makes the next page take twice as long.
  std::atomic<int> mistakes_ = 0;
  std::atomic<std::size_t> region_count_ = 0;
  std::array<Region, kMostRegions> regions_ = {};
  alignas(64) SpinLock lock_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_PAGE_ROLES_H_
