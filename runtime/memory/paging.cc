#include "runtime/memory/paging.h"

#include <algorithm>
#include <array>

#include "runtime/memory/pieces.h"
#include "runtime/memory/shortfall.h"

namespace sluice::runtime {
namespace {

constexpr std::uint64_t kLeastTaskBlocks = 4;
constexpr std::uint64_t kMostTaskBytes = 32 << 20;
// The tasks that are running or being loaded then pin a fraction of the budget.
constexpr std::uint64_t kTasksPerCoreInBudget = 16;
constexpr std::size_t kTasksPerPart = 32;

}  // namespace

Paging::Paging(Store& store, nic::SchedulerMode& mode, CacheCounts& counts,
               int cores)
    : store_(store),
      mode_(mode),
      counts_(counts),
      cores_(cores),
      task_blocks_(
          std::clamp(store.budget_blocks() / (kTasksPerCoreInBudget * cores),
                     kLeastTaskBlocks, kMostTaskBytes / store.block_size())) {}

std::uint64_t Paging::Count(std::span<const Access> accesses,
                            const placement::Box& box) {
  found_.clear();
  for (const Access& access : accesses) {
    store_.FindBlocks(access.Touched(box),
                      access.writes ? cache::Mode::kUpdate : cache::Mode::kRead,
                      found_);
  }
  std::ranges::sort(found_, {}, &cache::BlockRun::first);
  runs_.clear();
  std::uint64_t count = 0;
  for (const cache::BlockRun& run : found_) {
    const cache::BlockId end =
        runs_.empty() ? 0 : runs_.back().first + runs_.back().count;
    if (runs_.empty() || run.first > end ||
        (run.first == end && run.mode != runs_.back().mode)) {
      runs_.push_back(run);
      count += run.count;
      continue;
    }
    const std::uint32_t more = std::max(run.first + run.count, end) - end;
    runs_.back().count += more;
    runs_.back().mode = std::max(runs_.back().mode, run.mode);
    count += more;
  }
  return count;
}

void Paging::OnTask(nic::TaskId task, std::span<const Access> accesses,
                    const placement::Box& box) {
  runs_.clear();
  store_.TakeFreed(runs_);
  for (const cache::BlockRun& run : runs_) mode_.Discard(run);
  const std::uint64_t count = Count(accesses, box);
  if (count == 0 || count > store_.budget_blocks() ||
      runs_.size() > nic::kMaxRuns)
    return;
  counts_.uses += count;
  mode_.Announce(task, runs_);
}

void Paging::Stream(const Request& request, std::span<const Access> all,
                    const OpNotes& notes, const FloatState& floats,
                    Window& window) {
  const placement::Point& grain = request.space.grain;
  pieces_.clear();
  std::uint64_t most = 0;
  ForEachPiece(
      {.lo = {}, .hi = request.space.extent}, grain,
      {.wanted = task_blocks_, .most = store_.budget_blocks()},
      [&](const placement::Box& box) { return Count(all, box); },
      [&](const placement::Box& box, std::uint64_t blocks) {
        pieces_.push_back(box);
        most = std::max(most, blocks);
      });
  if (most > store_.budget_blocks() &&
      said_too_large_.insert(&request.op).second) {
    SayShortfall(request.op, "--memory", most * store_.block_size(),
                 "is paged as it runs, which is slow");
  }
  if (const auto count = static_cast<int>(pieces_.size()); count < 2 * cores_) {
    std::array<placement::Box, placement::kMaxTasks> parts;
    for (const placement::Box& piece : std::exchange(pieces_, {})) {
      const int made =
          placement::Split(piece, grain, std::span(parts).first(cores_));
      pieces_.insert(pieces_.end(), parts.begin(), parts.begin() + made);
    }
  }

  std::array<Access, kMaxAccesses> storage;
  const std::span accesses = std::span(storage).first(all.size());
  std::ranges::copy(all, accesses.begin());
  std::array<int, kTasksPerPart> preferred;
  Submission part = {.kernel = request.kernel(),
                     .args = request.args(),
                     .extent = request.space.extent,
                     .accesses = accesses,
                     .boxes = {},
                     .cores = preferred,
                     .floats = floats,
                     .notes = notes,
                     .is_part = true};
  for (std::size_t first = 0; first < pieces_.size(); first += kTasksPerPart) {
    part.boxes = std::span(pieces_).subspan(
        first, std::min(kTasksPerPart, pieces_.size() - first));
    for (std::size_t i = 0; i < part.boxes.size(); ++i) {
      preferred[i] = static_cast<int>((first + i) % cores_);
      for (Access& access : accesses) {
        const Interval bytes = access.Touched(part.boxes[i]);
        access.bounds = i == 0 ? bytes : Hull(access.bounds, bytes);
      }
    }
    window.Submit(part);
    part.notes.errno_before = kErrnoUnset;
  }
}

}  // namespace sluice::runtime
