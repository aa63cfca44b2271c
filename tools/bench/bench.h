// The groups of benchmarks, and what each is given.
#ifndef SLUICE_TOOLS_BENCH_BENCH_H_
#define SLUICE_TOOLS_BENCH_BENCH_H_

#include <nlohmann/json.hpp>
#include <string>

#include "tools/bench/table.h"
#include "tools/system/process.h"

namespace sluice::tools {

struct Bench {
  // Whether the benchmark of that name is wanted.
  bool chosen(const std::string& name) const {
    return name.find(only) != std::string::npos;
  }
  // What `sluice` prints as JSON. Also gives the time and memory that it took.
  absl::StatusOr<nlohmann::json> Ask(const Words& words,
                                     Outcome* cost = nullptr) const;
  // Whether a benchmark that needs `data` is wanted and can run. Says so if it
  // cannot.
  bool HasData(const std::string& name) const;

  Table& table;
  std::string only;
  int repeats;
  Path scratch;
  // Holds dnn-partitioning/ and onnx-light/, or is empty.
  Path data;
};

// Draws the suite in `chart`, unless that is empty.
absl::Status MeasurePrograms(const Bench& bench, const Path& chart);
absl::Status MeasureKernels(const Bench& bench);
absl::Status MeasureMath(const Bench& bench);
absl::Status MeasureScheduler(const Bench& bench);
absl::Status MeasurePlans(const Bench& bench);
absl::Status MeasureCaches(const Bench& bench);
absl::Status MeasureClusters(const Bench& bench);
absl::Status MeasureBudgets(const Bench& bench);
// Draws loss against time in `charts`, unless that is empty.
absl::Status MeasureSparseLoops(const Bench& bench, const Path& charts);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BENCH_BENCH_H_
