// A descriptor that `verify` inherited leads past any private view, to the real
// file, and shares its offset with the user's shell. So a private run gets each
// one anew.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_INHERITED_FILES_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_INHERITED_FILES_H_

#include <sys/stat.h>

#include <vector>

#include "tools/inspect/verify/private_view.h"
#include "tools/system/process.h"

namespace sluice::tools {

struct InheritedFile {
  int number;
  int flags;
  off_t offset;
  struct stat status;
  // Empty if it has none.
  Path path;

  bool is_writable() const;
};

// The descriptors that a program would inherit, but for its two outputs.
std::vector<InheritedFile> ListInheritedFiles();

// Closes those that a program would not inherit.
void CloseOwnDescriptors();

// Opens the file again under the same number: by its path if the view covers
// that, or else as a copy in memory if it could be written. A pipe or socket
// becomes /dev/null. Devices stay. Returns false if it cannot.
bool ReopenPrivately(const InheritedFile& file, const PrivateView& view);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_INHERITED_FILES_H_
