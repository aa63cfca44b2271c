// The ABI's entry points, and the hooks for start-up, fork, and the exit of a
// thread or the process. The ABI passes no context, so the process and each
// thread's submitter are found through the variables in this file.
#include "runtime/abi.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/memory_access.h"
#include "runtime/process.h"
#include "runtime/sparse/sparse_loop.h"
#include "runtime/submitter.h"

__thread sluice_thread_state sluice_thread;

namespace sluice::runtime {
namespace {

struct ThreadContext {
  Submitter* submitter = nullptr;
  bool serial = false;  // The thread is exiting, or found no memory.
  std::atomic<bool> inside = false;
};

constinit thread_local ThreadContext context;
Process* process = nullptr;
pthread_key_t exit_key;

// Marks the thread as inside the runtime. A signal handler that interrupts it
// there gets no submitter, so it waits for nothing and runs its ops in place.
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

  Submitter* Acquire() const {
    if (nested_ || process == nullptr || process->forked()) return nullptr;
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

void SetLeastWork() {
  sluice_thread.least_work =
      sluice_thread.pending != 0 || sluice_is_stressed() != 0 ? 0 : kLeastWork;
}

void OnThreadExit(void* /*context*/) {
  const Entry entry;
  context.serial = true;
  if (Submitter* submitter = entry.Existing()) {
    submitter->Leave();
    context.submitter = nullptr;
    process->ReleaseSubmitter(submitter);
  }
}

[[gnu::constructor]] void OnLoad() {
  const SavedState state;
  Options options;
  if (const auto problem = ParseEnvironment(options)) {
    std::fprintf(stderr, "sluice: %s\n", problem->c_str());
    std::_Exit(2);
  }
  if (pthread_key_create(&exit_key, OnThreadExit) != 0) return;
  const Team* const team = JoinTeam(options);
  alignas(Process) static std::byte storage[sizeof(Process)];
  process = new (storage) Process(std::move(options));
  std::optional<std::string> problem = process->StartLease();
  if (!problem) problem = process->StartDevices(team);
  if (!problem) {
    problem = process->WatchMemory(
        [] { return context.inside.load(std::memory_order_relaxed); });
  }
  if (problem) {
    std::fprintf(stderr, "sluice: %s\n", problem->c_str());
    std::_Exit(1);
  }
  const auto before_fork = [] {
    sluice_drain();
    process->BeforeFork();
  };
  if (pthread_atfork(
          before_fork, [] { process->AfterForkInParent(); },
          [] { process->AfterForkInChild(); }) != 0)
    process = nullptr;
}

// Runs after the program's own atexit handlers and destructors.
[[gnu::destructor]] void OnExit() {
  if (process == nullptr || process->forked()) return;
  sluice_drain();
  const SavedState state;
  std::fesetenv(FE_DFL_ENV);
  if (process->devices() != nullptr) {
    process->devices()->Save(context.submitter != nullptr &&
                             context.submitter->has_devices());
  }
  process->recorder().WriteFiles();
  if (process->store() != nullptr) {
    process->store()->SayIfBudgetWasPassed(process->options().nic ==
                                           NicHome::kOffload);
  }
  if (process->cluster() != nullptr) process->cluster()->Close();
}

void Submit(sluice_op& op, const sluice_call& call,
            const sluice_extras& extras) {
  Request request = {.op = op, .call = call, .extras = extras, .space = {}};
  placement::Space& space = request.space;
  for (int d = 0; d < op.dims; ++d) {
    space.extent[d] = call.extent[d];
    space.grain[d] = std::max<std::int64_t>(op.grain[d], 1);
  }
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
  // This is outside any Entry, so a signal handler may jump out of the kernel.
  const bool timed = notes && submitter->WantsTimes(*notes);
  const std::int64_t start = timed ? NowNanoseconds() : 0;
  RunKernel(request.kernel(), call.args, {.lo = {}, .hi = space.extent});
  if (!timed) return;
  const Entry entry;
  if (entry.Existing() != nullptr)
    submitter->Ran(*notes, start, NowNanoseconds());
}

// A thread takes a sparse loop's state while it uses it. Another that comes
// meanwhile runs the loop as written.
class TakenLoop {
 public:
  explicit TakenLoop(sluice_sparse& code)
      : slot_(code.state), state_(slot_.exchange(&exit_key)) {}
  TakenLoop(const TakenLoop&) = delete;
  TakenLoop& operator=(const TakenLoop&) = delete;
  ~TakenLoop() {
    if (is_free()) slot_.store(state_);
  }

  bool is_free() const { return state_ != &exit_key; }
  SparseLoop* get() const { return static_cast<SparseLoop*>(state_); }
  void set(SparseLoop* loop) { state_ = loop; }

 private:
  std::atomic_ref<void*> slot_;
  void* state_;
};

bool SendToRanks(const Errand& errand) {
  const Entry entry;
  Submitter* submitter = entry.Existing();
  return submitter != nullptr && submitter->Send(errand);
}

bool RunSparse(const sluice_op& op, sluice_sparse& code,
               const sluice_call& call, const sluice_sparse_call& sparse) {
  SparseSettings settings;
  {
    const Entry entry;
    const Submitter* submitter = entry.Acquire();
    if (submitter == nullptr) return false;
    const Options& options = process->options();
    settings = {.cores = submitter->cores(),
                .stress_seed = options.stress_seed,
                .relax_seed =
                    options.relax ? std::optional(options.seed) : std::nullopt,
                .staleness = options.staleness,
                .bandwidth = options.bandwidth.value_or(0),
                .send = process->cluster() != nullptr ? SendToRanks : nullptr};
  }
  TakenLoop loop(code);
  if (const SavedState state; !loop.is_free() || state.floats.traps())
    return false;
  try {
    const SavedState state;
    if (loop.get() == nullptr) loop.set(new SparseLoop(op, code));
  } catch (const std::bad_alloc&) {
    return false;
  }
  return loop.get()->Run(call, sparse, settings);
}

}  // namespace
}  // namespace sluice::runtime

namespace runtime = sluice::runtime;

void sluice_submit(sluice_op* op, const sluice_call* call) {
  static constexpr sluice_extras kNone = {};
  runtime::Submit(*op, *call, kNone);
}

void sluice_submit_with(sluice_op* op, const sluice_call* call,
                        const sluice_extras* extras) {
  sluice_extras known = {};
  if (extras->size < sizeof known) std::memcpy(&known, extras, extras->size);
  runtime::Submit(*op, *call, extras->size < sizeof known ? known : *extras);
}

int sluice_sparse_rests(sluice_sparse* loop) {
  if (loop->is_stale != 0 &&
      (runtime::process == nullptr || !runtime::process->options().staleness))
    return 1;
  const runtime::TakenLoop taken(*loop);
  return !taken.is_free() || (taken.get() != nullptr && taken.get()->Rests());
}

int sluice_run_sparse(sluice_op* op, sluice_sparse* loop,
                      const sluice_call* call,
                      const sluice_sparse_call* sparse) {
  sluice_drain();
  return runtime::RunSparse(*op, *loop, *call, *sparse);
}

int sluice_relay_lanes() {
  const runtime::Entry entry;
  const runtime::Submitter* submitter = entry.Acquire();
  return submitter == nullptr ? 1 : submitter->relay_lanes();
}

void sluice_decline(sluice_op* op, int guard_failed) {
  sluice_drain();
  runtime::SetLeastWork();
  if (guard_failed == 0 || runtime::process == nullptr ||
      !runtime::process->recorder().enabled())
    return;
  const runtime::Entry entry;
  if (runtime::Submitter* submitter = entry.Acquire())
    submitter->CountFailedGuard(*op);
}

void sluice_wait(unsigned long begin, unsigned long end, int writes) {
  if (sluice_thread.pending == 0) return;
  const runtime::Entry entry;
  runtime::Submitter* submitter = entry.Existing();
  if (submitter == nullptr) return;
  if (begin > end) {
    submitter->Drain();  // The range wraps around.
  } else {
    submitter->Wait({.begin = begin, .end = end}, writes != 0);
  }
}

void sluice_drain() {
  if (sluice_thread.pending == 0) return;
  const runtime::Entry entry;
  if (runtime::Submitter* submitter = entry.Existing()) submitter->Drain();
}

int sluice_peek(void* to, unsigned long from, unsigned long size) {
  sluice_wait(from, from + size, 0);
  return sluice_copy_if_mapped(to, from, size);
}

void* sluice_scratch(unsigned long size) {
  if (size > SLUICE_MAX_SCRATCH ||
      runtime::running_kernels.load(std::memory_order_relaxed) > 1)
    return nullptr;
  return sluice_thread_buffer();
}

void* sluice_claim_arena() {
  // A handler that interrupts the runtime cannot wait for the arena's users.
  return runtime::context.inside.load(std::memory_order_relaxed)
             ? nullptr
             : sluice_thread_arena();
}

int sluice_is_stressed() {
  return runtime::process != nullptr && runtime::process->options().stress_seed;
}

int sluice_vector_bytes() {
  const int widest = sluice_widest_vector();
  if (sluice_is_stressed() == 0) return widest;
  return std::min(widest, 16 << (*runtime::process->options().stress_seed % 3));
}
