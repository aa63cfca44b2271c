// Device drivers write files of their own, which `sluice verify` must not take
// for the program's. So a thread bears this name while it works for a driver,
// and so do the threads that the driver starts.
#ifndef SLUICE_RUNTIME_BASE_DRIVER_NAME_H_
#define SLUICE_RUNTIME_BASE_DRIVER_NAME_H_

#include <sys/prctl.h>

#include <array>
#include <optional>
#include <string_view>

#include "runtime/base/other_threads.h"

namespace sluice::runtime {

class DriverName {
 public:
  static constexpr const char* kName = "sluice-driver";

  DriverName() {
    if (!IsRuntimeThread(own_.data())) borrowed_.emplace();
    prctl(PR_SET_NAME, kName);
  }
  DriverName(const DriverName&) = delete;
  DriverName& operator=(const DriverName&) = delete;
  ~DriverName() { prctl(PR_SET_NAME, own_.data()); }

  static bool IsOnThisThread() {
    return std::string_view(Current().data()) == kName;
  }

 private:
  using Name = std::array<char, 16>;

  static Name Current() {
    Name name = {};
    prctl(PR_GET_NAME, name.data());
    return name;
  }

  const Name own_ = Current();
  std::optional<BorrowedName> borrowed_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_DRIVER_NAME_H_
