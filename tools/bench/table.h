// The benchmarks' figures: printed as they come, and kept as JSON.
#ifndef SLUICE_TOOLS_BENCH_TABLE_H_
#define SLUICE_TOOLS_BENCH_TABLE_H_

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace sluice::tools {

using Samples = std::vector<double>;

double Mean(const Samples& samples);
double GeometricMean(const Samples& samples);
double Median(Samples samples);

class Table {
 public:
  struct Row {
    std::string name;
    std::string unit;
    std::string rival_name;
    // Empty where there is no rival.
    Samples rival;
    Samples sluice;
    // The target, if there is one, is met if Sluice's median is at most
    // `limit`.
    std::string target{};
    double limit = 0;
  };

  Table();
  void Add(const Row& row);
  // For a figure that has no rival.
  void AddAlone(const std::string& name, const std::string& unit,
                const Samples& samples, const std::string& target = "",
                double limit = 0) {
    Add({name, unit, "", {}, samples, target, limit});
  }
  // For a row whose target is to be `gain` times as fast as the rival. A gain
  // of 0 is no target.
  void AddGain(Row row, double gain);
  // For a ratio that must be at least `least`.
  void AddMean(const std::string& name, double ratio, double least);
  const nlohmann::ordered_json& results() const { return results_; }

 private:
  nlohmann::ordered_json results_ = nlohmann::ordered_json::array();
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BENCH_TABLE_H_
