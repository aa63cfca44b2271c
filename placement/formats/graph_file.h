// Writes graph files, which list ops in program order with the tensors that
// they read and write. Ops touch ranges of bytes, so a buffer becomes as many
// tensors as there are pieces of it that different ops touch.
#ifndef SLUICE_PLACEMENT_FORMATS_GRAPH_FILE_H_
#define SLUICE_PLACEMENT_FORMATS_GRAPH_FILE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "placement/cpu/split.h"

namespace sluice::placement {

// A file keeps only as many of the first ops as name this many tensors in all.
inline constexpr std::size_t kMaxTensorUses = 1'000'000;

struct Graph {
  // As a SpreadCall's touch has them.
  using Periods = std::array<double, kMaxDims>;

  struct Site {
    std::string file;
    std::string function;
    int line = 0;
  };
  // The bytes [begin, end) of a buffer. That without a name is all of memory.
  struct Extent {
    std::string buffer;
    std::int64_t begin = 0;
    std::int64_t end = 0;
    bool writes = false;
    Periods periods = {};
  };
  // How ranks could share a recorded op.
  struct Spread {
    Point extent = {1, 1, 1};
    // A bit for each layout but the one on rank 0 alone.
    unsigned allowed = 0;
    // Whether code that the analyzer does not understand came next.
    bool is_drained = false;
  };
  struct Op {
    Site site;
    // On one CPU core.
    double seconds = 0;
    std::vector<Extent> extents;
    // If measured: how many cores shared those seconds, and on a clock, when
    // the first began and the last ended.
    int cores = 1;
    double start = 0;
    double end = 0;
    // The kind of device that took those seconds, and what others would take.
    std::string kind = "cpu";
    std::vector<std::pair<std::string, double>> other_costs = {};
    Spread spread = {};
  };
  // All calls of one op, the dropped ones too.
  struct Total {
    Site site;
    std::uint64_t calls = 0;
    double seconds = 0;
  };

  bool is_measured = false;
  std::vector<Op> ops;
  // How many more ran after those.
  std::uint64_t dropped_ops = 0;
  std::vector<Total> totals;
};

std::string GraphFileText(Graph graph);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_FORMATS_GRAPH_FILE_H_
