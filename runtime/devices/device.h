// A processor with memory of its own, behind OpenCL or CUDA. Each has one queue
// for kernels and one for each direction of its link, so the three overlap.
//
// Thread-safe. A call returns once its command has finished: it is a task's
// body, and the scheduler orders the tasks.
#ifndef SLUICE_RUNTIME_DEVICES_DEVICE_H_
#define SLUICE_RUNTIME_DEVICES_DEVICE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "placement/cpu/split.h"
#include "runtime/include/abi.h"

namespace sluice::runtime {

using DeviceBuffer = std::uintptr_t;  // 0 for none.
using DeviceKernel = void*;

struct Launch {
  static constexpr int kMaxSlots = 120;

  DeviceKernel kernel;
  std::array<std::size_t, 3> groups;
  std::array<std::size_t, 3> group_size;
  bool reads_status;
  int slot_count;
  // The kernel's arguments after its status.
  std::array<std::uint64_t, kMaxSlots> slots;
};

class Device {
 public:
  struct Traits {
    std::string name;
    bool is_gpu = false;
    std::uint64_t memory = 0;
    std::uint64_t largest_buffer = 0;
    // Floats round to nearest, and keep denormals, infinities and NaNs.
    bool has_exact_floats = false;
    bool has_exact_division = false;
    bool has_doubles = false;
  };

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual const Traits& traits() const = 0;

  // These three give null or 0 if they fail. Staging is host memory that the
  // device copies from and to at full speed.
  virtual DeviceKernel Build(const sluice_device_code& code,
                             std::string& log) = 0;
  virtual DeviceBuffer Allocate(std::size_t size) = 0;
  virtual std::byte* AllocateStaging(std::size_t size) = 0;
  virtual void Free(DeviceBuffer buffer) = 0;
  virtual void FreeStaging(std::byte* staging, std::size_t size) = 0;

  // These three give the driver's error code, or 0.
  virtual int Upload(const std::byte* from, DeviceBuffer to, std::size_t offset,
                     std::size_t size) = 0;
  virtual int Download(DeviceBuffer from, std::size_t offset, std::byte* to,
                       std::size_t size) = 0;
  virtual int Run(const Launch& launch, int& status) = 0;
};

// A way to reach a device. A problem says what is missing, and how to get it.
struct Backend {
  // A quick look for the driver, which does not start it.
  std::optional<std::string> (*look)();
  std::unique_ptr<Device> (*open)(std::string& problem);
};

extern const Backend kOpenCl;
extern const Backend kCuda;

// Compiles for a GPU of this compute capability, such as 90. It needs NVRTC but
// no GPU. Gives PTX, or a binary, or nothing.
std::string CompileForCuda(const char* source, int capability, bool as_binary,
                           std::string& log);

// The kernel with the prelude ahead of it.
std::string WholeSource(const char* source);

// A pointer's offset that stands for null.
inline constexpr std::int64_t kNullOffset = -INT64_MAX;

// Sets the launch's grid, and its first slots, for a box of the op.
void PlanGrid(const sluice_device_code& code, int dims,
              const placement::Box& box, Launch& launch);

// A command has failed, and results are lost with it.
[[noreturn]] void Abandon(const Device& device, const char* command, int error);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_DEVICE_H_
