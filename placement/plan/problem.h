// What the planners take: ops, devices and data, by index alone.
#ifndef SLUICE_PLACEMENT_PLAN_PROBLEM_H_
#define SLUICE_PLACEMENT_PLAN_PROBLEM_H_

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace sluice::placement {

// The cost of an op where it cannot run, and the size of unlimited memory.
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A list of lists in one array.
template <typename T>
class Lists {
 public:
  void Append(std::span<const T> list) {
    items_.insert(items_.end(), list.begin(), list.end());
    ends_.push_back(items_.size());
  }
  std::span<const T> operator[](int list) const {
    return {items_.data() + ends_[list], items_.data() + ends_[list + 1]};
  }
  int size() const { return static_cast<int>(ends_.size()) - 1; }
  std::size_t item_count() const { return items_.size(); }

 private:
  std::vector<T> items_;
  std::vector<std::size_t> ends_ = {0};
};

// For each of `count` items, the lists that hold it, in ascending order.
Lists<int> Invert(const Lists<int>& lists, int count);

struct Link {
  double latency = 0;
  double seconds_per_byte = 0;

  // An edge without data has a negative volume.
  double Time(double volume) const {
    return volume < 0 ? 0 : latency + volume * seconds_per_byte;
  }
  bool operator==(const Link&) const = default;
};

// The volume of a dependency that only orders its ops.
inline constexpr double kNoData = -1;

struct Dependency {
  int from = 0;
  int to = 0;
  // The bytes that cross a link if the two run on different devices.
  double volume = kNoData;
};

// Ops are numbered so that each depends only on earlier ones.
struct Problem {
  struct Device {
    double memory = kInfinity;
    // What a pipeline stage on it pays to send or receive a value.
    Link port;
  };
  // One end of all the dependencies between two ops, with their largest volume.
  struct Edge {
    int op = 0;
    double volume = kNoData;
  };
  // What a tensor holds between one write and the next.
  struct Value {
    int tensor = 0;
    // -1 for what it holds at the start, which every device has in time.
    int writer = -1;
    // The op that reads it and writes the tensor anew in place, or -1.
    int updater = -1;
    double volume = 0;
    // Nothing reads or replaces it, so it stays to the end.
    bool is_result = false;
  };
  struct Tensor {
    double bytes = 0;
    // Read before it is written, as weights are. It takes room from start to
    // end on each device that touches it.
    bool is_state = false;
  };

  int op_count() const { return before.size(); }
  int device_count() const { return static_cast<int>(devices.size()); }
  std::span<const double> CostsOf(int op) const {
    return {costs.data() + op * devices.size(), devices.size()};
  }
  double Cost(int op, int device) const {
    return costs[op * devices.size() + device];
  }
  double Delay(double volume, int from, int to) const {
    return links[from * devices.size() + to].Time(volume);
  }
  const Tensor& TensorOf(int value) const {
    return tensors[values[value].tensor];
  }
  // The steps of a budget that one pass over the graph takes.
  double PassSteps() const {
    return op_count() + static_cast<double>(before.item_count());
  }
  bool LimitsMemory() const;
  bool HasGroups() const;

  std::vector<Device> devices;
  // By source, then destination. A device's link to itself is free.
  std::vector<Link> links;
  // By op, then device. Each op can run somewhere, and the ops of a group can
  // run on the same devices.
  std::vector<double> costs;
  Lists<Edge> before;
  Lists<Edge> after;
  // For each op, the first op of those that must share its device.
  std::vector<int> group;

  // Only memory, transfers and pipelines need the rest.
  std::vector<Tensor> tensors;
  std::vector<Value> values;
  // Each op's values.
  Lists<int> reads;
  Lists<int> writes;
  // The bytes that each op keeps on its device throughout, beside its tensors.
  std::vector<double> held;
  // Whether each op belongs to the backward pass of training.
  std::vector<bool> is_backward;
};

// Sets `before` and `after`, and puts each op in a group of its own.
void Connect(int op_count, std::span<const Dependency> dependencies,
             Problem& problem);

// The problem with time running backwards, so that op k becomes the k-th from
// the end. It has no tensors.
Problem Reversed(const Problem& problem);

// For each device, the first that could stand in for it in any plan.
std::vector<int> FirstEquals(const Problem& problem);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_PROBLEM_H_
