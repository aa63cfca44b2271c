// Files and folders: whole-file reads and writes, content hashes, temporary
// folders, and calls that answer in place of throwing.
#ifndef SLUICE_TOOLS_SYSTEM_FILES_H_
#define SLUICE_TOOLS_SYSTEM_FILES_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/daemon/base/fd.h"

namespace sluice::tools {

using Path = std::filesystem::path;
using daemon::Cannot;
using daemon::Fd;

// The error names the file and the cause.
absl::StatusOr<std::string> ReadFile(const Path& path);
absl::Status WriteFile(const Path& path, std::string_view content);

// Empty if the file cannot be read.
std::string ReadFileOrEmpty(const Path& path);

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Whether text starts as UTF-16 does, with or without its mark.
inline bool IsUtf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
         text.substr(0, 2).find('\0') != std::string_view::npos;
}

// 128 bits, in hexadecimal.
std::string Hash(std::string_view content);

// Empty if the variable is not set.
std::string Environment(const char* name);

// The build folder or installed tree that holds this executable.
Path InstallRoot();

// Empty if it has been removed.
Path WorkingFolder();

// Whether it is a regular file, or a link to one.
bool IsFile(const Path& path);

// Creates the folder and its parents, and returns it. A failure shows when
// something is written there.
Path MakeFolder(const Path& folder);

// Whether `path` is `folder` or lies under it, by their spelling alone.
bool IsWithin(const Path& path, const Path& folder);

// What a folder holds, in order. Empty if it is a link or cannot be read.
std::vector<Path> ListFolder(const Path& folder);

// Removes all that it can, read-only folders too. Follows no link.
void RemoveTree(const Path& path);

// A new, absolute folder that is removed with its owner.
class TempFolder {
 public:
  // In `parent`, or by default in the system's folder for temporary files.
  static absl::StatusOr<TempFolder> Create(const Path& parent = {});

  TempFolder(TempFolder&& other) noexcept;
  TempFolder& operator=(TempFolder&&) = delete;
  ~TempFolder();

  const Path& path() const { return path_; }

 private:
  explicit TempFolder(Path path);

  Path path_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_FILES_H_
