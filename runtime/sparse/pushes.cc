#include "runtime/sparse/pushes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <tuple>

#include "runtime/base/thread_state.h"

namespace sluice::runtime {
namespace {

using Change = Pushes::Change;
using Update = Pushes::Update;

// A fast core's, so that a slower one only stays further within the bandwidth.
constexpr std::uint64_t kWorkPerSecond = 4'000'000'000;

// The argument of both kernels.
struct View {
  struct Copy {
    std::size_t offset;
    std::size_t size;
    int merge;
    int element_size;
  };

  std::byte* At(long part, const Change& change) const {
    const Copy& copy = copies[change.copy];
    return room + (part * stride) + copy.offset +
           (std::size_t{change.element} * copy.element_size);
  }

  // Part number `parts` has what the program's memory holds.
  std::byte* room;
  void* entries;
  std::size_t entry_count;
  std::size_t stride;
  long parts;
  // The part that iteration 0 stands for.
  long first;
  std::array<Copy, Copies::kMaxCopies> copies;
};

View ViewOf(SparseCall& call, unsigned parts) {
  Copies& copies = call.copies();
  View view = {};
  view.room = copies.RoomOf(0);
  view.stride = copies.stride();
  view.parts = parts;
  for (int i = 0; i < call.sparse().copy_count; ++i) {
    const sluice_copy& copy = call.sparse().copies[i];
    view.copies[i] = {copies.OffsetOf(i),
                      copy.merge == SLUICE_DROP ? 0 : copy.size, copy.merge,
                      copy.element_size};
  }
  return view;
}

template <typename T>
T Load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// It is 0 for a change that a double would not hold, which waits for the merge.
template <typename T>
double Difference(T own, T base) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isfinite(own - base) ? own - base : 0;
  } else {
    const auto amount = static_cast<double>(
        static_cast<std::make_signed_t<T>>(static_cast<T>(own - base)));
    return std::abs(amount) < 0x1p46 ? amount : 0;
  }
}

template <typename T>
void AddTo(const std::byte* from, double amount, void* to) {
  T value = Load<T>(from);
  if constexpr (std::is_floating_point_v<T>) {
    value += static_cast<T>(amount);
  } else {
    value += static_cast<T>(static_cast<std::int64_t>(amount));
  }
  std::memcpy(to, &value, sizeof value);
}

bool IsLarger(const Change& a, const Change& b) {
  return std::tuple(-std::abs(a.amount), a.copy, a.element) <
         std::tuple(-std::abs(b.amount), b.copy, b.element);
}

// A part's changes are a heap, with the least on top.
void ChooseLargest(const void* raw, const long* lo, const long* hi) {
  const auto& view = *static_cast<const View*>(raw);
  for (long part = lo[0]; part < hi[0]; ++part) {
    const std::span largest(
        static_cast<Change*>(view.entries) + (part * view.entry_count),
        view.entry_count);
    std::ranges::fill(largest, Change());
    for (std::uint32_t copy = 0; copy < view.copies.size(); ++copy) {
      WithType(view.copies[copy], [&]<typename T>(T) {
        const std::size_t count = view.copies[copy].size / sizeof(T);
        for (Change change = {copy, 0, 0}; change.element < count;
             ++change.element) {
          change.amount = Difference(Load<T>(view.At(part, change)),
                                     Load<T>(view.At(view.parts, change)));
          if (change.amount == 0 || !IsLarger(change, largest[0])) continue;
          std::ranges::pop_heap(largest, IsLarger);
          largest.back() = change;
          std::ranges::push_heap(largest, IsLarger);
        }
      });
    }
  }
}

// A part that did not push an element keeps its own change to it.
void Absorb(const void* raw, const long* lo, const long* hi) {
  const auto& view = *static_cast<const View*>(raw);
  for (long part = view.first + lo[0]; part < view.first + hi[0]; ++part) {
    for (const Update& update :
         std::span(static_cast<Update*>(view.entries), view.entry_count)) {
      std::byte* const own = view.At(part, update.total);
      WithType(view.copies[update.total.copy], [&]<typename T>(T) {
        if (part == view.parts || (update.pushers >> part & 1U) != 0) {
          std::memcpy(own, &update.value, sizeof(T));
        } else {
          AddTo<T>(own, update.total.amount, own);
        }
      });
    }
  }
}

}  // namespace

Pushes::Pushes(SparseCall& call)
    : call_(call),
      choose_(Like(call.op(), ChooseLargest, 1)),
      absorb_(Like(call.op(), Absorb, 1)) {}

// Each rank receives every part's changes.
void Pushes::Prepare(const Schedule& schedule) {
  parts_ = schedule.parts;
  const double seconds = static_cast<double>(call_.work()) /
                         static_cast<double>(schedule.rounds() * parts_) /
                         kWorkPerSecond;
  const auto each = static_cast<std::size_t>(
      std::min(call_.settings().bandwidth * seconds / sizeof(Update),
               static_cast<double>(call_.copies().merged_bytes()) / 4) /
      parts_);
  changes_.resize(each * parts_);
  updates_.reserve(changes_.size());
}

void Pushes::Submit(RemoteCall& remote, bool is_spread) const {
  if (is_spread && SendToRanks(remote)) return;
  DrainThread();
  SubmitLocked(remote.op, remote.args, remote.extent, remote.work, this);
  DrainThread();
}

// Fills updates_, from the parts in order.
void Pushes::Combine() {
  const SavedState state;
  const View view = ViewOf(call_, parts_);
  const std::size_t each = changes_.size() / parts_;
  updates_.clear();
  for (std::size_t i = 0; i < changes_.size(); ++i) {
    if (changes_[i].amount != 0)
      updates_.push_back({changes_[i], 0, std::uint64_t{1} << (i / each)});
  }
  std::ranges::sort(updates_, {}, [](const Update& update) {
    return std::tuple(update.total.copy, update.total.element, update.pushers);
  });
  std::size_t count = 0;
  for (const Update& update : updates_) {
    Update* const last = count > 0 ? &updates_[count - 1] : nullptr;
    if (last != nullptr && last->total.copy == update.total.copy &&
        last->total.element == update.total.element) {
      last->total.amount += update.total.amount;
      last->pushers |= update.pushers;
    } else {
      updates_[count++] = update;
    }
  }
  updates_.resize(count);
  for (auto& [total, value, pushers] : updates_) {
    if (view.copies[total.copy].merge == SLUICE_AVERAGE_FLOATS)
      total.amount /= std::popcount(pushers);
    WithType(view.copies[total.copy], [&, &total = total,
                                       &value = value]<typename T>(T) {
      AddTo<T>(view.At(parts_, total), total.amount, &value);
      std::memcpy(std::bit_cast<T*>(call_.sparse().copies[total.copy].begin) +
                      total.element,
                  &value, sizeof(T));
    });
  }
}

void Pushes::Run(bool is_spread) {
  if (changes_.empty()) return;
  View view = ViewOf(call_, parts_);
  view.entries = changes_.data();
  view.entry_count = changes_.size() / parts_;
  const auto rooms = [&](long lo, long hi) {
    return BytesAt(view.room + (lo * view.stride), (hi - lo) * view.stride);
  };
  const auto call_of = [&](sluice_op& op, std::size_t work) -> RemoteCall {
    return {.op = op,
            .args = ArgsOf(view),
            .pointers = {offsetof(View, room), offsetof(View, entries)},
            .extent = parts_,
            .work = static_cast<double>(work),
            .list = {},
            .is_narrow = true};
  };
  RemoteCall choose = call_of(choose_, call_.copies().merged_bytes());
  choose.list = [&](long lo, long hi, Intervals& read, Intervals& written) {
    read = {rooms(lo, hi), rooms(parts_, parts_ + 1)};
    written = {BytesAt(&changes_[lo * view.entry_count],
                       (hi - lo) * view.entry_count * sizeof(Change))};
  };
  Submit(choose, is_spread);
  WaitFor(BytesAt(changes_.data(), changes_.size() * sizeof(Change)), false);
  WaitFor(rooms(parts_, parts_ + 1), false);
  WaitFor(BytesAt(updates_.data(), changes_.size() * sizeof(Update)), true);
  call_.copies().AwaitOriginals();
  Combine();
  if (updates_.empty()) return;

  view.entries = updates_.data();
  view.entry_count = updates_.size();
  RemoteCall absorb = call_of(absorb_, 16 * updates_.size() * parts_);
  absorb.list = [&](long lo, long hi, Intervals& read, Intervals& written) {
    read = {BytesAt(updates_.data(), updates_.size() * sizeof(Update))};
    written = {rooms(view.first + lo, view.first + hi)};
  };
  Submit(absorb, is_spread);
  view.first = parts_;
  absorb.extent = 1;
  absorb.is_everywhere = true;
  Submit(absorb, is_spread);
}

}  // namespace sluice::runtime
