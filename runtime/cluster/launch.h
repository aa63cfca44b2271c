// Before main, the processes of an MPI job must find each other, check that
// they would compute the same bits, divide shared CPUs and measure their link.
#ifndef SLUICE_RUNTIME_CLUSTER_LAUNCH_H_
#define SLUICE_RUNTIME_CLUSTER_LAUNCH_H_

#include <cstdint>
#include <vector>

#include "placement/plan/problem.h"
#include "runtime/base/options.h"
#include "runtime/cluster/code_map.h"
#include "runtime/cluster/progress_thread.h"

namespace sluice::runtime {

struct RankGroup {
  struct Member {
    int cores;
    std::uint64_t memory;
  };

  CodeMap code;
  ProgressThread* progress = nullptr;
  // The rest is known only to rank 0.
  std::vector<Member> members;
  placement::Link link;
  // If not, --fast could give other bits on another rank.
  bool has_equal_vectors = true;
};

// Returns null if this process should work alone. Otherwise it sets the number
// of workers, and a rank other than 0 writes no files. It ends the process,
// with a message, if the ranks cannot work together. The result is never
// destroyed.
RankGroup* JoinRanks(Options& options);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_LAUNCH_H_
