#include "runtime/libc/signals.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

#include "runtime/base/memory_access.h"
#include "runtime/base/own_stack.h"
#include "runtime/include/abi.h"
#include "runtime/libc/float_environment.h"

/* The part of a sigset_t that the kernel knows. A context has room for no more.
 */
typedef uint64_t Mask;

/* A signal on its way to its handler. */
typedef struct {
  siginfo_t info;
  sighandler_t handler;
  Mask interrupted_mask;
  Mask handler_mask;
  /* The alternate stack, if the handler is to run on it. */
  char* stack;
  size_t stack_size;
} Arrival;

/* Where the innermost handler runs. One that jumps out leaves this behind, so
 * it counts only while the thread is below a mark that is still intact. */
typedef struct {
  const volatile uintptr_t* mark;
  uintptr_t lowest;
} HandlerFrame;

/* All other signals stay blocked while one is deferred, so one is enough. */
static __thread Arrival deferred_arrival;
static __thread HandlerFrame handler_frame;
/* Set while a kernel runs whose faults are caught. */
static __thread jmp_buf* volatile trial;

static Mask MaskOf(const sigset_t* set) {
  Mask mask;
  memcpy(&mask, set, sizeof mask);
  return mask;
}

/* Gives the thread's old mask. */
static Mask ChangeMask(int how, Mask mask) {
  sigset_t set;
  sigset_t old;
  sigemptyset(&set);
  memcpy(&set, &mask, sizeof mask);
  pthread_sigmask(how, &set, &old);
  return MaskOf(&old);
}

/* Blocking a fault would make it fatal. */
static Mask AsynchronousSignals(void) {
  sigset_t set;
  sigfillset(&set);
  for (int number = 1; number <= SIGSYS; ++number) {
    if (sluice_is_fault(number)) sigdelset(&set, number);
  }
  return MaskOf(&set);
}

static int IsWithin(const void* address, const char* stack, size_t size) {
  return (uintptr_t)address - (uintptr_t)stack < size;
}

static int IsStillInHandler(void) {
  const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  const uintptr_t mark = (uintptr_t)handler_frame.mark;
  uintptr_t value = 0;
  if (sluice_own_stack_around(__builtin_frame_address(0)) != NULL) return 1;
  if (here >= handler_frame.lowest && here < mark &&
      sluice_copy_if_mapped(&value, mark, sizeof value) && value == ~mark) {
    return 1;
  }
  handler_frame.mark = NULL;
  sluice_abandon_own_stack();
  return 0;
}

int sluice_is_in_handler(void) { return handler_frame.mark != NULL; }

/* The kernel takes an alternate stack to be free once the thread has left it,
 * and would put another signal's frame on top of the handler's. */
__attribute__((noinline)) static void RunFromHandler(void (*function)(void*),
                                                     void* argument) {
  const Mask mask = ChangeMask(SIG_BLOCK, AsynchronousSignals());
  sluice_on_own_stack(function, argument);
  ChangeMask(SIG_SETMASK, mask);
}

void sluice_run_inside(void (*function)(void*), void* argument) {
  sluice_hold_signals();
  if (__builtin_expect(handler_frame.mark != NULL, 0) && IsStillInHandler()) {
    RunFromHandler(function, argument);
  } else {
    sluice_on_own_stack(function, argument);
  }
  sluice_release_signals();
}

/* The handler need not return, so the thread is left fit to go on from here. */
static void RunHandler(sighandler_t handler, siginfo_t* info, int number,
                       ucontext_t* context) {
  const HandlerFrame outer = handler_frame;
  const int holds = sluice_thread.holds;
  const int announced = sluice_thread.announced;
  const int operands = sluice_thread.operands;
  volatile uintptr_t mark = 0;
  mark = ~(uintptr_t)&mark;
  const stack_t* const stack = &context->uc_stack;
  const void* const here = __builtin_frame_address(0);
  handler_frame = (HandlerFrame){
      &mark, (uintptr_t)(IsWithin(here, stack->ss_sp, stack->ss_size)
                             ? stack->ss_sp
                             : sluice_own_stack_around(here))};
  sluice_thread.holds = 0;
  sluice_thread.announced = sluice_thread.operands = 0;
  if (sluice_pending()) {
    sluice_drain();
    PassFlagsTo(context);
  }
  /* The kernel too passes all three arguments to either kind of handler. */
  ((void (*)(int, siginfo_t*, void*))(void (*)(void))handler)(number, info,
                                                              context);
  sluice_settle();
  sluice_thread.announced = announced;
  sluice_thread.operands = operands;
  sluice_thread.holds = holds;
  handler_frame = outer;
}

static void Defer(sighandler_t handler, const siginfo_t* info,
                  ucontext_t* context) {
  const Mask all = AsynchronousSignals();
  const Mask handler_mask = ChangeMask(SIG_BLOCK, all);
  const Mask interrupted_mask = MaskOf(&context->uc_sigmask);
  const stack_t* const stack = &context->uc_stack;
  const int is_on_stack =
      IsWithin(__builtin_frame_address(0), stack->ss_sp, stack->ss_size);
  deferred_arrival = (Arrival){.info = *info,
                               .handler = handler,
                               .interrupted_mask = interrupted_mask,
                               .handler_mask = handler_mask,
                               .stack = stack->ss_sp,
                               .stack_size = is_on_stack ? stack->ss_size : 0};
  const Mask blocked = interrupted_mask | all;
  memcpy(&context->uc_sigmask, &blocked, sizeof blocked);
  sluice_thread.deferred = 1;
}

/* Does for the deferred signal what the kernel does around a handler. */
static void Deliver(void* unused) {
  (void)unused;
  Arrival arrival = deferred_arrival;
  ucontext_t context = {0};
  volatile int has_run = 0;
  getcontext(&context);
  /* A handler may return by setcontext. */
  if (has_run) return;
  has_run = 1;
  context.uc_stack =
      (stack_t){.ss_sp = arrival.stack, .ss_size = arrival.stack_size};
  memcpy(&context.uc_sigmask, &arrival.interrupted_mask, sizeof(Mask));
  const FloatEnvironment floats = EnterHandlerFloats();
  ChangeMask(SIG_SETMASK, arrival.handler_mask);
  RunHandler(arrival.handler, &arrival.info, arrival.info.si_signo, &context);
  ChangeMask(SIG_BLOCK, AsynchronousSignals());
  SetFloats(&floats);
  deferred_arrival.interrupted_mask = MaskOf(&context.uc_sigmask);
}

void sluice_deliver_signal(void) {
  sluice_thread.deferred = 0;
  sluice_drain();
  char* const stack = deferred_arrival.stack;
  const size_t size = deferred_arrival.stack_size;
  if (size == 0 || IsWithin(__builtin_frame_address(0), stack, size)) {
    Deliver(NULL);
  } else {
    char* const end = stack + size;
    sluice_call_on_stack(NULL, Deliver, end - ((uintptr_t)end % 16));
  }
  ChangeMask(SIG_SETMASK, deferred_arrival.interrupted_mask);
}

void sluice_on_signal(int number, siginfo_t* info, void* raw_context) {
  ucontext_t* const context = raw_context;
  const sighandler_t handler = sluice_handler_of(number);
  const int is_fault = sluice_is_fault(number) && info->si_code > 0;
  if (is_fault && trial != NULL) {
    TakeModesFrom(context);
    ChangeMask(SIG_SETMASK, MaskOf(&context->uc_sigmask));
    _longjmp(*trial, 1);
  }
  if (handler == SIG_IGN && !is_fault) return;
  if (handler == SIG_DFL || handler == SIG_IGN) {
    /* A fault comes again when this returns. */
    __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (!is_fault) raise(number);
    return;
  }
  /* abort does not wait for a handler, any more than a fault does. */
  const int can_wait = !sluice_is_fault(number) &&
                       (number != SIGABRT || info->si_code != SI_TKILL);
  if (can_wait && sluice_thread.holds > 0) {
    Defer(handler, info, context);
  } else {
    RunHandler(handler, info, number, context);
  }
}

int sluice_try_kernel(sluice_kernel kernel, const void* args, const long* lo,
                      const long* hi) {
  sluice_catch_faults();
  jmp_buf* const outer = trial;
  jmp_buf landing;
  if (_setjmp(landing) != 0) {
    trial = outer;
    return 0;
  }
  trial = &landing;
  kernel(args, lo, hi);
  trial = outer;
  return 1;
}
