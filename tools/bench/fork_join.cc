// Fork and join on two cores, through the ABI and through libgomp. Placement
// would not split an empty op, so each of two tasks spins for a fixed time, and
// the overhead is the median round less one task run alone. Only rounds in
// which two threads ran tasks count.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

#include "runtime/abi.h"

namespace {

using Clock = std::chrono::steady_clock;
using Samples = std::vector<double>;

struct alignas(128) Slot {
  std::atomic<std::thread::id> thread;
};

void Kernel(const void* args, const long* lo, const long* hi) {
  Slot* slots = *static_cast<Slot* const*>(args);
  for (long i = lo[0]; i < hi[0]; ++i) {
    const auto until = Clock::now() + std::chrono::microseconds(4);
    const auto self = std::this_thread::get_id();
    if (slots[i].thread != self) slots[i].thread = self;
    while (Clock::now() < until) {
    }
  }
}

void RunOne(Slot* slots, long i) {
  const long end = i + 1;
  Kernel(static_cast<const void*>(&slots), &i, &end);
}

template <typename Round>
void Measure(const Slot* slots, Samples& samples, Round round) {
  for (int i = 0; i < 2000; ++i) {
    const auto start = Clock::now();
    round();
    const std::chrono::duration<double, std::nano> time = Clock::now() - start;
    if (slots == nullptr || slots[0].thread.load() != slots[1].thread.load())
      samples.push_back(time.count());
  }
  // Lets this rival's workers stop spinning.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

double Median(Samples& samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace

int main() {
  static sluice_op op = {
      SLUICE_ABI_VERSION, __LINE__, __FILE__, "main", Kernel, 1,
      {1, 1, 1},          nullptr};
  Slot storage[2];
  Slot* slots = storage;
  const sluice_call call = {static_cast<const void*>(&slots),
                            sizeof(void*),
                            {2, 1, 1},
                            32000,
                            nullptr,
                            0};
  Samples alone;
  Samples sluice;
  Samples gomp;
  for (int block = 0; block < 10; ++block) {
    Measure(nullptr, alone, [&] { RunOne(slots, 0); });
    Measure(slots, sluice, [&] {
      sluice_submit(&op, &call);
      sluice_drain();
    });
    Measure(slots, gomp, [&] {
#pragma omp parallel for num_threads(2) schedule(static)
      for (long i = 0; i < 2; ++i) RunOne(slots, i);
    });
  }
  if (sluice.size() < 100 || gomp.size() < 100) {
    std::fputs(
        "fork_join: too few rounds used two cores; run it on a quiet machine\n",
        stderr);
    return 1;
  }
  const double task = Median(alone);
  std::printf(
      "{\"sluice_ns\": %.0f, \"libgomp_ns\": %.0f, \"task_ns\": %.0f, "
      "\"rounds\": %zu, \"sluice_two_core_rounds\": %zu}\n",
      Median(sluice) - task, Median(gomp) - task, task, alone.size(),
      sluice.size());
}
