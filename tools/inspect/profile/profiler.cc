// Linked into a program for `sluice run --report`, ahead of the runtime. It
// samples the main thread outside the runtime, and times that thread's drains.
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <span>

#include "runtime/base/thread_state.h"
#include "runtime/include/abi.h"
#include "runtime/libc/signals.h"
#include "tools/inspect/executable.h"
#include "tools/inspect/profile/log_format.h"

namespace sluice::tools {
namespace {

constexpr long kPeriod = 1'000'000;

// Set on the main thread alone.
constinit thread_local ProfileLog* own_log = nullptr;
constinit thread_local volatile std::sig_atomic_t is_in_runtime = 0;
constinit thread_local volatile std::sig_atomic_t is_speculating = 0;
constinit Executable executable;

void Count(ProfileLog::Entries& entries, std::span<void* const> addresses,
           std::uint64_t nanoseconds) {
  ProfileLog::Stack stack = {};
  std::size_t depth = 0;
  std::size_t hash = 0;
  for (void* const pointer : addresses) {
    if (!executable.Holds(pointer)) continue;
    stack[depth] = executable.OffsetOfCall(pointer);
    hash = ((hash + stack[depth]) * 0x9e3779b97f4a7c15) >> 20;
    if (++depth == stack.size()) break;
  }
  ProfileLog::Entry* found = entries.data();
  for (int probe = 0; probe < 32 && depth > 0; ++probe) {
    ProfileLog::Entry& entry =
        entries[1 + ((hash + probe) % (entries.size() - 1))];
    if (entry.count > 0 && entry.stack != stack) continue;
    entry.stack = stack;
    found = &entry;
    break;
  }
  ++found->count;
  found->nanoseconds += nanoseconds;
}

void Sample(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (own_log == nullptr) return;
  const std::uint64_t nanoseconds = kPeriod * (1 + info->si_overrun);
  if (is_in_runtime != 0) {
    own_log->nanoseconds_in_runtime += nanoseconds;
    if (is_speculating != 0) own_log->nanoseconds_speculating += nanoseconds;
    return;
  }
  const runtime::KeptErrno kept_errno;
  std::array<void*, 64> addresses;
  const int depth = backtrace(addresses.data(), addresses.size());
  // After this handler and the signal's trampoline comes the interrupted
  // instruction itself.
  if (depth > 2) addresses[2] = static_cast<char*>(addresses[2]) + 1;
  Count(own_log->samples, std::span(addresses).first(depth), nanoseconds);
}

void Start(const char* path) {
  const int file = open(path, O_RDWR | O_CLOEXEC);
  unsetenv(kProfileVariable);
  if (file < 0) return;
  // The runtime would take a call to mmap for the program's.
  auto* const memory = reinterpret_cast<void*>(
      syscall(SYS_mmap, nullptr, sizeof(ProfileLog), PROT_READ | PROT_WRITE,
              MAP_SHARED, file, 0L));
  close(file);
  if (memory == MAP_FAILED) return;
  own_log = static_cast<ProfileLog*>(memory);
  pthread_atfork(nullptr, nullptr, [] { own_log = nullptr; });
  executable = Executable::Find();
  // Its first call loads the unwinder, which a handler must not do.
  void* unused = nullptr;
  backtrace(&unused, 1);

  // A clock of CPU time interrupts no sleep.
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMAX - 2;
  event._sigev_un._tid = gettid();
  struct sigaction action = {};
  action.sa_sigaction = Sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  const itimerspec period = {{0, kPeriod}, {0, kPeriod}};
  timer_t timer = {};
  // A sample must not wait for the window, as the program's handlers do.
  if (__sigaction(event.sigev_signo, &action, nullptr) == 0 &&
      timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0) {
    timer_settime(timer, 0, &period, nullptr);
  }
}

[[gnu::constructor]] void OnLoad() {
  const runtime::KeptErrno kept_errno;
  if (const char* path = secure_getenv(kProfileVariable)) Start(path);
}

// Holds signals, since a handler that jumped out would leave the mark set.
class InRuntime {
 public:
  InRuntime() : was_in_(is_in_runtime) {
    sluice_hold_signals();
    is_in_runtime = 1;
  }
  InRuntime(const InRuntime&) = delete;
  InRuntime& operator=(const InRuntime&) = delete;
  ~InRuntime() noexcept(false) {
    is_in_runtime = was_in_;
    sluice_release_signals();
  }

  bool is_outermost() const { return was_in_ == 0; }

 private:
  const std::sig_atomic_t was_in_;
};

template <auto kOwn, typename... Args>
auto Forward(const char* name, Args... args) {
  static const auto next =
      reinterpret_cast<decltype(kOwn)>(dlsym(RTLD_NEXT, name));
  const InRuntime inside;
  return next(args...);
}

std::uint64_t Now() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (now.tv_sec * 1'000'000'000ULL) + now.tv_nsec;
}

}  // namespace
}  // namespace sluice::tools

namespace tools = sluice::tools;

void sluice_submit(sluice_op* op, const sluice_call* call) {
  tools::Forward<sluice_submit>(__func__, op, call);
}

void sluice_submit_with(sluice_op* op, const sluice_call* call,
                        const sluice_extras* extras) {
  tools::Forward<sluice_submit_with>(__func__, op, call, extras);
}

int sluice_run_sparse(sluice_op* op, sluice_sparse* loop,
                      const sluice_call* call,
                      const sluice_sparse_call* sparse) {
  return tools::Forward<sluice_run_sparse>(__func__, op, loop, call, sparse);
}

void sluice_decline(sluice_op* op, int guard_failed) {
  tools::Forward<sluice_decline>(__func__, op, guard_failed);
}

void sluice_fail_guard(sluice_op* op, const char* test, long first,
                       long second) {
  tools::Forward<sluice_fail_guard>(__func__, op, test, first, second);
}

long sluice_speculate(sluice_loop* loop, long* cells, int is_first, long rest) {
  const tools::InRuntime inside;
  tools::is_speculating = 1;
  const long reply =
      tools::Forward<sluice_speculate>(__func__, loop, cells, is_first, rest);
  tools::is_speculating = 0;
  return reply;
}

void sluice_wait(unsigned long begin, unsigned long end, int writes) {
  tools::Forward<sluice_wait>(__func__, begin, end, writes);
}

void sluice_drain() {
  const tools::InRuntime inside;
  const std::uint64_t start = tools::Now();
  tools::Forward<sluice_drain>(__func__);
  void* const caller = __builtin_return_address(0);
  if (tools::own_log != nullptr && inside.is_outermost())
    tools::Count(tools::own_log->drains, {&caller, 1}, tools::Now() - start);
}
