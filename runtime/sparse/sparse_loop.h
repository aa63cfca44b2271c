// A sparse loop writes through indices, so its dependences are known only at
// run time. For one such loop, this chooses the exact or the relaxed order, and
// keeps their schedules from call to call.
#ifndef SLUICE_RUNTIME_SPARSE_SPARSE_LOOP_H_
#define SLUICE_RUNTIME_SPARSE_SPARSE_LOOP_H_

#include "runtime/sparse/exact_order.h"
#include "runtime/sparse/relaxed_order.h"

namespace sluice::runtime {

class SparseLoop {
 public:
  SparseLoop(const sluice_op& op, const sluice_sparse& code)
      : op_(op), call_(op, code), exact_(op, call_), relaxed_(call_) {}

  bool BacksOff() { return exact_.BacksOff(); }

  // False if the loop must run as written, in which case none of it has run.
  // Requires an empty window, and leaves one.
  bool Run(const sluice_call& call, const sluice_sparse_call& sparse,
           const SparseSettings& settings);

 private:
  void SayWhatIsStale(const sluice_sparse_call& sparse);

  const sluice_op& op_;
  SparseCall call_;
  ExactOrder exact_;
  RelaxedOrder relaxed_;
  bool has_said_ = false;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_SPARSE_LOOP_H_
