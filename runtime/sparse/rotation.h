// Runs a relaxed schedule's rounds on all ranks, with little data moving. A
// rank has the same parts in every round, so the first table's blocks stay in
// place, and the second's pass directly to the rank that needs them next.
#ifndef SLUICE_RUNTIME_SPARSE_ROTATION_H_
#define SLUICE_RUNTIME_SPARSE_ROTATION_H_

#include <vector>

#include "runtime/sparse/sparse_call.h"

namespace sluice::runtime {

class Rotation {
 public:
  explicit Rotation(SparseCall& call);

  // The schedule has changed.
  void Forget() { runs_.clear(); }

  // False if the round must run on this rank. `cells` are all iterations'.
  bool Submit(const SparseCall::Round& round, Cells cells, bool is_first);

 private:
  // The cells [first, last). Each iteration is also a cell, after the others.
  struct Run {
    long first;
    long last;
  };

  void FindRuns(const Schedule& schedule, Cells cells);
  void List(const SparseCall::Round& round, long lo, long hi, Intervals& read,
            Intervals& written) const;

  SparseCall& call_;
  sluice_op op_;
  // For each list. They hold its cells, and none of another list's in its
  // round.
  std::vector<std::vector<Run>> runs_;
  std::uint64_t cell_count_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_ROTATION_H_
