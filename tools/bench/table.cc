#include "tools/bench/table.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using absl::StrFormat;
using OrderedJson = nlohmann::ordered_json;

// The range of the samples, in percent of their median.
double Spread(const Samples& samples) {
  if (Median(samples) == 0) return 0;
  const auto [least, most] = std::ranges::minmax(samples);
  return 100 * (most - least) / Median(samples);
}

OrderedJson Summary(const Samples& samples) {
  return {{"median", Median(samples)},
          {"spread_percent", Spread(samples)},
          {"samples", samples}};
}

std::string Cell(const Samples& samples) {
  return samples.empty()
             ? ""
             : StrFormat("%.3f (%2.0f%%)", Median(samples), Spread(samples));
}

void PrintLine(const std::string& name, const std::string& unit,
               const std::string& rival_name, const std::string& rival,
               const std::string& sluice, const std::string& ratio,
               const std::string& target) {
  Print(stdout, StrFormat("%-24s %-4s %-10s %15s %15s %7s  %s\n", name, unit,
                          rival_name, rival, sluice, ratio, target));
}

}  // namespace

double Median(Samples samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

Table::Table() {
  PrintLine("", "unit", "rival", "rival (spread)", "Sluice (spread)", "ratio",
            "target");
}

void Table::Add(const Row& row) {
  OrderedJson json = {
      {"name", row.name}, {"unit", row.unit}, {"sluice", Summary(row.sluice)}};
  std::string ratio;
  std::string verdict;
  if (!row.rival.empty()) {
    json["rival_name"] = row.rival_name;
    json["rival"] = Summary(row.rival);
    json["ratio"] = Median(row.rival) / Median(row.sluice);
    ratio = StrFormat("%.2fx", json["ratio"].get<double>());
  }
  if (!row.target.empty()) {
    const bool met = Median(row.sluice) <= row.limit;
    json["target"] = row.target;
    json["met"] = met;
    verdict = row.target + (met ? ": met" : ": MISSED");
  }
  results_.push_back(json);
  PrintLine(row.name, row.unit, row.rival_name, Cell(row.rival),
            Cell(row.sluice), ratio, verdict);
}

void Table::AddMean(const std::string& name, double ratio, double least) {
  const std::string target = StrFormat("%gx", least);
  results_.push_back({{"name", name},
                      {"ratio", ratio},
                      {"target", target},
                      {"met", ratio >= least}});
  PrintLine(name, "", "", "", "", StrFormat("%.2fx", ratio),
            target + (ratio >= least ? ": met" : ": MISSED"));
}

std::string DrawChart(const std::vector<Bars>& programs) {
  constexpr int kTop = 62;
  constexpr int kPitch = 34;
  const auto x = [](double ratio) {
    return 200 + (95 * std::log2(std::clamp(ratio, 0.5, 32.0)));
  };
  const int bottom = kTop + (kPitch * static_cast<int>(programs.size()));
  std::string svg = StrFormat(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="730" height="%d" font-family="sans-serif" font-size="13">)"
      "\n"
      R"(<rect width="100%%" height="100%%" fill="white"/>)"
      "\n",
      bottom + 30);
  const auto text = [&](double left, int base, const char* anchor,
                        const std::string& words) {
    svg += StrFormat(R"(<text x="%.0f" y="%d" text-anchor="%s">%s</text>)"
                     "\n",
                     left, base, anchor, words);
  };
  const auto bar = [&](double from, double to, int top, int height,
                       const char* colour) {
    svg += StrFormat(
        R"(<rect x="%.0f" y="%d" width="%.0f" height="%d" fill="%s"/>)"
        "\n",
        std::min(from, to), top, std::max(1.0, std::abs(to - from)), height,
        colour);
  };
  constexpr const char* kExact = "#1f5fa8";
  constexpr const char* kFast = "#e8a33d";
  text(10, 20, "start", "Sluice's speed over OpenMP with -Ofast -march=native");
  bar(10, 24, 32, 12, kExact);
  text(30, 43, "start", "exact");
  bar(80, 94, 32, 12, kFast);
  text(100, 43, "start", "--fast");
  for (int power = -1; power <= 5; ++power) {
    const double ratio = std::exp2(power);
    bar(x(ratio), x(ratio), kTop - 6, bottom - kTop + 6,
        power == 0 ? "#444" : "#ddd");
    text(x(ratio), bottom + 18, "middle", StrFormat("%g×", ratio));
  }
  int top = kTop;
  for (const Bars& program : programs) {
    text(10, top + 18, "start", program.name);
    for (const auto& [ratio, colour, at] :
         {std::tuple(program.exact, kExact, top),
          {program.fast, kFast, top + 14}}) {
      bar(x(1), x(ratio), at, 13, colour);
      text(std::max(x(1), x(ratio)) + 5, at + 11, "start",
           StrFormat("%.2f", ratio));
    }
    top += kPitch;
  }
  return svg + "</svg>\n";
}

}  // namespace sluice::tools
