// The file behind the heap blocks that a memory budget cannot hold. It has no
// name, so only this process can reach it, and it goes however the process
// ends. Calls that fail set errno.
#ifndef SLUICE_RUNTIME_MEMORY_SPILL_FILE_H_
#define SLUICE_RUNTIME_MEMORY_SPILL_FILE_H_

#include <optional>
#include <string>

#include "runtime/base/system.h"

namespace sluice::runtime {

class SpillFile {
 public:
  // The byte at `base` will be the file's first.
  static std::optional<SpillFile> Create(const std::string& folder,
                                         std::uintptr_t base);

  // Whether the folder is itself memory, as tmpfs is.
  bool IsInMemory() const;

  // Takes room on the disk, so that no later write can fail for want of it.
  [[nodiscard]] bool Reserve(const Interval& bytes) const;
  // Gives the room back, and writes nothing. Returns false if the old contents
  // are still there.
  bool Release(const Interval& bytes) const;

  // These two require reserved bytes. The first puts the file in the place of
  // the memory. The second copies the memory there, and keeps none of it in the
  // kernel's cache.
  [[nodiscard]] bool Map(const Interval& bytes) const;
  [[nodiscard]] bool Save(const Interval& bytes) const;
  [[nodiscard]] bool CopyFrom(const SpillFile& other,
                              const Interval& bytes) const;

  const KeptFile& file() const { return file_; }
  off_t OffsetOf(const Interval& bytes) const {
    return static_cast<off_t>(bytes.begin - base_);
  }

 private:
  SpillFile(KeptFile file, std::uintptr_t base)
      : file_(std::move(file)), base_(base) {}

  KeptFile file_;
  std::uintptr_t base_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_SPILL_FILE_H_
