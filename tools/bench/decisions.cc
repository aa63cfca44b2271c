// The time that the run-time placer takes for each call, with two made-up
// devices: in a sequence that repeats, its planning included, and in one that
// does not.
#include <chrono>
#include <cstdio>
#include <random>

#include "placement/devices/placer.h"

namespace {

namespace placement = sluice::placement;

double Nanoseconds(bool repeats) {
  constexpr int kOps = 200;
  constexpr int kCalls = 1'000'000;
  constexpr std::uintptr_t kSize = 1 << 20;
  placement::CostBook book;
  placement::Placer placer(book);
  std::minstd_rand random(1);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCalls; ++i) {
    const std::uintptr_t op = (repeats ? i : random()) % kOps;
    const auto tensor = [](std::uintptr_t index, bool writes) {
      return placement::Touch{index * kSize, (index + 1) * kSize, writes};
    };
    const std::array touches = {tensor(op, false), tensor(kOps + 1 + op, false),
                                tensor(op + 1, true)};
    placement::Placer::Call call = {.key = op, .work = 1, .touches = touches};
    call.readiness[1] = call.readiness[2] =
        placement::Placer::Readiness::kReady;
    const placement::Placer::Choice choice = placer.Place(call, i * 1e-3);
    if (choice.rate != nullptr)
      choice.rate->Add((op + choice.device) % 3 == 0 ? 1e-4 : 1e-3);
  }
  return std::chrono::duration<double, std::nano>(
             std::chrono::steady_clock::now() - start)
             .count() /
         kCalls;
}

}  // namespace

int main() {
  std::printf("{\"repeating\": %.1f, \"irregular\": %.1f}\n", Nanoseconds(true),
              Nanoseconds(false));
}
