// A graph as files describe it, with names, and its translation for the
// planners.
#ifndef SLUICE_PLACEMENT_PLAN_OP_GRAPH_H_
#define SLUICE_PLACEMENT_PLAN_OP_GRAPH_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "placement/formats/graph_file.h"
#include "placement/plan/problem.h"

namespace sluice::placement {

inline constexpr int kMaxDevices = 256;

struct Machine {
  struct Device {
    std::string name;
    std::string kind;
    double memory = kInfinity;
    // An op that was recorded on several spreads over up to this many.
    int cores = 1;
    // For the roofline model. Zero stands for the kind's nominal figure.
    double flops = 0;
    double memory_bandwidth = 0;
    std::optional<double> overhead{};
    // In place of the machine's. Two devices talk at the slower one's pace.
    std::optional<Link> link{};
  };

  std::vector<Device> devices;
  Link link;
  // Whether data goes by way of the CPUs' memory, so that it crosses the link
  // once for each end that is not a CPU.
  bool is_through_host = false;
};

struct OpGraph {
  struct Tensor {
    std::string name;
    double bytes = 0;
    // Given where the file has a time to cross the link in place of a size.
    // The room that the tensor takes is then part of its op's `held`.
    std::optional<double> crossing{};
  };
  // What the roofline model needs.
  struct Work {
    double flops = 0;
    double bytes = 0;
  };
  struct Op {
    std::string name;
    std::optional<Graph::Site> site{};
    // Seconds by a device's name or kind.
    std::vector<std::pair<std::string, double>> costs{};
    // Stands in for a cost that is not given.
    std::optional<Work> work{};
    std::vector<int> reads{};
    std::vector<int> writes{};
    // Ops with the same label, if it is not empty, share a device.
    std::string colocation{};
    // Bytes that stay on its device, beside its tensors.
    double held = 0;
    bool is_backward = false;
    // From a recording: the cores that shared the CPU's cost, the time before
    // the op in which none ran, and how far the two moved the recording's
    // clock.
    int cores = 1;
    double serial_seconds = 0;
    double elapsed_seconds = 0;
    Graph::Spread spread{};
    std::map<int, Graph::Periods> periods{};  // By tensor.
  };

  Machine machine;
  std::vector<Tensor> tensors;
  // In program order.
  std::vector<Op> ops;
};

// Fails, and names the op, if one can run on no device.
absl::StatusOr<Problem> ToProblem(const OpGraph& graph);

// Such as "1.5 GB".
std::string BytesText(double bytes);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_OP_GRAPH_H_
