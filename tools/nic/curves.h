// Latency against load, measured or simulated, as a table, CSV, JSON or a
// chart.
#ifndef SLUICE_TOOLS_NIC_CURVES_H_
#define SLUICE_TOOLS_NIC_CURVES_H_

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nic/load/histogram.h"
#include "nic/load/workload.h"
#include "tools/system/chart.h"

namespace sluice::tools {

struct Latency {
  static Latency Of(std::string name, const nic::Histogram& histogram);

  std::string name;
  std::uint64_t count = 0;
  double mean_us = 0;
  double p50_us = 0;
  double p99_us = 0;
  double p999_us = 0;
};

struct LoadPoint {
  // `histograms` has one for each of the workload's classes.
  void SetLatencies(const nic::Workload& workload,
                    const std::vector<nic::Histogram>& histograms);

  std::string policy;
  int workers = 0;
  double load = 0;
  double throughput = 0;  // A second.
  std::uint64_t dropped = 0;
  int bound = 0;  // 0 if there is none, or it is not known.
  Latency all{};
  std::vector<Latency> services{};
};

using LoadPoints = std::vector<LoadPoint>;

// From `first` to `last`, both included. At most 1,000.
absl::StatusOr<std::vector<double>> LoadsBetween(double first, double last,
                                                 double step);

std::string ToTable(const LoadPoints& points);
std::string ToCsv(const LoadPoints& points);
nlohmann::ordered_json ToJson(const Latency& latency);
nlohmann::ordered_json ToJson(const LoadPoint& point);

// The p99 of the first service against load, with a line for each policy.
Chart TailChart(const std::string& title, const LoadPoints& points);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_CURVES_H_
