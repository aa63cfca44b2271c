// Speculative tasks wait for each other for less time than a system call takes,
// so they spin and do not sleep.
#ifndef SLUICE_RUNTIME_SPECULATION_SPIN_H_
#define SLUICE_RUNTIME_SPECULATION_SPIN_H_

#include <sched.h>

#include <atomic>

namespace sluice::runtime {

// Yields now and then, in case the awaited thread needs this CPU.
class Spinner {
 public:
  void Pause() {
    if (++turns_ % kTurnsPerYield == 0) sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
  }

 private:
  static constexpr unsigned kTurnsPerYield = 1024;
  unsigned turns_ = 0;
};

class SpinLock {
 public:
  bool try_lock() { return !is_held_.load() && !is_held_.exchange(true); }
  void lock() {
    for (Spinner spinner; !try_lock();) spinner.Pause();
  }
  void unlock() { is_held_.store(false); }

 private:
  std::atomic<bool> is_held_ = false;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_SPIN_H_
