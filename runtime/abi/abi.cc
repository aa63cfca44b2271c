// The entry points of the ABI. Each moves to the runtime's own stack if it
// needs to, and passes the call down. Nothing below this folder calls them.
#include "runtime/include/abi.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <new>

#include "runtime/base/loaded_objects.h"
#include "runtime/base/memory_access.h"
#include "runtime/base/other_threads.h"
#include "runtime/libc/aliases.h"
#include "runtime/libc/inside.h"
#include "runtime/memory/hooks.h"
#include "runtime/sparse/sparse_loop.h"
#include "runtime/speculation/effects.h"
#include "runtime/speculation/speculator.h"
#include "runtime/submit/entry.h"
#include "runtime/submit/process.h"

__thread sluice_thread_state sluice_thread;
sluice_process_state sluice_process = {.handled_signals = 0,
                                       .abort_watchers = 0,
                                       .may_alias = 1,
                                       .errno_is_unread = 0};

namespace sluice::runtime {
namespace {

// A thread takes a sparse loop's state while it uses it. Another that comes
// meanwhile runs the loop as written.
class TakenLoop {
 public:
  explicit TakenLoop(sluice_sparse& code)
      : slot_(code.state), state_(slot_.exchange(&taken)) {}
  TakenLoop(const TakenLoop&) = delete;
  TakenLoop& operator=(const TakenLoop&) = delete;
  ~TakenLoop() {
    if (is_free()) slot_.store(state_);
  }

  bool is_free() const { return state_ != &taken; }
  SparseLoop* get() const { return static_cast<SparseLoop*>(state_); }
  void set(SparseLoop* loop) { state_ = loop; }

 private:
  static inline char taken;  // The state points here meanwhile.

  std::atomic_ref<void*> slot_;
  void* state_;
};

bool RunSparse(const sluice_op& op, sluice_sparse& code,
               const sluice_call& call, const sluice_sparse_call& sparse) {
  const int cores = CountCores();
  if (cores == 0) return false;
  const Options& options = process->options();
  const SparseSettings settings = {
      .cores = cores,
      .stress_seed = options.stress_seed,
      .relax_seed = options.relax ? std::optional(options.seed) : std::nullopt,
      .staleness = options.staleness,
      .bandwidth = options.bandwidth.value_or(0),
      .has_ranks = process->cluster() != nullptr};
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

// A call under a test may name a file that it never uses.
bool LooksLikePlainFile(const void* file) {
  alignas(std::FILE) char copy[sizeof(std::FILE)];
  return sluice_copy_if_mapped(copy, reinterpret_cast<unsigned long>(file),
                               sizeof copy) != 0 &&
         IsPlainFile(copy) &&
         sluice_may_be_mapped(
             fileno_unlocked(reinterpret_cast<std::FILE*>(copy))) == 0;
}

// A call such as printf or free need not wait for every op, since the analyzer
// knows which of the program's bytes it touches. That holds only if the
// function is the usual one, and if no other thread or process could then see
// the rest of memory. This tests both at run time, and keeps errno.
bool MayOverlap(int uses, const void* object, const Options& options) {
  // A handler drains, which it could not do inside malloc.
  if (options.MovesOrRecordsOps() || sluice_has_handlers() != 0) return false;
  if (uses == SLUICE_USES_NOTHING) return true;
  if (uses == SLUICE_USES_HEAP) return IsHeapPlain();
  const KeptErrno kept;
  const bool is_plain =
      uses == SLUICE_USES_STREAM
          ? IsPlainStream(object)
          : uses == SLUICE_USES_STDOUT || LooksLikePlainFile(object);
  // Opening a stream's buffer calls malloc.
  return is_plain && IsPlainFile(stdout) && IsPlainFile(stderr) &&
         IsHeapPlain() && sluice_has_shared_memory() == 0 && HasNoOtherThread();
}

Speculator& TheSpeculator() {
  alignas(Speculator) static std::byte storage[sizeof(Speculator)];
  static Speculator& speculator = *new (storage) Speculator(process->options());
  return speculator;
}

}  // namespace
}  // namespace sluice::runtime

namespace runtime = sluice::runtime;

void sluice_submit(sluice_op* op, const sluice_call* call) {
  static constexpr sluice_extras kNone = {};
  runtime::SubmitCall(*op, *call, kNone);
}

void sluice_submit_with(sluice_op* op, const sluice_call* call,
                        const sluice_extras* extras) {
  sluice_extras known = {};
  if (extras->size < sizeof known) {
    std::memcpy(&known, extras, extras->size);
    extras = &known;
  }
  runtime::SubmitCall(*op, *call, *extras);
}

int sluice_sparse_rests(sluice_sparse* loop) {
  if (loop->is_stale != 0 &&
      (runtime::process == nullptr || !runtime::process->options().staleness))
    return 1;
  bool backs_off = false;
  runtime::RunInside([&] {
    const runtime::TakenLoop taken(*loop);
    backs_off =
        !taken.is_free() || (taken.get() != nullptr && taken.get()->BacksOff());
  });
  return backs_off;
}

int sluice_run_sparse(sluice_op* op, sluice_sparse* loop,
                      const sluice_call* call,
                      const sluice_sparse_call* sparse) {
  bool ran = false;
  runtime::RunInside([&] {
    runtime::DrainThread();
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
  int cores = 1;
  runtime::RunInside([&] { cores = runtime::CountRelayCores(); });
  return cores;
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
  runtime::RunInside(
      [&] { runtime::CountFailedGuard(*op, test, {first, second}); });
}

[[gnu::flatten]] void sluice_wait(unsigned long begin, unsigned long end,
                                  int writes) {
  if (begin > end) return sluice_drain();  // The range wraps around.
  // Most calls find no conflict, and are too short to change stacks for.
  sluice_hold_signals();
  runtime::WaitFor({.begin = begin, .end = end}, writes != 0);
  sluice_release_signals();
}

void sluice_drain() { runtime::DrainFromProgram(); }

int sluice_reads_errno() {
  bool reads = true;
  runtime::RunInside(
      [&] { reads = !runtime::MayAskLoader() || runtime::ReadsErrno(); });
  // Every op's entry reads this cache line, so it is written only to change it.
  if ((sluice_errno_is_unread() != 0) == reads)
    std::atomic_ref(sluice_process.errno_is_unread).store(reads ? 0 : 1);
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
  return runtime::IsFusing() &&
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

void* sluice_find_panel(void* scratch, unsigned long size, const long* key,
                        int key_length) {
  if (runtime::running_kernels.load(std::memory_order_relaxed) > 1)
    return scratch;
  return runtime::KeptPanels::Use::Find(scratch, size,
                                        std::span(key, key_length));
}

void* sluice_claim_arena() {
  // A handler that interrupts the runtime cannot wait for the arena's users.
  return runtime::IsInsideRuntime() ? nullptr : sluice_thread_arena();
}

int sluice_is_stressed() {
  return runtime::process != nullptr && runtime::process->options().stress_seed;
}

int sluice_vector_bytes() {
  const int widest = sluice_widest_vector();
  if (sluice_is_stressed() == 0) return widest;
  return std::min(widest, 16 << (*runtime::process->options().stress_seed % 3));
}
