// Latencies in bounded memory. The mean is exact, and a percentile is within
// 0.4%.
#ifndef SLUICE_NIC_LOAD_HISTOGRAM_H_
#define SLUICE_NIC_LOAD_HISTOGRAM_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "nic/core/types.h"

namespace sluice::nic {

class Histogram {
 public:
  void Add(Nanos latency) {
    const std::uint64_t value = std::max<Nanos>(latency, 0);
    ++buckets_[BucketOf(value)];
    ++count_;
    sum_ += static_cast<double>(value);
  }

  void Add(const Histogram& other) {
    for (std::size_t i = 0; i < buckets_.size(); ++i)
      buckets_[i] += other.buckets_[i];
    count_ += other.count_;
    sum_ += other.sum_;
  }

  // Leaves what has been added since `earlier` was a copy of this. If it never
  // was, this may change nothing.
  void Subtract(const Histogram& earlier) {
    if (!std::ranges::equal(buckets_, earlier.buckets_, std::greater_equal()))
      return;
    for (std::size_t i = 0; i < buckets_.size(); ++i)
      buckets_[i] -= earlier.buckets_[i];
    count_ -= earlier.count_;
    sum_ -= earlier.sum_;
  }

  std::uint64_t count() const { return count_; }
  std::uint64_t CountUpTo(Nanos latency) const {
    return std::reduce(buckets_.begin(),
                       buckets_.begin() + BucketOf(latency) + 1);
  }

  // These are in nanoseconds, and 0 if there are no samples.
  double Mean() const { return count_ == 0 ? 0 : sum_ / count_; }
  double Percentile(double percent) const {
    const double wanted = std::ceil(percent / 100 * count_);
    std::uint64_t seen = 0;
    for (int i = 0; count_ > 0 && i < std::ssize(buckets_); ++i) {
      seen += buckets_[i];
      if (seen == 0 || seen < wanted) continue;
      const int shift = std::max((i >> kBits) - 1, 0);
      return std::ldexp(i - (shift << kBits) + 0.5, shift) - 0.5;
    }
    return 0;
  }

 private:
  static constexpr int kBits = 7;  // An octave has 2^kBits buckets.

  static int BucketOf(std::uint64_t value) {
    const int shift =
        std::max(static_cast<int>(std::bit_width(value)) - kBits - 1, 0);
    return (shift << kBits) + static_cast<int>(value >> shift);
  }

  std::vector<std::uint64_t> buckets_ = std::vector<std::uint64_t>(64 << kBits);
  std::uint64_t count_ = 0;
  double sum_ = 0;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_LOAD_HISTOGRAM_H_
