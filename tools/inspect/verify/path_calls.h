// The system calls that open or change a file by name: a seccomp filter that
// holds a process at each of them, and the reading of their arguments.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_PATH_CALLS_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_PATH_CALLS_H_

#include <linux/seccomp.h>

#include "tools/system/files.h"

namespace sluice::tools {

struct PathCall {
  enum class Effect {
    kNone,
    // Opens a folder, as to list it.
    kList,
    kRead,
    // Opens it for writing, which may create it.
    kWrite,
    // Sets its mode, owner, times or attributes.
    kDescribe,
    kCreate,
    kRemove,
    // These two have a `target`.
    kRename,
    kLink,
    // It could change any file.
    kUnknown,
  };

  Effect effect = Effect::kNone;
  // Absolute, and free of the links that the call would follow.
  Path path{};
  Path target{};
  unsigned rename_flags = 0;
};

// From here on this process and its descendants wait at each such call, until
// the holder of the returned descriptor answers. Returns -1 if it cannot.
int TrapPathCalls();

// Resolves names as this process sees them, so it must share the caller's
// mounts.
PathCall ReadPathCall(const seccomp_notif& notice);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_PATH_CALLS_H_
