// A thread bears this name while it works for a device's driver, and so do the
// threads that the driver starts. `sluice verify` thus knows that the files
// they write are not the program's.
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
    if (!IsRuntimeThread(own_.data())) disguise_.emplace();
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
  std::optional<Disguise> disguise_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_DRIVER_NAME_H_
