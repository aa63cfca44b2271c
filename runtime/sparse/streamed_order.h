// With too few cores to run a sparse loop in parallel, its cache misses can
// still be hidden. This runs it in its own order on one core, with the
// inspector a few iterations ahead, and prefetches the rows that it names.
#ifndef SLUICE_RUNTIME_SPARSE_STREAMED_ORDER_H_
#define SLUICE_RUNTIME_SPARSE_STREAMED_ORDER_H_

#include <vector>

#include "runtime/sparse/sparse_call.h"

namespace sluice::runtime {

class StreamedOrder {
 public:
  explicit StreamedOrder(SparseCall& call);

  // `cells` are those of the first `count` iterations. Gives whether the rows
  // are known, and too many for a core's own cache. It throws std::bad_alloc.
  bool Prepare(Cells cells, unsigned count);
  void Run();

 private:
  static void RunTask(const void* order, const long* lo, const long* hi);
  void RunWindow();
  void Prefetch(Cells cells) const;

  SparseCall& call_;
  sluice_op runner_;
  std::vector<sluice_reach> tables_;
  unsigned batch_ = 1;
  unsigned done_ = 0;
  std::vector<unsigned> order_;
  std::vector<std::byte> seeds_;
  std::vector<std::byte> terms_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_STREAMED_ORDER_H_
