#include "runtime/window/dependency_patterns.h"

#include <bit>
#include <cstring>
#include <memory>

namespace sluice::runtime {
namespace {

constexpr std::size_t kLeastTasks = 8;
constexpr std::size_t kCuts = 64;
constexpr std::size_t kPatterns = 1024;
constexpr std::size_t kWays = 8;

template <typename Words>
std::uint64_t Hash(const Words& words, std::uint64_t hash) {
  for (const std::uint64_t word : words) hash = std::rotl(hash, 11) + word;
  return hash;
}

}  // namespace

template <typename Key, typename Value>
DependencyPatterns::Table<Key, Value>::Table(std::size_t entries,
                                             std::pmr::memory_resource* memory)
    : keys_(std::pmr::polymorphic_allocator<Key>(memory).allocate(entries)),
      values_(std::pmr::polymorphic_allocator<Value>(memory).allocate(
          entries * placement::kMaxTasks)),
      tags_(entries, memory) {}

template <typename Key, typename Value>
template <typename Matches>
std::pair<std::size_t, bool> DependencyPatterns::Table<Key, Value>::Find(
    std::uint64_t hash, Matches matches) {
  hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
  const auto tag = static_cast<std::uint8_t>(hash >> 56 | 1);
  const std::size_t set = (hash >> 40) * kWays & (tags_.size() - 1);
  std::size_t place = set + added_ % kWays;
  for (std::size_t entry = set; entry < set + kWays; ++entry) {
    if (tags_[entry] == tag && matches(entry)) return {entry, false};
    if (tags_[entry] == 0) place = entry;
  }
  ++added_;
  tags_[place] = tag;
  return {place, true};
}

DependencyPatterns::DependencyPatterns(std::pmr::memory_resource* memory)
    : cuts_(kCuts, memory), patterns_(kPatterns, memory) {}

DependencyPatterns::CutId DependencyPatterns::IdOf(
    std::span<const placement::Box> boxes) {
  if (boxes.size() < kLeastTasks) return kFewTasks;
  const auto [entry, is_new] =
      cuts_.Find(Hash(boxes.back().hi, Hash(boxes.front().hi, boxes.size())),
                 [&](std::size_t each) {
                   return cuts_.KeyAt(each).tasks == boxes.size() &&
                          std::memcmp(cuts_.ValuesAt(each), boxes.data(),
                                      boxes.size_bytes()) == 0;
                 });
  if (is_new) {
    cuts_.KeyAt(entry) = {.id = ++last_cut_, .tasks = boxes.size()};
    std::uninitialized_copy(boxes.begin(), boxes.end(), cuts_.ValuesAt(entry));
  }
  return cuts_.KeyAt(entry).id;
}

std::pair<std::span<TaskRange>, bool> DependencyPatterns::Find(
    Side earlier, Side later, std::size_t tasks) {
  const Access& a = earlier.access;
  const Access& b = later.access;
  Shape shape = {earlier.cut, later.cut, SizeOf(a.first), SizeOf(b.first),
                 b.first.begin - a.first.begin};
  std::ranges::copy(b.step, std::ranges::copy(a.step, &shape[5]).out);
  const auto [entry, is_new] = patterns_.Find(
      Hash(shape, 0),
      [&](std::size_t each) { return patterns_.KeyAt(each) == shape; });
  const std::span pattern(patterns_.ValuesAt(entry), tasks);
  if (is_new) {
    patterns_.KeyAt(entry) = shape;
    std::ranges::uninitialized_fill(pattern, TaskRange());
  }
  return {pattern, is_new};
}

}  // namespace sluice::runtime
