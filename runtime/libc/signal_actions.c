/* Stands in for the C library's calls that set a signal's disposition. They may
 * come before any constructor has run. */
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include "runtime/base/stand_in.h"
#include "runtime/include/abi.h"
#include "runtime/libc/signals.h"

typedef struct {
  _Atomic(sighandler_t) handler;
  /* SA_SIGINFO, if the trampoline has it and the program did not ask for it. */
  atomic_int added_flags;
  /* What siginterrupt last said. */
  atomic_int interrupts;
} Disposition;

static Disposition dispositions[NSIG];
static atomic_int catches_faults;

sighandler_t sluice_handler_of(int number) {
  return dispositions[number].handler;
}

int sluice_is_fault(int number) {
  return number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
         number == SIGILL || number == SIGTRAP || number == SIGSYS;
}

static int IsFunction(sighandler_t handler) {
  return handler != SIG_DFL && handler != SIG_IGN;
}

static void NoteHandler(int number, int is_handled) {
  const unsigned long bit = 1UL << (number - 1);
  unsigned long* const set = number == SIGABRT
                                 ? &sluice_process.abort_watchers
                                 : &sluice_process.handled_signals;
  if (sluice_is_fault(number)) {
    catches_faults = 0;
  } else if (is_handled) {
    __atomic_fetch_or(set, bit, __ATOMIC_RELAXED);
  } else {
    __atomic_fetch_and(set, ~bit, __ATOMIC_RELAXED);
  }
}

static void Wrap(int number, struct sigaction* action) {
  if (action->sa_sigaction == sluice_on_signal) return;
  dispositions[number].handler = action->sa_handler;
  dispositions[number].added_flags = ~action->sa_flags & SA_SIGINFO;
  action->sa_sigaction = sluice_on_signal;
  action->sa_flags |= SA_SIGINFO;
}

void sluice_watch_signal(int number) {
  struct sigaction action;
  if (__sigaction(number, NULL, &action) != 0) return;
  if (IsFunction(action.sa_handler)) NoteHandler(number, 1);
  Wrap(number, &action);
  __sigaction(number, &action, NULL);
}

void sluice_catch_faults(void) {
  if (catches_faults) return;
  sluice_watch_signal(SIGSEGV);
  sluice_watch_signal(SIGBUS);
  sluice_watch_signal(SIGFPE);
  catches_faults = 1;
}

#if !SLUICE_IS_SANITIZED

static int SetAction(int number, const struct sigaction* action,
                     struct sigaction* old) {
  if (number < 1 || number >= NSIG) return __sigaction(number, action, old);
  const sighandler_t old_handler = dispositions[number].handler;
  const int added_flags = dispositions[number].added_flags;
  struct sigaction own;
  if (action != NULL) {
    own = *action;
    if (IsFunction(own.sa_handler)) Wrap(number, &own);
  }
  if (__sigaction(number, action != NULL ? &own : NULL, old) != 0) return -1;
  if (action != NULL) {
    const int is_handled = IsFunction(own.sa_handler);
    if (!is_handled) dispositions[number].added_flags = 0;
    NoteHandler(number, is_handled);
  }
  if (old == NULL) return 0;
  /* SA_RESETHAND takes the trampoline away, and leaves the flags. */
  if (old->sa_sigaction == sluice_on_signal || old->sa_handler == SIG_DFL)
    old->sa_flags &= ~added_flags;
  if (old->sa_sigaction == sluice_on_signal) old->sa_handler = old_handler;
  return 0;
}

static sighandler_t SetHandler(int number, sighandler_t handler, int flags,
                               int masks_itself) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  struct sigaction old;
  if (handler == SIG_ERR) {
    errno = EINVAL;
    return SIG_ERR;
  }
  if (masks_itself) sigaddset(&action.sa_mask, number);
  return SetAction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

static sighandler_t SetBsdHandler(int number, sighandler_t handler) {
  const int interrupts =
      number > 0 && number < NSIG && dispositions[number].interrupts;
  return SetHandler(number, handler, interrupts ? 0 : SA_RESTART, 1);
}

static sighandler_t SetSystemVHandler(int number, sighandler_t handler) {
  return SetHandler(number, handler,
                    (int)(SA_RESETHAND | SA_NODEFER | SA_INTERRUPT), 0);
}

static sighandler_t SetOrHold(int number, sighandler_t handler) {
  sigset_t one;
  sigset_t blocked;
  sigemptyset(&one);
  if (sigaddset(&one, number) != 0) return SIG_ERR;
  struct sigaction old;
  if (handler != SIG_HOLD) {
    old.sa_handler = SetHandler(number, handler, 0, 0);
  } else if (SetAction(number, NULL, &old) != 0) {
    return SIG_ERR;
  }
  if (old.sa_handler == SIG_ERR) return SIG_ERR;
  sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &one, &blocked);
  return sigismember(&blocked, number) ? SIG_HOLD : old.sa_handler;
}

static int SetInterrupts(int number, int interrupts) {
  struct sigaction action;
  if (__sigaction(number, NULL, &action) != 0) return -1;
  dispositions[number].interrupts = interrupts;
  action.sa_flags &= ~SA_RESTART;
  if (!interrupts) action.sa_flags |= SA_RESTART;
  return __sigaction(number, &action, NULL);
}

/* NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier):
 * glibc's names */
SLUICE_STAND_IN(sigaction, SetAction);
SLUICE_STAND_IN(signal, SetBsdHandler);
SLUICE_STAND_IN(bsd_signal, SetBsdHandler);
SLUICE_STAND_IN(ssignal, SetBsdHandler);
SLUICE_STAND_IN(sysv_signal, SetSystemVHandler);
SLUICE_STAND_IN(__sysv_signal, SetSystemVHandler);
SLUICE_STAND_IN(sigset, SetOrHold);
SLUICE_STAND_IN(siginterrupt, SetInterrupts);
/* NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier) */

#endif
