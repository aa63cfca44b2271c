/* Finds the pages that the process has mapped at more than one address.
 *
 * No op that touches such a page stays in the window, so everything else may
 * take different addresses for different bytes. The stand-ins for mmap and its
 * relatives only note that the mappings need another look. The next op then
 * reads them from /proc. It is C, so that the serial library can share it.
 * Thread-safe, and none of it changes errno. */
#ifndef SLUICE_RUNTIME_LIBC_ALIASES_H_
#define SLUICE_RUNTIME_LIBC_ALIASES_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): C */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether some of the bytes [begin, end) have another address too. Signals must
 * be held. */
int sluice_is_aliased(uintptr_t begin, uintptr_t end);

/* Whether another process may ever have shared some of this one's memory. Even
 * a private mapping of a file shows what others write to the file. */
int sluice_has_shared_memory(void);
/* Whether writing to the descriptor may change what a mapping shows. */
int sluice_may_be_mapped(int file);

/* Each follows the system call that it is named after. */
void sluice_note_mmap(int protection, int flags, int file);
void sluice_note_mremap(void);
void sluice_note_munmap(void);
/* For mappings that may have passed the stand-ins by. */
void sluice_note_unseen_mappings(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif /* SLUICE_RUNTIME_LIBC_ALIASES_H_ */
