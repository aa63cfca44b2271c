// What has been measured of each kernel, by shape and device, and of each
// device and its link. It is kept between runs.
#ifndef SLUICE_PLACEMENT_DEVICES_COST_BOOK_H_
#define SLUICE_PLACEMENT_DEVICES_COST_BOOK_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "placement/plan/problem.h"

namespace sluice::placement {

inline constexpr int kCpu = 0;
inline constexpr auto kDeviceKinds =
    std::to_array<std::string_view>({"cpu", "opencl", "cuda"});
inline constexpr int kDevices = kDeviceKinds.size();

template <typename T>
using ByDevice = std::array<T, kDevices>;

// The first sample pays for compiling and for cold memory, so the second
// replaces it. After that it falls quickly and rises slowly, since noise only
// adds time.
struct Measured {
  void Add(double sample) {
    if (samples < 2) {
      value = sample;
    } else {
      value += sample < value ? (sample - value) / 2
                              : (std::min(sample, 2 * value) - value) / 8;
    }
    samples = std::min(samples + 1, 1 << 20);
  }
  bool known() const { return samples >= 2; }
  double Or(double guess) const { return known() ? value : guess; }

  double value = 0;
  int samples = 0;
};

struct ShapeCosts {
  // Seconds for each unit of work.
  ByDevice<Measured> rates;
  // In all runs, and in the previous one that had any.
  double calls = 0;
  double calls_last_run = 0;

  // The rest lasts for one run.
  double calls_now = 0;
  ByDevice<int> trials = {};
  // Whether the host was the next to need what its latest call wrote.
  bool returns = true;
};

struct DeviceCosts {
  Link link() const {
    return {.latency = latency.Or(2e-5),
            .seconds_per_byte = per_byte.Or(2e-10)};
  }

  // Another name means another device, of which nothing is known.
  std::string name;
  // It is the CPU under another name, so it adds nothing by running beside it.
  bool shares_cpus = false;
  double open_seconds = 0.2;
  double build_seconds = 0.3;
  Measured latency;
  Measured per_byte;
};

struct CostBook {
  // A file keeps the shapes that have been called most.
  static constexpr std::size_t kMaxShapes = 4096;

  // Forgets the device if it had another name.
  void Name(int device, const std::string& name);

  ByDevice<DeviceCosts> devices;
  std::unordered_map<std::uint64_t, ShapeCosts> shapes;
};

std::string CostFileText(const CostBook& book);

// Nothing if the text is corrupt. `is_newer` says that a later release wrote
// it.
std::optional<CostBook> ParseCostFile(std::string_view text, bool& is_newer);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_DEVICES_COST_BOOK_H_
