// Logs each file that the process may be about to change. The run on the user's
// own files has no overlay to show which ones it wrote.

#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <set>

#include "runtime/base/driver_name.h"
#include "tools/inspect/verify/recorder/recorder.h"

namespace sluice::tools::recorder {
namespace {

namespace fs = std::filesystem;

// By the clock that stamps files.
const timespec run_start = [] {
  timespec now = {};
  syscall(SYS_clock_gettime, CLOCK_REALTIME_COARSE, &now);
  return now;
}();

// mkstemp, or a child, makes a file before we hear of it.
bool IsMadeByThisRun(const std::string& path) {
  struct statx status = {};
  return statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME,
               &status) == 0 &&
         (status.stx_mask & STATX_BTIME) &&
         std::pair<int64_t, int64_t>(status.stx_btime.tv_sec,
                                     status.stx_btime.tv_nsec) >=
             std::pair<int64_t, int64_t>(run_start.tv_sec, run_start.tv_nsec);
}

// A call on a link changes either the link or its target.
enum class Links { kKept, kFollowed };

void LogFile(int folder, const char* name, Links links) {
  static std::mutex mutex;
  static auto& seen = *new std::set<std::string>;
  std::error_code error;
  const fs::path base =
      folder == AT_FDCWD
          ? fs::current_path(error)
          : fs::read_symlink("/proc/self/fd/" + std::to_string(folder), error);
  fs::path given = base / name;
  if (!given.has_filename()) given = given.parent_path();
  const std::string& text = given.native();
  if (text.starts_with("/proc/") || text.starts_with("/sys/") ||
      (text.starts_with("/dev/") && !text.starts_with("/dev/shm/"))) {
    return;
  }
  const std::string path =
      links == Links::kFollowed
          ? fs::weakly_canonical(given, error)
          : fs::weakly_canonical(given.parent_path(), error) / given.filename();
  const std::scoped_lock lock(mutex);
  if (error || !seen.insert(path).second) return;
  const uint64_t stamp = IsMadeByThisRun(path) ? 0 : ChangeStamp(path.c_str());
  const bool is_folder = fs::is_directory(fs::symlink_status(path, error));
  Log({LogRecord::Kind::kFile, stamp, is_folder, path.size()}, path.data());
}

void WillChange(int folder, const char* name, Links links) {
  if (!Recording() || !name || runtime::DriverName::IsOnThisThread()) return;
  const runtime::KeptErrno kept_errno;
  LogFile(folder, name, links);
}

// The libraries under the runtime make folders of their own.
bool IsProgramOrItsLibrary(const void* caller) {
  Dl_info library = {};
  return IsProgram(caller) || (dladdr(caller, &library) != 0 &&
                               std::strstr(library.dli_fname, "/libstdc++."));
}

// Making a name that is there already changes nothing.
void WillMake(int folder, const char* name, const void* caller) {
  const runtime::KeptErrno kept_errno;
  struct stat status = {};
  if (IsProgramOrItsLibrary(caller) &&
      fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
    WillChange(folder, name, Links::kKept);
  }
}

void WillOpen(const char* name, const char* mode) {
  if (std::strpbrk(mode, "wa+")) WillChange(AT_FDCWD, name, Links::kFollowed);
}

int Open(int folder, const char* name, int flags, va_list rest) {
  const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  if ((flags & O_ACCMODE) != O_RDONLY || creates) {
    WillChange(folder, name, Links::kFollowed);
  }
  return SLUICE_NEXT(openat)(folder, name, flags, mode);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): glibc's names

SLUICE_INTERPOSE FILE* fopen(const char* name, const char* mode) {
  WillOpen(name, mode);
  return SLUICE_NEXT(fopen)(name, mode);
}

SLUICE_INTERPOSE FILE* freopen(const char* name, const char* mode, FILE* file) {
  WillOpen(name, mode);
  return SLUICE_NEXT(freopen)(name, mode, file);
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

SLUICE_INTERPOSE int renameat2(int from_folder, const char* from, int to_folder,
                               const char* to, unsigned flags) noexcept {
  WillChange(from_folder, from, Links::kKept);
  WillChange(to_folder, to, Links::kKept);
  return SLUICE_NEXT(renameat2)(from_folder, from, to_folder, to, flags);
}

SLUICE_INTERPOSE int renameat(int from_folder, const char* from, int to_folder,
                              const char* to) noexcept {
  return renameat2(from_folder, from, to_folder, to, 0);
}

SLUICE_INTERPOSE int rename(const char* from, const char* to) noexcept {
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

SLUICE_INTERPOSE int unlinkat(int folder, const char* name,
                              int flags) noexcept {
  WillChange(folder, name, Links::kKept);
  return SLUICE_NEXT(unlinkat)(folder, name, flags);
}

SLUICE_INTERPOSE int unlink(const char* name) noexcept {
  return unlinkat(AT_FDCWD, name, 0);
}

SLUICE_INTERPOSE int remove(const char* name) noexcept {
  WillChange(AT_FDCWD, name, Links::kKept);
  return SLUICE_NEXT(remove)(name);
}

SLUICE_INTERPOSE int rmdir(const char* name) noexcept {
  return unlinkat(AT_FDCWD, name, AT_REMOVEDIR);
}

SLUICE_INTERPOSE int truncate(const char* name, off_t size) noexcept {
  WillChange(AT_FDCWD, name, Links::kFollowed);
  return SLUICE_NEXT(truncate)(name, size);
}

// `parameters` has the new file's `name`, which is relative to `folder`.
#define SLUICE_INTERPOSE_MAKE(call, folder, parameters, arguments) \
  SLUICE_INTERPOSE int call parameters noexcept {                  \
    static auto* const next = Next<decltype(call)>(#call);         \
    WillMake(folder, name, __builtin_return_address(0));           \
    return next arguments;                                         \
  }

SLUICE_INTERPOSE_MAKE(mkdir, AT_FDCWD, (const char* name, mode_t mode),
                      (name, mode))
SLUICE_INTERPOSE_MAKE(mkdirat, at, (int at, const char* name, mode_t mode),
                      (at, name, mode))
SLUICE_INTERPOSE_MAKE(symlink, AT_FDCWD, (const char* to, const char* name),
                      (to, name))
SLUICE_INTERPOSE_MAKE(symlinkat, at, (const char* to, int at, const char* name),
                      (to, at, name))
SLUICE_INTERPOSE_MAKE(link, AT_FDCWD, (const char* old, const char* name),
                      (old, name))
SLUICE_INTERPOSE_MAKE(linkat, at,
                      (int old_at, const char* old, int at, const char* name,
                       int flags),
                      (old_at, old, at, name, flags))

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
