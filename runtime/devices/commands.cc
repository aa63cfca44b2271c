#include "runtime/devices/commands.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "runtime/devices/driver_name.h"
#include "runtime/memory_access.h"
#include "runtime/thread_state.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kLine = 64;

// A task's errno and flags reach the program.
void HideDriver(int error) {
  FloatState::Default().Install();
  errno = error;
}

// What is not mapped keeps whatever the twin holds. No kernel touches it.
void CopyWhatIsMapped(std::byte* to, std::uintptr_t from, std::size_t size) {
  if (sluice_copy_if_mapped(to, from, size) != 0) return;
  const std::size_t head = ((from + (size / 2)) / kPage + 1) * kPage - from;
  const std::size_t half = head < size ? head : head - kPage;
  if (half == 0 || half >= size) return;
  CopyWhatIsMapped(to, from, half);
  CopyWhatIsMapped(to + half, from + half, size - half);
}

template <std::size_t kUnit>
void TakeChanges(const std::byte* fresh, std::byte* twin, std::byte* host,
                 std::size_t size) {
  for (std::size_t at = 0; at < size; at += kUnit) {
    if (std::memcmp(fresh + at, twin + at, kUnit) == 0) continue;
    std::memcpy(twin + at, fresh + at, kUnit);
    std::memcpy(host + at, fresh + at, kUnit);
  }
}

void TakeChanges(const std::byte* fresh, std::byte* twin, std::uintptr_t host,
                 std::size_t size, int store_size) {
  for (std::size_t at = 0; at < size;) {
    const std::size_t length =
        std::min(kLine - ((host + at) % kLine), size - at);
    auto* const to = std::bit_cast<std::byte*>(host + at);
    if (length == kLine && store_size >= 4) {
      TakeChanges<4>(fresh + at, twin + at, to, kLine);
    } else if (std::memcmp(fresh + at, twin + at, length) != 0) {
      TakeChanges<1>(fresh + at, twin + at, to, length);
    }
    at += length;
  }
}

}  // namespace

void RunUpload(const void* transfer, const long* lo, const long* hi) {
  const auto& [device, buffer, offset, host, twin, landing, store_size] =
      *static_cast<const Transfer*>(transfer);
  const std::size_t size = hi[0] - lo[0];
  CopyWhatIsMapped(twin + lo[0], host + lo[0], size);
  if (const int error =
          device->Upload(twin + lo[0], buffer, offset + lo[0], size))
    Abandon(*device, "take data", error);
  HideDriver(kErrnoUnset);
}

void RunDownload(const void* transfer, const long* lo, const long* hi) {
  const auto& [device, buffer, offset, host, twin, landing, store_size] =
      *static_cast<const Transfer*>(transfer);
  const std::lock_guard lock(landing->mutex);
  for (long at = lo[0]; at < hi[0]; at += Landing::kBytes) {
    const std::size_t size = std::min<std::size_t>(Landing::kBytes, hi[0] - at);
    if (const int error =
            device->Download(buffer, offset + at, landing->bytes, size))
      Abandon(*device, "give back data", error);
    TakeChanges(landing->bytes, twin + at, host + at, size, store_size);
  }
  HideDriver(kErrnoUnset);
}

void RunOnDevice(const void* call, const long* /*lo*/, const long* /*hi*/) {
  const auto& [device, launch] = *static_cast<const DeviceCall*>(call);
  int status = 0;
  if (const DriverName name; const int error = device->Run(launch, status))
    Abandon(*device, "run a kernel", error);
  HideDriver(status != 0 ? EDOM : kErrnoUnset);
}

}  // namespace sluice::runtime
