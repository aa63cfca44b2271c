// The ABI passes no context, so the calling thread's submitter is found here,
// and made at first use. These functions are also the way in for the parts of
// the runtime that submit ops of their own: sparse and speculative loops.
//
// Unless it says otherwise, each requires that the caller is within RunInside.
// Each does the serial thing if the thread can have no submitter, as in the
// child of a fork.
#ifndef SLUICE_RUNTIME_SUBMIT_ENTRY_H_
#define SLUICE_RUNTIME_SUBMIT_ENTRY_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "runtime/base/interval.h"
#include "runtime/include/abi.h"

namespace sluice::runtime {

class Process;
struct RemoteCall;

// Null until the runtime has started, and if it could not.
inline constinit Process* process = nullptr;

// Precedes the rest. False if the runtime cannot start.
bool PrepareForThreads();

// As sluice_drain.
void DrainThread();
// Waits as long, but may leave `pending` set. So panels outlast it, and the
// caller must not touch the program's memory.
void AwaitOps();
// As sluice_wait. It requires only that signals are held.
void WaitFor(const Interval& bytes, bool writes);

// Requires a cluster. False if nothing was submitted. Otherwise the caller
// waits for bytes, or drains, as after any op.
bool SendToRanks(const RemoteCall& call);
// Runs the kernel once on each of up to `threads` cores, with lo[0] counting
// them, and drains. The window must be empty. False if it has run nothing.
bool RunOnEachCore(sluice_op& op, sluice_kernel kernel, const void* argument,
                   int threads);

// Those that the thread may use. 0 without a submitter.
int CountCores();
// The calls of which the thread has given a part to another core.
std::uint64_t CountSplitCalls();
// As sluice_relay_lanes.
int CountRelayCores();
void CountFailedGuard(sluice_op& op, std::string_view test,
                      std::array<long, 2> values);
// The loader's lock may be held by the code that a handler interrupted, or by a
// thread that a fork left behind.
bool MayAskLoader();

// The rest may be called from anywhere. The first two are sluice_submit_with
// and sluice_drain.
void SubmitCall(sluice_op& op, const sluice_call& call,
                const sluice_extras& extras);
void DrainFromProgram();
// For a call that reaches no submitter.
void SetLeastWork();
bool IsInsideRuntime();
bool IsFusing();
bool HasRemoteMemory();

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SUBMIT_ENTRY_H_
