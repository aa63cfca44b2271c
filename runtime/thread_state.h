// The state of a thread that a serial program can see beyond its memory: errno,
// and the floating-point modes and flags.
#ifndef SLUICE_RUNTIME_THREAD_STATE_H_
#define SLUICE_RUNTIME_THREAD_STATE_H_

#include <cerrno>
#include <cfenv>
#include <cstdint>

namespace sluice::runtime {

// Stands in errno while ops are pending, so that any write to it shows.
inline constexpr int kErrnoUnset = -0x51c1ce;

class FloatState {
 public:
#ifdef __x86_64__
  // The x87 flags are folded into MXCSR's; <fenv.h> reports their union.
  static FloatState Current() {
    FloatState state;
    asm volatile("stmxcsr %0; fnstcw %1"
                 : "=m"(state.mxcsr_), "=m"(state.x87_control_)
                 :
                 : "memory");
    state.mxcsr_ |= X87Flags();
    return state;
  }
  void Install() const {
    if (X87Flags() != 0) asm volatile("fnclex");
    const FloatState now = Current();
    if (now.mxcsr_ != mxcsr_)
      asm volatile("ldmxcsr %0" : : "m"(mxcsr_) : "memory");
    if (now.x87_control_ != x87_control_)
      asm volatile("fldcw %0" : : "m"(x87_control_) : "memory");
  }
  bool traps() const { return (mxcsr_ >> 7 & x87_control_ & kFlags) != kFlags; }
  unsigned flags() const { return mxcsr_ & kFlags; }
  void Raise(unsigned flags) { mxcsr_ |= flags; }

 private:
  static constexpr unsigned kFlags = 0x3f;
  static unsigned X87Flags() {
    std::uint16_t status = 0;
    asm volatile("fnstsw %0" : "=a"(status));
    return status & kFlags;
  }

  std::uint32_t mxcsr_ = 0;
  std::uint16_t x87_control_ = 0;
#else
  static FloatState Current() {
    FloatState state;
    fegetmode(&state.modes_);
    state.flags_ = std::fetestexcept(FE_ALL_EXCEPT);
    state.traps_ = fegetexcept() > 0;
    return state;
  }
  void Install() const {
    fesetmode(&modes_);
    std::feclearexcept(FE_ALL_EXCEPT & ~flags_);
    fesetexcept(flags_);
  }
  bool traps() const { return traps_; }
  unsigned flags() const { return flags_; }
  void Raise(unsigned flags) { flags_ |= flags; }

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

  int error = errno;
  FloatState floats = FloatState::Current();
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_THREAD_STATE_H_
