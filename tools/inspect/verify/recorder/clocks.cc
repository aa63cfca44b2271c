// Records what the clocks tell the program's main thread, or replays what they
// told an earlier run. Timings that it prints and seeds that it draws are then
// the same in both runs, and nothing has to be left out of the comparison.
//
// Replayed time lags behind real time. Readings that are not on the tape lag
// too, so that the program sees one clock on all its threads.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "tools/inspect/verify/recorder/recorder.h"

namespace sluice::tools::recorder {
namespace {

// The tape is a sparse file of this size. Past its end nothing is replayed.
constexpr size_t kTapeBytes = size_t{256} << 20;

constexpr int64_t kSecond = 1'000'000'000;

// Tells readings apart on the tape, where zero marks the end.
enum Clock : char {
  kStart = 1,
  kTime,
  kProcessor,
  kTimeval,
  kUsage,
  kTimes,
  kTicks,
  kOpenMp,
  // Plus the clock's id. All that are made at run time share the one before.
  kTimespec = 32,
  // Plus the id of the clock behind it.
  kChrono = 64
};

Clock WithId(Clock clock, clockid_t id) {
  return static_cast<Clock>(clock + std::max(id, -1));
}

int64_t RealTime() {
  timespec now = {};
  SLUICE_NEXT(clock_gettime)(CLOCK_MONOTONIC, &now);
  return (now.tv_sec * kSecond) + now.tv_nsec;
}

const int64_t kStartTime = RealTime();

// The log of the run to replay, or null.
const char* EarlierLog() {
  static const char* const kPath = std::getenv(kReplayVariable);
  return kPath != nullptr && *kPath != '\0' ? kPath : nullptr;
}

// A mapping keeps a reading free of system calls, and survives a crash.
// Each reading is followed by the real time at which it was first taken.
class Tape {
 public:
  Tape() {
    const runtime::KeptErrno kept_errno;
    const std::string path =
        (replaying_ ? EarlierLog() : LogPath()) + kClockSuffix;
    const int file = OpenDirectly(path.c_str(), O_RDWR | O_CREAT);
    if (file >= 0 && ftruncate(file, kTapeBytes) == 0) {
      void* const start = mmap(nullptr, kTapeBytes, PROT_READ | PROT_WRITE,
                               MAP_SHARED, file, 0);
      if (start != MAP_FAILED) {
        next_ = static_cast<char*>(start);
        left_ = kTapeBytes;
      }
    }
    close(file);
    int64_t start = kStartTime;
    Exchange(kStart, &start, sizeof start, kStartTime);
    first_lag_ = lag_;
  }

  // Returns whether it has replaced the reading. For the main thread.
  bool Exchange(Clock clock, void* reading, size_t size, int64_t now) {
    const size_t length = 1 + size + sizeof now;
    if (left_ < length || (replaying_ && *next_ != clock)) {
      left_ = 0;
      return false;
    }
    int64_t then = now;
    if (replaying_) {
      std::memcpy(reading, next_ + 1, size);
      std::memcpy(&then, next_ + 1 + size, sizeof then);
    } else {
      *next_ = clock;
      std::memcpy(next_ + 1, reading, size);
      std::memcpy(next_ + 1 + size, &then, sizeof then);
    }
    lag_ = now - then;
    next_ += length;
    left_ -= length;
    return replaying_;
  }

  // Another thread's lag is fixed, or its clock could go back.
  int64_t Lag() const { return OnMainThread() ? lag_ : first_lag_; }

 private:
  const bool replaying_ = EarlierLog() != nullptr;
  char* next_ = nullptr;
  size_t left_ = 0;
  int64_t first_lag_ = 0;
  int64_t lag_ = 0;
};

Tape& TheTape() {
  static Tape tape;
  return tape;
}

// Returns the nanoseconds to take off the reading, if it is of a wall clock.
int64_t Exchange(Clock clock, const void* caller, void* reading, size_t size) {
  if (!reading || !IsProgram(caller)) return 0;
  // The first use of the tape takes time, which is no part of the lag.
  const int64_t now = RealTime();
  return OnMainThread() && TheTape().Exchange(clock, reading, size, now)
             ? 0
             : ClockLag();
}

template <typename Value>
Value Reading(Clock clock, const void* caller, Value value) {
  Exchange(clock, caller, &value, sizeof value);
  return value;
}

int64_t WallReading(Clock clock, const void* caller, int64_t nanoseconds) {
  const int64_t lag = Exchange(clock, caller, &nanoseconds, sizeof nanoseconds);
  return nanoseconds - lag;
}

void ExchangeTimespec(clockid_t id, const void* caller, timespec* now) {
  const int64_t lag = Exchange(WithId(kTimespec, id), caller, now, sizeof *now);
  if (IsWallClock(id)) *now = Later(*now, -lag);
}

}  // namespace

int64_t ClockLag() { return EarlierLog() ? TheTape().Lag() : 0; }

bool IsWallClock(clockid_t id) {
  return id >= 0 && id != CLOCK_PROCESS_CPUTIME_ID &&
         id != CLOCK_THREAD_CPUTIME_ID;
}

timespec Later(timespec time, int64_t nanoseconds) {
  if (time.tv_sec < 0 || time.tv_sec > INT64_MAX / kSecond / 2 ||
      time.tv_nsec < 0 || time.tv_nsec >= kSecond) {
    return time;
  }
  nanoseconds += (time.tv_sec * kSecond) + time.tv_nsec;
  return {nanoseconds / kSecond, nanoseconds % kSecond};
}

// NOLINTBEGIN(readability-identifier-naming): the libraries' names

SLUICE_INTERPOSE time_t time(time_t* result) noexcept {
  const time_t now = WallReading(kTime, __builtin_return_address(0),
                                 SLUICE_NEXT(time)(nullptr) * kSecond) /
                     kSecond;
  if (result) *result = now;
  return now;
}

SLUICE_INTERPOSE clock_t clock() noexcept {
  return Reading(kProcessor, __builtin_return_address(0), SLUICE_NEXT(clock)());
}

SLUICE_INTERPOSE int clock_gettime(clockid_t id, timespec* now) noexcept {
  if (SLUICE_NEXT(clock_gettime)(id, now) != 0) return -1;
  ExchangeTimespec(id, __builtin_return_address(0), now);
  return 0;
}

SLUICE_INTERPOSE int timespec_get(timespec* now, int base) noexcept {
  if (SLUICE_NEXT(timespec_get)(now, base) == 0) return 0;
  ExchangeTimespec(CLOCK_REALTIME, __builtin_return_address(0), now);
  return base;
}

SLUICE_INTERPOSE int gettimeofday(timeval* now, void* zone) noexcept {
  if (SLUICE_NEXT(gettimeofday)(now, zone) != 0) return -1;
  const int64_t lag =
      Exchange(kTimeval, __builtin_return_address(0), now, sizeof *now);
  if (lag == 0) return 0;
  const timespec seen = Later({now->tv_sec, now->tv_usec * 1000}, -lag);
  *now = {seen.tv_sec, seen.tv_nsec / 1000};
  return 0;
}

SLUICE_INTERPOSE int getrusage(int who, rusage* usage) noexcept {
  if (SLUICE_NEXT(getrusage)(who, usage) != 0) return -1;
  Exchange(kUsage, __builtin_return_address(0), usage, sizeof *usage);
  return 0;
}

SLUICE_INTERPOSE clock_t times(tms* spent) noexcept {
  const clock_t ticks = SLUICE_NEXT(times)(spent);
  Exchange(kTimes, __builtin_return_address(0), spent, sizeof *spent);
  return Reading(kTicks, __builtin_return_address(0), ticks);
}

SLUICE_INTERPOSE double omp_get_wtime() {
  return static_cast<double>(
             WallReading(kOpenMp, __builtin_return_address(0), RealTime())) *
         1e-9;
}

// std::chrono's clocks, under their linker names.
#define SLUICE_INTERPOSE_CHRONO(name, id)                                \
  SLUICE_INTERPOSE int64_t name() {                                      \
    static auto* const next = Next<int64_t()>(#name);                    \
    return WallReading(WithId(kChrono, id), __builtin_return_address(0), \
                       next());                                          \
  }

SLUICE_INTERPOSE_CHRONO(_ZNSt6chrono3_V212steady_clock3nowEv, CLOCK_MONOTONIC)
SLUICE_INTERPOSE_CHRONO(_ZNSt6chrono3_V212system_clock3nowEv, CLOCK_REALTIME)

// NOLINTEND(readability-identifier-naming)

}  // namespace sluice::tools::recorder
