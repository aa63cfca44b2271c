// A program of its own, since it replaces the allocator.

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <random>

#include "cache/directory.h"

namespace {
std::size_t allocations = 0;
}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size + 1);
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return operator new(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

namespace sluice::cache {
namespace {

TEST(Directory, AllocatesOnlyWhenItIsMade) {
  constexpr TaskId kWindow = 8;
  for (const std::string_view name : kPolicyNames) {
    const std::size_t at_first = allocations;
    Directory directory({.budget = 100,
                         .blocks = 200,
                         .tasks = kWindow,
                         .accesses = 2 * kWindow,
                         .history = 64},
                        *FindPolicy(name));
    const std::size_t once_made = allocations;
    std::mt19937 random(1);
    for (BlockId block = 0; block < 200; ++block)
      directory.Define(block, block < 10 ? 50 : 1, true);
    for (TaskId task = 0; task < 5000; ++task) {
      if (task >= kWindow) {
        directory.Acquire(task % kWindow);
        directory.Prefetch((task + 1) % kWindow);
        directory.Finish(task % kWindow);
      }
      const std::array<Access, 2> accesses = {
          {{task % 200},
           {static_cast<BlockId>(random() % 200), Mode::kUpdate}}};
      directory.Announce(task % kWindow, accesses);
    }
    EXPECT_EQ(allocations, once_made);
    EXPECT_GT(once_made, at_first);
    EXPECT_GT(directory.counts().evictions, 1000);
  }
}

}  // namespace
}  // namespace sluice::cache
