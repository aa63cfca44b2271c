/* Guards read through pointers that may be wild, and kernels need scratch
 * memory without calling malloc. This gives both. It is C, so that the serial
 * library can share it, and none of it changes errno. */
#ifndef SLUICE_RUNTIME_BASE_MEMORY_ACCESS_H_
#define SLUICE_RUNTIME_BASE_MEMORY_ACCESS_H_

#include <stddef.h> /* NOLINT(modernize-deprecated-headers): C */
#include <stdint.h> /* NOLINT(modernize-deprecated-headers): C */

#ifdef __cplusplus
extern "C" {
#endif

/* Copies bytes that may not be mapped. Returns 0 if it could not. */
int sluice_copy_if_mapped(void* to, uintptr_t from, size_t size);

/* Lets that skip the system call for most of the program's small objects. Call
 * it once, and only if every later mprotect will be noted. */
void sluice_find_readable_memory(void);
void sluice_note_mprotect(const void* start, size_t size, int protection);

/* The calling thread's SLUICE_MAX_SCRATCH bytes, which are mapped on first use
 * and unmapped when the thread exits. Null if memory is short. */
void* sluice_thread_buffer(void);

/* Claims the calling thread's arena, which is mapped likewise. Null if it is
 * claimed already. */
void* sluice_thread_arena(void);

#ifdef __cplusplus
}
#endif

#endif /* SLUICE_RUNTIME_BASE_MEMORY_ACCESS_H_ */
