// Device drivers and MPI start threads and install signal handlers, which would
// then get signals that are meant for the program. Threads that start while a
// SignalGuard lives take no signal, and the program's handlers come back when
// it ends.
#ifndef SLUICE_RUNTIME_DEVICES_SIGNAL_GUARD_H_
#define SLUICE_RUNTIME_DEVICES_SIGNAL_GUARD_H_

#include <array>
#include <csignal>

#include "runtime/base/driver_name.h"
#include "runtime/base/thread_state.h"

namespace sluice::runtime {

class SignalGuard {
 public:
  SignalGuard() {
    for (int number = 1; number < std::ssize(actions_); ++number)
      sigaction(number, nullptr, &actions_[number]);
  }
  ~SignalGuard() {
    for (int number = 1; number < std::ssize(actions_); ++number) {
      struct sigaction now = {};
      sigaction(number, nullptr, &now);
      if (now.sa_handler != actions_[number].sa_handler)
        sigaction(number, &actions_[number], nullptr);
    }
  }

 private:
  DriverName name_;
  BlockedSignals blocked_;
  std::array<struct sigaction, 32> actions_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_SIGNAL_GUARD_H_
