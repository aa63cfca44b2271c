// What a rank other than 0 does in place of the program.
#ifndef SLUICE_RUNTIME_CLUSTER_SERVE_H_
#define SLUICE_RUNTIME_CLUSTER_SERVE_H_

#include "runtime/cluster/launch.h"
#include "runtime/record/recorder.h"
#include "runtime/workers/worker_pool.h"

namespace sluice::runtime {

// Carries out rank 0's commands until it is told to quit, and then exits.
[[noreturn]] void Serve(const Team& team, WorkerPool& pool, Recorder& recorder);

// Rank 0 tells the others to quit, and waits for them. Any thread may call it.
void Dismiss(const Team& team);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_SERVE_H_
