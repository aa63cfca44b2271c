// The program's large read-only mappings of files. Nothing that the program
// does to its memory can change them, so a device keeps its copy across code
// that the analyzer does not understand, while the file itself stays the same.
// Thread-safe.
#ifndef SLUICE_RUNTIME_MEMORY_CONSTANT_FILES_H_
#define SLUICE_RUNTIME_MEMORY_CONSTANT_FILES_H_

#include <mutex>
#include <set>
#include <vector>

#include "runtime/base/system.h"

namespace sluice::runtime {

class ConstantFiles {
 public:
  // A mapping, for as long as it and its file stay as they are.
  struct Version {
    Interval bytes;
    std::uint64_t number;

    bool operator==(const Version&) const = default;
  };

  void Add(const Interval& bytes, int file);
  // Precedes a change to what is at these addresses.
  void Forget(const Interval& bytes);
  // The program may write to this file through memory, which leaves no trace.
  void Distrust(int file);

  // Looks at each file. Where two calls give the same version, its bytes have
  // not changed between them.
  void Look(std::vector<Version>& versions);

  // Around a fork.
  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  struct Mapping {
    Version version;
    KeptFile file;
    timespec changed = {};
  };

  std::mutex mutex_;
  std::vector<Mapping> mappings_;
  std::set<std::pair<dev_t, ino_t>> distrusted_;
  std::uint64_t versions_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_CONSTANT_FILES_H_
