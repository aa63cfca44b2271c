// Zeroed memory that a tenant can map too. It is sealed, so the tenant cannot
// shrink it from under the daemon.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_SHARED_MEMORY_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_SHARED_MEMORY_H_

#include <fcntl.h>
#include <sys/mman.h>

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "runtime/daemon/base/fd.h"

namespace sluice::daemon {

class SharedMemory {
 public:
  static absl::StatusOr<SharedMemory> Create(const char* name,
                                             std::size_t size) {
    Fd file(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file.valid() || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
        fcntl(file.get(), F_ADD_SEALS,
              F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
      return Cannot("make shared memory");
    }
    void* data =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (data == MAP_FAILED) return Cannot("map shared memory");
    return SharedMemory(std::move(file), static_cast<std::byte*>(data), size);
  }

  std::byte* data() const { return data_.get(); }
  int fd() const { return file_.get(); }

 private:
  struct Unmap {
    void operator()(std::byte* data) const { munmap(data, size); }
    std::size_t size;
  };

  SharedMemory(Fd file, std::byte* data, std::size_t size)
      : file_(std::move(file)), data_(data, Unmap{size}) {}

  Fd file_;
  std::unique_ptr<std::byte, Unmap> data_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_SHARED_MEMORY_H_
