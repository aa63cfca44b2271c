// The runtime lives inside a program that may replace the C library's
// functions, close any descriptor or cancel a thread. These system calls go
// straight to the kernel, and are safe against all three.
#ifndef SLUICE_RUNTIME_BASE_SYSTEM_H_
#define SLUICE_RUNTIME_BASE_SYSTEM_H_

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "runtime/base/interval.h"

namespace sluice::runtime {

inline std::uintptr_t RoundUp(std::uintptr_t size, std::uintptr_t unit) {
  return (size + unit - 1) / unit * unit;
}
inline std::size_t PageSize() { return getpagesize(); }

// Writes to standard error past the program's stdio, and is no cancellation
// point.
inline void Say(std::string_view text) {
  syscall(SYS_write, STDERR_FILENO, text.data(), text.size());
}

inline void* MapDirectly(void* at, std::size_t size, int protection, int flags,
                         int file, off_t offset) {
  return reinterpret_cast<void*>(
      syscall(SYS_mmap, at, size, protection, flags, file, offset));
}

// A descriptor that the runtime keeps. Its number is high, so that the
// program's own are as they would have been. The program may close it and use
// the number again, so each use checks that it is still the same file.
class KeptFile {
 public:
  KeptFile() = default;
  // Copies the descriptor.
  explicit KeptFile(int file);
  static KeptFile Open(const char* path, int flags);
  KeptFile(KeptFile&& other) noexcept { *this = std::move(other); }
  KeptFile& operator=(KeptFile&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(device_, other.device_);
    std::swap(inode_, other.inode_);
    return *this;
  }
  ~KeptFile();

  // These give -1 if it is not open.
  int get() const;
  int Describe(struct stat& status) const;

  bool IsSameAs(const struct stat& status) const {
    return status.st_dev == device_ && status.st_ino == inode_;
  }
  // From the start of a file of /proc.
  std::string_view Read(std::span<char> room) const;

  void StartReading(off_t offset, std::size_t size) const;
  // For a range of the file that nobody has mapped: begins to write what is
  // dirty, or finishes that and frees the kernel's copy.
  void StartWriting(off_t offset, std::size_t size) const;
  void DropCached(off_t offset, std::size_t size) const;

 private:
  int number_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

// Whether the caller is the only thread that may touch the program's memory: no
// other is the program's, and none of that memory is locked or pinned.
bool IsProgramAlone();

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_SYSTEM_H_
