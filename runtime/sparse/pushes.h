// Between two merges of a stale loop's copies, passes on each part's largest
// changes, as many as --bandwidth allows. The changes are chosen where the part
// ran, so only they travel. Time is reckoned from a round's work and not from a
// clock, so the result does not depend on the ranks or on their speed.
#ifndef SLUICE_RUNTIME_SPARSE_PUSHES_H_
#define SLUICE_RUNTIME_SPARSE_PUSHES_H_

#include <vector>

#include "runtime/sparse/sparse_call.h"

namespace sluice::runtime {

class Pushes {
 public:
  // By how much one part has changed an element of one of its copies.
  struct Change {
    std::uint32_t copy;
    std::uint32_t element;
    double amount;  // 0 for none.
  };
  // What becomes of an element that some parts have pushed.
  struct Update {
    Change total;
    std::uint64_t value;
    std::uint64_t pushers;
  };

  explicit Pushes(SparseCall& call);

  // Follows the call's Divide. It throws std::bad_alloc.
  void Prepare(const Schedule& schedule);
  // Follows a round. `is_spread` says that it ran on the ranks.
  void Run(bool is_spread);

 private:
  void Combine();
  void Submit(RemoteCall& remote, bool is_spread) const;

  SparseCall& call_;
  sluice_op choose_;
  sluice_op absorb_;
  unsigned parts_ = 0;
  // The same number for each part.
  std::vector<Change> changes_;
  std::vector<Update> updates_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_PUSHES_H_
