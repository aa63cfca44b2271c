// Under --relax, a sparse loop may take any serial order, which allows far more
// parallelism. This cuts it into blocks, and runs one diagonal of them at a
// time. The order depends only on the data and the seed.
#ifndef SLUICE_RUNTIME_SPARSE_RELAXED_ORDER_H_
#define SLUICE_RUNTIME_SPARSE_RELAXED_ORDER_H_

#include <optional>
#include <vector>

#include "runtime/sparse/pushes.h"
#include "runtime/sparse/rotation.h"
#include "runtime/sparse/sparse_call.h"

namespace sluice::runtime {

class RelaxedOrder {
 public:
  explicit RelaxedOrder(SparseCall& call)
      : call_(call), rotation_(call), pushes_(call) {}

  // False if the iterations form no blocks. It throws std::bad_alloc.
  bool Prepare();
  void Run();

 private:
  bool Inspect();
  std::size_t RoundsPerMerge() const;

  SparseCall& call_;
  Rotation rotation_;
  Pushes pushes_;
  std::vector<unsigned> cells_;
  std::vector<std::byte> seeds_;
  Seeds last_seeds_ = {};
  std::optional<Schedule> schedule_;
  std::vector<std::byte> terms_;
  // The iterations formed no blocks, so this many calls do not try.
  unsigned backoff_ = 0;
  // Not the number of calls, of which stress lets more through.
  std::uint64_t runs_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_RELAXED_ORDER_H_
