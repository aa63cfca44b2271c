/* Some loops run faster as written than as ops, and only timing can show which.
 * So now and then a few of a site's calls are timed as ops, guard included, and
 * a few as written. The faster way holds until the next trial. It is C, so that
 * the serial library can share it. */
#ifndef SLUICE_RUNTIME_ABI_SITES_H_
#define SLUICE_RUNTIME_ABI_SITES_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): C */
#include "runtime/include/abi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes every call an op from now on, for a run that is to watch or move them.
 */
void sluice_trust_sites(void);

/* The rules of a trial, apart from clocks and threads. The first gives the
 * choice for a call that finds no calls left. The second follows a timed one.
 */
int sluice_next_choice(sluice_verdict* verdict);
void sluice_learn(sluice_verdict* verdict, int is_risky, long work,
                  long nanoseconds);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif /* SLUICE_RUNTIME_ABI_SITES_H_ */
