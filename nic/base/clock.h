// The clock of the programs that drive the scheduler in real time.
#ifndef SLUICE_NIC_BASE_CLOCK_H_
#define SLUICE_NIC_BASE_CLOCK_H_

#include <ctime>

#include "nic/core/types.h"

namespace sluice::nic {

inline Nanos ToNanos(const timespec& time) {
  return time.tv_sec * Nanos{1'000'000'000} + time.tv_nsec;
}

inline Nanos Now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return ToNanos(time);
}

}  // namespace sluice::nic

#endif  // SLUICE_NIC_BASE_CLOCK_H_
