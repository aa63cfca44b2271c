// What a device's driver must not disturb, and what a device cannot give.
#ifndef SLUICE_RUNTIME_BASE_PROGRAM_STATE_H_
#define SLUICE_RUNTIME_BASE_PROGRAM_STATE_H_

#include <link.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <functional>
#include <string_view>

#include "runtime/base/driver_name.h"
#include "runtime/call/footprint.h"

namespace sluice::runtime {

// Drivers start threads and install signal handlers. Threads that start while
// this lives take no signal of the program's, and its handlers come back.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();

 private:
  DriverName name_;
  sigset_t mask_;
  std::array<struct sigaction, 32> actions_;
};

// The dynamic string table, which holds the name of all that an object calls.
std::string_view DynamicNames(const dl_phdr_info& object);

// Visits each function that the object calls in another, with the slot that the
// loader puts its address in.
void ForEachImport(
    const dl_phdr_info& object,
    const std::function<void(std::string_view name, void** slot)>& visit);

// How many objects the process has ever loaded.
std::uint64_t CountLoads();

// Whether the program, or a library that it has loaded, calls a function that
// reads the floating-point flags. Devices keep none.
bool ReadsFloatFlags();

// The same for errno. The system's libraries are left out, since they read it
// only after a call of their own has failed.
bool ReadsErrno();

// Whether the function lies in the C++ library, or in the runtime's, a
// sanitizer's or `verify`'s stand-in for it.
bool IsInCxxLibrary(const void* function);

// Whether main has called pthread_exit, and only drivers' threads are left.
bool HaveProgramThreadsEnded();

// Empty if it cannot be found.
Interval StackOfThisThread();

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_PROGRAM_STATE_H_
