// Finds a program's writable static arrays in its symbol table.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_STATIC_ARRAYS_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_STATIC_ARRAYS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/inspect/verify/log_format.h"
#include "tools/system/files.h"

namespace sluice::tools {

struct StaticArray {
  // As in the source. Arrays of different functions or files may share it.
  std::string name;
  StaticExtent extent;
};

// A symbol has no type, so any object of 16 bytes or more counts. Those of
// Sluice and of libraries are left out. Sorted by name. Runs nm.
absl::StatusOr<std::vector<StaticArray>> FindStaticArrays(
    const Path& executable);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_STATIC_ARRAYS_H_
