// Runs one thread's calls on OpenCL or CUDA devices, where that should be
// faster. It chooses the device, and keeps the host's memory and the devices'
// coherent. Whatever submits to the window may wait as the window does.
#ifndef SLUICE_RUNTIME_DEVICES_ROUTER_H_
#define SLUICE_RUNTIME_DEVICES_ROUTER_H_

#include <memory>
#include <random>
#include <span>
#include <unordered_map>
#include <vector>

#include "placement/devices/placer.h"
#include "runtime/call/request.h"
#include "runtime/devices/device_set.h"
#include "runtime/devices/mirror.h"
#include "runtime/window/remote_memory.h"
#include "runtime/window/window.h"

namespace sluice::runtime {

class Router final : public RemoteMemory {
 public:
  struct Route {
    int device = placement::kCpu;
    // The CPU runs this many of the first rows, and the device the rest.
    std::int64_t cpu_rows = 0;
  };

  // Requires the use of `devices`. With `stress`, routes are random.
  Router(DeviceSet& devices, Window& window, Recorder& recorder, int cores,
         std::mt19937_64* stress);

  bool is_active() const override;
  // While it is not active: whether the call is worth passing to Choose.
  static bool Wants(const Request& request, DeviceSet& devices);

  // Sets where the call's time is wanted, in `notes`.
  Route Choose(const Request& request, std::span<const Access> accesses,
               const FloatState& floats, OpNotes& notes);
  // False if the device cannot take its rows after all.
  bool Submit(const Request& request, const Route& route, const OpNotes& notes,
              const FloatState& floats);

  void NoteHostTouch(const Interval& bytes, bool writes) override;
  bool Holds(const Interval& bytes, bool writes) const override;
  bool ShouldReclaimAll(unsigned touches) const override {
    return touches % kMostTouches == 0;
  }
  void Reclaim(const Interval& bytes, bool writes) override {
    Reclaim(bytes, writes, placement::kCpu);
  }
  // Only copies of constant files outlast it.
  void ReclaimAll() override;

 private:
  static constexpr unsigned kMostTouches = 1 << 14;

  // What stays the same for all calls of an op.
  struct Known {
    std::uint64_t hash = 0;
    placement::GivenPlan::Site* site = nullptr;
    bool is_said_too_large = false;
  };
  // The bytes of a box that each of a kernel's pointers leads to.
  struct Reach {
    std::array<Interval, Launch::kMaxSlots> by_parameter = {};
    std::array<DeviceMemory::Range, Launch::kMaxSlots> room;
    std::span<const DeviceMemory::Range> ranges;
  };

  Known& KnownOf(const Request& request, const OpRecord& record);
  bool IsMovable(const Request& request, const FloatState& floats) const;
  placement::Placer::Call Describe(const Request& request,
                                   std::span<const Access> accesses,
                                   const Known& known, bool is_movable);
  Route Dictate(const Request& request, const placement::Placer::Call& call,
                Known& known);
  void Wake();
  void Reclaim(const Interval& bytes, bool writes, int except);
  static void FindReach(const Request& request,
                        std::span<const Access> accesses,
                        const placement::Box& box, Reach& reach);
  bool CutToFit(const Request& request, std::span<const Access> accesses,
                const placement::Box& box, const DeviceMemory& memory,
                Known& known);
  static bool Bind(const Request& request, const Reach& reach, Mirror& mirror,
                   Launch& launch);
  void RunOnHost(const Request& request, std::span<const Access> accesses,
                 const placement::Box& box, OpNotes notes,
                 const FloatState& floats);

  DeviceSet& devices_;
  Window& window_;
  Recorder& recorder_;
  const int cores_;
  std::mt19937_64* const stress_;
  const Interval stack_;
  placement::Placer placer_;
  placement::ByDevice<std::unique_ptr<Mirror>> mirrors_;
  std::unordered_map<const OpRecord*, Known> known_;
  std::array<placement::Touch, kMaxAccesses> touches_;
  std::vector<placement::Box> pieces_;
  // From a drain until the next call.
  bool is_asleep_ = true;
  // The versions of the constant files that the devices' copies were made from.
  std::vector<ConstantFiles::Version> constants_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_ROUTER_H_
