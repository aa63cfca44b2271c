// The time and memory that each device spends on one sample in a pipeline, kept
// up to date as ops move. A group of ops moves as one unit.
#ifndef SLUICE_PLACEMENT_PLAN_LOADS_H_
#define SLUICE_PLACEMENT_PLAN_LOADS_H_

#include <span>
#include <vector>

#include "placement/plan/problem.h"

namespace sluice::placement {

// A problem's units, and the data between them.
struct Units {
  explicit Units(const Problem& problem);

  int count() const { return static_cast<int>(held.size()); }
  double Cost(int unit, int device) const {
    return costs[unit * problem.devices.size() + device];
  }

  const Problem& problem;
  // Units are numbered by their first ops.
  std::vector<int> unit_of_op;
  // By unit, then device.
  std::vector<double> costs;
  std::vector<double> held;
  // A net is a value that some other unit than its writer reads.
  std::vector<double> volume;
  std::vector<int> writer;
  Lists<int> readers;
  // By unit.
  Lists<int> nets_in;
  Lists<int> nets_out;
  Lists<int> tensors;
};

// A device's load is its ops' time, plus one crossing of its port for each
// value that it receives and for each that it sends, to however many. It holds
// every tensor that its ops touch.
class Loads {
 public:
  // All units start nowhere.
  explicit Loads(const Units& units);

  // Requires that the unit can run there.
  void Move(int unit, int to);
  void Assign(std::span<const int> device_of_unit);

  // A place that is no device, where units cost nothing.
  int nowhere() const { return units_.problem.device_count(); }
  const std::vector<int>& devices() const { return device_; }
  double load(int device) const { return load_[device]; }
  double bytes(int device) const { return bytes_[device]; }
  double Busiest() const;
  // By how many bytes the devices pass their memory, in all.
  double Excess() const;

 private:
  void Cross(int net, int device, double times) {
    load_[device] += times * ports_[device].Time(units_.volume[net]);
  }
  // Adds or removes one place that needs the net from its writer's.
  void Connect(int net, int device, int change);
  void Count(int unit, int device, int change);

  const Units& units_;
  const std::size_t places_;
  std::vector<Link> ports_;
  std::vector<int> device_;
  std::vector<double> load_;
  std::vector<double> bytes_;
  // By net or tensor, then place: the units there that use it.
  std::vector<int> readers_;
  std::vector<int> users_;
  // By net: the other places than its writer's that read it.
  std::vector<int> remote_;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_LOADS_H_
