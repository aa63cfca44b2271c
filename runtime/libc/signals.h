/* Runs the program's signal handlers only in states that the serial program
 * could be in. The runtime stands in for sigaction and its relatives, and gives
 * the kernel a trampoline in each handler's place. That drains the window
 * first. While signals are held it keeps the signal for later instead.
 *
 * It is C, so that the serial library can share it. */
#ifndef SLUICE_RUNTIME_LIBC_SIGNALS_H_
#define SLUICE_RUNTIME_LIBC_SIGNALS_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,bugprone-reserved-identifier):
 * C */
#include <signal.h>

#ifdef __cplusplus
extern "C" {
#endif

/* glibc's own sigaction, which installs no trampoline. */
int __sigaction(int number, const struct sigaction* action,
                struct sigaction* old);

/* How a thread of the program enters the runtime: calls `function` on the
 * thread's second stack, with signals held. A handler may then run, and jump
 * out of this call. */
void sluice_run_inside(void (*function)(void*), void* argument);

/* Within sluice_run_inside: whether a handler made the call. It may have
 * interrupted malloc. */
int sluice_is_in_handler(void);

/* Has `number` run the trampoline, which then does what the signal's present
 * disposition says. */
void sluice_watch_signal(int number);

/* The trampoline, and for each signal the disposition that it stands for. */
void sluice_on_signal(int number, siginfo_t* info, void* context);
sighandler_t sluice_handler_of(int number);

/* Whether an instruction can raise the signal. */
int sluice_is_fault(int number);

/* Makes the trampoline catch faults, until the program next sets what one does.
 */
void sluice_catch_faults(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,bugprone-reserved-identifier)
 */

#endif /* SLUICE_RUNTIME_LIBC_SIGNALS_H_ */
