#include "runtime/memory/spill_file.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace sluice::runtime {
namespace {

constexpr std::size_t kStep = std::size_t{2} << 20;

bool IsZero(const char* bytes, std::size_t size) {
  return bytes[0] == 0 && std::memcmp(bytes, bytes + 1, size - 1) == 0;
}

// For a file system that has no nameless files.
KeptFile CreateAndUnlink(const std::string& folder) {
  const std::string path = folder + "/.sluice-spill-" +
                           std::to_string(getpid()) + "-" +
                           std::to_string(std::hash<const void*>()(&folder));
  KeptFile file = KeptFile::Open(path.c_str(), O_RDWR | O_CREAT | O_EXCL);
  if (file.get() >= 0) syscall(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
  return file;
}

}  // namespace

std::optional<SpillFile> SpillFile::Create(const std::string& folder,
                                           std::uintptr_t base) {
  KeptFile file = KeptFile::Open(folder.c_str(), O_RDWR | O_TMPFILE | O_EXCL);
  if (file.get() < 0 && errno == EOPNOTSUPP) file = CreateAndUnlink(folder);
  if (file.get() < 0) return std::nullopt;
  // Btrfs would otherwise need fresh room for each write.
  if (int flags = 0; ioctl(file.get(), FS_IOC_GETFLAGS, &flags) == 0) {
    flags |= FS_NOCOW_FL;
    ioctl(file.get(), FS_IOC_SETFLAGS, &flags);
  }
  return SpillFile(std::move(file), base);
}

bool SpillFile::IsInMemory() const {
  struct statfs system = {};
  return fstatfs(file_.get(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

bool SpillFile::Reserve(const Interval& bytes) const {
  // Passing this limit would be a fatal signal.
  if (rlimit limit = {}; getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
                         bytes.end - base_ > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  int error = EINTR;
  while (error == EINTR) {
    error = posix_fallocate(file_.get(), OffsetOf(bytes),
                            static_cast<off_t>(SizeOf(bytes)));
  }
  if (error == 0) return true;
  Release(bytes);
  errno = error;
  return false;
}

bool SpillFile::Release(const Interval& bytes) const {
  return syscall(SYS_fallocate, file_.get(),
                 FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, OffsetOf(bytes),
                 SizeOf(bytes)) == 0;
}

bool SpillFile::Map(const Interval& bytes) const {
  if (MapDirectly(StartOf(bytes), SizeOf(bytes), PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_FIXED, file_.get(),
                  OffsetOf(bytes)) == MAP_FAILED) {
    return false;
  }
  // No child may write to its parent's blocks, however it was made.
  madvise(StartOf(bytes), SizeOf(bytes), MADV_DONTFORK);
  return true;
}

bool SpillFile::Save(const Interval& bytes) const {
  for (std::uintptr_t at = bytes.begin; at < bytes.end;) {
    const Interval step = {at, std::min(at + kStep, bytes.end)};
    const auto* const from = static_cast<const char*>(StartOf(step));
    if (IsZero(from, SizeOf(step))) {
      at = step.end;
      continue;
    }
    const auto written =
        syscall(SYS_pwrite64, file_.get(), from, SizeOf(step), OffsetOf(step));
    if (written <= 0) return false;
    file_.DropCached(OffsetOf(step), written);
    at += written;
  }
  return true;
}

bool SpillFile::CopyFrom(const SpillFile& other, const Interval& bytes) const {
  for (std::uintptr_t at = bytes.begin; at < bytes.end;) {
    const Interval step = {at, std::min(at + kStep, bytes.end)};
    off_t from = OffsetOf(step);
    off_t to = from;
    const auto copied = syscall(SYS_copy_file_range, other.file_.get(), &from,
                                file_.get(), &to, SizeOf(step), 0);
    if (copied <= 0) return false;
    file_.DropCached(OffsetOf(step), copied);
    other.file_.DropCached(OffsetOf(step), copied);
    at += copied;
  }
  return true;
}

}  // namespace sluice::runtime
