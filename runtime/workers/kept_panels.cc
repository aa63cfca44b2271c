#include "runtime/workers/kept_panels.h"

#include <utility>

#include "runtime/include/abi.h"

namespace sluice::runtime {

void* KeptPanels::Use::Find(void* scratch, std::size_t size,
                            std::span<const long> key) {
  if (current_ == nullptr) return scratch;
  current_->EndFilling();
  KeptPanels& kept = current_->panels_;
  const std::scoped_lock lock(kept.mutex_);
  if (const auto found = kept.panels_.find(key); found != kept.panels_.end()) {
    const Panel& panel = found->second;
    // Pairs with the release in EndFilling. Another task may be filling it.
    return panel.is_full.load(std::memory_order_acquire)
               ? panel.bytes + SLUICE_IS_FULL
               : scratch;
  }
  Panel* const added = kept.Add(key, size);
  if (added == nullptr) return scratch;
  current_->is_full_ = &added->is_full;
  return added->bytes;
}

void KeptPanels::Use::EndFilling() {
  if (std::atomic<bool>* is_full = std::exchange(is_full_, nullptr))
    is_full->store(true, std::memory_order_release);
}

KeptPanels::Panel* KeptPanels::Add(std::span<const long> key,
                                   std::size_t size) {
  constexpr std::size_t kAlignment = 64;
  // For the map's node and the gaps that alignment leaves.
  constexpr std::size_t kOverhead = 256;
  const std::size_t most = size + key.size_bytes() + kOverhead;
  if (most > left_) return nullptr;
  left_ -= most;
  auto* const words =
      static_cast<long*>(memory_.allocate(key.size_bytes(), alignof(long)));
  std::ranges::copy(key, words);
  Panel& panel = panels_[std::span(words, key.size())];
  panel.bytes = static_cast<std::byte*>(memory_.allocate(size, kAlignment));
  return &panel;
}

}  // namespace sluice::runtime
