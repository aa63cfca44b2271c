#include "runtime/speculation/draws.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <cstring>
#include <mutex>
#include <span>
#include <string_view>

#include "runtime/base/loaded_objects.h"

namespace sluice::runtime {

bool Draws::IsStandard() {
  void* const found = dlsym(RTLD_DEFAULT, "rand");
  Dl_info object = {};
  return IsInRuntime(found) ||
         (dladdr(found, &object) != 0 &&
          std::string_view(object.dli_fname).ends_with(LIBC_SO));
}

// Leaving a state makes it describe itself: its first word then has its type,
// of five, and its position.
void Draws::CopyGenerator() {
  constexpr std::array<std::size_t, 5> kBytesByType = {8, 32, 64, 128, 256};
  std::array<std::int32_t, 2> stand_in;
  char* const own =
      initstate(1, reinterpret_cast<char*>(stand_in.data()), sizeof stand_in);
  std::memcpy(state_.data(), own, sizeof(std::int32_t));
  std::memcpy(state_.data(), own,
              kBytesByType[state_[0] % kBytesByType.size()]);
  setstate(own);
  generator_ = {};
  initstate_r(1, reinterpret_cast<char*>(stand_in.data()), sizeof stand_in,
              &generator_);
  setstate_r(reinterpret_cast<char*>(state_.data()), &generator_);
}

std::optional<int> Draws::At(std::uint64_t number) {
  constexpr std::size_t kBatch = 256;
  if (number >= kMost) return std::nullopt;
  if (number >= count_.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(lock_);
    if (results_.empty()) CopyGenerator();
    while (results_.size() <= number) {
      for (int& result : std::span(results_.Grow(kBatch), kBatch))
        random_r(&generator_, &result);
    }
    count_.store(results_.size(), std::memory_order_release);
  }
  return results_.begin()[number];
}

void Draws::Consume(std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) random();
  results_.clear();
  count_ = 0;
}

}  // namespace sluice::runtime
