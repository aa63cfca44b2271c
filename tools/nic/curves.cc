#include "tools/nic/curves.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::ordered_json;

std::vector<Latency> RowsOf(const LoadPoint& point) {
  std::vector<Latency> rows = point.services;
  if (rows.size() != 1) rows.push_back(point.all);
  return rows;
}

}  // namespace

Latency Latency::Of(std::string name, const nic::Histogram& histogram) {
  return {.name = std::move(name),
          .count = histogram.count(),
          .mean_us = histogram.Mean() / 1e3,
          .p50_us = histogram.Percentile(50) / 1e3,
          .p99_us = histogram.Percentile(99) / 1e3,
          .p999_us = histogram.Percentile(99.9) / 1e3};
}

void LoadPoint::SetLatencies(const nic::Workload& workload,
                             const std::vector<nic::Histogram>& histograms) {
  nic::Histogram total;
  for (int kind = 0; kind < std::ssize(histograms); ++kind) {
    services.push_back(Latency::Of(workload.NameOf(kind), histograms[kind]));
    total.Add(histograms[kind]);
  }
  all = Latency::Of("all", total);
}

absl::StatusOr<std::vector<double>> LoadsBetween(double first, double last,
                                                 double step) {
  const double steps = std::floor((last - first) / step + 1e-9);
  if (!(step > 0 && steps >= 0 && steps < 1000)) {
    return absl::InvalidArgumentError(
        "a sweep goes up from its first load to its last in 1 to 1000 steps");
  }
  std::vector<double> loads;
  for (int i = 0; i <= steps; ++i)
    loads.push_back(std::round((first + i * step) * 1e9) / 1e9);
  return loads;
}

std::string ToTable(const LoadPoints& points) {
  std::string text =
      absl::StrFormat("%-8s %7s %5s %10s %8s  %-18s %9s %9s %9s %9s\n",
                      "policy", "workers", "load", "per second", "dropped",
                      "service", "mean us", "p50 us", "p99 us", "p99.9 us");
  for (const LoadPoint& point : points) {
    std::string head = absl::StrFormat("%-8s %7d %5.2f %10.0f %8d",
                                       point.policy, point.workers, point.load,
                                       point.throughput, point.dropped);
    for (const Latency& row : RowsOf(point)) {
      absl::StrAppendFormat(&text, "%-42s  %-18s %9.2f %9.2f %9.2f %9.2f\n",
                            std::exchange(head, ""), row.name, row.mean_us,
                            row.p50_us, row.p99_us, row.p999_us);
    }
  }
  return text;
}

std::string ToCsv(const LoadPoints& points) {
  std::string text =
      "policy,workers,load,throughput,dropped,service,count,mean_us,p50_us,"
      "p99_us,p999_us\n";
  for (const LoadPoint& point : points) {
    for (const Latency& row : RowsOf(point)) {
      absl::StrAppendFormat(
          &text, "%s,%d,%g,%.0f,%d,%s,%d,%.3f,%.3f,%.3f,%.3f\n", point.policy,
          point.workers, point.load, point.throughput, point.dropped, row.name,
          row.count, row.mean_us, row.p50_us, row.p99_us, row.p999_us);
    }
  }
  return text;
}

Json ToJson(const Latency& latency) {
  return {{"count", latency.count},
          {"mean_us", latency.mean_us},
          {"p50_us", latency.p50_us},
          {"p99_us", latency.p99_us},
          {"p999_us", latency.p999_us}};
}

Json ToJson(const LoadPoint& point) {
  Json json = {{"policy", point.policy},
               {"workers", point.workers},
               {"load", point.load},
               {"throughput", point.throughput},
               {"dropped", point.dropped}};
  if (point.bound != 0) json["bound"] = point.bound;
  json.update(ToJson(point.all));
  json["services"] = Json::array();
  for (const Latency& service : point.services) {
    json["services"].push_back({{"name", service.name}});
    json["services"].back().update(ToJson(service));
  }
  return json;
}

Chart TailChart(const std::string& title, const LoadPoints& points) {
  Chart chart = {title, "load", "p99, µs", true};
  for (const LoadPoint& point : points) {
    if (point.services.empty()) continue;
    const Latency& first = point.services[0];
    if (point.services.size() > 1)
      chart.y_label = "p99 of the " + first.name + " requests, µs";
    auto line =
        std::ranges::find(chart.lines, point.policy, &Chart::Line::name);
    if (line == chart.lines.end())
      line = chart.lines.insert(line, {point.policy});
    line->points.emplace_back(point.load, first.p99_us);
  }
  return chart;
}

}  // namespace sluice::tools
