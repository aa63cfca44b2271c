#include "runtime/speculation/page_roles.h"

#include <bit>
#include <mutex>
#include <new>
#include <utility>

#include "runtime/base/reserved.h"

namespace sluice::runtime {
namespace {

// A read counts for one, and for one more in each cache line.
constexpr int kReadsOfConstantPage = 16;
constexpr int kMostDoublings = 5;

std::size_t PageOf(std::uintptr_t address) {
  return address % kRegionBytes / PageRoles::kPageBytes;
}

std::uint64_t BitOf(std::size_t page) { return std::uint64_t{1} << page % 64; }

}  // namespace

PageRoles::Table* PageRoles::Find(std::uintptr_t address) const {
  for (const Region& region : std::span(regions_).first(region_count_)) {
    if (region.number == address / kRegionBytes) return region.table;
  }
  return nullptr;
}

PageRoles::Table& PageRoles::FindOrAdd(std::uintptr_t address) {
  if (Table* const table = Find(address)) return *table;
  const std::scoped_lock lock(lock_);
  if (Table* const table = Find(address)) return *table;
  if (region_count_ == kMostRegions) throw std::bad_alloc();
  auto* const table = static_cast<Table*>(Reserve(sizeof(Table)));
  regions_[region_count_] = {address / kRegionBytes, table};
  ++region_count_;
  return *table;
}

Interval PageRoles::ConstantAround(const Interval& bytes) const {
  const Table* const table = Find(bytes.begin);
  const std::size_t page = PageOf(bytes.begin);
  if (table == nullptr || (table->constant[page / 64] & BitOf(page)) == 0)
    return {};
  std::size_t end = page;
  do {
    const int ones = std::countr_one(table->constant[end / 64] >> end % 64);
    end += ones;
    if (ones == 0) break;
  } while (end % 64 == 0 && end < kPages);
  const std::uintptr_t base = bytes.begin / kRegionBytes * kRegionBytes;
  if (base + (end * kPageBytes) < bytes.end) return {};
  std::size_t begin = page;
  while (begin > 0) {
    const int ones = std::countl_one(table->constant[(begin - 1) / 64]
                                     << (63 - ((begin - 1) % 64)));
    begin -= ones;
    if (ones == 0 || begin % 64 != 0) break;
  }
  return {base + (begin * kPageBytes), base + (end * kPageBytes)};
}

bool PageRoles::NoteRead(const Interval& bytes, bool is_repeated) {
  if (is_repeated && mistakes_ > 1) return false;
  Table& table = FindOrAdd(bytes.begin);
  bool has_changed = false;
  for (std::uintptr_t at = bytes.begin; at < bytes.end;) {
    const std::size_t page = PageOf(at);
    const std::uintptr_t end = std::min((at | (kPageBytes - 1)) + 1, bytes.end);
    const std::uintptr_t size = end - std::exchange(at, end);
    if (((table.written[page / 64] | table.constant[page / 64]) &
         BitOf(page)) != 0) {
      continue;
    }
    const std::uintptr_t reads =
        table.reads[page].load(std::memory_order_relaxed) + 1 + (size / 64);
    table.reads[page].store(reads, std::memory_order_relaxed);
    if (reads >> std::min<int>(mistakes_, kMostDoublings) <
        kReadsOfConstantPage) {
      continue;
    }
    MakeConstant(table, page);
    has_changed = true;
  }
  return has_changed;
}

// The pages of one word go together, unless some have been written.
void PageRoles::MakeConstant(Table& table, std::size_t page) {
  const std::scoped_lock lock(lock_);
  const std::uint64_t written = table.written[page / 64];
  table.constant[page / 64] |=
      (written == 0 ? ~written : BitOf(page) & ~written);
}

void PageRoles::NoteWrite(const Interval& bytes) {
  Table& table = FindOrAdd(bytes.begin);
  for (std::size_t page = PageOf(bytes.begin); page <= PageOf(bytes.end - 1);
       ++page) {
    if ((table.written[page / 64] & BitOf(page)) != 0) continue;
    const std::uintptr_t first =
        (bytes.begin & -kRegionBytes) + (page * kPageBytes);
    // It changes nothing, even while another task commits to that byte.
    __atomic_fetch_or(
        reinterpret_cast<volatile char*>(std::max(first, bytes.begin)), 0,
        __ATOMIC_RELAXED);
    // In this order: a task that finds the page written skips all of it.
    const std::scoped_lock lock(lock_);
    if ((table.constant[page / 64] & BitOf(page)) != 0) {
      // The loop may be working its way through a large array.
      const Interval extent = mistakes_ == 0
                                  ? Interval{first, first + 1}
                                  : ConstantAround({first, first + 1});
      for (std::size_t word = PageOf(extent.begin) / 64;
           word <= PageOf(extent.end - 1) / 64; ++word) {
        table.constant[word] = 0;
        for (auto& reads : std::span(table.reads).subspan(word * 64, 64))
          reads.store(0, std::memory_order_relaxed);
      }
      ++mistakes_;
      ++epoch_;
    }
    table.written[page / 64] |= BitOf(page);
  }
}

void PageRoles::Forget() {
  for (const Region& region : std::span(regions_).first(region_count_))
    Wipe(region.table, sizeof(Table));
  mistakes_ = std::min(mistakes_ / 2, kMostDoublings);
  ++epoch_;
}

}  // namespace sluice::runtime
