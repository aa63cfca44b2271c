#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <glob.h>
#include <sys/mman.h>

#include <bit>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "runtime/devices/device.h"
#include "runtime/devices/library.h"

namespace sluice::runtime {
namespace {

constexpr const char* kHowToGet =
    "; install your GPU's OpenCL driver, or Debian's pocl-opencl-icd";
// Tiled kernels need groups this large, and this much local memory.
constexpr std::size_t kGroupSize = 256;

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a name
#define SLUICE_CL(name) \
  decltype(&::name) name = library.Find<decltype(::name)>(#name)
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-identifier-naming): OpenCL's names
struct Api {
  Library library = {"libOpenCL.so.1"};
  SLUICE_CL(clGetPlatformIDs);
  SLUICE_CL(clGetDeviceIDs);
  SLUICE_CL(clGetDeviceInfo);
  SLUICE_CL(clCreateContext);
  SLUICE_CL(clReleaseContext);
  SLUICE_CL(clCreateCommandQueue);
  SLUICE_CL(clReleaseCommandQueue);
  SLUICE_CL(clCreateProgramWithSource);
  SLUICE_CL(clBuildProgram);
  SLUICE_CL(clGetProgramBuildInfo);
  SLUICE_CL(clReleaseProgram);
  SLUICE_CL(clCreateKernel);
  SLUICE_CL(clGetKernelWorkGroupInfo);
  SLUICE_CL(clReleaseKernel);
  SLUICE_CL(clSetKernelArg);
  SLUICE_CL(clCreateBuffer);
  SLUICE_CL(clReleaseMemObject);
  SLUICE_CL(clEnqueueWriteBuffer);
  SLUICE_CL(clEnqueueReadBuffer);
  SLUICE_CL(clEnqueueNDRangeKernel);
  SLUICE_CL(clWaitForEvents);
  SLUICE_CL(clReleaseEvent);
};
// NOLINTEND(readability-identifier-naming)

const Api& Cl() {
  static const Api api;
  return api;
}

template <typename Handle>
struct Release {
  void operator()(Handle handle) const { (Cl().*function)(handle); }
  cl_int (*Api::*function)(Handle);
};
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle>>;

template <typename T>
T Info(cl_device_id device, cl_device_info name) {
  T value = {};
  Cl().clGetDeviceInfo(device, name, sizeof value, &value, nullptr);
  return value;
}

cl_mem MemoryOf(DeviceBuffer buffer) { return std::bit_cast<cl_mem>(buffer); }

// Enqueues a command, and waits for that one alone.
template <typename Enqueue>
int Finish(Enqueue enqueue) {
  cl_event event = nullptr;
  if (const cl_int error = enqueue(&event)) return error;
  const Owned<cl_event> owner(event, {&Api::clReleaseEvent});
  return Cl().clWaitForEvents(1, &event);
}

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(cl_device_id id)
      : id_(id),
        context_(
            Cl().clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr),
            {&Api::clReleaseContext}),
        kernels_queue_(NewQueue()),
        uploads_(NewQueue()),
        downloads_(NewQueue()) {
    const auto floats =
        Info<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG);
    constexpr cl_device_fp_config kExact =
        CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    traits_ = {
        .name = Info<std::array<char, 1024>>(id, CL_DEVICE_NAME).data(),
        .is_gpu = (Info<cl_device_type>(id, CL_DEVICE_TYPE) &
                   CL_DEVICE_TYPE_CPU) == 0,
        .memory = Info<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
        .largest_buffer = Info<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .has_exact_floats = (floats & kExact) == kExact,
        .has_exact_division =
            (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
        .has_doubles =
            Info<cl_device_fp_config>(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0};
    if (kernels_queue_ && uploads_ && downloads_)
      status_ = Allocate(sizeof(int));
  }
  ~OpenClDevice() override {
    if (status_ != 0) Free(status_);
  }

  bool works() const { return status_ != 0; }
  const Traits& traits() const override { return traits_; }

  DeviceKernel Build(const sluice_device_code& code,
                     std::string& log) override {
    const std::string source = WholeSource(code.source);
    const char* text = source.c_str();
    const Owned<cl_program> program(
        Cl().clCreateProgramWithSource(context_.get(), 1, &text, nullptr,
                                       nullptr),
        {&Api::clReleaseProgram});
    const char* options = traits_.has_exact_division
                              ? "-w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-w";
    if (Cl().clBuildProgram(program.get(), 1, &id_, options, nullptr,
                            nullptr) != 0) {
      std::size_t size = 0;
      Cl().clGetProgramBuildInfo(program.get(), id_, CL_PROGRAM_BUILD_LOG, 0,
                                 nullptr, &size);
      log.resize(size);
      Cl().clGetProgramBuildInfo(program.get(), id_, CL_PROGRAM_BUILD_LOG, size,
                                 log.data(), nullptr);
      return nullptr;
    }
    Owned<cl_kernel> kernel(
        Cl().clCreateKernel(program.get(), "sluice_kernel", nullptr),
        {&Api::clReleaseKernel});
    std::size_t group = 0;
    Cl().clGetKernelWorkGroupInfo(kernel.get(), id_, CL_KERNEL_WORK_GROUP_SIZE,
                                  sizeof group, &group, nullptr);
    if (group < kGroupSize / ((code.traits & SLUICE_IS_TILED) != 0 ? 1 : 4)) {
      log = "its groups are too small";
      return nullptr;
    }
    const std::lock_guard lock(mutex_);
    return kernels_.emplace_back(std::move(kernel)).get();
  }

  // Drivers put off allocating until a buffer is first used.
  DeviceBuffer Allocate(std::size_t size) override {
    Owned<cl_mem> memory(Cl().clCreateBuffer(context_.get(), CL_MEM_READ_WRITE,
                                             size, nullptr, nullptr),
                         {&Api::clReleaseMemObject});
    const std::byte zero = {};
    if (!memory ||
        Upload(&zero, std::bit_cast<DeviceBuffer>(memory.get()), 0, 1) != 0)
      return 0;
    return std::bit_cast<DeviceBuffer>(memory.release());
  }
  void Free(DeviceBuffer buffer) override {
    Cl().clReleaseMemObject(MemoryOf(buffer));
  }

  std::byte* AllocateStaging(std::size_t size) override {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? nullptr : static_cast<std::byte*>(pages);
  }
  void FreeStaging(std::byte* staging, std::size_t size) override {
    munmap(staging, size);
  }

  int Upload(const std::byte* from, DeviceBuffer to, std::size_t offset,
             std::size_t size) override {
    return Finish([&](cl_event* event) {
      return Cl().clEnqueueWriteBuffer(uploads_.get(), MemoryOf(to), CL_FALSE,
                                       offset, size, from, 0, nullptr, event);
    });
  }
  int Download(DeviceBuffer from, std::size_t offset, std::byte* to,
               std::size_t size) override {
    return Finish([&](cl_event* event) {
      return Cl().clEnqueueReadBuffer(downloads_.get(), MemoryOf(from),
                                      CL_FALSE, offset, size, to, 0, nullptr,
                                      event);
    });
  }

  int Run(const Launch& launch, int& status) override {
    auto* const kernel = static_cast<cl_kernel>(launch.kernel);
    auto* const flag = reinterpret_cast<std::byte*>(&status);
    std::array<std::size_t, 3> threads;
    for (int axis = 0; axis < 3; ++axis)
      threads[axis] = launch.groups[axis] * launch.group_size[axis];
    status = 0;
    const std::lock_guard lock(mutex_);
    int error =
        launch.reads_status ? Upload(flag, status_, 0, sizeof status) : 0;
    for (int i = 0; i <= launch.slot_count && error == 0; ++i) {
      error = Cl().clSetKernelArg(kernel, i, sizeof status_,
                                  i == 0 ? &status_ : &launch.slots[i - 1]);
    }
    if (error != 0) return error;
    error = Finish([&](cl_event* event) {
      return Cl().clEnqueueNDRangeKernel(
          kernels_queue_.get(), kernel, 3, nullptr, threads.data(),
          launch.group_size.data(), 0, nullptr, event);
    });
    if (error != 0 || !launch.reads_status) return error;
    return Download(status_, 0, flag, sizeof status);
  }

 private:
  Owned<cl_command_queue> NewQueue() const {
    return {context_
                ? Cl().clCreateCommandQueue(context_.get(), id_, 0, nullptr)
                : nullptr,
            {&Api::clReleaseCommandQueue}};
  }

  cl_device_id id_;
  Traits traits_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> kernels_queue_;
  Owned<cl_command_queue> uploads_;
  Owned<cl_command_queue> downloads_;
  DeviceBuffer status_ = 0;
  std::mutex mutex_;  // Guards the kernels, their arguments and the status.
  std::vector<Owned<cl_kernel>> kernels_;
};

std::optional<std::string> LookForOpenCl() {
  if (!Cl().library.is_whole())
    return "libOpenCL.so.1 is missing; install ocl-icd-libopencl1 and a "
           "driver, such as pocl-opencl-icd";
  const char* folder = std::getenv("OCL_ICD_VENDORS");
  if (folder != nullptr || std::getenv("OCL_ICD_FILENAMES") != nullptr)
    return std::nullopt;
  glob_t found = {};
  const int result =
      glob("/etc/OpenCL/vendors/*.icd", GLOB_NOSORT, nullptr, &found);
  globfree(&found);
  if (result == 0) return std::nullopt;
  return std::string("OpenCL has no driver") + kHowToGet;
}

// Takes the first GPU or accelerator, or else the first device of any kind.
std::unique_ptr<Device> OpenOpenCl(std::string& problem) {
  problem = LookForOpenCl().value_or("");
  if (!problem.empty()) return nullptr;
  std::array<cl_platform_id, 16> platforms = {};
  Cl().clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);
  for (const cl_device_type type : std::initializer_list<cl_device_type>{
           CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR,
           CL_DEVICE_TYPE_ALL}) {
    for (cl_platform_id platform : platforms) {
      cl_device_id id = nullptr;
      if (platform == nullptr ||
          Cl().clGetDeviceIDs(platform, type, 1, &id, nullptr) != 0 ||
          Info<cl_uint>(id, CL_DEVICE_ADDRESS_BITS) != 64 ||
          Info<cl_bool>(id, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) {
        continue;
      }
      auto device = std::make_unique<OpenClDevice>(id);
      if (device->works()) return device;
    }
  }
  problem = std::string("OpenCL finds no working 64-bit device") + kHowToGet;
  return nullptr;
}

}  // namespace

const Backend kOpenCl = {.look = LookForOpenCl, .open = OpenOpenCl};

}  // namespace sluice::runtime
