// JBSRQ's bound n, from measurements. A core must hold enough requests to stay
// busy while its completion travels to the scheduler and the next request
// travels back. Any more only wait behind a slow one.
#ifndef SLUICE_NIC_CORE_ADAPTIVE_BOUND_H_
#define SLUICE_NIC_CORE_ADAPTIVE_BOUND_H_

#include <algorithm>

#include "nic/core/balancer.h"
#include "nic/core/types.h"

namespace sluice::nic {

class AdaptiveBound {
 public:
  // Takes one request's feedback delay and its time on the core. Returns
  // whether the bound has been worked out anew.
  bool Add(Nanos delay, Nanos service) {
    // A stall of the whole machine says nothing about the link.
    delays_ += std::clamp<Nanos>(delay, 0, kLongestDelay);
    services_ += service;
    if (++samples_ % kSamplesPerStep != 0) return false;
    const Nanos work = std::max<Nanos>(services_, 1);
    bound_ = static_cast<int>(
        std::min<Nanos>(1 + (delays_ + work - 1) / work, Balancer::kMaxBound));
    delays_ -= (delays_ + kMemory - 1) / kMemory;
    services_ -= services_ / kMemory;
    return true;
  }

  // 1 + the mean delay over the mean service time, rounded up.
  int bound() const { return bound_; }

 private:
  static constexpr Nanos kLongestDelay = 200'000;
  static constexpr unsigned kSamplesPerStep = 64;
  static constexpr Nanos kMemory = 16;  // In steps.

  Nanos delays_ = 0;
  Nanos services_ = 0;
  unsigned samples_ = 0;
  int bound_ = 2;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_ADAPTIVE_BOUND_H_
