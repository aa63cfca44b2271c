// Transfers and device kernels are ordered by the scheduler like any task.
// These are those tasks' bodies, each a sluice_kernel.
//
// A span may be wider than what its op touches: over gaps that another thread
// is writing, or past the end of what is mapped. So the host keeps a shadow
// copy of what it has sent, and takes back only what differs from that.
#ifndef SLUICE_RUNTIME_DEVICES_COMMANDS_H_
#define SLUICE_RUNTIME_DEVICES_COMMANDS_H_

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "runtime/devices/device.h"

namespace sluice::runtime {

// Staging for downloads, which pass through it a piece at a time.
struct DownloadBuffer {
  static constexpr std::size_t kBytes = std::size_t{1} << 20;

  std::mutex mutex;
  std::byte* bytes = nullptr;
};

// Its iterations are bytes, counted from `host`.
struct Transfer {
  Device* device;
  DeviceBuffer buffer;
  std::size_t offset;
  std::uintptr_t host;
  std::byte* shadow;
  DownloadBuffer* staging;
  // The device has stored nothing narrower.
  int store_size;
};

// What is not mapped keeps whatever the shadow copy holds. No kernel touches
// it.
void CopyWhatIsMapped(std::byte* to, std::uintptr_t from, std::size_t size);
// Stores the units of `fresh` that differ from the shadow copy, both there and
// in the program's memory.
void TakeChanges(const std::byte* fresh, std::byte* shadow, std::uintptr_t host,
                 std::size_t size, int store_size);

void RunUpload(const void* transfer, const long* lo, const long* hi);
void RunDownload(const void* transfer, const long* lo, const long* hi);

// Only the slots in use need be there.
struct DeviceCall {
  Device* device;
  Launch launch;
};

void RunOnDevice(const void* call, const long* lo, const long* hi);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_COMMANDS_H_
