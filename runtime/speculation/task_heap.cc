#include "runtime/speculation/task_heap.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/base/system.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kMostSpareBytes = 16 << 20;
constexpr int kBlocksOfTemporaryOrigin = 4;

}  // namespace

void* TaskHeap::AllocateLasting(std::uint32_t origin, std::size_t size,
                                std::size_t alignment) {
  if (size > Temporaries::kBytes) return nullptr;
  // glibc's blocks have this much room anyway.
  size = RoundUp(std::max<std::size_t>(size, 16) + 8, 16) - 8;
  void* address = nullptr;
  if (const auto found = spares_.find(size);
      found != spares_.end() && !found->second.empty() &&
      reinterpret_cast<std::uintptr_t>(found->second.back()) % alignment == 0) {
    address = found->second.back();
    found->second.pop_back();
    spare_bytes_ -= size;
    blocks_[address] = {size, origin, true};
  } else {
    address = alignment <= Temporaries::kAlignment ? std::malloc(size)
                                                   : memalign(alignment, size);
    if (address == nullptr) return nullptr;
    blocks_[address] = {size, origin, true};
    transaction_.SetFresh(BytesAt(address, size), true);
  }
  if (predictions_->Of(origin) == Prediction::kPlain) {
    Tally& tally = tallies_[origin];
    tally = {tally.made + 1, tally.live + 1};
  }
  return address;
}

bool TaskHeap::FreeLasting(void* address) {
  const auto found = blocks_.find(address);
  if (found == blocks_.end() || !found->second.is_live) return false;
  auto& [size, origin, is_live] = found->second;
  is_live = false;
  if (predictions_->Of(origin) == Prediction::kPlain) {
    Tally& tally = tallies_[origin];
    if (--tally.live == 0 && tally.made >= kBlocksOfTemporaryOrigin)
      predictions_->Set(origin, Prediction::kTemporary);
  }
  spares_[size].push_back(address);
  spare_bytes_ += size;
  if (spare_bytes_ > kMostSpareBytes) ReleaseSpares();
  return true;
}

std::optional<std::size_t> TaskHeap::SizeOf(void* block) const {
  if (temporaries_.Holds(block)) return temporaries_.SizeOf(block);
  const auto found = blocks_.find(block);
  if (found == blocks_.end()) return std::nullopt;
  return found->second.size;
}

void TaskHeap::Disown(void* address, const Block& block) {
  transaction_.SetFresh(BytesAt(address, block.size), false);
}

void TaskHeap::ReleaseSpares() {
  for (const auto& [size, addresses] : spares_) {
    for (void* const address : addresses) {
      Disown(address, blocks_.extract(address).mapped());
      std::free(address);
    }
  }
  spares_.clear();
  spare_bytes_ = 0;
  transaction_.ForgetCaches();
}

bool TaskHeap::LearnOfEscapes() {
  if (temporaries_.empty()) return false;
  temporaries_.ForEachLiveOrigin([&](std::uint32_t origin) {
    predictions_->Set(origin, Prediction::kLasting);
  });
  return true;
}

void TaskHeap::Reset(bool has_committed) {
  if (!has_committed || temporaries_.used() > Temporaries::kKeptBytes)
    temporaries_.Clear();
  if (blocks_.empty()) return;
  for (const auto& [address, block] : blocks_) {
    Disown(address, block);
    if (has_committed && block.is_live) {
      predictions_->Set(block.origin, Prediction::kLasting);
      predictions_->new_blocks.Add(BytesAt(address, block.size));
    } else {
      std::free(address);
    }
  }
  for (const auto& [origin, tally] : tallies_) {
    if (has_committed && predictions_->Of(origin) == Prediction::kPlain)
      predictions_->Set(origin, Prediction::kTemporary);
  }
  // Clearing would keep, and later clear again, the buckets of a large task.
  blocks_ = decltype(blocks_)(&pool_);
  spares_.clear();
  tallies_.clear();
  spare_bytes_ = 0;
}

}  // namespace sluice::runtime
