// Copies and moves of files that keep what a program could tell of them.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_FILE_COPIES_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_FILE_COPIES_H_

#include <sys/stat.h>

#include <map>
#include <optional>
#include <utility>

#include "tools/system/files.h"

namespace sluice::tools {

// Of the link itself. Nothing if there is no such file.
std::optional<struct stat> LinkStatus(const Path& path);

// Copies keep their mode, their times and their hard links to each other. They
// keep their owner if we may give files away. If not, a copy lets us do what
// the original does. Devices and sockets are left out. The functions set errno
// when they fail.
class FileCopier {
 public:
  // A folder comes without what it holds. A folder at `to` stays, and a regular
  // file there is overwritten in place.
  bool CopyEntry(const Path& from, const Path& to);
  bool CopyTree(const Path& from, const Path& to);

 private:
  std::map<std::pair<dev_t, ino_t>, Path> linked_;
};

// Puts a copy of our own in the place of a regular file. Returns false, with
// nothing changed, if it cannot.
bool ReplaceWithCopy(const Path& path);

// Does what renameat2 would do on one ordinary file system. An overlay refuses,
// with EXDEV, to rename a folder of its lower layer, or to move anything to
// another overlay. Returns errno's value, or zero.
int RenameInOverlays(const Path& from, const Path& to, unsigned flags);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_FILE_COPIES_H_
