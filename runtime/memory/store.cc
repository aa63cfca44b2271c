#include "runtime/memory/store.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "runtime/base/thread_state.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kLeastBlock = 256 << 10;
constexpr std::size_t kMostBlock = 1 << 20;
constexpr std::uint64_t kLeastBlocks = 1 << 16;
constexpr std::uint64_t kMostBlocks = 1 << 22;
constexpr std::uint64_t kBudgetsCovered = 64;
constexpr std::size_t kMostSpares = 16;
constexpr std::int64_t kDpdkBytes = 40 << 20;
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS;

bool Remap(const Interval& bytes, int protection) {
  return MapDirectly(StartOf(bytes), SizeOf(bytes), protection,
                     kAnonymous | MAP_FIXED, -1, 0) != MAP_FAILED;
}

// Holds off whatever else might run on this thread.
struct Undisturbed {
  BlockedSignals signals;
  Uncancellable uncancellable;
};

}  // namespace

Store::Store(std::uint64_t budget, std::string folder, void (*finish_ops)(),
             std::function<void()> on_spilling)
    : budget_(budget),
      folder_(std::move(folder)),
      finish_ops_(finish_ops),
      on_spilling_(std::move(on_spilling)),
      block_size_(std::clamp<std::size_t>(std::bit_floor(budget / 128),
                                          kLeastBlock, kMostBlock)),
      blocks_(std::clamp(budget / block_size_ * kBudgetsCovered, kLeastBlocks,
                         kMostBlocks)) {}

std::optional<std::string> Store::Open() {
  const std::size_t size = block_size_ * blocks_;
  void* const start = MapDirectly(nullptr, size + block_size_, PROT_NONE,
                                  kAnonymous | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    return "a memory budget needs " + std::to_string(size >> 30) +
           " GiB of addresses; raise 'ulimit -v'";
  }
  heap_.begin = RoundUp(reinterpret_cast<std::uintptr_t>(start), block_size_);
  heap_.end = heap_.begin + size;
  spill_ = SpillFile::Create(folder_, heap_.begin);
  if (!spill_) {
    return "cannot make a spill file in '" + folder_ + "' (" +
           std::strerror(errno) + "); name a writable folder with --spill-dir";
  }
  spares_.reserve(kMostSpares + 1);
  return std::nullopt;
}

void Store::Complain(const char* failure, const char* fix) {
  if (std::ranges::count(complaints_, failure) > 0) return;
  complaints_.push_back(failure);
  Say(std::string("sluice: ") + failure +
      (errno == 0 ? "" : " '" + folder_ + "' (" + std::strerror(errno) + ")") +
      "; " + fix + "\n");
}

std::optional<Interval> Store::TakeBlocks(std::size_t size,
                                          std::size_t alignment) {
  const std::size_t count = RoundUp(size, block_size_) / block_size_;
  std::optional<Interval> found;
  taken_blocks_.ForEachGap({0, blocks_}, [&](const Interval& gap) {
    const std::uintptr_t first =
        (RoundUp(heap_.begin + (gap.begin * block_size_), alignment) -
         heap_.begin) /
        block_size_;
    if (!found && first + count <= gap.end) found = {first, first + count};
  });
  if (found) {
    taken_blocks_.Add(*found);
  } else {
    errno = 0;
    Complain("the program's memory is more than this budget can cover",
             "raise --memory");
  }
  return found;
}

void Store::Insert(const Region& region) {
  by_last_block_[region.blocks.end - 1] =
      &regions_.emplace(region.bytes.end, region).first->second;
  bytes_ += SizeOf(region.bytes);
  peak_bytes_ = std::max(peak_bytes_, bytes_);
}

void Store::Erase(Regions::iterator region) {
  bytes_ -= SizeOf(region->second.bytes);
  if (is_spilling()) {
    freed_blocks_.Add(region->second.blocks);
    has_freed_ = true;
  }
  by_last_block_.erase(region->second.blocks.end - 1);
  regions_.erase(region);
}

void* Store::Reuse(std::size_t size, bool zeroes, std::size_t alignment) {
  const auto spare = std::ranges::find_if(spares_, [&](const Region& region) {
    return SizeOf(region.bytes) - size <= size / 8 &&
           region.bytes.begin % alignment == 0;
  });
  if (spare == spares_.end()) return nullptr;
  void* const block = StartOf(spare->bytes);
  Insert(*spare);
  bytes_ -= SizeOf(spare->bytes);
  spares_.erase(spare);
  return zeroes ? std::memset(block, 0, size) : block;
}

void Store::ReleaseHeap(const Region& region) {
  Remap(region.bytes, PROT_NONE);
  if (region.is_spilled && !spill_->Release(region.bytes))
    has_stale_bytes_ = true;
  taken_blocks_.Remove(region.blocks);
}

void Store::ReleaseSpares(std::size_t keep) {
  for (; spares_.size() > keep; spares_.erase(spares_.begin())) {
    bytes_ -= SizeOf(spares_.front().bytes);
    ReleaseHeap(spares_.front());
  }
}

std::uint64_t Store::SmallBytes() const {
  return std::max<std::int64_t>(small_blocks_.bytes(), 0);
}

bool Store::Fits(std::size_t size) {
  size += SmallBytes();
  if (bytes_ + size > budget_) ReleaseSpares(0);
  return is_child_ || bytes_ + size <= budget_;
}

void* Store::Allocate(std::size_t size, bool zeroes, std::size_t alignment) {
  if (size > PTRDIFF_MAX) return nullptr;
  size = RoundUp(size, PageSize());
  {
    const std::lock_guard lock(mutex_);
    if (void* const block = Reuse(size, zeroes, alignment)) return block;
  }
  const Undisturbed undisturbed;
  if (size <= SizeOf(heap_)) MakeRoom(size);
  const std::lock_guard lock(mutex_);
  const std::optional<Interval> blocks = TakeBlocks(size, alignment);
  if (!blocks) return nullptr;
  const std::uintptr_t begin = heap_.begin + (blocks->begin * block_size_);
  const Region region = {.bytes = {begin, begin + size},
                         .blocks = *blocks,
                         .file = nullptr,
                         .is_spilled = is_spilling()};
  if (region.is_spilled
          ? !spill_->Reserve(region.bytes) || !spill_->Map(region.bytes)
          : !Remap(region.bytes, PROT_READ | PROT_WRITE)) {
    if (region.is_spilled) {
      Complain("an allocation has failed for want of room in",
               "free some, or name another folder with --spill-dir");
    }
    ReleaseHeap(region);
    return nullptr;
  }
  Insert(region);
  if (zeroes && has_stale_bytes_) std::memset(StartOf(region.bytes), 0, size);
  return StartOf(region.bytes);
}

void Store::Free(void* block) {
  const std::lock_guard lock(mutex_);
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  const auto found = regions_.upper_bound(address);
  if (found == regions_.end() || found->second.bytes.begin != address) {
    std::fputs("free(): invalid pointer\n", stderr);
    std::abort();
  }
  const Region region = found->second;
  Erase(found);
  if (is_spilling() || region.is_spilled || region.is_changed)
    return ReleaseHeap(region);
  spares_.push_back(region);
  bytes_ += SizeOf(region.bytes);
  ReleaseSpares(kMostSpares);
}

std::size_t Store::UsableSize(void* block) {
  const std::shared_lock lock(mutex_);
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  const auto found = regions_.upper_bound(address);
  return found == regions_.end() ? 0 : found->first - address;
}

bool Store::Spill(Region& region) {
  region.is_spilled = spill_->Reserve(region.bytes) &&
                      spill_->Save(region.bytes) && spill_->Map(region.bytes);
  if (region.is_spilled) return true;
  Complain("the memory budget is passed for want of room in",
           "free some, or name another folder with --spill-dir");
  has_stale_bytes_ |= !spill_->Release(region.bytes);
  return false;
}

// Moving live blocks to the spill file is unsafe while other threads run, since
// a write between a block's copy and its new mapping would be lost. So a
// threaded program allocates from the file at the start.
void Store::MakeRoom(std::size_t size) {
  if (is_spilling() || is_child_) return;
  const bool is_alone = IsProgramAlone();
  if (const std::lock_guard lock(mutex_); is_alone && Fits(size)) return;
  finish_ops_();
  const std::int64_t static_bytes = ResidentStaticBytes();
  {
    const std::lock_guard lock(mutex_);
    if (is_spilling()) return;
    ReleaseSpares(0);
    const auto frame =
        reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    std::uint64_t stuck = 0;
    for (auto& [end, region] : regions_) {
      if (!region.is_heap()) {
        madvise(StartOf(region.bytes), SizeOf(region.bytes), MADV_DONTNEED);
        region.file->DropCached(region.offset, SizeOf(region.bytes));
      } else if (!is_alone || region.is_changed ||
                 region.bytes.Contains({frame, frame}) || !Spill(region)) {
        stuck += SizeOf(region.bytes);
      }
    }
    errno = 0;
    if (stuck > budget_ / 4 * 3) {
      Complain("the memory budget is passed, since some blocks cannot be moved",
               "raise --memory");
    }
    if (spill_->IsInMemory()) {
      Complain("the spill folder is itself in memory, so spilling frees none",
               "name one on a disk with --spill-dir");
    }
    unmoved_bytes_ = stuck;
    stuck += SmallBytes() + static_bytes;
    budget_blocks_ = std::min<std::uint64_t>(
        std::max(budget_ - std::min(stuck, budget_), budget_ / 4) / block_size_,
        blocks_);
    is_spilling_.store(true, std::memory_order_release);
  }
  on_spilling_();
}

void Store::SayIfBudgetWasPassed(bool has_dpdk) {
  if (has_ended_.exchange(true)) return;
  const std::int64_t exempt_bytes = has_dpdk ? kDpdkBytes : 0;
  MemoryUse use = {.budget = static_cast<std::int64_t>(budget_),
                   .peak = PeakResidentBytes() - bytes_at_start_ - exempt_bytes,
                   .small_blocks = small_blocks_.peak(),
                   .statics = ResidentStaticBytes()};
  // A signal handler may have called exit while this thread held the lock.
  if (const std::shared_lock lock(mutex_, std::try_to_lock); lock) {
    use.covered = static_cast<std::int64_t>(
        is_spilling() ? std::min(budget_blocks_ * block_size_, peak_bytes_)
                      : peak_bytes_);
    use.unmoved = static_cast<std::int64_t>(unmoved_bytes_);
  }
  SayOverrun(use);
}

void Store::AddMapping(const Interval& bytes, int file, off_t offset) {
  struct stat status = {};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || is_child_)
    return;
  const Undisturbed undisturbed;
  MakeRoom(SizeOf(bytes));
  const std::lock_guard lock(mutex_);
  const auto same = std::ranges::find_if(regions_, [&](const auto& entry) {
    return entry.second.file && entry.second.file->IsSameAs(status);
  });
  const auto kept = same != regions_.end() ? same->second.file
                                           : std::make_shared<KeptFile>(file);
  const std::optional<Interval> blocks =
      TakeBlocks((offset % block_size_) + SizeOf(bytes));
  if (!blocks) return;
  Insert({.bytes = bytes, .blocks = *blocks, .file = kept, .offset = offset});
  if (is_spilling()) kept->DropCached(offset, SizeOf(bytes));
}

// What is left of a mapping on either side is no longer covered.
void Store::Forget(const Interval& bytes) {
  const auto is_within = [&](Regions::iterator at) {
    return at != regions_.end() && at->second.bytes.begin < bytes.end;
  };
  if (const std::shared_lock lock(mutex_);
      !is_within(regions_.upper_bound(bytes.begin)))
    return;
  const std::lock_guard lock(mutex_);
  for (auto at = regions_.upper_bound(bytes.begin); is_within(at);) {
    if (at->second.is_heap()) {
      (at++)->second.is_changed = true;
    } else {
      taken_blocks_.Remove(at->second.blocks);
      Erase(at++);
    }
  }
}

void Store::FindBlocks(const Interval& bytes, cache::Mode mode,
                       std::vector<cache::BlockRun>& runs) {
  const std::shared_lock lock(mutex_);
  for (auto at = regions_.upper_bound(bytes.begin);
       at != regions_.end() && at->second.bytes.begin < bytes.end; ++at) {
    const Region& region = at->second;
    if (!region.is_paged()) continue;
    const auto block_of = [&](std::uintptr_t address) {
      return static_cast<cache::BlockId>(
          region.blocks.begin +
          ((address - region.bytes.begin + (region.offset % block_size_)) /
           block_size_));
    };
    const auto first = block_of(std::max(bytes.begin, region.bytes.begin));
    const auto last = block_of(std::min(bytes.end, region.bytes.end) - 1);
    runs.push_back({.first = first,
                    .count = last - first + 1,
                    .mode = region.is_heap() ? mode : cache::Mode::kRead});
  }
}

void Store::TakeFreed(std::vector<cache::BlockRun>& runs) {
  if (!has_freed_.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(mutex_);
  has_freed_ = false;
  freed_blocks_.ForEachIn(kAllMemory, [&](const Interval& blocks) {
    runs.push_back({.first = static_cast<cache::BlockId>(blocks.begin),
                    .count = static_cast<std::uint32_t>(SizeOf(blocks)),
                    .mode = cache::Mode::kDiscard});
  });
  freed_blocks_.Remove(kAllMemory);
}

cache::BlockId Store::NextBlock(cache::BlockId block) {
  const std::shared_lock lock(mutex_);
  const auto found = by_last_block_.lower_bound(block);
  return found == by_last_block_.end()
             ? cache::kNoBlock
             : std::max<cache::BlockId>(block, found->second->blocks.begin);
}

std::optional<Store::Extent> Store::ExtentOf(cache::BlockId block) const {
  const auto found = by_last_block_.lower_bound(block);
  if (found == by_last_block_.end()) return std::nullopt;
  const Region& region = *found->second;
  if (block < region.blocks.begin || !region.is_paged()) return std::nullopt;
  const std::uintptr_t end = region.bytes.begin +
                             ((block - region.blocks.begin + 1) * block_size_) -
                             (region.offset % block_size_);
  const Interval bytes = {std::max(end - block_size_, region.bytes.begin),
                          std::min(end, region.bytes.end)};
  if (region.is_heap())
    return Extent{bytes, spill_->file(), spill_->OffsetOf(bytes)};
  return Extent{
      bytes, *region.file,
      region.offset + static_cast<off_t>(bytes.begin - region.bytes.begin)};
}

void Store::BeforeFork() {
  const KeptErrno kept;
  mutex_.lock();
  fork_error_ = 0;
  for (const auto& [end, region] : regions_) {
    if (!region.is_spilled || fork_error_ != 0) continue;
    if (!childs_spill_) childs_spill_ = SpillFile::Create(folder_, heap_.begin);
    if (!childs_spill_ || !childs_spill_->Reserve(region.bytes) ||
        !childs_spill_->CopyFrom(*spill_, region.bytes))
      fork_error_ = errno == 0 ? EIO : errno;
  }
}

void Store::AfterForkInParent() {
  const KeptErrno kept;
  childs_spill_.reset();
  mutex_.unlock();
}

void Store::AfterForkInChild() {
  const KeptErrno kept;
  // The lock knows its holder by an id that the child does not have.
  std::construct_at(&mutex_);
  is_child_ = true;
  is_spilling_ = false;
  spill_ = std::exchange(childs_spill_, std::nullopt);
  for (const auto& [end, region] : regions_) {
    if (region.is_spilled && fork_error_ == 0 && !spill_->Map(region.bytes))
      fork_error_ = errno;
  }
  if (fork_error_ != 0) {
    errno = fork_error_;
    Complain("fork is refused: the child's memory cannot be copied within",
             "free some room, or name another folder with --spill-dir");
    std::_Exit(1);
  }
}

}  // namespace sluice::runtime
