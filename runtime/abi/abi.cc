// The ABI's entry points, and the hooks for start-up, fork, and the exit of a
// thread or the process. The ABI passes no context, so the process and each
// thread's submitter are found through the variables in this file.
#include "runtime/include/abi.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/abi/library_calls.h"
#include "runtime/abi/sites.h"
#include "runtime/base/memory_access.h"
#include "runtime/base/program_state.h"
#include "runtime/libc/aliases.h"
#include "runtime/libc/inside.h"
#include "runtime/libc/rebinding.h"
#include "runtime/memory/hooks.h"
#include "runtime/sparse/sparse_loop.h"
#include "runtime/speculation/speculator.h"
#include "runtime/submit/process.h"
#include "runtime/submit/submitter.h"

__thread sluice_thread_state sluice_thread;
sluice_process_state sluice_process = {
    .handled_signals = 0, .abort_watchers = 0, .may_alias = 1};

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

void SetLeastWork() {
  sluice_thread.least_work =
      sluice_thread.pending != 0 || sluice_is_stressed() != 0 ? 0 : kLeastWork;
}

void OnThreadExit(void* /*context*/) {
  RunInside([] {
    const Entry entry;
    context.serial = true;
    if (Submitter* submitter = entry.Existing()) {
      submitter->Leave();
      context.submitter = nullptr;
      process->ReleaseSubmitter(submitter);
    }
  });
}

void StartProcess() {
  const SavedState state;
  Options options;
  if (const auto problem = ParseEnvironment(options)) {
    std::fprintf(stderr, "sluice: %s\n", problem->c_str());
    std::_Exit(2);
  }
  if (options.WantsEveryOp()) sluice_trust_sites();
  needs_rebinding = NeedsRebinding();
  if (needs_rebinding) RebindNewObjects();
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
  WatchQuickExits(process->options().nic == NicHome::kOffload);
  const auto before_fork = [] {
    sluice_drain();
    process->BeforeFork();
  };
  if (pthread_atfork(
          before_fork, [] { process->AfterForkInParent(); },
          [] { process->AfterForkInChild(); }) != 0)
    process = nullptr;
}

void EndProcess() {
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

[[gnu::constructor]] void OnLoad() {
  RunInside([] { StartProcess(); });
}

// Runs after the program's own atexit handlers and destructors.
[[gnu::destructor]] void OnExit() {
  RunInside([] { EndProcess(); });
}

// The loader's lock may be held by the code that a handler interrupted, or by a
// thread that a fork left behind.
bool MayAskLoader() {
  return process != nullptr && !process->forked() &&
         sluice_is_in_handler() == 0;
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
  const bool timed = notes && submitter->WantsTimes(*notes);
  const std::int64_t start = timed ? NowNanoseconds() : 0;
  RunKernel(request.kernel(), request.call.args,
            {.lo = {}, .hi = request.space.extent});
  if (!timed) return;
  const Entry entry;
  if (entry.Existing() != nullptr)
    submitter->Ran(*notes, start, NowNanoseconds());
}

void Submit(sluice_op& op, const sluice_call& call,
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
    if (runs_alone) sluice_drain();
    RunOrQueue(request);
    if (runs_alone) sluice_drain();
  });
}

void Wait(const Interval& bytes, bool writes) {
  const Entry entry;
  if (Submitter* submitter = entry.Existing()) submitter->Wait(bytes, writes);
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

int CountCores() {
  const Entry entry;
  const Submitter* const submitter = entry.Acquire();
  return submitter == nullptr ? 0 : submitter->cores();
}

bool RunOnEachCore(sluice_op& op, sluice_kernel kernel, const void* argument,
                   int threads) {
  const Entry entry;
  Submitter* const submitter = entry.Existing();
  return submitter != nullptr &&
         submitter->RunOnEachCore(op, kernel, argument, threads);
}

Speculator& TheSpeculator() {
  alignas(Speculator) static std::byte storage[sizeof(Speculator)];
  static Speculator& speculator = *new (storage) Speculator(
      process->options(),
      {.count_cores = CountCores,
       .run_on_each_core = RunOnEachCore,
       .record_of = [](sluice_op& op) { return process->Register(op); }});
  return speculator;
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
  bool rests = false;
  runtime::RunInside([&] {
    const runtime::TakenLoop taken(*loop);
    rests =
        !taken.is_free() || (taken.get() != nullptr && taken.get()->Rests());
  });
  return rests;
}

int sluice_run_sparse(sluice_op* op, sluice_sparse* loop,
                      const sluice_call* call,
                      const sluice_sparse_call* sparse) {
  bool ran = false;
  runtime::RunInside([&] {
    sluice_drain();
    ran = runtime::RunSparse(*op, *loop, *call, *sparse);
  });
  return ran;
}

long sluice_speculate(sluice_loop* loop, long* cells, int is_first, long rest) {
  runtime::Speculator::Reply reply;
  runtime::RunInside([&] {
    if (runtime::MayAskLoader())
      reply = runtime::TheSpeculator().Visit(*loop, cells, is_first != 0, rest);
  });
  return (reply.wait * SLUICE_WAIT_UNIT) +
         (reply.may_rest ? SLUICE_MAY_REST : 0) +
         (reply.has_ended ? SLUICE_HAS_ENDED : 0);
}

int sluice_relay_lanes() {
  int lanes = 1;
  runtime::RunInside([&] {
    const runtime::Entry entry;
    if (const runtime::Submitter* submitter = entry.Acquire())
      lanes = submitter->relay_lanes();
  });
  return lanes;
}

void sluice_decline(sluice_op* op, int guard_failed) {
  if (guard_failed != 0) return sluice_fail_guard(op, "", 0, 0);
  sluice_drain();
  runtime::SetLeastWork();
}

void sluice_fail_guard(sluice_op* op, const char* test, long first,
                       long second) {
  sluice_drain();
  runtime::SetLeastWork();
  if (runtime::process == nullptr || !runtime::process->recorder().enabled())
    return;
  runtime::RunInside([&] {
    const runtime::Entry entry;
    if (runtime::Submitter* submitter = entry.Acquire())
      submitter->CountFailedGuard(*op, test, {first, second});
  });
}

void sluice_wait(unsigned long begin, unsigned long end, int writes) {
  if (begin > end) return sluice_drain();  // The range wraps around.
  // Most calls find no conflict, and are too short to change stacks for.
  sluice_hold_signals();
  if (sluice_thread.pending != 0)
    runtime::Wait({.begin = begin, .end = end}, writes != 0);
  sluice_release_signals();
}

void sluice_drain() {
  if (sluice_thread.pending == 0) return;
  runtime::RunInside([] {
    const runtime::Entry entry;
    if (runtime::Submitter* submitter = entry.Existing()) submitter->Drain();
  });
}

int sluice_reads_errno() {
  bool reads = true;
  runtime::RunInside(
      [&] { reads = !runtime::MayAskLoader() || runtime::ReadsErrno(); });
  return reads;
}

int sluice_is_cxx_library(const void* function) {
  bool is_librarys = false;
  runtime::RunInside([&] {
    is_librarys = runtime::MayAskLoader() && runtime::IsInCxxLibrary(function);
  });
  return is_librarys;
}

int sluice_may_overlap(int uses, const void* object) {
  bool may = false;
  runtime::RunInside([&] {
    may = runtime::MayAskLoader() &&
          runtime::MayOverlap(uses, object, runtime::process->options());
  });
  return may;
}

int sluice_is_fusing() {
  const runtime::Submitter* const submitter = runtime::context.submitter;
  return submitter != nullptr && submitter->is_fusing() &&
         sluice_may_overlap(SLUICE_USES_NOTHING, nullptr) != 0;
}

long sluice_block_size(const void* block) { return runtime::BlockBound(block); }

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
