#include "runtime/cluster/coordinator.h"

#include <algorithm>
#include <utility>

#include "runtime/base/memory_access.h"

namespace sluice::runtime {
namespace {

// A slice stays in a core's cache while it is packed and sent.
constexpr std::uintptr_t kSliceBytes = 512 << 10;
// The program's own arrays and the heap's may be far apart.
constexpr std::uintptr_t kLongestSlice = 1 << 28;
constexpr std::uintptr_t kCheckedBytes = 64 << 10;
constexpr std::uintptr_t kPage = 4096;
constexpr int kMaxWaitingRuns = 16;
constexpr std::size_t kMaxUnreported = 64;

// Within a step, for errno: the program, then the parts, then the window.
constexpr int kBeforeParts = -1;
constexpr int kAfterParts = placement::kMaxRanks;

template <typename Visit>
void ForEachSlice(const Intervals& bytes, Visit visit) {
  Intervals slice;
  std::uintptr_t room = kSliceBytes;
  for (Interval rest : bytes) {
    while (rest.begin < rest.end) {
      if (room == 0 ||
          (!slice.empty() && rest.begin - slice[0].begin > kLongestSlice)) {
        visit(std::exchange(slice, {}));
        room = kSliceBytes;
      }
      const std::uintptr_t size = std::min(room, rest.end - rest.begin);
      slice.push_back({rest.begin, rest.begin + size});
      rest.begin += size;
      room -= size;
    }
  }
  if (!slice.empty()) visit(std::move(slice));
}

}  // namespace

Coordinator::Coordinator(const RankGroup& group, const Options& options,
                         Recorder& recorder, ConstantFiles& files)
    : group_(group),
      progress_(*group.progress),
      options_(options),
      recorder_(recorder),
      files_(files),
      runner_(group.code),
      executor_(progress_, [this](const Command& run) { RunHere(run); }),
      caches_(progress_.size()),
      outbox_(progress_.size()),
      data_counts_(progress_.size() * progress_.size()) {}

void Coordinator::Attach(Window& window, int cores) {
  window_ = &window;
  cores_ = cores;
}

bool Coordinator::IsConstant(const Interval& bytes) const {
  return std::ranges::any_of(constants_, [&](const auto& version) {
    return version.bytes.Contains(bytes);
  });
}

void Coordinator::Wake() {
  const std::vector<ConstantFiles::Version> before = std::move(constants_);
  files_.Look(constants_);
  for (const ConstantFiles::Version& version : constants_) {
    if (std::ranges::count(before, version) == 0)
      holders_.Set(version.bytes, Held());
  }
}

Coordinator::Outcome Coordinator::Vet(Call& call) {
  Intervals written;
  for (Part& part : call.parts) {
    Normalize(part.touched);
    Normalize(part.written);
    written.insert(written.end(), part.written.begin(), part.written.end());
    if (part.rank == 0) continue;
    std::unique_ptr<RankCache>& cache = caches_[part.rank];
    if (!cache) {
      cache = std::make_unique<RankCache>(
          std::min(options_.device_memory.value_or(UINT64_MAX),
                   group_.members[part.rank].memory / 4 * 3),
          options_.policy);
    }
    shortfall_ = cache->Needs(part.touched);
    if (shortfall_ > cache->budget()) return Outcome::kTooLarge;
  }
  const std::uintptr_t apart = CountBytes(written);
  Normalize(written);
  return call.is_everywhere || CountBytes(written) == apart
             ? Outcome::kSubmitted
             : Outcome::kPartsOverlap;
}

Coordinator::Outcome Coordinator::Submit(Call& call) {
  if (const Outcome outcome = Vet(call); outcome != Outcome::kSubmitted)
    return outcome;
  EmptyWindow();
  Intervals unchecked;
  for (const Part& part : call.parts) {
    if (part.rank == 0) continue;
    for (const Interval& block : caches_[part.rank]->Admit(part.touched))
      Evict(part.rank, block);
    for (const Interval& bytes : part.touched) {
      holders_.ForEach(bytes, [&](const Interval& run, const Held& held) {
        if (held.is_unchecked) unchecked.push_back(run);
      });
    }
    // What one rank writes comes back as its differences from the shadow copy.
    for (const Interval& bytes : part.written) {
      holders_.Update(bytes, [&](const Held& held) {
        return held.has_stale_shadow && !call.is_everywhere ? Held() : held;
      });
    }
  }
  Check(std::move(unchecked));
  Gather(call.parts);
  NoteWrites(call);

  NoteError(step_, kBeforeParts,
            std::exchange(call.notes.errno_before, kErrnoUnset));
  unreported_[step_] = {call.notes, call.parts.size()};
  for (Part& part : call.parts) {
    Command run = {.head = {.kind = Command::kRun}, .job = call.job};
    run.job.head.box = part.box;
    run.job.head.work = part.work;
    run.job.uses = std::move(part.uses);
    Tell(part.rank, std::move(run));
  }
  recorder_.cluster().calls_everywhere += call.is_everywhere ? 1 : 0;
  WorkWhile([&] {
    return executor_.waiting_runs() > kMaxWaitingRuns ||
           executor_.size() > Executor::kLookAhead ||
           unreported_.size() > kMaxUnreported;
  });
  return Outcome::kSubmitted;
}

// Keeps the ranks' copies of the pages that still equal their shadow copies.
void Coordinator::Check(Intervals bytes) {
  if (bytes.empty()) return;
  Normalize(bytes);
  Message now(kCheckedBytes);
  for (const Interval& run : bytes) {
    for (std::uintptr_t at = run.begin; at < run.end && !IsConstant(run);
         at += kCheckedBytes) {
      const std::uintptr_t size = std::min(kCheckedBytes, run.end - at);
      const bool is_mapped = sluice_copy_if_mapped(now.data(), at, size) != 0;
      for (std::uintptr_t done = 0; done < size; done += kPage) {
        const std::uintptr_t length = std::min(kPage, size - done);
        if (is_mapped &&
            std::memcmp(&now[done], image().At(at + done), length) == 0) {
          continue;
        }
        holders_.Set({at + done, at + done + length}, Held());
      }
    }
    holders_.Update(run, [](const Held& held) { return Held{held.ranks}; });
  }
}

void Coordinator::Evict(int rank, const Interval& bytes) {
  Intervals only_there;
  holders_.ForEach(bytes, [&](const Interval& run, const Held& held) {
    if (held.ranks == Only(rank)) only_there.push_back(run);
  });
  BringToRoot(std::move(only_there));
  bool needs_shadow = false;
  holders_.Update(bytes, [&](Held held) {
    held.ranks &= ~Only(rank);
    needs_shadow |= held.ranks != Only(0);
    return held.ranks == Only(0) ? Held() : held;
  });
  ++step_;
  Tell(rank, {.head = {.kind = Command::kDrop}, .bytes = {bytes}});
  if (!needs_shadow)
    Tell(0, {.head = {.kind = Command::kDrop}, .bytes = {bytes}});
  ++recorder_.cache().evictions;
}

// Starts a step, in which each part's rank gets the bytes that it lacks, from
// the holder that has the least to send.
void Coordinator::Gather(std::span<const Part> parts) {
  ++step_;
  std::map<std::pair<int, int>, Intervals> moves;
  std::array<std::uintptr_t, placement::kMaxRanks> loads = {};
  Intervals staged;
  for (const Part& part : parts) {
    const auto fetch = [&](const Interval& run, const Held& held) {
      if (held.by(part.rank)) return;
      int from = std::countr_zero(held.ranks);
      for (RankSet rest = held.ranks; rest != 0; rest &= rest - 1) {
        if (loads[std::countr_zero(rest)] <= loads[from])
          from = std::countr_zero(rest);
      }
      loads[from] += run.end - run.begin;
      if (from == 0 && (held.ranks == Only(0) || held.has_stale_shadow))
        staged.push_back(run);
      Append(moves[{from, part.rank}], run);
    };
    for (const Interval& bytes : part.touched) holders_.ForEach(bytes, fetch);
  }
  Normalize(staged);
  ForEachSlice(staged, [&](Intervals slice) {
    Tell(0, {.head = {.kind = Command::kStage}, .bytes = std::move(slice)});
  });
  for (const auto& [ends, bytes] : moves) Move(ends.first, ends.second, bytes);
}

void Coordinator::Move(int from, int to, const Intervals& bytes) {
  ForEachSlice(bytes, [&](Intervals slice) {
    recorder_.AddRankTransfer(from, to, CountBytes(slice));
    Command command = {
        .head = {.kind = Command::kSend,
                 .is_narrow =
                     narrow_.Overlaps(Hull(slice.front(), slice.back())),
                 .peer = to,
                 .number = data_counts_[(from * progress_.size()) + to]++},
        .bytes = std::move(slice)};
    Tell(from, command);
    command.head.kind = Command::kReceive;
    command.head.peer = from;
    Tell(to, std::move(command));
  });
  for (const Interval& run : bytes) {
    holders_.Update(run, [&](Held held) {
      held.ranks |= Only(to);
      return held;
    });
  }
}

void Coordinator::BringToRoot(Intervals bytes) {
  const Part part = {.rank = 0, .touched = std::move(bytes)};
  Gather(std::span(&part, 1));
}

void Coordinator::NoteWrites(const Call& call) {
  RankSet all = 0;
  for (const Part& part : call.parts) all |= Only(part.rank);
  for (const Part& part : call.parts) {
    const Held after = {.ranks = call.is_everywhere ? all : Only(part.rank),
                        .has_stale_shadow = call.is_everywhere};
    for (const Interval& bytes : part.written) holders_.Set(bytes, after);
    for (const Job::Use& use : part.uses) {
      if (use.writes && call.is_narrow) narrow_.Add(use.bounds);
    }
    if (call.is_everywhere) return;
  }
}

bool Coordinator::Holds(const Interval& bytes, bool writes) const {
  bool is_away = false;
  holders_.ForEach(bytes, [&](const Interval&, const Held& held) {
    is_away |=
        writes ? held.ranks != Only(0) && !held.is_unchecked : !held.by(0);
  });
  return is_away || executor_.Conflicts(bytes, writes);
}

void Coordinator::Reclaim(const Interval& bytes, bool writes) {
  BringToRoot({bytes});
  if (writes) holders_.Set(bytes, Held());
  WorkWhile([&] { return executor_.Conflicts(bytes, writes); });
}

void Coordinator::Drain() {
  BringToRoot({kAllMemory});
  WorkWhile([&] { return executor_.size() > 0 || !unreported_.empty(); });
  holders_.Update(kAllMemory, [](const Held& held) {
    if (held.has_stale_shadow || held.ranks == Only(0)) return Held();
    return Held{.ranks = held.ranks, .is_unchecked = true};
  });
}

void Coordinator::Settle(SavedState& state) {
  state.Absorb(std::exchange(error_, kErrnoUnset), std::exchange(flags_, 0));
}

void Coordinator::Tell(int rank, Command command) {
  command.head.step = step_;
  if (rank == 0) return executor_.Add(std::move(command));
  PutCommand(command, outbox_[rank]);
}

// Also sends what it can, so that no rank waits for the program's own code.
template <typename Condition>
void Coordinator::WorkWhile(Condition condition) {
  for (int rank = 1; rank < progress_.size(); ++rank) {
    if (!outbox_[rank].empty())
      progress_.Post(rank, std::exchange(outbox_[rank], {}));
  }
  for (std::int64_t since = 0;;) {
    while (const std::optional<ProgressThread::ControlMessage> control =
               progress_.Collect()) {
      Report report = {};
      MessageReader(control->bytes).Take(report);
      Hear(control->sender, report);
    }
    const bool has_moved = executor_.Transfer();
    if (!condition()) return;
    if (has_moved || progress_.Poll() || executor_.RunOne()) {
      since = 0;
    } else {
      progress_.Idle(since);
    }
  }
}

void Coordinator::RunHere(const Command& command) {
  EmptyWindow();
  OpNotes notes = unreported_.at(command.head.step).notes;
  notes.rate = nullptr;
  Hear(0, runner_.Run(command, *window_, cores_, notes));
}

// The window's ops are later than all of the ranks'.
void Coordinator::EmptyWindow() {
  window_->Drain();
  const auto [error, flags] = window_->TakeEffects();
  NoteError(step_, kAfterParts, error);
  flags_ |= flags;
  FloatState::Default().Install();
}

void Coordinator::Hear(int rank, const Report& report) {
  NoteError(report.step, rank, report.error);
  flags_ |= report.flags;
  const auto entry = unreported_.find(report.step);
  const OpNotes& notes = entry->second.notes;
  if (notes.rate != nullptr) {
    notes.rate->Add(static_cast<double>(report.nanoseconds) / 1e9 /
                    report.work * group_.members[rank].cores / cores_);
  }
  if (rank != 0 && recorder_.enabled())
    recorder_.AddRankRun(*notes.record, notes.call, rank, report.nanoseconds);
  if (--entry->second.parts == 0) unreported_.erase(entry);
}

void Coordinator::NoteError(std::uint64_t step, int place, int error) {
  if (error == kErrnoUnset || std::pair(step, place) < error_time_) return;
  error_ = error;
  error_time_ = {step, place};
}

}  // namespace sluice::runtime
