// Stands in for CUDA's driver and for NVRTC. It builds kernels for the host,
// keeps their sources in $FAKE_CUDA_FOLDER, and fails at $FAKE_CUDA_FAILS:
// build, allocate or launch.
#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <string>

namespace {

using Handle = void*;
constexpr int kError = 2;
constexpr int kNoContext = 201;

thread_local int contexts = 0;

std::string Setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool Fails(const char* step) { return Setting("FAKE_CUDA_FAILS") == step; }

// A program is the path of its source, without the extension.
std::string& PathOf(Handle program) {
  return *static_cast<std::string*>(program);
}

int Copy(void* to, const void* from, std::size_t size) {
  std::memcpy(to, from, size);
  return contexts > 0 ? 0 : kNoContext;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
extern "C" {

int cuInit(unsigned /*flags*/) { return 0; }
int cuDeviceGet(int* device, int /*ordinal*/) { return *device = 0; }
int cuDeviceGetName(char* name, int size, int /*device*/) {
  std::strncpy(name, "Fake GPU", size);
  return 0;
}
int cuDeviceGetAttribute(int* value, int /*name*/, int /*device*/) {
  *value = 8;
  return 0;
}
int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  *bytes = std::stoull("0" + Setting("FAKE_CUDA_MEMORY"));
  if (*bytes == 0) *bytes = std::size_t{1} << 30;
  return 0;
}
int cuDevicePrimaryCtxRetain(Handle* context, int /*device*/) {
  *context = context;
  return 0;
}
int cuDevicePrimaryCtxRelease_v2(int /*device*/) { return 0; }
int cuCtxPushCurrent_v2(Handle /*context*/) {
  return ++contexts > 0 ? 0 : kError;
}
int cuCtxPopCurrent_v2(Handle* /*context*/) {
  return --contexts >= 0 ? 0 : kError;
}
int cuStreamCreate(Handle* stream, unsigned /*flags*/) {
  *stream = stream;
  return contexts > 0 ? 0 : kNoContext;
}
int cuStreamDestroy_v2(Handle /*stream*/) { return 0; }
int cuStreamSynchronize(Handle /*stream*/) { return 0; }
int cuModuleLoadData(Handle* module, const char* image) {
  *module = dlopen(image, RTLD_NOW | RTLD_LOCAL);
  return *module != nullptr && contexts > 0 ? 0 : kError;
}
int cuModuleUnload(Handle /*module*/) { return 0; }
int cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  *function = dlsym(module, "emulate");
  return dlsym(module, name) != nullptr ? 0 : kError;
}
int cuFuncGetAttribute(int* value, int /*name*/, Handle /*function*/) {
  *value = 1024;
  return 0;
}
int cuMemHostAlloc(void** bytes, std::size_t size, unsigned /*flags*/) {
  if (posix_memalign(bytes, 256, size) != 0) return kError;
  std::memset(*bytes, 0xa5, size);
  return contexts > 0 ? 0 : kNoContext;
}
int cuMemAlloc_v2(void** bytes, std::size_t size) {
  return Fails("allocate") && size > 4 ? kError
                                       : cuMemHostAlloc(bytes, size, 0);
}
int cuMemFreeHost(void* bytes) {
  std::free(bytes);
  return 0;
}
int cuMemFree_v2(void* bytes) { return cuMemFreeHost(bytes); }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t size,
                         Handle /*stream*/) {
  return Copy(to, from, size);
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t size,
                         Handle /*stream*/) {
  return Copy(to, from, size);
}
int cuLaunchKernel(void (*function)(const unsigned*, void**), unsigned x,
                   unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned depth, unsigned /*shared*/, Handle /*stream*/,
                   void** arguments, void** /*extra*/) {
  if (Fails("launch") || contexts == 0) return kError;
  function(std::array{x, y, z, width, height, depth}.data(), arguments);
  return 0;
}

int nvrtcCreateProgram(Handle* program, const char* source) {
  *program = new std::string(Setting("FAKE_CUDA_FOLDER") + "/" +
                             std::to_string(std::hash<std::string>()(source)));
  std::ofstream(PathOf(*program) + ".cu") << source;
  return 0;
}
int nvrtcDestroyProgram(Handle* program) {
  delete &PathOf(*program);
  return 0;
}
int nvrtcCompileProgram(Handle program) {
  const std::string& path = PathOf(program);
  const std::string command = "test -e '" + path +
                              ".so' || c++ -std=c++20 -w -shared -fPIC "
                              "-ffp-contract=off -x c++ '" SLUICE_EMULATION
                              "' -DKERNEL='\"" +
                              path + ".cu\"' -o '" + path + ".so'";
  return Fails("build") ? kError : std::system(command.c_str());
}
int nvrtcGetProgramLogSize(Handle /*program*/, std::size_t* size) {
  *size = 2;
  return 0;
}
int nvrtcGetProgramLog(Handle /*program*/, char* log) {
  std::string("no").copy(log, 2);
  return 0;
}
int nvrtcGetCUBINSize(Handle program, std::size_t* size) {
  *size = PathOf(program).size() + 3;
  return 0;
}
int nvrtcGetCUBIN(Handle program, char* image) {
  (PathOf(program) + ".so").copy(image, std::string::npos);
  return 0;
}
int nvrtcGetPTXSize(Handle /*program*/, std::size_t* /*size*/) {
  return kError;
}
int nvrtcGetPTX(Handle /*program*/, char* /*text*/) { return kError; }
}
// NOLINTEND(readability-identifier-naming)
