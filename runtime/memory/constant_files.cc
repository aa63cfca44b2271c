#include "runtime/memory/constant_files.h"

#include <ctime>

#include "nic/base/clock.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kMostMappings = 64;

// A file's times are coarse, so a second write soon after the first might leave
// them as they were. Some file systems count in seconds.
bool IsSettled(const timespec& changed) {
  timespec now = {};
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
  return nic::ToNanos(now) - nic::ToNanos(changed) >
         (changed.tv_nsec == 0 ? 3'000'000'000 : 30'000'000);
}

}  // namespace

void ConstantFiles::Add(const Interval& bytes, int file) {
  struct stat status = {};
  const std::lock_guard lock(mutex_);
  if (mappings_.size() < kMostMappings && fstat(file, &status) == 0 &&
      S_ISREG(status.st_mode))
    mappings_.push_back({{bytes, ++versions_}, KeptFile(file)});
}

void ConstantFiles::Forget(const Interval& bytes) {
  const std::lock_guard lock(mutex_);
  std::erase_if(mappings_, [&](const Mapping& mapping) {
    if (!mapping.version.bytes.Overlaps(bytes)) return false;
    // It may be shared, and about to become writable.
    if (struct stat status = {};
        mapping.file.Describe(status) >= 0 &&
        (fcntl(mapping.file.get(), F_GETFL) & O_ACCMODE) != O_RDONLY)
      distrusted_.emplace(status.st_dev, status.st_ino);
    return true;
  });
}

void ConstantFiles::Distrust(int file) {
  struct stat status = {};
  const std::lock_guard lock(mutex_);
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode))
    distrusted_.emplace(status.st_dev, status.st_ino);
}

void ConstantFiles::Look(std::vector<Version>& versions) {
  versions.clear();
  const std::lock_guard lock(mutex_);
  for (Mapping& mapping : mappings_) {
    struct stat status = {};
    if (mapping.file.Describe(status) < 0 ||
        distrusted_.contains({status.st_dev, status.st_ino}))
      continue;
    if (nic::ToNanos(status.st_ctim) != nic::ToNanos(mapping.changed)) {
      if (!IsSettled(status.st_ctim)) continue;
      mapping.changed = status.st_ctim;
      mapping.version.number = ++versions_;
    }
    versions.push_back(mapping.version);
  }
}

}  // namespace sluice::runtime
