// One service's two monitors. Each fires once, and then not until it is
// rearmed. Epochs end by the clock, so a service with no traffic is heard too.
#ifndef SLUICE_NIC_CORE_LOAD_MONITOR_H_
#define SLUICE_NIC_CORE_LOAD_MONITOR_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

namespace sluice::nic {

enum class Hint : std::uint8_t {
  // Fewer requests left the queue in an epoch than it held at the start.
  kCongested,
  // For kQuietEpochs, no request waited and some core of the service was idle.
  kScaleDown
};

class LoadMonitor {
 public:
  static constexpr int kQuietEpochs = 4;

  struct Load {
    std::uint64_t dispatched;  // Ever.
    std::uint32_t queued;
    int running;
  };

  void Rearm() { congestion_armed_ = scale_down_armed_ = true; }

  // Follows each round of dispatch.
  void Observe(const Load& load) {
    longest_queue_ = std::max(longest_queue_, load.queued);
    most_running_ = std::max(most_running_, load.running);
  }

  std::optional<Hint> EndEpoch(const Load& load, int cores) {
    Observe(load);
    const bool congested = load.dispatched - start_.dispatched < start_.queued;
    const bool quiet = longest_queue_ == 0 && most_running_ < cores;
    quiet_epochs_ = quiet ? quiet_epochs_ + 1 : 0;
    start_ = load;
    longest_queue_ = load.queued;
    most_running_ = load.running;
    if (congested && std::exchange(congestion_armed_, false))
      return Hint::kCongested;
    if (quiet_epochs_ < kQuietEpochs) return std::nullopt;
    quiet_epochs_ = 0;
    if (std::exchange(scale_down_armed_, false)) return Hint::kScaleDown;
    return std::nullopt;
  }

 private:
  Load start_ = {};
  std::uint32_t longest_queue_ = 0;
  int most_running_ = 0;
  int quiet_epochs_ = 0;
  bool congestion_armed_ = true;
  bool scale_down_armed_ = true;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_LOAD_MONITOR_H_
