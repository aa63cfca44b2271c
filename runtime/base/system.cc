#include "runtime/base/system.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "runtime/base/other_threads.h"

namespace sluice::runtime {
namespace {

constexpr rlim_t kFirstKeptNumber = 768;

bool IsZeroField(std::string_view status, std::string_view name) {
  const std::size_t at = status.find(name);
  return at == status.npos ||
         status[status.find_first_of("0123456789", at)] == '0';
}

}  // namespace

KeptFile::KeptFile(int file) {
  struct stat status = {};
  rlimit limit = {};
  if (fstat(file, &status) != 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
    return;
  device_ = status.st_dev;
  inode_ = status.st_ino;
  number_ = fcntl(file, F_DUPFD_CLOEXEC,
                  std::min(kFirstKeptNumber, limit.rlim_cur / 4 * 3));
}

KeptFile KeptFile::Open(const char* path, int flags) {
  const auto file = static_cast<int>(
      syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600));
  if (file < 0) return {};
  KeptFile kept(file);
  syscall(SYS_close, file);
  return kept;
}

KeptFile::~KeptFile() {
  if (get() >= 0) syscall(SYS_close, number_);
}

int KeptFile::Describe(struct stat& status) const {
  return number_ >= 0 && fstat(number_, &status) == 0 && IsSameAs(status)
             ? number_
             : -1;
}

int KeptFile::get() const {
  struct stat status = {};
  return Describe(status);
}

std::string_view KeptFile::Read(std::span<char> room) const {
  const auto size = syscall(SYS_pread64, get(), room.data(), room.size(), 0);
  return {room.data(), size < 0 ? 0 : static_cast<std::size_t>(size)};
}

void KeptFile::StartReading(off_t offset, std::size_t size) const {
  // One call reads no more than the device's limit, which is often this.
  constexpr std::size_t kStep = 128 << 10;
  const int file = get();
  for (std::size_t at = 0; at < size; at += kStep) {
    posix_fadvise(file, offset + static_cast<off_t>(at),
                  static_cast<off_t>(std::min(kStep, size - at)),
                  POSIX_FADV_WILLNEED);
  }
}

void KeptFile::StartWriting(off_t offset, std::size_t size) const {
  syscall(SYS_sync_file_range, get(), offset, size, SYNC_FILE_RANGE_WRITE);
}

void KeptFile::DropCached(off_t offset, std::size_t size) const {
  const int file = get();
  syscall(SYS_sync_file_range, file, offset, size,
          SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
              SYNC_FILE_RANGE_WAIT_AFTER);
  posix_fadvise(file, offset, static_cast<off_t>(size), POSIX_FADV_DONTNEED);
}

bool IsProgramAlone() {
  std::array<char, 4096> room;
  const std::string_view status =
      KeptFile::Open("/proc/self/status", O_RDONLY).Read(room);
  if (!IsZeroField(status, "VmLck:") || !IsZeroField(status, "VmPin:"))
    return false;
  return AllOtherThreads([](std::string_view name, bool /*has_ended*/) {
    return IsRuntimeThread(name);
  });
}

}  // namespace sluice::runtime
