// The analyzer knows which of the program's bytes a call such as printf or free
// touches, so the call need wait for no others. That holds only if the function
// is the usual one, and nobody is listening who could then see the rest.
#ifndef SLUICE_RUNTIME_ABI_LIBRARY_CALLS_H_
#define SLUICE_RUNTIME_ABI_LIBRARY_CALLS_H_

#include "runtime/base/options.h"

namespace sluice::runtime {

// As sluice_may_overlap. It keeps errno.
bool MayOverlap(int uses, const void* object, const Options& options);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_ABI_LIBRARY_CALLS_H_
