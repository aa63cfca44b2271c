#include "runtime/cluster/cluster.h"

#include <algorithm>
#include <numeric>

#include "runtime/base/other_threads.h"
#include "runtime/base/own_stack.h"
#include "runtime/cluster/serve.h"
#include "runtime/memory/shortfall.h"

namespace sluice::runtime {
namespace {

using placement::kEverywhere;
using placement::kMaxDims;
using placement::kOnRoot;

// Less work than this takes less time than a few messages.
constexpr double kLeastOffered = 1 << 19;
// Following a touch takes about 100 ns, so this is 3% of the calls' time.
constexpr double kTouchesPerSecond = 3e5;
constexpr std::int64_t kMostPatience = 1 << 20;
constexpr std::int64_t kForcedPatience = 1 << 14;
constexpr std::uint64_t kTimedCalls = 3;
constexpr std::uint64_t kTimedEvery = 64;
// The host reads results a word at a time, and each transfer has a latency.
constexpr std::uintptr_t kWordBytes = 64;
constexpr std::uintptr_t kReadAhead = 32 << 10;
constexpr std::uintptr_t kWriteAhead = 4 << 10;

// Seconds: for a unit of a sparse loop's work, to pack and unpack a byte, and
// to plan the transfer of a run of bytes.
constexpr double kRemoteRate = 1.5e-10;
constexpr double kCopySeconds = 4e-10;
constexpr double kRunSeconds = 5e-7;

// Normalizes the bytes, and adds their bounds. Runs that are close share one.
void AddUses(Intervals& bytes, bool writes, std::vector<Job::Use>& uses) {
  constexpr std::uintptr_t kClose = 4096;
  constexpr std::size_t kManyUses = 32;
  Normalize(bytes);
  const std::size_t first = uses.size();
  for (const Interval& run : bytes) {
    const std::uintptr_t close =
        uses.size() - first < kManyUses ? kClose : kClose << 12;
    if (uses.size() > first && run.begin - uses.back().bounds.end < close) {
      uses.back().bounds.end = run.end;
    } else {
      uses.push_back({run, writes});
    }
  }
}

}  // namespace

Cluster::Cluster(const RankGroup& group, const Options& options,
                 Recorder& recorder, ConstantFiles& files)
    : group_(group),
      options_(options),
      root_computes_(options.devices == 1U << placement::kCpu),
      coordinator_(group, options, recorder, files),
      layouts_({group.progress->size(), group.link}) {
  recorder.cluster().ranks = group.progress->size();
  recorder.cluster().link = group.link;
}

bool Cluster::Wants(const Request& request) const {
  return request.extras.layout != nullptr && group_.members.size() > 1 &&
         (options_.stress_seed || !root_computes_ ||
          !IsBelow(request.call.work, kLeastOffered));
}

void Cluster::Attach(Window& window, int cores, std::mt19937_64* stress) {
  coordinator_.Attach(window, cores);
  cores_ = cores;
  stress_ = stress;
  stack_ = StackOfThisThread();
}

bool Cluster::CanMove(sluice_kernel kernel, bool is_inexact) const {
  const std::uintptr_t frame = sluice_program_frame();
  return group_.members.size() > 1 && !is_closed_ &&
         stack_.Contains({frame, frame}) && group_.code.NameOf(kernel) != 0 &&
         (!is_inexact || group_.has_equal_vectors);
}

bool Cluster::IsMovable(const Request& request) const {
  const sluice_device_code* layout = request.extras.layout;
  if (layout == nullptr ||
      !CanMove(request.op.kernel, (layout->traits & SLUICE_IS_INEXACT) != 0)) {
    return false;
  }
  for (int span = 0, next = 0; span < request.call.span_count; ++span) {
    if (request.call.spans[span].begin == request.call.spans[span].end)
      continue;
    const std::uintptr_t pointer =
        request.ValueOf(layout->parameters[layout->span_parameters[span]]);
    if (!coordinator_.image().Admits(pointer,
                                     patterns_[next++].access().bounds))
      return false;
  }
  return true;
}

void Cluster::Wake(double seconds) {
  if (!std::exchange(is_awake_, true)) {
    coordinator_.Wake();
    patience_ = 0;
  }
  patience_ = static_cast<std::int64_t>(std::min<double>(
      static_cast<double>(patience_) + (seconds * kTouchesPerSecond),
      kMostPatience));
  if (is_forced()) patience_ = std::max(patience_, kForcedPatience);
}

bool Cluster::Choose(const Request& request, OpNotes& notes) {
  const double work = std::max(request.call.work, 1.0);
  const placement::Point& extent = request.space.extent;
  kind_ = stress_ == nullptr && IsBelow(work, kLeastWork)
              ? nullptr
              : layouts_.Find(notes.record->index +
                              (placement::ShapeKey(work, request.space) *
                               0x9e3779b97f4a7c15));
  // The host's touches of a small call's bytes have been noted.
  if (kind_ == nullptr) return false;
  const double seconds = LayoutChooser::SecondsOf(*kind_, work, cores_);
  notes.work = work;
  ++kind_->calls;
  if (kind_->calls <= kTimedCalls || kind_->calls % kTimedEvery == 0)
    notes.rate = &kind_->rate;
  if (!is_awake_ && !is_forced() && !layouts_.IsLong(seconds)) return false;
  if (!is_forced() && layouts_.BacksOff(*kind_)) {
    patience_ = -1;
    return false;
  }
  Wake(seconds);

  patterns_ = ReadPatterns(request.call, request.extras.combs, extent);
  const bool is_movable = IsMovable(request);
  unsigned allowed = 0;
  if (is_movable) {
    allowed = (FindSplits(patterns_, extent) |
               (root_computes_ ? 1U << kEverywhere : 0)) &
              ~kind_->banned;
  }
  if (root_computes_ || allowed == 0) allowed |= 1U << kOnRoot;
  if (stress_ != nullptr) {
    layout_ = ChooseAtRandom(allowed | 1U << kOnRoot);
    return is_movable && (!root_computes_ || (*stress_)() % 4 != 0);
  }

  std::vector<placement::SpreadCall::Touch> touches;
  for (const Pattern& pattern : patterns_) {
    touches.push_back(pattern.Describe());
    touches.back().is_constant =
        coordinator_.IsConstant(pattern.access().bounds);
  }
  layout_ = layouts_.Choose(
      *kind_, {.seconds = seconds, .extent = extent, .allowed = allowed},
      touches);
  for (const Pattern& pattern : patterns_) {
    if (pattern.access().bounds.Overlaps(stack_))
      layouts_.NoteHostTouch(pattern.access().bounds, /*writes=*/true);
  }
  if (layout_ == kOnRoot && !root_computes_)
    layout_ = std::countr_zero(allowed);
  notes.record->layout = placement::NameOf(layout_, touches);
  return is_movable && (layout_ != kOnRoot || !root_computes_);
}

placement::Layout Cluster::ChooseAtRandom(unsigned allowed) {
  for (;;) {
    const auto layout = static_cast<int>((*stress_)() % (kOnRoot + 1));
    if ((allowed >> layout & 1U) != 0 &&
        (layout < kMaxDims || (*stress_)() % 2 == 0)) {
      return layout;
    }
  }
}

// A rank's range ignores the grain, so that ops with different grains still cut
// one array in the same places.
std::vector<Coordinator::Part> Cluster::Deal(const placement::Point& extent,
                                             double work) {
  const int ranks = group_.progress->size();
  const placement::Box whole = {.lo = {}, .hi = extent};
  if (layout_ == kOnRoot) {
    const auto other = stress_ == nullptr ? 0 : (*stress_)() % (ranks - 1);
    return {{.rank = 1 + static_cast<int>(other), .box = whole, .work = work}};
  }
  std::vector<std::int64_t> shares;
  shares.reserve(ranks);
  for (const RankGroup::Member& member : group_.members)
    shares.push_back(stress_ == nullptr ? member.cores : 1 + (*stress_)() % 4);
  if (!root_computes_) shares[0] = 0;
  std::partial_sum(shares.begin(), shares.end(), shares.begin());
  const std::int64_t total = shares.back();
  std::vector<Coordinator::Part> parts;
  std::int64_t done = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    Coordinator::Part part = {.rank = rank, .box = whole, .work = work};
    if (layout_ != kEverywhere) {
      const std::int64_t length = extent[layout_];
      const std::int64_t end = (length / total * shares[rank]) +
                               (length % total * shares[rank] / total);
      if (end == done) continue;
      part.work *=
          static_cast<double>(end - done) / static_cast<double>(length);
      part.box.lo[layout_] = std::exchange(done, end);
      part.box.hi[layout_] = end;
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

Job Cluster::MakeJob(const Request& request, bool& is_narrow) const {
  const sluice_device_code& layout = *request.extras.layout;
  Job job;
  job.head.grain = request.space.grain;
  job.head.kernels[0] = group_.code.NameOf(request.op.kernel);
  for (int i = 1; i < request.variants(); ++i)
    job.head.kernels[i] = group_.code.NameOf(request.extras.variants[i - 1]);
  job.args.assign(request.args().begin(), request.args().end());
  is_narrow = layout.store_size < 4;
  for (const sluice_parameter& parameter :
       std::span(layout.parameters, layout.parameter_count)) {
    if (parameter.alignment == 0) continue;
    job.pointers.push_back(parameter.offset);
    is_narrow |= request.ValueOf(parameter) % parameter.alignment != 0;
  }
  return job;
}

bool Cluster::Submit(const Request& request, const OpNotes& notes,
                     const FloatState& floats) {
  Coordinator::Call call = {.job = {},
                            .parts = Deal(request.space.extent, notes.work),
                            .is_everywhere = layout_ == kEverywhere,
                            .notes = notes};
  call.job = MakeJob(request, call.is_narrow);
  call.job.head.floats = floats;
  call.notes.rate = &kind_->rate;
  for (Coordinator::Part& part : call.parts) {
    for (const Pattern& pattern : patterns_) {
      const Access& access = pattern.access();
      pattern.List(part.box, access.writes ? part.written : part.touched);
      part.uses.push_back({access.Touched(part.box), access.writes});
    }
  }
  if (Coordinate(call, request.op)) return true;
  if (stress_ == nullptr) kind_->banned |= 1U << layout_;
  return false;
}

bool Cluster::Coordinate(Coordinator::Call& call, const sluice_op& op) {
  bool uses_stack = false;
  for (Coordinator::Part& part : call.parts) {
    part.touched.insert(part.touched.end(), part.written.begin(),
                        part.written.end());
    for (const Job::Use& use : part.uses)
      uses_stack |= use.bounds.Overlaps(stack_);
  }
  const Coordinator::Outcome outcome = coordinator_.Submit(call);
  if (outcome == Coordinator::Outcome::kTooLarge && options_.device_memory &&
      said_too_large_.insert(&op).second) {
    SayShortfall(op, "--device-memory", coordinator_.shortfall(),
                 "runs on rank 0");
  }
  if (outcome != Coordinator::Outcome::kSubmitted) return false;
  // New frames write to the stack without telling the runtime.
  if (uses_stack) coordinator_.Reclaim(stack_, /*writes=*/true);
  return true;
}

// At worst, all that a part writes must come to it and go on.
bool Cluster::Pays(const Coordinator::Call& call, double seconds) const {
  const Intervals& written = call.parts.back().written;
  const double moving =
      (4 * group_.link.latency) +
      (static_cast<double>(CountBytes(written)) *
       (group_.link.seconds_per_byte + kCopySeconds)) +
      (static_cast<double>(written.size() * call.parts.size()) * kRunSeconds);
  return layouts_.IsLong(seconds) &&
         moving + (seconds / static_cast<double>(call.parts.size())) < seconds;
}

bool Cluster::Send(const RemoteCall& remote, const OpNotes& notes,
                   const FloatState& floats) {
  const sluice_kernel kernel =
      remote.inner != nullptr ? remote.inner : remote.op.kernel;
  if (!CanMove(kernel, remote.is_inexact) ||
      !std::ranges::all_of(remote.anchors, [&](const auto& anchor) {
        return coordinator_.image().Admits(anchor.first, anchor.second);
      })) {
    return false;
  }
  layout_ = remote.is_everywhere ? kEverywhere : 0;
  Coordinator::Call call = {
      .job = {.head = {.kernels = {group_.code.NameOf(remote.op.kernel)},
                       .inner = group_.code.NameOf(remote.inner),
                       .floats = floats},
              .args = {remote.args.begin(), remote.args.end()},
              .pointers = remote.pointers,
              .uses = {}},
      .parts = Deal({remote.extent, 1, 1}, std::max(remote.work, 1.0)),
      .is_everywhere = remote.is_everywhere,
      .is_narrow = remote.is_narrow,
      .notes = notes};
  for (Coordinator::Part& part : call.parts) {
    remote.list(part.box.lo[0], part.box.hi[0], part.touched, part.written);
    AddUses(part.touched, /*writes=*/false, part.uses);
    AddUses(part.written, /*writes=*/true, part.uses);
  }
  const double seconds = remote.work * kRemoteRate / cores_;
  if (remote.is_optional && !is_forced() && !Pays(call, seconds)) return false;
  Wake(seconds);
  return Coordinate(call, remote.op);
}

void Cluster::NoteHostTouch(const Interval& bytes, bool writes) {
  if (!is_awake_) return;
  --patience_;
  layouts_.NoteHostTouch(bytes, writes);
}

void Cluster::Reclaim(const Interval& bytes, bool writes) {
  Interval wider = bytes;
  if (bytes.end - bytes.begin <= kWordBytes && stress_ == nullptr)
    wider.end =
        std::max(bytes.end, bytes.begin + (writes ? kWriteAhead : kReadAhead));
  coordinator_.Reclaim(wider, writes);
}

void Cluster::ReclaimAll() {
  if (!std::exchange(is_awake_, false)) return;
  coordinator_.Drain();
  layouts_.NoteDrain();
}

void Cluster::Close() {
  if (!is_closed_.exchange(true)) Dismiss(group_);
}

}  // namespace sluice::runtime
