#include "tools/nic/curves.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::ordered_json;

constexpr double kLeft = 64;
constexpr double kRight = 560;
constexpr double kTop = 44;
constexpr double kBottom = 340;
// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array kColours = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                 "#56b4e9", "#d55e00", "#000000"};

std::vector<Latency> RowsOf(const LoadPoint& point) {
  std::vector<Latency> rows = point.services;
  if (rows.size() != 1) rows.push_back(point.all);
  return rows;
}

// Round numbers that span the values. A logarithmic axis counts in decades.
struct Axis {
  Axis(std::vector<double> values, bool logarithmic) {
    if (values.empty()) values = {0};
    const auto [least, most] = std::ranges::minmax(values);
    if (!logarithmic && most > 0) {
      step = std::pow(10, std::floor(std::log10(most / 8)));
      for (const double factor : {2.0, 2.5, 2.0}) {
        if (most / step > 10) step *= factor;
      }
    }
    first = logarithmic ? std::floor(least) : 0;
    steps =
        std::max(static_cast<int>(std::ceil((most - first) / step - 1e-9)), 1);
  }

  double At(int tick) const { return first + tick * step; }
  double Place(double value, double from, double to) const {
    return from + (to - from) * (value - first) / (steps * step);
  }

  double first = 0;
  double step = 1;
  int steps = 1;
};

std::string Text(double x, double y, const char* anchor,
                 const std::string& text, const char* more = "") {
  return absl::StrFormat(
      "<text x='%.1f' y='%.1f' text-anchor='%s'%s>%s</text>\n", x, y, anchor,
      more, EscapeXml(text));
}

std::string Rule(double x1, double y1, double x2, double y2,
                 const char* colour = "#ddd", int width = 1) {
  return absl::StrFormat(
      "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='%d'/>\n", x1,
      y1, x2, y2, colour, width);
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

std::string EscapeXml(const std::string& text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string ToSvg(const Chart& chart) {
  std::vector<Chart::Line> lines = chart.lines;
  std::vector<double> xs;
  std::vector<double> ys;
  for (Chart::Line& line : lines) {
    if (chart.logarithmic)
      std::erase_if(line.points, [](const auto& at) { return at.second <= 0; });
    for (auto& [x, y] : line.points) {
      if (chart.logarithmic) y = std::log10(y);
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  const Axis across(xs, false);
  const Axis up(ys, chart.logarithmic);
  std::string svg = absl::StrCat(
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 690 385' "
      "width='690' role='img' font-family='sans-serif' "
      "font-size='12'>\n<title>",
      EscapeXml(chart.title),
      "</title>\n<rect width='690' height='385' fill='#fff'/>\n",
      Text(kLeft, 18, "start", chart.title, " font-weight='bold'"),
      Text(kLeft, kTop - 8, "start", chart.y_label),
      Text((kLeft + kRight) / 2, kBottom + 36, "middle", chart.x_label));
  for (int tick = 0; tick <= across.steps; ++tick) {
    const double x = across.Place(across.At(tick), kLeft, kRight);
    svg += Rule(x, kTop, x, kBottom) +
           Text(x, kBottom + 16, "middle", absl::StrCat(across.At(tick)));
  }
  for (int tick = 0; tick <= up.steps; ++tick) {
    const double y = up.Place(up.At(tick), kBottom, kTop);
    const double value =
        chart.logarithmic ? std::pow(10, up.At(tick)) : up.At(tick);
    svg += Rule(kLeft, y, kRight, y) +
           Text(kLeft - 6, y + 4, "end", absl::StrCat(value));
  }
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const char* colour = kColours[i % kColours.size()];
    std::string path;
    for (const auto& [x, y] : lines[i].points) {
      const double left = across.Place(x, kLeft, kRight);
      const double top = up.Place(y, kBottom, kTop);
      absl::StrAppendFormat(&path, "%.1f,%.1f ", left, top);
      absl::StrAppendFormat(&svg,
                            "<circle cx='%.1f' cy='%.1f' r='2' fill='%s'/>",
                            left, top, colour);
    }
    const double y = kTop + 8 + 20.0 * i;
    absl::StrAppend(&svg, "<polyline fill='none' stroke-width='2' stroke='",
                    colour, "' points='", path, "'/>\n",
                    Rule(kRight + 14, y, kRight + 34, y, colour, 3),
                    Text(kRight + 40, y + 4, "start", lines[i].name));
  }
  return svg + "</svg>\n";
}

}  // namespace sluice::tools
