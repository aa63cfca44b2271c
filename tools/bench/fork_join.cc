// Fork and join on two cores, through the ABI and through libgomp, and the cost
// of the ABI's other hot paths.
//
// Placement would not split an empty op, so, as in the EPCC benchmarks, each of
// two tasks spins for a fixed time, and the overhead is a round less one task
// run alone. Only rounds in which two threads ran the tasks count. The rivals
// take turns in short bursts, since a virtual machine's cores are now and then
// closer together than usual. Each figure is the median of its bursts' medians.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <thread>
#include <vector>

#include "runtime/include/abi.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kTaskTime(4);
constexpr std::chrono::milliseconds kTurnTime(10);
// Longer than either rival's idle workers spin.
constexpr std::chrono::milliseconds kRestTime(15);
constexpr int kLeastTurns = 20;
constexpr int kMostTurns = 100;
constexpr std::size_t kBurst = 101;
constexpr std::size_t kLeastBursts = 4;
constexpr int kBatch = 16;

// Which thread last ran a task. It is written only when that changes.
struct alignas(128) Slot {
  std::atomic<std::thread::id> thread;
};
using Slots = std::array<Slot, 2>;

void Spin(const void* args, const long* lo, const long* hi) {
  Slots& slots = **static_cast<Slots* const*>(args);
  for (long i = lo[0]; i < hi[0]; ++i) {
    const auto until = Clock::now() + kTaskTime;
    const auto self = std::this_thread::get_id();
    if (slots[i].thread != self) slots[i].thread = self;
    while (Clock::now() < until) {
    }
  }
}

void SpinOnce(Slots* slots, long i) {
  const long end = i + 1;
  Spin(static_cast<const void*>(&slots), &i, &end);
}

void Nothing(const void* /*args*/, const long* /*lo*/, const long* /*hi*/) {}

// An op of two iterations, each of which writes its slot.
class SlotOp {
 public:
  SlotOp(sluice_kernel kernel, double work)
      : op_{SLUICE_ABI_VERSION, __LINE__, __FILE__, "SlotOp", kernel, 1,
            {1, 1, 1},          nullptr},
        work_(work) {}

  void Submit(Slots* slots) {
    const auto begin = reinterpret_cast<std::uintptr_t>(slots);
    const sluice_span span = {begin, begin + sizeof(Slot), {sizeof(Slot)}, 1};
    const sluice_call call = {static_cast<const void*>(&slots),
                              sizeof(void*),
                              {2, 1, 1},
                              work_,
                              &span,
                              1};
    sluice_submit(&op_, &call);
  }

 private:
  sluice_op op_;
  double work_;
};

template <typename Body>
double Nanoseconds(Body body, int repeats = 1) {
  const auto start = Clock::now();
  for (int i = 0; i < repeats; ++i) body();
  const std::chrono::duration<double, std::nano> time = Clock::now() - start;
  return time.count() / repeats;
}

class Figure {
 public:
  void Add(double sample) {
    burst_.push_back(sample);
    if (burst_.size() < kBurst) return;
    std::ranges::sort(burst_);
    medians_.push_back(burst_[kBurst / 2]);
    burst_.clear();
  }
  bool known() const { return medians_.size() >= kLeastBursts; }
  double Value() const {
    std::vector<double> sorted = medians_;
    std::ranges::sort(sorted);
    return sorted[sorted.size() / 2];
  }

 private:
  std::vector<double> burst_;
  std::vector<double> medians_;
};

template <typename Round>
void TakeTurn(Round round) {
  for (const auto end = Clock::now() + kTurnTime; Clock::now() < end;) round();
}

class Benchmark {
 public:
  void RunTurns() {
    TakeTurn([&] { alone_.Add(Nanoseconds([&] { SpinOnce(&slots_, 0); })); });
    TakeTurn([&] { ForkSluice(); });
    TakeTurn([&] { FillWindow(); });
    std::this_thread::sleep_for(kRestTime);
    TakeTurn([&] { ForkLibgomp(); });
    std::this_thread::sleep_for(kRestTime);
  }

  bool complete() const {
    return alone_.known() && sluice_.known() && libgomp_.known() &&
           submit_.known();
  }

  void Print() const {
    const double task = alone_.Value();
    std::printf(
        "{\"sluice_ns\": %.0f, \"libgomp_ns\": %.0f, \"task_ns\": %.0f, "
        "\"submit_ns\": %.0f, \"chained_ns\": %.0f, \"in_place_ns\": %.0f, "
        "\"in_place_pending_ns\": %.0f, \"wait_ns\": %.0f}\n",
        sluice_.Value() - task, libgomp_.Value() - task, task, submit_.Value(),
        chained_.Value() - task, in_place_.Value(), in_place_pending_.Value(),
        wait_.Value());
  }

 private:
  bool UsedTwoThreads() const {
    return slots_[0].thread.load() != slots_[1].thread.load();
  }

  void ForkSluice() {
    const double time = Nanoseconds([&] {
      split_.Submit(&slots_);
      sluice_drain();
    });
    if (UsedTwoThreads()) sluice_.Add(time);
  }

  void ForkLibgomp() {
    const double time = Nanoseconds([&] {
#pragma omp parallel for num_threads(2) schedule(static)
      for (long i = 0; i < 2; ++i) SpinOnce(&slots_, i);
    });
    if (UsedTwoThreads()) libgomp_.Add(time);
  }

  // Each split op depends on the one before. The small op depends on none.
  void FillWindow() {
    const auto split = [&] { split_.Submit(&slots_); };
    const auto small = [&] { small_.Submit(&other_slots_); };
    const auto other = reinterpret_cast<std::uintptr_t>(&other_slots_);
    const double in_place = Nanoseconds(small, kBatch);
    const double chained = Nanoseconds([&] {
      for (int i = 0; i < kBatch; ++i) split();
      sluice_drain();
    });
    split();
    const double submit = Nanoseconds(split, kBatch);
    const double in_place_pending = Nanoseconds(small, kBatch);
    const double wait =
        Nanoseconds([&] { sluice_wait(other, other + 8, 1); }, kBatch);
    const bool pending = sluice_pending() != 0;
    sluice_drain();
    if (!pending || !UsedTwoThreads()) return;
    in_place_.Add(in_place);
    chained_.Add(chained / kBatch);
    submit_.Add(submit);
    in_place_pending_.Add(in_place_pending);
    wait_.Add(wait);
  }

  Slots slots_;
  Slots other_slots_;
  SlotOp split_{Spin, 32000};
  SlotOp small_{Nothing, 8000};
  Figure alone_;
  Figure sluice_;
  Figure libgomp_;
  Figure submit_;
  Figure chained_;
  Figure in_place_;
  Figure in_place_pending_;
  Figure wait_;
};

}  // namespace

int main() {
  static Benchmark benchmark;
  for (int turn = 1; turn <= kMostTurns; ++turn) {
    benchmark.RunTurns();
    if (turn < kLeastTurns || !benchmark.complete()) continue;
    benchmark.Print();
    return 0;
  }
  std::fputs(
      "fork_join: too few rounds used two cores; run it on a quiet machine\n",
      stderr);
  return 1;
}
