// Logs each regular file that the process is about to change, and copies what
// it held, so that `verify` can start the next run from the same files.

#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <set>

#include "runtime/devices/driver_name.h"
#include "tools/verify/recorder/recorder.h"

namespace sluice::tools::recorder {
namespace {

namespace fs = std::filesystem;

// Set while the recorder itself copies a file.
__attribute__((tls_model("initial-exec"))) thread_local bool copying;

void Preserve(const char* name) {
  static std::mutex mutex;
  static auto& seen = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  std::error_code error;
  const fs::path given = fs::absolute(name, error);
  if (given.native().starts_with("/proc/") ||
      given.native().starts_with("/sys/") ||
      given.native().starts_with("/dev/std") ||
      given.native().starts_with("/dev/fd/")) {
    return;
  }
  const std::string path = fs::weakly_canonical(given, error);
  if (error) return;
  const fs::file_type type = fs::symlink_status(path, error).type();
  if (type != fs::file_type::regular && type != fs::file_type::not_found)
    return;
  if (!seen.insert(path).second) return;
  LogRecord::Backup backup = LogRecord::kDidNotExist;
  if (type == fs::file_type::regular) {
    const std::string copy = LogPath() + "." + std::to_string(seen.size());
    backup = fs::copy_file(path, copy, error) ? LogRecord::kCopied
                                              : LogRecord::kNotCopied;
  }
  Log({LogRecord::Kind::kFile, backup, seen.size(), 0, path.size()},
      path.data());
}

void WillChange(const char* name) {
  if (!Recording() || copying || !name || runtime::DriverName::IsOnThisThread())
    return;
  const int saved_errno = errno;
  copying = true;
  Preserve(name);
  copying = false;
  errno = saved_errno;
}

void WillOpen(const char* name, const char* mode) {
  if (std::strpbrk(mode, "wa+")) WillChange(name);
}

int Open(int folder, const char* name, int flags, va_list rest) {
  static auto* const next = Next<int(int, const char*, int, ...)>("openat");
  const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  if (((flags & O_ACCMODE) != O_RDONLY || creates) && folder == AT_FDCWD) {
    WillChange(name);
  }
  return next(folder, name, flags, mode);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): glibc's names

SLUICE_INTERPOSE FILE* fopen(const char* name, const char* mode) {
  static auto* const next = Next<FILE*(const char*, const char*)>("fopen");
  WillOpen(name, mode);
  return next(name, mode);
}

SLUICE_INTERPOSE FILE* freopen(const char* name, const char* mode, FILE* file) {
  static auto* const next =
      Next<FILE*(const char*, const char*, FILE*)>("freopen");
  WillOpen(name, mode);
  return next(name, mode, file);
}

SLUICE_INTERPOSE int open(const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = Open(AT_FDCWD, name, flags, rest);
  va_end(rest);
  return file;
}

SLUICE_INTERPOSE int openat(int folder, const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = Open(folder, name, flags, rest);
  va_end(rest);
  return file;
}

SLUICE_INTERPOSE int creat(const char* name, mode_t mode) {
  return open(name, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

SLUICE_INTERPOSE int rename(const char* from, const char* to) noexcept {
  WillChange(from);
  WillChange(to);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

SLUICE_INTERPOSE int unlink(const char* name) noexcept {
  WillChange(name);
  return unlinkat(AT_FDCWD, name, 0);
}

SLUICE_INTERPOSE int remove(const char* name) noexcept {
  static auto* const next = Next<int(const char*)>("remove");
  WillChange(name);
  return next(name);
}

SLUICE_INTERPOSE FILE* fopen64(const char* name, const char* mode)
    __attribute__((alias("fopen")));
SLUICE_INTERPOSE FILE* freopen64(const char* name, const char* mode, FILE* file)
    __attribute__((alias("freopen")));
SLUICE_INTERPOSE int open64(const char* name, int flags, ...)
    __attribute__((alias("open")));
SLUICE_INTERPOSE int openat64(int folder, const char* name, int flags, ...)
    __attribute__((alias("openat")));
SLUICE_INTERPOSE int creat64(const char* name, mode_t mode)
    __attribute__((alias("creat")));

// NOLINTEND(readability-identifier-naming)

}  // namespace sluice::tools::recorder
