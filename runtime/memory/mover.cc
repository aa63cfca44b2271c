#include "runtime/memory/mover.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "nic/base/clock.h"
#include "nic/base/futex.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kBatch = 32;
constexpr timespec kWatchEvery = {.tv_sec = 0, .tv_nsec = 2'000'000};
constexpr int kNapsPerLookAround = 128;
// Strays may pass the budget by this much.
constexpr std::int64_t kSlack = 6 << 20;

// The field of a line of /proc that follows `skipped` spaces.
std::string_view Field(std::string_view line, int skipped) {
  for (; skipped > 0; --skipped) line.remove_prefix(line.find(' ') + 1);
  return line.substr(0, line.find(' '));
}

// Whether the main thread has exited, and the caller is the only other.
bool IsLastThread(const KeptFile& status) {
  std::array<char, 1024> room;
  std::string_view line = status.Read(room);
  line.remove_prefix(line.rfind(')') + 1);
  return Field(line, 1) == "Z" && Field(line, 18) == "2";
}

}  // namespace

// Signals are blocked while the store starts to spill, and the thread inherits
// that.
void Mover::Start() {
  usage_ = KeptFile::Open("/proc/self/statm", O_RDONLY);
  other_bytes_ = MappedBytes();
  is_wanted_.resize(store_.blocks());
  pthread_t thread = {};
  const auto main = [](void* mover) -> void* {
    static_cast<Mover*>(mover)->Run();
    return nullptr;
  };
  if (pthread_create(&thread, nullptr, main, this) != 0) return;
  pthread_setname_np(thread, "sluice-mover");
  pthread_detach(thread);
  is_running_ = true;
}

bool Mover::Serve(nic::SchedulerMode& mode, int cores) {
  if (!is_running_) return false;
  const std::lock_guard lock(mutex_);
  if (mode_ != nullptr) return true;
  mode.StartPaging({.blocks = store_.blocks(),
                    .budget = store_.budget_blocks(),
                    .depth = 2U * (cores + 1),
                    .policy = policy_},
                   asleep_);
  mode_ = &mode;
  return true;
}

void Mover::Run() {
  const KeptFile status = KeptFile::Open("/proc/self/stat", O_RDONLY);
  std::array<nic::Move, kBatch> room;
  for (int naps = 1; naps % kNapsPerLookAround != 0 || !IsLastThread(status);) {
    nic::SchedulerMode* const mode = mode_;
    asleep_ = 1;
    const nic::SchedulerMode::Moves moves =
        mode != nullptr ? mode->TakeMoves(room) : nic::SchedulerMode::Moves();
    if (moves.starts_afresh) is_wanted_.assign(is_wanted_.size(), false);
    if (moves.list.empty()) {
      nic::FutexWait(asleep_, 1, &kWatchEvery);
      ++naps;
    } else {
      asleep_ = 0;
      Carry(*mode, moves.list);
    }
    SweepStrays();
  }
}

// Only a block's last move in the batch is made. Each pass starts all of its
// input or output before the next waits for any.
void Mover::Carry(nic::SchedulerMode& mode, std::span<const nic::Move> moves) {
  for (const nic::Move& move : moves) is_wanted_[move.block] = move.brings_in();
  for (const nic::Move& move : moves) {
    if (move.brings_in() || is_wanted_[move.block]) continue;
    store_.WithExtent(move.block, [&](const Store::Extent& extent) {
      madvise(StartOf(extent.bytes), SizeOf(extent.bytes), MADV_DONTNEED);
      if (move.action == nic::BlockAction::kWriteBack)
        extent.file.StartWriting(extent.offset, SizeOf(extent.bytes));
    });
  }
  for (const nic::Move& move : moves) {
    if (move.brings_in() != is_wanted_[move.block]) continue;
    if (!move.brings_in()) {
      Evict(move);
      continue;
    }
    store_.WithExtent(move.block, [](const Store::Extent& extent) {
      extent.file.StartReading(extent.offset, SizeOf(extent.bytes));
    });
  }
  for (std::size_t i = 0, done = 0; i < moves.size(); ++i) {
    const bool loads = moves[i].brings_in() && is_wanted_[moves[i].block];
    if (loads) Load(moves[i]);
    if (!loads && i + 1 < moves.size()) continue;
    mode.Acknowledge(moves.subspan(done, i + 1 - done));
    done = i + 1;
  }
}

void Mover::Evict(const nic::Move& move) {
  store_.WithExtent(move.block, [&](const Store::Extent& extent) {
    const std::int64_t start = nic::Now();
    extent.file.DropCached(extent.offset, SizeOf(extent.bytes));
    Note(move.action == nic::BlockAction::kEvict ? Recorder::kEvict
                                                 : Recorder::kWriteBack,
         SizeOf(extent.bytes), start);
  });
}

// If this fails, as past the end of a file, the task's own faults do the work.
void Mover::Load(const nic::Move& move) {
  store_.WithExtent(move.block, [&](const Store::Extent& extent) {
    const std::int64_t start = nic::Now();
    madvise(StartOf(extent.bytes), SizeOf(extent.bytes), MADV_POPULATE_READ);
    Note(move.action == nic::BlockAction::kLoad ? Recorder::kStall
                                                : Recorder::kPrefetch,
         SizeOf(extent.bytes), start);
  });
}

void Mover::Note(Recorder::Transfer transfer, std::size_t bytes,
                 std::int64_t start) {
  recorder_.AddTransfer(transfer, bytes,
                        {.track = Recorder::kMoverTrack,
                         .device = placement::kCpu,
                         .start = start,
                         .end = nic::Now(),
                         .in_place = false});
}

std::int64_t Mover::MappedBytes() const {
  std::array<char, 256> room;
  const std::string_view text = Field(usage_.Read(room), 2);
  std::int64_t pages = 0;
  std::from_chars(std::to_address(text.begin()), std::to_address(text.end()),
                  pages);
  return pages * static_cast<std::int64_t>(PageSize());
}

// A clock sweep over the blocks. If it comes full circle, the memory that is
// still over the budget is not the store's.
void Mover::SweepStrays() {
  const auto budget =
      static_cast<std::int64_t>(store_.budget_blocks() * store_.block_size());
  const std::int64_t mapped = MappedBytes();
  other_bytes_ = std::min(other_bytes_, mapped);
  if (mapped - other_bytes_ <= budget + kSlack) return;
  std::int64_t wanted_bytes = 0;
  std::int64_t swept = 0;
  const auto sweep = [&](cache::BlockId from, cache::BlockId to) {
    for (hand_ = store_.NextBlock(from); hand_ < to;
         hand_ = store_.NextBlock(hand_ + 1)) {
      if (mapped - other_bytes_ - swept <= budget) return true;
      store_.WithExtent(hand_, [&](const Store::Extent& extent) {
        if (is_wanted_[hand_]) {
          wanted_bytes += static_cast<std::int64_t>(SizeOf(extent.bytes));
          return;
        }
        const std::int64_t resident = ResidentBytesIn(extent.bytes);
        if (resident == 0) return;
        madvise(StartOf(extent.bytes), SizeOf(extent.bytes), MADV_DONTNEED);
        extent.file.DropCached(extent.offset, SizeOf(extent.bytes));
        recorder_.cache().stray_bytes += resident;
        swept += resident;
      });
    }
    return false;
  };
  const cache::BlockId start = hand_;
  if (!sweep(start, cache::kNoBlock) && !sweep(0, start))
    other_bytes_ = std::max(mapped - swept - wanted_bytes, other_bytes_);
}

}  // namespace sluice::runtime
