// A <random> engine that all iterations draw from ties each to the last. If
// they draw equally often, a copy can be moved ahead to give each task the
// state that it will start from. That is a guess like any other, and is checked
// against memory before the task commits.
#ifndef SLUICE_RUNTIME_SPECULATION_SHARED_ENGINE_H_
#define SLUICE_RUNTIME_SPECULATION_SHARED_ENGINE_H_

#include <cstdint>
#include <random>
#include <variant>

#include "runtime/call/footprint.h"
#include "runtime/speculation/task_abi.h"

namespace sluice::runtime {

class SharedEngine {
 public:
  static Interval BytesOf(const EngineUse& use);

  // From a task that has run `done` iterations. Gives whether that is news.
  bool Learn(const EngineUse& use, std::int64_t done);
  void Forget() { bytes_ = {}; }

  // Reads its present state, as that before `iteration`. It may be gone.
  void Rebase(std::int64_t iteration);
  // Gives `guess` the state before `iteration`. Iterations come in order.
  void GuessAt(std::int64_t iteration, SharedEngine& guess);
  // `copy` holds the bytes of `run`. Replaces those that are the engine's.
  void Overlay(const Interval& run, char* copy) const;

 private:
  // In the order of Engine.
  using State = std::variant<std::minstd_rand0, std::minstd_rand, std::mt19937,
                             std::mt19937_64>;

  // Empty if there is none.
  Interval bytes_ = {};
  std::int64_t draws_ = 0;
  std::int64_t iteration_ = 0;
  State state_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_SHARED_ENGINE_H_
