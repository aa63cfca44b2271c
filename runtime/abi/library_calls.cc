#include "runtime/abi/library_calls.h"

#include <cstdio>

#include "runtime/base/memory_access.h"
#include "runtime/base/other_threads.h"
#include "runtime/base/thread_state.h"
#include "runtime/include/abi.h"
#include "runtime/libc/aliases.h"
#include "runtime/memory/hooks.h"
#include "runtime/speculation/effects.h"

namespace sluice::runtime {
namespace {

// A call under a test may name a file that it never uses.
bool LooksLikePlainFile(const void* file) {
  alignas(std::FILE) char copy[sizeof(std::FILE)];
  return sluice_copy_if_mapped(copy, reinterpret_cast<unsigned long>(file),
                               sizeof copy) != 0 &&
         IsPlainFile(copy) &&
         sluice_may_be_mapped(
             fileno_unlocked(reinterpret_cast<std::FILE*>(copy))) == 0;
}

}  // namespace

bool MayOverlap(int uses, const void* object, const Options& options) {
  // A handler drains, which it could not do inside malloc.
  if (options.MovesOrRecordsOps() || sluice_has_handlers() != 0) return false;
  if (uses == SLUICE_USES_NOTHING) return true;
  if (uses == SLUICE_USES_HEAP) return IsHeapPlain();
  const KeptErrno kept;
  const bool is_plain =
      uses == SLUICE_USES_STREAM
          ? IsPlainStream(object)
          : uses == SLUICE_USES_STDOUT || LooksLikePlainFile(object);
  // Opening a stream's buffer calls malloc.
  return is_plain && IsPlainFile(stdout) && IsPlainFile(stderr) &&
         IsHeapPlain() && sluice_has_shared_memory() == 0 && HasNoOtherThread();
}

}  // namespace sluice::runtime
