// The groups of benchmarks that have files of their own.
#ifndef SLUICE_TOOLS_BENCH_GRAPHS_H_
#define SLUICE_TOOLS_BENCH_GRAPHS_H_

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "tools/bench/table.h"
#include "tools/system/process.h"

namespace sluice::tools {

struct GraphBench {
  // What `sluice` prints as JSON. Also gives the time and memory that it took.
  absl::StatusOr<nlohmann::json> Ask(const Words& words,
                                     Outcome* cost = nullptr) const;
  // Whether a benchmark that needs `data` is wanted and can run. Says so if it
  // cannot.
  bool HasData(const std::string& name) const;

  Table& table;
  // Whether the benchmark of that name is wanted.
  std::function<bool(const std::string&)> chosen;
  int repeats;
  Path sluice;
  Path scratch;
  // Holds dnn-partitioning/ and onnx-light/, or is empty.
  Path data;
};

absl::Status MeasurePlans(const GraphBench& bench);
absl::Status MeasureCaches(const GraphBench& bench);
absl::Status MeasureClusters(const GraphBench& bench);
absl::Status MeasureBudgets(const GraphBench& bench);
// Draws loss against time in `charts`, unless that is empty.
absl::Status MeasureSparseLoops(const GraphBench& bench, const Path& charts);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BENCH_GRAPHS_H_
