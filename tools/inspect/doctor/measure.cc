#include "tools/inspect/doctor/measure.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "tools/system/process.h"

namespace sluice::tools {
namespace {

constexpr std::size_t kBytes = std::size_t{64} << 20;
constexpr int kChains = 128;
constexpr int kDeviceChains = 8;

// Each thread updates a float of the buffer, after `steps` rounds of
// arithmetic.
constexpr const char* kProbe = R"(
SL_KERNEL(SL_GLOBAL char *data, long steps) {
  for (long at = lo0 + SL_GROUP(0) * SL_THREADS(0) + SL_THREAD(0); at < hi0;
       at += SL_GROUPS(0) * SL_THREADS(0)) {
    SL_GLOBAL float *x = (SL_GLOBAL float *)data + at;
    float a = *x, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6, h = a + 7;
    for (long i = 0; i < steps; ++i) {
      a = a * .5f + 1, b = b * .5f + 1, c = c * .5f + 1, d = d * .5f + 1;
      e = e * .5f + 1, f = f * .5f + 1, g = g * .5f + 1, h = h * .5f + 1;
    }
    *x = (a + b + c + d + e + f + g + h) / 8;
  }
})";

double LeastSeconds(int repeats, const std::function<void()>& work) {
  double least = INFINITY;
  for (int i = 0; i < repeats; ++i) {
    const double start = MonotonicSeconds();
    work();
    least = std::min(least, MonotonicSeconds() - start);
  }
  return least;
}

double OnAllCores(int cores, const std::function<void(int)>& work) {
  return LeastSeconds(4, [&] {
    std::vector<std::jthread> threads;
    threads.reserve(cores);
    for (int core = 0; core < cores; ++core) threads.emplace_back(work, core);
  });
}

#ifdef __x86_64__
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
void Multiply(int steps) {
  std::array<float, kChains> values = {};
  asm volatile("" : "+m"(values));
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 128
    for (float& value : values) value = (value * 0.5F) + 1;
  }
  asm volatile("" : "+m"(values));
}

}  // namespace

Speeds MeasureCpu(int cores) {
  constexpr int kSteps = 4'000'000;
  const std::size_t share = std::max(2 * kBytes / cores, kBytes / 16);
  std::vector<char> memory(2 * share * cores, 1);
  const double copying = OnAllCores(cores, [&](int core) {
    char* own = &memory[2 * share * core];
    std::memcpy(own, own + share, share);
  });
  return {.flops = 2.0 * kChains * kSteps * cores /
                   OnAllCores(cores, [](int) { Multiply(kSteps); }),
          .memory_bandwidth = static_cast<double>(memory.size()) / copying};
}

absl::StatusOr<Speeds> MeasureDevice(runtime::Device& device) {
  sluice_device_code code = {};
  code.source = kProbe;
  std::string log;
  runtime::Launch launch = {};
  launch.kernel = device.Build(code, log);
  if (launch.kernel == nullptr)
    return absl::InternalError("it cannot build a kernel: " + log);
  const runtime::DeviceBuffer buffer = device.Allocate(kBytes);
  std::byte* const staging = device.AllocateStaging(kBytes);
  const absl::Cleanup free = [&] {
    if (buffer != 0) device.Free(buffer);
    if (staging != nullptr) device.FreeStaging(staging, kBytes);
  };
  if (buffer == 0 || staging == nullptr)
    return absl::ResourceExhaustedError("it cannot allocate 64 MiB");
  std::memset(staging, 0, kBytes);

  int error = 0;
  const auto round_trip = [&](std::size_t size, int repeats) {
    return LeastSeconds(repeats, [&] {
      if (error == 0) error = device.Upload(staging, buffer, 0, size);
      if (error == 0) error = device.Download(buffer, 0, staging, size);
    });
  };
  const auto run = [&](std::int64_t floats, int steps, int repeats) {
    runtime::PlanGrid(code, 1, {.lo = {}, .hi = {floats, 1, 1}}, launch);
    launch.slots[launch.slot_count++] = buffer;
    launch.slots[launch.slot_count++] = steps;
    return LeastSeconds(repeats, [&] {
      int status = 0;
      if (error == 0) error = device.Run(launch, status);
    });
  };
  Speeds speeds;
  speeds.link_bandwidth = 2.0 * kBytes / round_trip(kBytes, 3);
  speeds.link_latency = round_trip(4, 50) / 2;
  speeds.overhead = run(1, 0, 50);
  speeds.memory_bandwidth = 2.0 * kBytes / run(kBytes / sizeof(float), 0, 3);
  constexpr std::int64_t kThreads = 1 << 18;
  const int steps = device.traits().is_gpu ? 1 << 14 : 1 << 7;
  speeds.flops =
      2.0 * kDeviceChains * kThreads * steps / run(kThreads, steps, 3);
  if (error != 0)
    return absl::InternalError(
        absl::StrCat("a command failed with error ", error));
  return speeds;
}

}  // namespace sluice::tools
