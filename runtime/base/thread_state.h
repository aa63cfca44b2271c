// A serial program sees more than its memory: errno, the floating-point modes
// and flags, and when it can be cancelled or signalled. These types keep the
// runtime's own work out of that state, and carry it between threads.
#ifndef SLUICE_RUNTIME_BASE_THREAD_STATE_H_
#define SLUICE_RUNTIME_BASE_THREAD_STATE_H_

#include <pthread.h>

#include <cerrno>
#include <cfenv>
#include <csignal>
#include <cstdint>
#include <cstring>

namespace sluice::runtime {

// Stands in errno while ops are pending, so that any write to it shows.
inline constexpr int kErrnoUnset = -0x51c1ce;

// Keeps the runtime's own locks and system calls out of the program's errno.
struct KeptErrno {
  ~KeptErrno() { errno = value; }

  const int value = errno;
};

// The runtime borrows the program's threads, which must not be cancelled, or
// run a handler, at a point that the serial program does not have.
class Uncancellable {
 public:
  Uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state_); }
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;
  ~Uncancellable() { pthread_setcancelstate(state_, nullptr); }

 private:
  int state_ = 0;
};

// Threads that start meanwhile inherit the mask.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &mask_, nullptr); }

 private:
  sigset_t mask_;
};

class FloatState {
 public:
#ifdef __x86_64__
  // The x87 flags are folded into MXCSR's; <fenv.h> reports their union.
  static FloatState Current() {
    FloatState state;
    state.bits_ = std::uint64_t{X87Control()} << 32 | Mxcsr() | X87Flags();
    return state;
  }
  static unsigned CurrentFlags() { return (Mxcsr() & kFlags) | X87Flags(); }
  void Install() const {
    const auto mxcsr = static_cast<std::uint32_t>(bits_);
    const auto control = static_cast<std::uint16_t>(bits_ >> 32);
    if (X87Flags() != 0) asm volatile("fnclex");
    if (Mxcsr() != mxcsr) asm volatile("ldmxcsr %0" : : "m"(mxcsr) : "memory");
    if (X87Control() != control) {
      asm volatile("fldcw %0" : : "m"(control) : "memory");
    }
  }
  bool traps() const { return (bits_ >> 7 & bits_ >> 32 & kFlags) != kFlags; }
  void Raise(unsigned flags) { bits_ |= flags; }
  // Rounding to nearest, with denormals.
  static FloatState Default() {
    FloatState state;
    state.bits_ = std::uint64_t{0x37f} << 32 | 0x1f80;
    return state;
  }
  bool has_default_modes() const {
    return static_cast<std::uint16_t>((bits_ ^ Default().bits_) & ~kFlags) == 0;
  }
  // Whether the thread's vectors have the default modes, and these flags.
  static bool IsDefaultWith(unsigned flags) {
    return (Mxcsr() & (~kFlags | flags)) == (0x1f80 | flags);
  }

 private:
  static constexpr unsigned kFlags = 0x3f;
  static std::uint32_t Mxcsr() {
    std::uint32_t mxcsr;
    asm volatile("stmxcsr %0" : "=m"(mxcsr) : : "memory");
    return mxcsr;
  }
  static std::uint16_t X87Control() {
    std::uint16_t control;
    asm volatile("fnstcw %0" : "=m"(control) : : "memory");
    return control;
  }
  static unsigned X87Flags() {
    std::uint16_t status = 0;
    asm volatile("fnstsw %0" : "=a"(status) : : "memory");
    return status & kFlags;
  }

  std::uint64_t bits_ = 0;  // The x87 control word, above MXCSR.
#else
  static FloatState Current() {
    FloatState state;
    fegetmode(&state.modes_);
    state.flags_ = std::fetestexcept(FE_ALL_EXCEPT);
    state.traps_ = fegetexcept() > 0;
    return state;
  }
  static unsigned CurrentFlags() { return std::fetestexcept(FE_ALL_EXCEPT); }
  void Install() const {
    fesetmode(&modes_);
    std::feclearexcept(FE_ALL_EXCEPT & ~flags_);
    fesetexcept(flags_);
  }
  bool traps() const { return traps_; }
  void Raise(unsigned flags) { flags_ |= flags; }
  // On Arm the default modes are all zeros.
  static FloatState Default() { return {}; }
  bool has_default_modes() const {
    const femode_t zeros = {};
    return std::memcmp(&modes_, &zeros, sizeof zeros) == 0;
  }
  static bool IsDefaultWith(unsigned flags) {
    const FloatState state = Current();
    return state.has_default_modes() && (state.flags_ & flags) == flags;
  }

 private:
  femode_t modes_ = {};
  int flags_ = 0;
  bool traps_ = false;
#endif
};

// Hides the runtime's system calls and arithmetic from the program: restores
// the thread's state, with any changes made to these fields.
struct SavedState {
  SavedState() = default;
  SavedState(const SavedState&) = delete;
  SavedState& operator=(const SavedState&) = delete;
  ~SavedState() {
    floats.Install();
    errno = error;
  }

  // Takes what finished ops have left. An errno that the program has set since
  // is the later one.
  void Absorb(int ops_error, unsigned ops_flags) {
    if (error == kErrnoUnset) error = ops_error;
    floats.Raise(ops_flags);
  }

  int error = errno;
  FloatState floats = FloatState::Current();
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_THREAD_STATE_H_
