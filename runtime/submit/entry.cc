#include "runtime/submit/entry.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "runtime/libc/aliases.h"
#include "runtime/libc/inside.h"
#include "runtime/libc/rebinding.h"
#include "runtime/submit/submitter.h"

namespace sluice::runtime {
namespace {

constexpr int kMostRelayCores = 4;

struct ThreadContext {
  Submitter* submitter = nullptr;
  bool serial = false;  // The thread is exiting, or found no memory.
  std::atomic<bool> inside = false;
};

constinit thread_local ThreadContext context;
pthread_key_t exit_key;
bool needs_rebinding = false;

// Marks the thread as inside the runtime. A handler that cannot be deferred, as
// for a fault, gets no submitter there: it waits for nothing, and runs its ops
// in place.
class Entry {
 public:
  Entry() : nested_(context.inside.load(std::memory_order_relaxed)) {
    context.inside.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    context.inside.store(nested_, std::memory_order_relaxed);
  }

  Submitter* Existing() const {
    return nested_ || process == nullptr || process->forked()
               ? nullptr
               : context.submitter;
  }

  // Submitting may call malloc, which a handler may have interrupted.
  Submitter* Acquire() const {
    if (nested_ || process == nullptr || process->forked() ||
        sluice_is_in_handler() != 0) {
      return nullptr;
    }
    if (context.submitter != nullptr || context.serial)
      return context.submitter;
    const SavedState state;
    try {
      if (pthread_setspecific(exit_key, &context) == 0)
        context.submitter = process->AcquireSubmitter();
    } catch (const std::bad_alloc&) {
      context.submitter = nullptr;
    }
    context.serial = context.submitter == nullptr;
    return context.submitter;
  }

 private:
  const bool nested_;
};

void OnThreadExit(void* /*context*/) {
  RunInside([] {
    const Entry entry;
    context.serial = true;
    if (Submitter* submitter = entry.Existing()) {
      submitter->OnThreadExit();
      context.submitter = nullptr;
      process->ReleaseSubmitter(submitter);
    }
  });
}

bool TouchesAlias(const Request& request) {
  return std::ranges::any_of(
      std::span(request.call.spans, request.call.span_count),
      [&](const sluice_span& span) {
        const Interval bytes = ReadAccess(span, request.space.extent).bounds;
        return sluice_is_aliased(bytes.begin, bytes.end) != 0;
      });
}

void RunOrQueue(Request& request) {
  Submitter* submitter = nullptr;
  std::optional<OpNotes> notes;
  {
    const Entry entry;
    submitter = entry.Acquire();
    if (submitter == nullptr) {
      SetLeastWork();
    } else if (!submitter->RunsAtOnce(request)) {
      notes = submitter->Submit(request);
      if (!notes) return;
    }
  }
  // This is outside any Entry, so a fault's handler may jump out of the kernel.
  const bool timed = notes && notes->wants_times();
  const std::int64_t start = timed ? nic::Now() : 0;
  RunKernel(request.kernel(), request.call.args,
            {.lo = {}, .hi = request.space.extent},
            notes ? notes->panels : nullptr);
  if (!timed) return;
  const Entry entry;
  if (entry.Existing() != nullptr) submitter->Ran(*notes, start, nic::Now());
}

}  // namespace

bool PrepareForThreads() {
  needs_rebinding = NeedsRebinding();
  if (needs_rebinding) RebindNewObjects();
  return pthread_key_create(&exit_key, OnThreadExit) == 0;
}

void SubmitCall(sluice_op& op, const sluice_call& call,
                const sluice_extras& extras) {
  RunInside([&] {
    Request request = {.op = op, .call = call, .extras = extras, .space = {}};
    for (int d = 0; d < op.dims; ++d) {
      request.space.extent[d] = call.extent[d];
      request.space.grain[d] = std::max<std::int64_t>(op.grain[d], 1);
    }
    // Only code that has drained can have loaded a library.
    if (needs_rebinding && sluice_thread.pending == 0 && MayAskLoader())
      RebindNewObjects();
    // The window compares addresses, so such an op must be alone in it.
    const bool runs_alone = sluice_may_alias() != 0 && TouchesAlias(request);
    if (runs_alone) DrainThread();
    RunOrQueue(request);
    if (runs_alone) DrainThread();
  });
}

void WaitFor(const Interval& bytes, bool writes) {
  if (sluice_thread.pending == 0) return;
  const Entry entry;
  if (Submitter* submitter = entry.Existing())
    submitter->backlog().Wait(bytes, writes);
}

void DrainThread() {
  const Entry entry;
  if (Submitter* submitter = entry.Existing()) submitter->Drain();
}

void AwaitOps() {
  const Entry entry;
  if (Submitter* submitter = entry.Existing()) submitter->AwaitOps();
}

void DrainFromProgram() {
  if (sluice_thread.pending != 0) RunInside([] { DrainThread(); });
}

bool SendToRanks(const RemoteCall& call) {
  const Entry entry;
  Submitter* const submitter = entry.Existing();
  return submitter != nullptr && submitter->SendToRanks(call);
}

bool RunOnEachCore(sluice_op& op, sluice_kernel kernel, const void* argument,
                   int threads) {
  const Entry entry;
  Submitter* const submitter = entry.Existing();
  return submitter != nullptr &&
         submitter->RunOnEachCore(op, kernel, argument, threads);
}

int CountCores() {
  const Entry entry;
  Submitter* const submitter = entry.Acquire();
  return submitter == nullptr ? 0 : submitter->backlog().cores();
}

std::uint64_t CountSplitCalls() {
  const Entry entry;
  Submitter* const submitter = entry.Existing();
  return submitter == nullptr ? 0 : submitter->backlog().split_calls();
}

int CountRelayCores() {
  const int cores = CountCores();
  return cores > 0 && cores <= kMostRelayCores &&
                 context.submitter->backlog().policy().is_splitting()
             ? cores
             : 1;
}

void CountFailedGuard(sluice_op& op, std::string_view test,
                      std::array<long, 2> values) {
  const Entry entry;
  const SavedState state;
  Submitter* const submitter = entry.Acquire();
  if (submitter == nullptr) return;
  if (OpRecord* record = submitter->Lookup(op).record)
    record->CountFailedGuard(test, values);
}

bool MayAskLoader() {
  return process != nullptr && !process->forked() &&
         sluice_is_in_handler() == 0;
}

void SetLeastWork() {
  const bool is_stressed = process != nullptr && process->options().stress_seed;
  sluice_thread.least_work =
      sluice_thread.pending != 0 || is_stressed ? 0 : kLeastWork;
}

bool IsInsideRuntime() {
  return context.inside.load(std::memory_order_relaxed);
}

bool IsFusing() {
  return context.submitter != nullptr &&
         context.submitter->backlog().is_fusing();
}

bool HasRemoteMemory() {
  return context.submitter != nullptr &&
         context.submitter->backlog().remote() != nullptr;
}

}  // namespace sluice::runtime
