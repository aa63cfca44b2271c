#include "runtime/devices/commands.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "runtime/base/driver_name.h"
#include "runtime/base/memory_access.h"
#include "runtime/base/thread_state.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kLine = 64;

// A task's errno and flags reach the program.
void HideDriver(int error) {
  FloatState::Default().Install();
  errno = error;
}

// It has no branch to mispredict: a unit that has not changed is stored to the
// shadow copy, which is harmless, and not to the host.
template <std::size_t kUnit>
void TakeUnits(const std::byte* fresh, std::byte* shadow, std::byte* host,
               std::size_t size) {
  const std::array<std::byte*, 2> targets = {shadow, host};
  for (std::size_t at = 0; at < size; at += kUnit) {
    const bool differs = std::memcmp(fresh + at, shadow + at, kUnit) != 0;
    std::memcpy(targets[differs ? 1 : 0] + at, fresh + at, kUnit);
  }
  std::memcpy(shadow, fresh, size);
}

// Most lines have changed in every word, or in none.
void TakeLine(const std::byte* fresh, std::byte* shadow, std::byte* host) {
  using Words = std::int32_t __attribute__((vector_size(16)));
  Words same = {};
  for (std::size_t at = 0; at < kLine; at += sizeof(Words)) {
    Words now;
    Words before;
    std::memcpy(&now, fresh + at, sizeof now);
    std::memcpy(&before, shadow + at, sizeof before);
    same -= now == before;
  }
  const int count = same[0] + same[1] + same[2] + same[3];
  if (count == 0) {
    std::memcpy(shadow, fresh, kLine);
    std::memcpy(host, fresh, kLine);
  } else if (count < static_cast<int>(kLine / 4)) {
    TakeUnits<4>(fresh, shadow, host, kLine);
  }
}

}  // namespace

void CopyWhatIsMapped(std::byte* to, std::uintptr_t from, std::size_t size) {
  if (sluice_copy_if_mapped(to, from, size) != 0) return;
  const std::size_t head = ((from + (size / 2)) / kPage + 1) * kPage - from;
  const std::size_t half = head < size ? head : head - kPage;
  if (half == 0 || half >= size) return;
  CopyWhatIsMapped(to, from, half);
  CopyWhatIsMapped(to + half, from + half, size - half);
}

void TakeChanges(const std::byte* fresh, std::byte* shadow, std::uintptr_t host,
                 std::size_t size, int store_size) {
  for (std::size_t at = 0; at < size;) {
    const std::size_t length =
        std::min(kLine - ((host + at) % kLine), size - at);
    auto* const to = std::bit_cast<std::byte*>(host + at);
    if (length == kLine && store_size >= 4) {
      TakeLine(fresh + at, shadow + at, to);
    } else if (std::memcmp(fresh + at, shadow + at, length) != 0) {
      TakeUnits<1>(fresh + at, shadow + at, to, length);
    }
    at += length;
  }
}

void RunUpload(const void* transfer, const long* lo, const long* hi) {
  const auto& [device, buffer, offset, host, shadow, staging, store_size] =
      *static_cast<const Transfer*>(transfer);
  const std::size_t size = hi[0] - lo[0];
  CopyWhatIsMapped(shadow + lo[0], host + lo[0], size);
  if (const int error =
          device->Upload(shadow + lo[0], buffer, offset + lo[0], size))
    Abandon(*device, "take data", error);
  HideDriver(kErrnoUnset);
}

void RunDownload(const void* transfer, const long* lo, const long* hi) {
  const auto& [device, buffer, offset, host, shadow, staging, store_size] =
      *static_cast<const Transfer*>(transfer);
  const std::lock_guard lock(staging->mutex);
  for (long at = lo[0]; at < hi[0]; at += DownloadBuffer::kBytes) {
    const std::size_t size =
        std::min<std::size_t>(DownloadBuffer::kBytes, hi[0] - at);
    if (const int error =
            device->Download(buffer, offset + at, staging->bytes, size))
      Abandon(*device, "give back data", error);
    TakeChanges(staging->bytes, shadow + at, host + at, size, store_size);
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
