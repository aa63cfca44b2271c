#include "runtime/sparse/rotation.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/base/thread_state.h"

namespace sluice::runtime {
namespace {

constexpr std::uint8_t kNoPart = 255;

// All that a rank needs to run some lists of one round.
struct Lists {
  sluice_kernel kernel;
  const unsigned* lists;
  const unsigned* level_starts;
  std::size_t first_place;
  bool is_in_order;
  // From one part's copies to the next's, and the pointers to the first's.
  std::size_t stride;
  std::size_t copy_count;
  std::array<std::uint32_t, Copies::kMaxCopies> copy_pointers;
  SparseCall::Args args;
};

void RunLists(const void* raw, const long* lo, const long* hi) {
  const auto& all = *static_cast<const Lists*>(raw);
  for (long part = lo[0]; part < hi[0]; ++part) {
    SparseCall::Args args = all.args;
    for (const std::uint32_t at :
         std::span(all.copy_pointers).first(all.copy_count)) {
      std::uintptr_t pointer = 0;
      std::memcpy(&pointer, &args[at], sizeof pointer);
      pointer += part * all.stride;
      std::memcpy(&args[at], &pointer, sizeof pointer);
    }
    RunList(all.kernel, args, {all.lists[part], all.lists[part + 1]},
            all.level_starts, all.first_place, all.is_in_order);
  }
}

template <typename T>
void Add(const T* first, std::size_t count, Intervals& intervals) {
  if (count > 0) intervals.push_back(BytesAt(first, count * sizeof(T)));
}

// Of the cells from `first` to `last`.
Interval BytesOf(const sluice_reach& reach, long first, long last) {
  if (reach.unit < 0) std::swap(first, last);
  const std::uintptr_t unit = reach.unit;
  return {reach.begin + ((first - reach.origin) * unit),
          reach.begin + ((last - reach.origin) * unit) + reach.size};
}

std::span<const sluice_reach> ReachesOf(const SparseCall& call) {
  return {call.sparse().reaches,
          static_cast<std::size_t>(call.sparse().reach_count)};
}

}  // namespace

Rotation::Rotation(SparseCall& call)
    : call_(call), op_(Like(call.op(), RunLists, 1)) {}

void Rotation::FindRuns(const Schedule& schedule, Cells cells) {
  cell_count_ = call_.cell_count();
  const std::size_t stride = cells.size() / call_.total();
  const bool has_iterations =
      std::ranges::any_of(ReachesOf(call_), [&](const sluice_reach& reach) {
        return reach.last >= static_cast<long>(cell_count_) && reach.unit != 0;
      });
  std::vector<std::uint8_t> owners(cell_count_ + call_.total());
  std::vector<std::vector<Run>> runs(schedule.rounds() * schedule.parts);
  if (!has_iterations) owners.resize(cell_count_);
  for (std::size_t first = 0; first < runs.size(); first += schedule.parts) {
    std::ranges::fill(owners, kNoPart);
    for (unsigned part = 0; part < schedule.parts; ++part) {
      for (std::size_t place = schedule.StartOf(first + part);
           place < schedule.StartOf(first + part + 1); ++place) {
        const std::size_t iteration = schedule.order[place];
        for (const unsigned cell :
             cells.subspan(iteration * stride, stride - 1))
          owners[cell] = part;
        if (has_iterations) owners[cell_count_ + iteration] = part;
      }
    }
    std::uint8_t latest = kNoPart;
    for (long cell = 0; cell < std::ssize(owners); ++cell) {
      if (owners[cell] == kNoPart) continue;
      std::vector<Run>& own = runs[first + owners[cell]];
      if (std::exchange(latest, owners[cell]) != owners[cell])
        own.push_back({cell, cell});
      own.back().last = cell + 1;
    }
  }
  runs_ = std::move(runs);
}

void Rotation::List(const SparseCall::Round& round, long lo, long hi,
                    Intervals& read, Intervals& written) const {
  const Schedule& schedule = *round.schedule;
  const std::size_t first = (round.index * schedule.parts) + lo;
  const std::size_t last = first + hi - lo;
  const std::size_t place = schedule.StartOf(first);
  const std::size_t places = schedule.StartOf(last) - place;
  const unsigned level = schedule.list_starts[first];
  const std::size_t term_size = call_.code().term_size;
  Add(&schedule.list_starts[first], last - first + 1, read);
  Add(&schedule.level_starts[level], schedule.list_starts[last] - level + 1,
      read);
  Add(&schedule.order[place], places + Schedule::kPadding, read);
  Add(round.seeds, (call_.total() + std::size_t{1}) * call_.code().seed_size,
      read);
  Add(round.terms + ((place - round.first_place) * term_size),
      places * term_size, written);
  Copies& copies = call_.copies();
  Add(copies.RoomOf(lo), (hi - lo) * copies.stride(), written);
  for (const sluice_reach& reach : ReachesOf(call_)) {
    Intervals& into = reach.writes != 0 ? written : read;
    if (reach.size == 0) continue;
    if (reach.unit == 0) {
      into.push_back(BytesOf(reach, 0, 0));
      continue;
    }
    for (std::size_t list = first; list < last; ++list) {
      for (const Run& run : runs_[list]) {
        const long from = std::max(run.first, reach.first);
        const long to = std::min(run.last - 1, reach.last);
        if (from <= to) into.push_back(BytesOf(reach, from, to));
      }
    }
  }
}

bool Rotation::Submit(const SparseCall::Round& round, Cells cells,
                      bool is_first) {
  const sluice_sparse_call& sparse = call_.sparse();
  const Schedule& schedule = *round.schedule;
  if (!call_.settings().has_ranks || sparse.reaches == nullptr) return false;
  Lists lists = {.kernel = call_.op().kernel,
                 .lists = &schedule.list_starts[round.index * schedule.parts],
                 .level_starts = schedule.level_starts.data(),
                 .first_place = round.first_place,
                 .is_in_order = call_.code().is_in_order != 0,
                 .stride = call_.copies().stride(),
                 .copy_count = static_cast<std::size_t>(sparse.copy_count),
                 .copy_pointers = {},
                 .args = {}};
  call_.Fill(lists.args, {&schedule.order[round.first_place], round.terms,
                          round.seeds, round.first, nullptr});
  call_.copies().Redirect(0, lists.args.data());
  RemoteCall remote = {.op = op_,
                       .args = ArgsOf(lists),
                       .pointers = {},
                       .extent = schedule.parts,
                       .work = 0,
                       .list = {},
                       .inner = lists.kernel,
                       .is_narrow = sparse.store_size < 4 ||
                                    sparse.copy_count > 0 ||
                                    call_.code().term_size % 4 != 0,
                       .is_inexact = sparse.is_inexact != 0,
                       .is_optional = is_first};
  try {
    const SavedState state;
    if (runs_.empty() || cell_count_ != call_.cell_count())
      FindRuns(schedule, cells);
    remote.work = static_cast<double>(call_.WorkOf(round));
    remote.list = std::bind_front(&Rotation::List, this, std::cref(round));
    std::vector<std::uint32_t>& pointers = remote.pointers;
    pointers.assign(sparse.pointers, sparse.pointers + sparse.pointer_count);
    pointers.insert(pointers.end(),
                    {offsetof(sluice_list, order), offsetof(sluice_list, terms),
                     offsetof(sluice_list, seeds)});
    for (int i = 0; i < sparse.copy_count; ++i) {
      lists.copy_pointers[i] = sparse.copies[i].pointer;
      if (std::ranges::count(pointers, lists.copy_pointers[i]) == 0)
        pointers.push_back(lists.copy_pointers[i]);
    }
    for (std::uint32_t& offset : pointers) offset += offsetof(Lists, args);
    pointers.insert(pointers.end(),
                    {offsetof(Lists, lists), offsetof(Lists, level_starts)});
    for (const sluice_reach& reach : ReachesOf(call_)) {
      if (reach.size == 0) continue;
      const Interval bytes = BytesOf(reach, reach.first, reach.last);
      remote.anchors.emplace_back(reach.base, bytes);
      remote.is_narrow |= reach.writes != 0 && (bytes.begin | reach.unit) % 4;
    }
  } catch (const std::bad_alloc&) {
    return false;
  }
  return SendToRanks(remote);
}

}  // namespace sluice::runtime
