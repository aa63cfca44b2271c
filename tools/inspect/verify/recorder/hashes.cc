// Hashes stand for the memory that the log has no room for. Pointers differ
// from run to run, and so must be left out, but a pair of integers can look
// like one.

#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>

#include "tools/inspect/verify/recorder/recorder.h"

namespace sluice::tools::recorder {
namespace {

// For each 4 GiB of addresses, whether it was ever within that distance of a
// mapping. A dead pointer may lead to one that came and went unseen.
std::array<std::atomic<bool>, 1 << 16> is_near_mapping;

bool LooksLikeAddress(uint64_t word) {
  return word >> 46 != 0 && word >> 48 == 0;
}

// Clears the sign of a default NaN.
uint64_t WithoutNanSigns(uint64_t word) {
  constexpr uint64_t kSign = uint64_t{1} << 31;
  constexpr uint64_t kNegativeFloatNan = 0xffc00000;
  if ((word & UINT32_MAX) == kNegativeFloatNan) word ^= kSign;
  if (word >> 32 == kNegativeFloatNan || word == 0xfff8000000000000)
    word ^= kSign << 32;
  return word;
}

void Mix(uint64_t& hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  hash ^= hash >> 29;
}

}  // namespace

void NoteMapping(uint64_t begin, uint64_t end) {
  for (uint64_t part = begin >> 32 == 0 ? 0 : (begin >> 32) - 1;
       part <= (end >> 32) + 1 && part < is_near_mapping.size(); ++part) {
    is_near_mapping[part].store(true, std::memory_order_relaxed);
  }
}

void ForEachMapping(void (*visit)(uint64_t begin, uint64_t end)) {
  const runtime::KeptErrno kept_errno;
  if (std::FILE* maps = std::fopen("/proc/self/maps", "re")) {
    // Freeing a large buffer would take the heap's mutex, which may be held.
    std::array<char, 1024> buffer;
    std::setvbuf(maps, buffer.data(), _IOFBF, buffer.size());
    uint64_t begin = 0;
    uint64_t end = 0;
    while (std::fscanf(maps, "%" SCNx64 "-%" SCNx64 "%*[^\n]", &begin, &end) ==
           2) {
      visit(begin, end);
    }
    std::fclose(maps);
  }
}

MemoryHashes HashMemory(const char* bytes, uint64_t size) {
  MemoryHashes hashes;
  bool has_read_mappings = false;
  const auto is_mapped = [&](uint64_t word) {
    if (!is_near_mapping[word >> 32] && !has_read_mappings) {
      has_read_mappings = true;
      ForEachMapping(NoteMapping);
    }
    return is_near_mapping[word >> 32].load();
  };
  const auto add = [&](const char* from, size_t width) {
    uint64_t word = 0;
    __builtin_memcpy(&word, from, width);
    const bool may_be_address = LooksLikeAddress(word);
    word = WithoutNanSigns(word);
    Mix(hashes.whole, word);
    Mix(hashes.without_addresses, may_be_address && is_mapped(word) ? 1 : word);
    Mix(hashes.coarse, may_be_address ? 1 : word);
  };
  uint64_t at = 0;
  for (; at + sizeof at <= size; at += sizeof at) add(bytes + at, sizeof at);
  add(bytes + at, size - at);
  return hashes;
}

}  // namespace sluice::tools::recorder
