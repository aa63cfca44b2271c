// A call such as printf or free need not wait for every op, since the analyzer
// knows which of the program's bytes it touches. That holds only if the
// function is the usual one, and if no other thread or process could then see
// the rest of memory. This tests both at run time.
#ifndef SLUICE_RUNTIME_ABI_LIBRARY_CALLS_H_
#define SLUICE_RUNTIME_ABI_LIBRARY_CALLS_H_

#include "runtime/base/options.h"

namespace sluice::runtime {

// As sluice_may_overlap. It keeps errno.
bool MayOverlap(int uses, const void* object, const Options& options);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_ABI_LIBRARY_CALLS_H_
