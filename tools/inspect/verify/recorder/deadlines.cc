// A program works out a deadline from a clock that may be replayed, but the
// kernel compares it with the real one. So each deadline that the program waits
// for is put off by as much as its clocks lag.

#include <linux/futex.h>
#include <mqueue.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <ctime>

#include "tools/inspect/verify/recorder/recorder.h"

namespace sluice::tools::recorder {
namespace {

class RealDeadline {
 public:
  RealDeadline(const timespec* given, const void* caller)
      : deadline_(IsProgram(caller) && given ? &moved_ : given) {
    if (deadline_ != given) moved_ = Later(*given, ClockLag());
  }
  RealDeadline(const RealDeadline&) = delete;
  RealDeadline& operator=(const RealDeadline&) = delete;

  const timespec* get() const { return deadline_; }

 private:
  timespec moved_ = {};
  const timespec* deadline_;
};

// A timer that is set to zero is off.
itimerspec RealSetting(itimerspec setting, int flags, const void* caller) {
  timespec& at = setting.it_value;
  if ((flags & TIMER_ABSTIME) && (at.tv_sec != 0 || at.tv_nsec != 0))
    at = *RealDeadline(&at, caller).get();
  return setting;
}

// Before glibc 2.36, dlsym gives the version for the old layout of a condition
// variable.
template <typename Function>
Function* NextWait(const char* name) {
  void* const current = std::string_view(name) == "pthread_cond_timedwait"
                            ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2")
                            : nullptr;
  return current ? reinterpret_cast<Function*>(current) : Next<Function>(name);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the libraries' names

// `parameters` has the deadline `at`, and `arguments` has it as `real`.
#define SLUICE_INTERPOSE_WAIT(result, name, parameters, arguments) \
  SLUICE_INTERPOSE result name parameters {                        \
    static auto* const next = NextWait<result parameters>(#name);  \
    const RealDeadline deadline(at, __builtin_return_address(0));  \
    const timespec* const real = deadline.get();                   \
    return next arguments;                                         \
  }

// clang-format off
SLUICE_INTERPOSE_WAIT(int, sem_timedwait,
    (sem_t* s, const timespec* at), (s, real))
SLUICE_INTERPOSE_WAIT(int, sem_clockwait,
    (sem_t* s, clockid_t id, const timespec* at), (s, id, real))
SLUICE_INTERPOSE_WAIT(int, pthread_cond_timedwait,
    (pthread_cond_t* c, pthread_mutex_t* m, const timespec* at), (c, m, real))
SLUICE_INTERPOSE_WAIT(int, pthread_cond_clockwait,
    (pthread_cond_t* c, pthread_mutex_t* m, clockid_t id, const timespec* at),
    (c, m, id, real))
SLUICE_INTERPOSE_WAIT(int, pthread_mutex_timedlock,
    (pthread_mutex_t* m, const timespec* at) noexcept, (m, real))
SLUICE_INTERPOSE_WAIT(int, pthread_mutex_clocklock,
    (pthread_mutex_t* m, clockid_t id, const timespec* at) noexcept,
    (m, id, real))
SLUICE_INTERPOSE_WAIT(int, pthread_rwlock_timedrdlock,
    (pthread_rwlock_t* l, const timespec* at) noexcept, (l, real))
SLUICE_INTERPOSE_WAIT(int, pthread_rwlock_timedwrlock,
    (pthread_rwlock_t* l, const timespec* at) noexcept, (l, real))
SLUICE_INTERPOSE_WAIT(int, pthread_rwlock_clockrdlock,
    (pthread_rwlock_t* l, clockid_t id, const timespec* at) noexcept,
    (l, id, real))
SLUICE_INTERPOSE_WAIT(int, pthread_rwlock_clockwrlock,
    (pthread_rwlock_t* l, clockid_t id, const timespec* at) noexcept,
    (l, id, real))
SLUICE_INTERPOSE_WAIT(int, pthread_timedjoin_np,
    (pthread_t t, void** result, const timespec* at), (t, result, real))
SLUICE_INTERPOSE_WAIT(int, pthread_clockjoin_np,
    (pthread_t t, void** result, clockid_t id, const timespec* at),
    (t, result, id, real))
SLUICE_INTERPOSE_WAIT(int, cnd_timedwait,
    (cnd_t* c, mtx_t* m, const timespec* at), (c, m, real))
SLUICE_INTERPOSE_WAIT(int, mtx_timedlock,
    (mtx_t* m, const timespec* at), (m, real))
SLUICE_INTERPOSE_WAIT(int, mq_timedsend,
    (mqd_t q, const char* text, size_t size, unsigned rank, const timespec* at),
    (q, text, size, rank, real))
SLUICE_INTERPOSE_WAIT(ssize_t, mq_timedreceive,
    (mqd_t q, char* text, size_t size, unsigned* rank, const timespec* at),
    (q, text, size, rank, real))
SLUICE_INTERPOSE_WAIT(int, clock_nanosleep,
    (clockid_t id, int flags, const timespec* at, timespec* left),
    (id, flags, (flags & TIMER_ABSTIME) && IsWallClock(id) ? real : at, left))
// clang-format on

#define SLUICE_INTERPOSE_TIMER(name, Timer)                                    \
  SLUICE_INTERPOSE int name(Timer timer, int flags, const itimerspec* given,   \
                            itimerspec* old) noexcept {                        \
    static auto* const next = Next<decltype(name)>(#name);                     \
    if (!given) return next(timer, flags, given, old);                         \
    const auto real = RealSetting(*given, flags, __builtin_return_address(0)); \
    return next(timer, flags, &real, old);                                     \
  }

SLUICE_INTERPOSE_TIMER(timer_settime, timer_t)
SLUICE_INTERPOSE_TIMER(timerfd_settime, int)

// The waits of std::future, under their linker names.
#define SLUICE_INTERPOSE_FUTURE(name)                                        \
  SLUICE_INTERPOSE bool name(void* self, unsigned* word, unsigned value,     \
                             bool is_timed, int64_t seconds, int64_t rest) { \
    static auto* const next = Next<decltype(name)>(#name);                   \
    const timespec at = {seconds, rest};                                     \
    const RealDeadline real(&at, __builtin_return_address(0));               \
    return next(self, word, value, is_timed, real.get()->tv_sec,             \
                real.get()->tv_nsec);                                        \
  }

SLUICE_INTERPOSE_FUTURE(
    _ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_untilEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE)
SLUICE_INTERPOSE_FUTURE(
    _ZNSt28__atomic_futex_unsigned_base26_M_futex_wait_until_steadyEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE)

// std::counting_semaphore waits by this call, from inline code.
// NOLINTBEGIN(google-runtime-int): glibc's types
SLUICE_INTERPOSE long syscall(long number, ...) noexcept {
  // The guard of a static that needs one would itself wait by this call.
  static std::atomic<long (*)(long, ...)> next = nullptr;
  if (!next) next = Next<long(long, ...)>("syscall");
  std::array<long, 6> words;
  va_list rest;
  va_start(rest, number);
  for (long& word : words) word = va_arg(rest, long);
  va_end(rest);
  const bool has_deadline =
      number == SYS_futex &&
      (static_cast<int>(words[1]) & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
  const RealDeadline real(reinterpret_cast<const timespec*>(words[3]),
                          has_deadline ? __builtin_return_address(0) : nullptr);
  return next.load()(number, words[0], words[1], words[2], real.get(), words[4],
                     words[5]);
}
// NOLINTEND(google-runtime-int)

// NOLINTEND(readability-identifier-naming)

}  // namespace sluice::tools::recorder
