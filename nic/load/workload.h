// What a load generator or the simulator asks for: classes of request, each
// with its share of the traffic and its service time, or else a task graph.
#ifndef SLUICE_NIC_LOAD_WORKLOAD_H_
#define SLUICE_NIC_LOAD_WORKLOAD_H_

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "nic/core/types.h"
#include "nic/load/task_graph.h"

namespace sluice::nic {

struct RequestClass {
  double share = 1;
  Nanos mean = 0;
  bool exponential = false;
};

struct Workload {
  // The mean work that an arrival brings.
  double MeanWork() const;
  // Such as "exp 10us" or "100us".
  std::string NameOf(int kind) const;

  std::vector<RequestClass> classes;  // Shortest first, up to kPriorities.
  // If there is one, the only class gives each task's time.
  std::optional<TaskGraph> graph{};
};

inline constexpr char kWorkloadForms[] =
    "exp:TIME, fixed:TIME, mix:PERCENT@TIME,..., bimodal, extreme, rocksdb, "
    "tpcc, or chain|wavefront|tree|forkjoin:SIZE:TIME";

// The errors are kInvalidArgument, and say what is accepted.
absl::StatusOr<Workload> ParseWorkload(std::string_view text);
// Such as "0", "500ns", "1.5us" or "2ms", up to an hour.
absl::StatusOr<Nanos> ParseTime(std::string_view text);

// Poisson arrivals. A seed gives the same ones with any standard library.
class Arrivals {
 public:
  struct Arrival {
    Nanos time;
    int kind;
    Nanos work;
  };

  Arrivals(const Workload& workload, std::uint64_t seed)
      : classes_(workload.classes), random_(seed) {}

  // Arrivals a second. With 0, all come at once.
  void SetRate(double rate) { mean_gap_ = rate > 0 ? 1e9 / rate : 0; }
  // Times count from 0.
  Arrival Next();

 private:
  double Uniform();
  double Exponential(double mean);

  std::vector<RequestClass> classes_;
  std::mt19937_64 random_;
  double mean_gap_ = 0;
  double time_ = 0;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_LOAD_WORKLOAD_H_
