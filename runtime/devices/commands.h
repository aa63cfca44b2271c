// The bodies of the tasks that move bytes to and from a device, and that run
// its kernels. Each is a sluice_kernel.
//
// A span may be wider than what its op touches: over gaps that another thread
// is writing, or past the end of what is mapped. So the host keeps a *twin* of
// what it has sent, and takes back only what differs from that.
#ifndef SLUICE_RUNTIME_DEVICES_COMMANDS_H_
#define SLUICE_RUNTIME_DEVICES_COMMANDS_H_

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "runtime/devices/device.h"

namespace sluice::runtime {

// Staging for downloads, which pass through it a piece at a time.
struct Landing {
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
  std::byte* twin;
  Landing* landing;
  // The device has stored nothing narrower.
  int store_size;
};

// What is not mapped keeps whatever the twin holds. No kernel touches it.
void CopyWhatIsMapped(std::byte* to, std::uintptr_t from, std::size_t size);
// Stores the units of `fresh` that differ from the twin, in it and in the host.
void TakeChanges(const std::byte* fresh, std::byte* twin, std::uintptr_t host,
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
