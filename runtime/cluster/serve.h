// Ranks other than 0 must not run the program. They stay in the runtime's
// constructor, in this loop, and never reach main.
#ifndef SLUICE_RUNTIME_CLUSTER_SERVE_H_
#define SLUICE_RUNTIME_CLUSTER_SERVE_H_

#include "runtime/cluster/launch.h"
#include "runtime/record/recorder.h"
#include "runtime/workers/worker_pool.h"

namespace sluice::runtime {

// Carries out rank 0's commands until it is told to quit, and then exits.
[[noreturn]] void Serve(const RankGroup& group, WorkerPool& pool,
                        Recorder& recorder);

// Rank 0 tells the others to quit, and waits for them. Any thread may call it.
void Dismiss(const RankGroup& group);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_SERVE_H_
