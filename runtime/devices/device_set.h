// Opening a device and building a kernel are slow, so each is done once for the
// process, when it is first wanted. This holds the devices, their kernels and
// their measured costs. One thread at a time has the use of it.
#ifndef SLUICE_RUNTIME_DEVICES_DEVICE_SET_H_
#define SLUICE_RUNTIME_DEVICES_DEVICE_SET_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "placement/devices/cost_book.h"
#include "placement/devices/given_plan.h"
#include "placement/devices/placer.h"
#include "runtime/base/options.h"
#include "runtime/devices/device.h"
#include "runtime/memory/constant_files.h"

namespace sluice::runtime {

class DeviceSet {
 public:
  using Backends = placement::ByDevice<const Backend*>;
  static constexpr Backends kBackends = {nullptr, &kOpenCl, &kCuda};

  // The options outlive it.
  explicit DeviceSet(const Options& options,
                     const Backends& backends = kBackends)
      : options_(options), backends_(backends) {}

  // Reads the plan and the cost file, and looks for each device. A device that
  // the cost file knows starts only when it is first wanted. Returns a problem.
  std::optional<std::string> Start();
  // Writes the cost file. Does nothing if another thread has the use of it.
  void Save(bool is_claimed_by_caller);

  bool Claim() { return !claimed_.exchange(true); }
  void Release() { claimed_ = false; }

  bool offers(int device) const { return (offered_ >> device & 1U) != 0; }
  const Options& options() const { return options_; }
  ConstantFiles& constant_files() { return constant_files_; }
  placement::CostBook& book() { return book_; }
  placement::GivenPlan* plan() { return plan_ ? &*plan_ : nullptr; }

  // `hash` is that of the code's source.
  placement::Placer::Readiness ReadinessOf(int device,
                                           const sluice_device_code& code,
                                           std::uint64_t hash) const;
  // Starts the device and builds the kernel, if need be. Null if either fails.
  DeviceKernel KernelFor(int device, const sluice_device_code& code,
                         std::uint64_t hash, const sluice_op& op);
  Device& device(int index) { return *devices_[index]; }

 private:
  std::optional<std::string> ReadPlan();
  void ReadCosts();
  std::optional<std::string> Open(int device);
  bool CanRun(int device, const sluice_device_code& code) const;

  const Options& options_;
  const Backends backends_;
  unsigned offered_ = 0;
  bool reads_flags_ = false;
  std::atomic<bool> claimed_ = false;
  std::string costs_path_;  // Empty if none is kept.
  ConstantFiles constant_files_;
  placement::CostBook book_;
  std::optional<placement::GivenPlan> plan_;
  placement::ByDevice<std::unique_ptr<Device>> devices_;
  placement::ByDevice<std::unordered_map<std::uint64_t, DeviceKernel>> kernels_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_DEVICE_SET_H_
