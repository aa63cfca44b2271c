// CUDA's driver API and NVRTC. Their few functions are declared here, so that
// the build needs no toolkit.
#include <algorithm>
#include <mutex>
#include <vector>

#include "runtime/devices/device.h"
#include "runtime/devices/library.h"

namespace sluice::runtime {
namespace {

using Handle = void*;
using Address = std::uint64_t;

constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;
constexpr int kMostThreadsInGroup = 0;
constexpr unsigned kNonBlockingStream = 1;
constexpr int kTileThreads = 256;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name
#define SLUICE_CU(name, ...) \
  int (*name)(__VA_ARGS__) = library.Find<int(__VA_ARGS__)>(#name)

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
struct Driver {
  Library library = {"libcuda.so.1"};
  SLUICE_CU(cuInit, unsigned);
  SLUICE_CU(cuDeviceGet, int*, int);
  SLUICE_CU(cuDeviceGetName, char*, int, int);
  SLUICE_CU(cuDeviceGetAttribute, int*, int, int);
  SLUICE_CU(cuDeviceTotalMem_v2, std::size_t*, int);
  SLUICE_CU(cuDevicePrimaryCtxRetain, Handle*, int);
  SLUICE_CU(cuDevicePrimaryCtxRelease_v2, int);
  SLUICE_CU(cuCtxPushCurrent_v2, Handle);
  SLUICE_CU(cuCtxPopCurrent_v2, Handle*);
  SLUICE_CU(cuStreamCreate, Handle*, unsigned);
  SLUICE_CU(cuStreamDestroy_v2, Handle);
  SLUICE_CU(cuStreamSynchronize, Handle);
  SLUICE_CU(cuModuleLoadData, Handle*, const void*);
  SLUICE_CU(cuModuleUnload, Handle);
  SLUICE_CU(cuModuleGetFunction, Handle*, Handle, const char*);
  SLUICE_CU(cuFuncGetAttribute, int*, int, Handle);
  SLUICE_CU(cuMemAlloc_v2, Address*, std::size_t);
  SLUICE_CU(cuMemFree_v2, Address);
  SLUICE_CU(cuMemHostAlloc, void**, std::size_t, unsigned);
  SLUICE_CU(cuMemFreeHost, void*);
  SLUICE_CU(cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, Handle);
  SLUICE_CU(cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Handle);
  SLUICE_CU(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned,
            unsigned, unsigned, unsigned, Handle, void**, void**);
};

struct Compiler {
  Library library = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2",
                     "libnvrtc.so", "/usr/local/cuda/lib64/libnvrtc.so"};
  SLUICE_CU(nvrtcCreateProgram, Handle*, const char*, const char*, int,
            const char* const*, const char* const*);
  SLUICE_CU(nvrtcDestroyProgram, Handle*);
  SLUICE_CU(nvrtcCompileProgram, Handle, int, const char* const*);
  SLUICE_CU(nvrtcGetProgramLogSize, Handle, std::size_t*);
  SLUICE_CU(nvrtcGetProgramLog, Handle, char*);
  SLUICE_CU(nvrtcGetPTXSize, Handle, std::size_t*);
  SLUICE_CU(nvrtcGetPTX, Handle, char*);
  SLUICE_CU(nvrtcGetCUBINSize, Handle, std::size_t*);
  SLUICE_CU(nvrtcGetCUBIN, Handle, char*);
};
// NOLINTEND(readability-identifier-naming)

const Driver& Cu() {
  static const Driver driver;
  return driver;
}

const Compiler& Nvrtc() {
  static const Compiler compiler;
  return compiler;
}

constexpr const char* kNoCompiler =
    "NVRTC is missing; install the CUDA toolkit, 11.2 or later, and put its "
    "lib64 in LD_LIBRARY_PATH";

// The program may use CUDA itself, on the same thread.
class InContext {
 public:
  explicit InContext(Handle context) { Cu().cuCtxPushCurrent_v2(context); }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    Handle popped = nullptr;
    Cu().cuCtxPopCurrent_v2(&popped);
  }
};

class CudaDevice final : public Device {
 public:
  CudaDevice(int id, Handle context) : id_(id), context_(context) {
    std::array<char, 256> name = {};
    std::size_t memory = 0;
    int major = 0;
    int minor = 0;
    Cu().cuDeviceGetName(name.data(), name.size() - 1, id);
    Cu().cuDeviceTotalMem_v2(&memory, id);
    Cu().cuDeviceGetAttribute(&major, kCapabilityMajor, id);
    Cu().cuDeviceGetAttribute(&minor, kCapabilityMinor, id);
    capability_ = (10 * major) + minor;
    traits_ = {.name = name.data(),
               .is_gpu = true,
               .memory = memory,
               .largest_buffer = memory,
               .has_exact_floats = true,
               .has_exact_division = true,
               .has_doubles = true};
    const InContext in(context_);
    if (std::ranges::all_of(streams_, [](Handle& stream) {
          return Cu().cuStreamCreate(&stream, kNonBlockingStream) == 0;
        })) {
      status_ = Allocate(sizeof(int));
    }
  }
  ~CudaDevice() override {
    {
      const InContext in(context_);
      if (status_ != 0) Free(status_);
      for (Handle module : modules_) Cu().cuModuleUnload(module);
      for (Handle stream : streams_) {
        if (stream != nullptr) Cu().cuStreamDestroy_v2(stream);
      }
    }
    Cu().cuDevicePrimaryCtxRelease_v2(id_);
  }

  bool works() const { return status_ != 0; }
  const Traits& traits() const override { return traits_; }

  // A driver may be too old for the compiler's PTX, but not for its binaries.
  DeviceKernel Build(const sluice_device_code& code,
                     std::string& log) override {
    const std::string image =
        CompileForCuda(code.source, capability_, true, log);
    const InContext in(context_);
    Handle module = nullptr;
    if (image.empty() || Cu().cuModuleLoadData(&module, image.data()) != 0)
      return nullptr;
    const std::lock_guard lock(mutex_);
    modules_.push_back(module);
    Handle function = nullptr;
    int threads = 0;
    if (Cu().cuModuleGetFunction(&function, module, "sluice_kernel") != 0 ||
        Cu().cuFuncGetAttribute(&threads, kMostThreadsInGroup, function) != 0 ||
        threads < kTileThreads) {
      return nullptr;
    }
    return function;
  }

  DeviceBuffer Allocate(std::size_t size) override {
    const InContext in(context_);
    Address address = 0;
    return Cu().cuMemAlloc_v2(&address, size) == 0 ? address : 0;
  }
  void Free(DeviceBuffer buffer) override {
    const InContext in(context_);
    Cu().cuMemFree_v2(buffer);
  }

  std::byte* AllocateStaging(std::size_t size) override {
    const InContext in(context_);
    void* pinned = nullptr;
    return Cu().cuMemHostAlloc(&pinned, size, 0) == 0
               ? static_cast<std::byte*>(pinned)
               : nullptr;
  }
  void FreeStaging(std::byte* staging, std::size_t /*size*/) override {
    const InContext in(context_);
    Cu().cuMemFreeHost(staging);
  }

  int Upload(const std::byte* from, DeviceBuffer to, std::size_t offset,
             std::size_t size) override {
    const InContext in(context_);
    return Finish(kUploads, Cu().cuMemcpyHtoDAsync_v2(to + offset, from, size,
                                                      streams_[kUploads]));
  }
  int Download(DeviceBuffer from, std::size_t offset, std::byte* to,
               std::size_t size) override {
    const InContext in(context_);
    return Finish(kDownloads, Cu().cuMemcpyDtoHAsync_v2(to, from + offset, size,
                                                        streams_[kDownloads]));
  }

  int Run(const Launch& launch, int& status) override {
    std::array<std::uint64_t, Launch::kMaxSlots + 1> values = {status_};
    std::copy_n(launch.slots.begin(), launch.slot_count, values.begin() + 1);
    std::array<void*, Launch::kMaxSlots + 1> arguments = {};
    for (int i = 0; i <= launch.slot_count; ++i) arguments[i] = &values[i];
    const auto& [x, y, z] = launch.groups;
    const auto& [width, height, depth] = launch.group_size;
    Handle stream = streams_[kKernels];
    status = 0;
    const InContext in(context_);
    const std::lock_guard lock(mutex_);
    int error =
        launch.reads_status
            ? Cu().cuMemcpyHtoDAsync_v2(status_, &status, sizeof status, stream)
            : 0;
    if (error == 0) {
      error = Cu().cuLaunchKernel(launch.kernel, x, y, z, width, height, depth,
                                  0, stream, arguments.data(), nullptr);
    }
    if (error == 0 && launch.reads_status)
      error =
          Cu().cuMemcpyDtoHAsync_v2(&status, status_, sizeof status, stream);
    return Finish(kKernels, error);
  }

 private:
  enum Stream : std::uint8_t { kKernels, kUploads, kDownloads };

  int Finish(Stream stream, int error) const {
    return error != 0 ? error : Cu().cuStreamSynchronize(streams_[stream]);
  }

  const int id_;
  Handle context_;
  int capability_ = 0;
  Traits traits_;
  std::array<Handle, 3> streams_ = {};
  DeviceBuffer status_ = 0;
  std::mutex mutex_;  // Guards the modules and the status.
  std::vector<Handle> modules_;
};

std::optional<std::string> LookForCuda() {
  if (Cu().library.is_whole()) return std::nullopt;
  return "libcuda.so.1 is missing; it needs an NVIDIA GPU, and its driver "
         "(Debian's nvidia-driver)";
}

std::unique_ptr<Device> OpenCuda(std::string& problem) {
  problem = LookForCuda().value_or("");
  if (problem.empty() && !Nvrtc().library.is_whole()) problem = kNoCompiler;
  if (!problem.empty()) return nullptr;
  int id = 0;
  Handle context = nullptr;
  int error = Cu().cuInit(0);
  if (error == 0) error = Cu().cuDeviceGet(&id, 0);
  if (error == 0) error = Cu().cuDevicePrimaryCtxRetain(&context, id);
  if (error == 0) {
    auto device = std::make_unique<CudaDevice>(id, context);
    if (device->works()) return device;
  }
  problem = "CUDA finds no working GPU (error " + std::to_string(error) +
            "); see nvidia-smi and CUDA_VISIBLE_DEVICES";
  return nullptr;
}

}  // namespace

std::string CompileForCuda(const char* source, int capability, bool as_binary,
                           std::string& log) {
  const Compiler& nvrtc = Nvrtc();
  Handle program = nullptr;
  if (!nvrtc.library.is_whole() ||
      nvrtc.nvrtcCreateProgram(&program, WholeSource(source).c_str(), "op.cu",
                               0, nullptr, nullptr) != 0) {
    log = kNoCompiler;
    return "";
  }
  const std::unique_ptr<Handle, int (*)(Handle*)> owner(
      &program, nvrtc.nvrtcDestroyProgram);
  const auto read = [&](auto get_size, auto get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string text(size, '\0');
    if (get(program, text.data()) != 0) text.clear();
    return text;
  };
  const std::string architecture =
      "--gpu-architecture=sm_" + std::to_string(capability);
  const std::array options = {architecture.c_str(),
                              "--std=c++17",
                              "--fmad=false",
                              "--ftz=false",
                              "--prec-div=true",
                              "--prec-sqrt=true",
                              "-w"};
  if (nvrtc.nvrtcCompileProgram(program, options.size(), options.data()) != 0) {
    log = read(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
    return "";
  }
  return as_binary ? read(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
                   : read(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
}

const Backend kCuda = {.look = LookForCuda, .open = OpenCuda};

}  // namespace sluice::runtime
