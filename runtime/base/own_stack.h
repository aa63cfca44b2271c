/* A thread of the program may have only as much stack as its serial code needs.
 * So the runtime and the kernels run on a second stack, which each thread maps
 * at first use. It is C, so that the serial library can share it. */
#ifndef SLUICE_RUNTIME_BASE_OWN_STACK_H_
#define SLUICE_RUNTIME_BASE_OWN_STACK_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of any stack that runs kernels. */
size_t sluice_stack_bytes(void);

/* Calls `function` on the thread's second stack. It stays where it is if that
 * stack is in use, or cannot be mapped. Signals must be held. */
void sluice_on_own_stack(void (*function)(void*), void* argument);

/* The second stack's lowest address if it holds `address`, or else null. */
const char* sluice_own_stack_around(const void* address);

/* An address in the stack that the program's code is on: the thread's, or one
 * of a coroutine or a handler. */
uintptr_t sluice_program_frame(void);

/* Says that a jump has left whatever ran on the second stack. */
void sluice_abandon_own_stack(void);

/* Calls `function` with the stack pointer at `top`, a multiple of 16. */
void sluice_call_on_stack(void* argument, void (*function)(void*), void* top);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif /* SLUICE_RUNTIME_BASE_OWN_STACK_H_ */
