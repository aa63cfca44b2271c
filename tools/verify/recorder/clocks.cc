// Records what the clocks tell the program's main thread, or replays what they
// told an earlier run. Timings that it prints and seeds that it draws are then
// the same in both runs, and nothing has to be left out of the comparison.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "tools/verify/recorder/recorder.h"

namespace sluice::tools::recorder {
namespace {

// The tape is a sparse file of this size. Past its end the clocks are real.
constexpr size_t kTapeBytes = size_t{256} << 20;

// Tells readings apart on the tape, where zero marks the end.
enum Clock : char {
  kTime = 1,
  kProcessor,
  kTimespec,
  kTimeval,
  kUsage,
  kTimes,
  kTicks,
  kChrono,
  kOpenMp
};

// A mapping keeps a reading free of system calls, and survives a crash.
class Tape {
 public:
  Tape() {
    const int saved_errno = errno;
    const char* earlier = std::getenv(kReplayVariable);
    replaying_ = earlier != nullptr && *earlier != '\0';
    const std::string path = (replaying_ ? earlier : LogPath()) + kClockSuffix;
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
    errno = saved_errno;
  }

  void Exchange(Clock clock, void* reading, size_t size) {
    if (left_ <= size || (replaying_ && *next_ != clock)) {
      left_ = 0;
      return;
    }
    if (replaying_) {
      std::memcpy(reading, next_ + 1, size);
    } else {
      *next_ = clock;
      std::memcpy(next_ + 1, reading, size);
    }
    next_ += 1 + size;
    left_ -= 1 + size;
  }

 private:
  bool replaying_ = false;
  char* next_ = nullptr;
  size_t left_ = 0;
};

void Exchange(Clock clock, const void* caller, void* reading, size_t size) {
  if (!reading || !IsProgram(caller) || !OnMainThread()) return;
  static Tape tape;
  tape.Exchange(clock, reading, size);
}

template <typename Value>
Value Reading(Clock clock, const void* caller, Value value) {
  Exchange(clock, caller, &value, sizeof value);
  return value;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the libraries' names

SLUICE_INTERPOSE time_t time(time_t* result) noexcept {
  static auto* const next = Next<time_t(time_t*)>("time");
  const time_t now = Reading(kTime, __builtin_return_address(0), next(nullptr));
  if (result) *result = now;
  return now;
}

SLUICE_INTERPOSE clock_t clock() noexcept {
  static auto* const next = Next<clock_t()>("clock");
  return Reading(kProcessor, __builtin_return_address(0), next());
}

SLUICE_INTERPOSE int clock_gettime(clockid_t id, timespec* now) noexcept {
  static auto* const next = Next<int(clockid_t, timespec*)>("clock_gettime");
  if (next(id, now) != 0) return -1;
  Exchange(kTimespec, __builtin_return_address(0), now, sizeof *now);
  return 0;
}

SLUICE_INTERPOSE int timespec_get(timespec* now, int base) noexcept {
  static auto* const next = Next<int(timespec*, int)>("timespec_get");
  if (next(now, base) == 0) return 0;
  Exchange(kTimespec, __builtin_return_address(0), now, sizeof *now);
  return base;
}

SLUICE_INTERPOSE int gettimeofday(timeval* now, void* zone) noexcept {
  static auto* const next = Next<int(timeval*, void*)>("gettimeofday");
  if (next(now, zone) != 0) return -1;
  Exchange(kTimeval, __builtin_return_address(0), now, sizeof *now);
  return 0;
}

SLUICE_INTERPOSE int getrusage(int who, rusage* usage) noexcept {
  static auto* const next = Next<int(int, rusage*)>("getrusage");
  if (next(who, usage) != 0) return -1;
  Exchange(kUsage, __builtin_return_address(0), usage, sizeof *usage);
  return 0;
}

SLUICE_INTERPOSE clock_t times(tms* spent) noexcept {
  static auto* const next = Next<clock_t(tms*)>("times");
  const clock_t ticks = next(spent);
  Exchange(kTimes, __builtin_return_address(0), spent, sizeof *spent);
  return Reading(kTicks, __builtin_return_address(0), ticks);
}

SLUICE_INTERPOSE double omp_get_wtime() {
  return Reading(kOpenMp, __builtin_return_address(0),
                 static_cast<double>(Nanoseconds()) * 1e-9);
}

// std::chrono's clocks, under their linker names.
#define SLUICE_INTERPOSE_CHRONO(name)                             \
  SLUICE_INTERPOSE int64_t name() {                               \
    static auto* const next = Next<int64_t()>(#name);             \
    return Reading(kChrono, __builtin_return_address(0), next()); \
  }

SLUICE_INTERPOSE_CHRONO(_ZNSt6chrono3_V212steady_clock3nowEv)
SLUICE_INTERPOSE_CHRONO(_ZNSt6chrono3_V212system_clock3nowEv)

// NOLINTEND(readability-identifier-naming)

}  // namespace sluice::tools::recorder
