/* A deferred signal's handler must find the floating-point modes and flags that
 * the kernel would have given it, and leave the program's as they were. This
 * does that by hand. It is C, and needs no libm. */
#ifndef SLUICE_RUNTIME_LIBC_FLOAT_ENVIRONMENT_H_
#define SLUICE_RUNTIME_LIBC_FLOAT_ENVIRONMENT_H_

#include <signal.h>
#include <stdint.h>

#ifdef __x86_64__

typedef struct {
  uint32_t x87[7];
  uint32_t mxcsr;
} FloatEnvironment;

static inline void SetFloats(const FloatEnvironment* floats) {
  __asm__ volatile("fldenv %0; ldmxcsr %1"
                   :
                   : "m"(floats->x87), "m"(floats->mxcsr)
                   : "memory");
}

/* Gives the thread's environment, and leaves it the one that handlers start in.
 */
static inline FloatEnvironment EnterHandlerFloats(void) {
  const uint32_t initial = 0x1f80;
  FloatEnvironment floats;
  __asm__ volatile("fnstenv %0; stmxcsr %1; fninit; ldmxcsr %2"
                   : "=m"(floats.x87), "=m"(floats.mxcsr)
                   : "m"(initial)
                   : "memory");
  return floats;
}

/* Moves a handler's flags to the code that it interrupted. */
static inline void PassFlagsTo(ucontext_t* context) {
  const uint32_t flags = EnterHandlerFloats().mxcsr & 0x3f;
  if (context->uc_mcontext.fpregs != NULL)
    context->uc_mcontext.fpregs->mxcsr |= flags;
}

/* For a handler that jumps back into the code that it interrupted. */
static inline void TakeModesFrom(const ucontext_t* context) {
  const struct _libc_fpstate* const state = context->uc_mcontext.fpregs;
  if (state == NULL) return;
  __asm__ volatile("fldcw %0; ldmxcsr %1"
                   :
                   : "m"(state->cwd), "m"(state->mxcsr)
                   : "memory");
}

#else

typedef struct {
  uint64_t modes;
  uint64_t flags;
} FloatEnvironment;

static inline void SetFloats(const FloatEnvironment* floats) {
  __asm__ volatile("msr fpcr, %0; msr fpsr, %1"
                   :
                   : "r"(floats->modes), "r"(floats->flags)
                   : "memory");
}

/* On Arm a handler starts in the environment that it interrupts. */
static inline FloatEnvironment EnterHandlerFloats(void) {
  FloatEnvironment floats;
  __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr"
                   : "=r"(floats.modes), "=r"(floats.flags)
                   :
                   : "memory");
  return floats;
}

/* The kernel puts the floating-point record first. */
static inline void PassFlagsTo(ucontext_t* context) {
  ((struct fpsimd_context*)context->uc_mcontext.__reserved)->fpsr |=
      EnterHandlerFloats().flags;
}

static inline void TakeModesFrom(const ucontext_t* context) { (void)context; }

#endif

#endif /* SLUICE_RUNTIME_LIBC_FLOAT_ENVIRONMENT_H_ */
