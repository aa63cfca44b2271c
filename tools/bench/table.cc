#include "tools/bench/table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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
  Print(stdout, StrFormat("%-24s %-4s %-12s %15s %15s %7s  %s\n", name, unit,
                          rival_name, rival, sluice, ratio, target));
}

}  // namespace

double Mean(const Samples& samples) {
  return std::accumulate(samples.begin(), samples.end(), 0.0) /
         static_cast<double>(samples.size());
}

double GeometricMean(const Samples& samples) {
  Samples logs = samples;
  for (double& each : logs) each = std::log(each);
  return std::exp(Mean(logs));
}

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

void Table::AddGain(Row row, double gain) {
  if (gain > 0) {
    row.target = StrFormat("%gx", gain);
    row.limit = Median(row.rival) / gain;
  }
  Add(row);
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

}  // namespace sluice::tools
