#include "runtime/devices/router.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "nic/base/clock.h"
#include "placement/cpu/cost_model.h"
#include "runtime/base/other_threads.h"
#include "runtime/base/own_stack.h"
#include "runtime/memory/pieces.h"
#include "runtime/memory/shortfall.h"

namespace sluice::runtime {
namespace {

using placement::kCpu;
using placement::kDevices;
using Readiness = placement::Placer::Readiness;

// Less work than this takes less time than a device needs to start it.
constexpr double kLeastOffered = 1 << 16;
// An op whose bits differ on a GPU goes there by its size alone, so that the
// bits repeat.
constexpr double kLeastDiffering = 1 << 24;
// The host reads results a word at a time, and each transfer has a latency.
constexpr std::uintptr_t kReadAhead = 256 << 10;

// Whether different rows are apart wherever the call writes.
bool IsDivisible(std::span<const Access> accesses,
                 const placement::Point& extent) {
  const placement::Box row = {.lo = {}, .hi = {1, extent[1], extent[2]}};
  return extent[0] > 1 && std::ranges::all_of(accesses, [&](const Access& own) {
           return !own.writes ||
                  std::ranges::all_of(accesses, [&](const Access& other) {
                    const Interval bytes =
                        Hull(own.Touched(row), other.Touched(row));
                    return !own.bounds.Overlaps(other.bounds) ||
                           (own.step[0] == other.step[0] &&
                            bytes.end - bytes.begin <=
                                static_cast<std::uintptr_t>(
                                    std::abs(own.step[0])));
                  });
         });
}

}  // namespace

Router::Router(DeviceSet& devices, Window& window, Recorder& recorder,
               int cores, std::mt19937_64* stress)
    : devices_(devices),
      window_(window),
      recorder_(recorder),
      cores_(cores),
      stress_(stress),
      stack_(StackOfThisThread()),
      placer_(devices.book()) {}

bool Router::is_active() const {
  return placer_.is_watching() ||
         (!is_asleep_ && std::ranges::any_of(mirrors_, [](auto& mirror) {
           return mirror && !mirror->valid().empty();
         }));
}

void Router::Wake() {
  is_asleep_ = false;
  const std::vector<ConstantFiles::Version> before = std::move(constants_);
  devices_.constant_files().Look(constants_);
  for (const ConstantFiles::Version& version : before) {
    if (std::ranges::count(constants_, version) == 0)
      Reclaim(version.bytes, true);
  }
}

bool Router::Wants(const Request& request, DeviceSet& devices) {
  if (devices.plan() != nullptr) return true;
  const bool takes_any = devices.options().stress_seed || !devices.offers(kCpu);
  return request.extras.device_code != nullptr &&
         (takes_any || !IsBelow(request.call.work, kLeastOffered));
}

Router::Known& Router::KnownOf(const Request& request, const OpRecord& record) {
  const auto [entry, is_new] = known_.try_emplace(&record);
  if (!is_new) return entry->second;
  const sluice_op& op = request.op;
  const sluice_device_code* code = request.extras.device_code;
  const std::hash<std::string_view> hash;
  entry->second.hash =
      code != nullptr ? hash(code->source) : hash(op.function) + op.line;
  if (devices_.plan() != nullptr)
    entry->second.site = devices_.plan()->Find(op.file, op.function, op.line);
  return entry->second;
}

bool Router::IsMovable(const Request& request, const FloatState& floats) const {
  const sluice_device_code* code = request.extras.device_code;
  const std::uintptr_t frame = sluice_program_frame();
  return code != nullptr && floats.has_default_modes() &&
         request.call.span_count <= kMaxAccesses &&
         (2 * code->parameter_count) + (2 * placement::kMaxDims) <=
             Launch::kMaxSlots &&
         stack_.Contains({frame, frame});
}

placement::Placer::Call Router::Describe(const Request& request,
                                         std::span<const Access> accesses,
                                         const Known& known, bool is_movable) {
  placement::Placer::Call call = {
      .key =
          known.hash + (placement::ShapeKey(request.call.work, request.space) *
                        0x9e3779b97f4a7c15),
      .work = request.call.work,
      .touches = std::span(touches_).first(accesses.size())};
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    const Interval& bytes = accesses[i].bounds;
    touches_[i] = {bytes.begin, bytes.end, accesses[i].writes};
    is_movable &= bytes.end <= Mirror::kAddressLimit;
    for (int d = 1; d < kDevices; ++d) {
      const std::uintptr_t held =
          mirrors_[d] ? mirrors_[d]->valid().CountIn(bytes) : 0;
      call.missing[d] += static_cast<double>(bytes.end - bytes.begin - held);
      if (held > 0)
        call.missing[kCpu] +=
            static_cast<double>(mirrors_[d]->dirty().CountIn(bytes));
    }
  }
  for (int d = 1; d < kDevices && is_movable; ++d)
    call.readiness[d] =
        devices_.ReadinessOf(d, *request.extras.device_code, known.hash);
  call.is_divisible = is_movable && IsDivisible(accesses, request.space.extent);
  return call;
}

// The route that a given plan, exactness or stress dictates. Its device is -1
// if measured costs are to decide.
Router::Route Router::Dictate(const Request& request,
                              const placement::Placer::Call& call,
                              Known& known) {
  const std::int64_t rows = request.space.extent[0];
  const auto to = [&](int device) -> Route {
    if (call.readiness[device] == Readiness::kUnable) return {kCpu, rows};
    return {device, 0};
  };
  if (devices_.plan() != nullptr)
    return to(known.site != nullptr ? known.site->Next() : kCpu);
  const sluice_device_code* code = request.extras.device_code;
  const bool differs = code != nullptr && (code->traits & SLUICE_DIFFERS) != 0;
  int last = kDevices - 1;
  while (last > kCpu && call.readiness[last] == Readiness::kUnable) --last;
  if (differs) {
    const bool goes =
        !devices_.offers(kCpu) || (request.call.work >= kLeastDiffering &&
                                   !devices_.book().devices[last].shares_cpus);
    return to(goes ? last : kCpu);
  }
  if (stress_ == nullptr) {
    if (IsBelow(request.call.work, kLeastWork)) return to(kCpu);
    return devices_.offers(kCpu) ? Route{-1, 0} : to(last);
  }
  const auto device = static_cast<int>((*stress_)() % kDevices);
  Route route = to(device != kCpu && devices_.offers(device) ? device : last);
  if (!devices_.offers(kCpu) || route.device == kCpu) return route;
  if (call.is_divisible)
    route.cpu_rows = static_cast<std::int64_t>((*stress_)() % rows);
  return device == kCpu ? to(kCpu) : route;
}

Router::Route Router::Choose(const Request& request,
                             std::span<const Access> accesses,
                             const FloatState& floats, OpNotes& notes) {
  if (is_asleep_) Wake();
  Known& known = KnownOf(request, *notes.record);
  const placement::Placer::Call call =
      Describe(request, accesses, known, IsMovable(request, floats));
  Route route = Dictate(request, call, known);
  notes.work = call.work;
  if (route.device < 0) {
    const placement::Placer::Choice choice =
        placer_.Place(call, static_cast<double>(nic::Now()) / 1e9);
    const std::int64_t rows = request.space.extent[0];
    const std::int64_t grain = request.space.grain[0];
    const auto share =
        static_cast<std::int64_t>(static_cast<double>(rows) * choice.cpu_share);
    route = {choice.device,
             choice.device == kCpu ? rows : share / grain * grain};
    notes.rate = choice.rate;
  } else if (IsBelow(call.work, kLeastWork)) {
    for (const placement::Touch& touch : call.touches)
      placer_.HostTouched(touch);
  } else if (stress_ == nullptr) {
    notes.rate = &devices_.book().shapes[call.key].rates[route.device];
  }
  const auto& shapes = devices_.book().shapes;
  if (notes.call >= 0 && shapes.contains(call.key)) {
    for (int d = 0; d < kDevices; ++d) {
      const placement::Measured& rate = shapes.at(call.key).rates[d];
      if (rate.known())
        recorder_.AddKnownCost(notes.call, d, rate.value * call.work);
    }
  }
  return route;
}

void Router::FindReach(const Request& request, std::span<const Access> accesses,
                       const placement::Box& box, Reach& reach) {
  const sluice_device_code& code = *request.extras.device_code;
  std::array<bool, Launch::kMaxSlots> writes = {};
  for (int span = 0, next = 0; span < request.call.span_count; ++span) {
    if (request.call.spans[span].begin == request.call.spans[span].end)
      continue;
    const Access& access = accesses[next++];
    const Interval bytes = access.Touched(box);
    Interval& hull = reach.by_parameter[code.span_parameters[span]];
    hull = hull.end == 0 ? bytes : Hull(hull, bytes);
    writes[code.span_parameters[span]] |= access.writes;
  }
  std::size_t count = 0;
  for (int i = 0; i < code.parameter_count; ++i) {
    if (reach.by_parameter[i].end != 0)
      reach.room[count++] = {reach.by_parameter[i], writes[i]};
  }
  reach.ranges = DeviceMemory::Join(std::span(reach.room).first(count));
}

// Fills pieces_. False if one of them is still too large.
bool Router::CutToFit(const Request& request, std::span<const Access> accesses,
                      const placement::Box& box, const DeviceMemory& memory,
                      Known& known) {
  pieces_.clear();
  std::uint64_t most = 0;
  ForEachPiece(
      box, request.space.grain,
      {.wanted = memory.piece_size(), .most = memory.budget()},
      [&](const placement::Box& piece) {
        Reach reach;
        FindReach(request, accesses, piece, reach);
        return DeviceMemory::Needs(reach.ranges);
      },
      [&](const placement::Box& piece, std::uint64_t needs) {
        pieces_.push_back(piece);
        most = std::max(most, needs);
      });
  if (most <= memory.budget()) return true;
  if (devices_.options().device_memory &&
      !std::exchange(known.is_said_too_large, true))
    SayShortfall(request.op, "--device-memory", most, "runs on the CPU");
  return false;
}

// Gives each pointer a buffer that holds all its spans.
bool Router::Bind(const Request& request, const Reach& reach, Mirror& mirror,
                  Launch& launch) {
  const sluice_device_code& code = *request.extras.device_code;
  if (reach.ranges.empty() || !mirror.Reserve(reach.ranges)) return false;
  for (int i = 0; i < code.parameter_count; ++i) {
    const sluice_parameter& parameter = code.parameters[i];
    std::uint64_t value = request.ValueOf(parameter);
    if (parameter.alignment != 0) {
      if (value % parameter.alignment != 0) return false;
      const Interval& bytes = reach.by_parameter[i];
      const DeviceMemory::Segment& segment = mirror.memory().SegmentAt(
          (bytes.end == 0 ? reach.ranges[0].bytes : bytes).begin);
      launch.slots[launch.slot_count++] = segment.buffer.handle;
      value = value == 0       ? kNullOffset
              : bytes.end == 0 ? 0
                               : value - segment.origin;
    }
    launch.slots[launch.slot_count++] = value;
  }
  return true;
}

bool Router::Submit(const Request& request, const Route& route,
                    const OpNotes& notes, const FloatState& floats) {
  const sluice_device_code& code = *request.extras.device_code;
  const int d = route.device;
  DeviceCall call = {};
  Known& known = known_.at(notes.record);
  call.launch.kernel = devices_.KernelFor(d, code, known.hash, request.op);
  if (call.launch.kernel == nullptr) return false;
  call.device = &devices_.device(d);
  if (!mirrors_[d]) {
    mirrors_[d] = std::make_unique<Mirror>(
        d, *call.device, devices_.book().devices[d], window_, cores_,
        devices_.options(), recorder_.cache());
  }
  Mirror& mirror = *mirrors_[d];
  const placement::Box box = {.lo = {route.cpu_rows, 0, 0},
                              .hi = request.space.extent};
  std::array<Access, kMaxAccesses> storage;
  const std::span<Access> accesses =
      ReadAccesses(request.call, box.hi, storage);
  if (!CutToFit(request, accesses, box, mirror.memory(), known)) return false;

  OpNotes own = notes;
  own.work /= static_cast<double>(pieces_.size());
  for (const placement::Box& piece : pieces_) {
    for (Access& access : accesses) access.bounds = access.Touched(piece);
    Reach reach;
    FindReach(request, accesses, piece, reach);
    call.launch.slot_count = 0;
    PlanGrid(code, request.op.dims, piece, call.launch);
    if (Bind(request, reach, mirror, call.launch)) {
      for (const Access& access : accesses) {
        Reclaim(access.bounds, access.writes, d);
        mirror.Fetch(access.bounds);
      }
      mirror.Run(call, accesses, code.store_size, own, floats);
    } else if (&piece == pieces_.data()) {
      return false;
    } else {
      RunOnHost(request, accesses, piece, own, floats);
    }
    own.errno_before = kErrnoUnset;
  }
  // New frames write to the stack without telling the runtime.
  mirror.Invalidate(stack_);
  return true;
}

void Router::RunOnHost(const Request& request, std::span<const Access> accesses,
                       const placement::Box& box, OpNotes notes,
                       const FloatState& floats) {
  for (const Access& access : accesses) Reclaim(access.bounds, access.writes);
  notes.rate = nullptr;
  const int core = 0;
  window_.Submit({.kernel = request.op.kernel,
                  .args = request.args(),
                  .extent = request.space.extent,
                  .accesses = accesses,
                  .boxes = std::span(&box, 1),
                  .cores = std::span(&core, 1),
                  .floats = floats,
                  .notes = notes,
                  .is_part = true});
}

bool Router::Holds(const Interval& bytes, bool writes) const {
  return std::ranges::any_of(mirrors_, [&](auto& mirror) {
    return mirror &&
           (writes ? mirror->valid() : mirror->dirty()).Overlaps(bytes);
  });
}

void Router::NoteHostTouch(const Interval& bytes, bool writes) {
  placer_.HostTouched({bytes.begin, bytes.end, writes});
}

void Router::Reclaim(const Interval& bytes, bool writes, int except) {
  for (int d = 1; d < kDevices; ++d) {
    if (d == except || !mirrors_[d]) continue;
    if (mirrors_[d]->dirty().Overlaps(bytes)) {
      const bool is_short = bytes.end - bytes.begin < kReadAhead &&
                            bytes.end <= Mirror::kAddressLimit &&
                            stress_ == nullptr;
      mirrors_[d]->WriteBack(
          {bytes.begin, is_short ? bytes.begin + kReadAhead : bytes.end});
    }
    if (writes) mirrors_[d]->Invalidate(bytes);
  }
}

void Router::ReclaimAll() {
  IntervalSet constant;
  for (const auto& version : constants_) constant.Add(version.bytes);
  constant.ForEachGap(kAllMemory,
                      [&](const Interval& gap) { Reclaim(gap, true); });
  is_asleep_ = true;
  placer_.Drained();
}

}  // namespace sluice::runtime
