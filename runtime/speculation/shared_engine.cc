#include "runtime/speculation/shared_engine.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "runtime/base/memory_access.h"

namespace sluice::runtime {

Interval SharedEngine::BytesOf(const EngineUse& use) {
  constexpr std::array kSizes = {sizeof(std::minstd_rand0),
                                 sizeof(std::minstd_rand), sizeof(std::mt19937),
                                 sizeof(std::mt19937_64)};
  if (use.address == 0) return {};
  return {use.address,
          use.address + kSizes[static_cast<std::size_t>(use.kind)]};
}

bool SharedEngine::Learn(const EngineUse& use, std::int64_t done) {
  if (done == 0 || use.draws % done != 0 ||
      (use.address == bytes_.begin && use.draws / done == draws_)) {
    return false;
  }
  bytes_ = BytesOf(use);
  draws_ = use.draws / done;
  if (use.kind == Engine::kMinimal0) state_.emplace<0>();
  if (use.kind == Engine::kMinimal) state_.emplace<1>();
  if (use.kind == Engine::kTwister) state_.emplace<2>();
  if (use.kind == Engine::kTwister64) state_.emplace<3>();
  return true;
}

void SharedEngine::Rebase(std::int64_t iteration) {
  iteration_ = iteration;
  const auto read = [&](auto& engine) {
    return sluice_copy_if_mapped(&engine, bytes_.begin, sizeof engine) != 0;
  };
  if (bytes_.end != 0 && !std::visit(read, state_)) Forget();
}

void SharedEngine::GuessAt(std::int64_t iteration, SharedEngine& guess) {
  if (bytes_.end == 0) return guess.Forget();
  const std::int64_t draws = draws_ * (iteration - iteration_);
  std::visit([&](auto& engine) { engine.discard(draws); }, state_);
  iteration_ = iteration;
  guess = *this;
}

void SharedEngine::Overlay(const Interval& run, char* copy) const {
  if (!bytes_.Overlaps(run)) return;
  const Interval both = {std::max(run.begin, bytes_.begin),
                         std::min(run.end, bytes_.end)};
  const auto* const state = static_cast<const char*>(std::visit(
      [](const auto& engine) -> const void* { return &engine; }, state_));
  std::memcpy(copy + (both.begin - run.begin),
              state + (both.begin - bytes_.begin), SizeOf(both));
}

}  // namespace sluice::runtime
