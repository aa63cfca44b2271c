// The clock of the programs that drive the scheduler in real time.
#ifndef SLUICE_NIC_CLOCK_H_
#define SLUICE_NIC_CLOCK_H_

#include <chrono>

#include "nic/core/types.h"

namespace sluice::nic {

inline Nanos Now() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CLOCK_H_
