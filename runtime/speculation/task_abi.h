// The checks in a speculative task are inlined into the program's code, so they
// need a fixed interface to the runtime. This is it: checks.cc and stand_ins.cc
// are compiled into the program, and see nothing else.
#ifndef SLUICE_RUNTIME_SPECULATION_TASK_ABI_H_
#define SLUICE_RUNTIME_SPECULATION_TASK_ABI_H_

#include <cstddef>
#include <cstdint>

namespace sluice::runtime {

// An access at p is allowed at p + shift if p - begin < room.
struct AccessPermit {
  std::uintptr_t begin;
  std::uintptr_t room;
  std::intptr_t shift;
};

// Each access in a task's code has one, which remembers where it has led.
struct alignas(64) AccessCache {
  AccessPermit latest;
  AccessPermit earlier;
  std::uintptr_t lists;  // The runtime's.
};

// The analyzer knows these three by number.
enum class AccessKind : std::uint32_t {
  kRead,
  kWrite,
  // For reads that may not all happen. It gives null unless all the bytes can
  // be read with no further note.
  kMayRead,
  // A loop is about to write all the bytes. sluice_task_close follows it.
  kWillWrite,
  // A loop is about to add to one number many times. It may give null, and
  // sluice_task_close follows it.
  kWillAdd,
  // A loop is about to add once to each number. sluice_task_close follows it.
  kWillAddToEach,
};
enum class Number : std::uint32_t {
  kOther,
  kInt32,
  kInt64,
  kFloat,
  kDouble,
  // A float, to which doubles are added.
  kWidenedFloat,
};

// Of <random>.
enum class Engine : std::uint32_t { kMinimal0, kMinimal, kTwister, kTwister64 };

// A task's latest draws, which were all from one engine.
struct EngineUse {
  std::uintptr_t address;
  Engine kind;
  std::int64_t draws;
};

inline std::uintptr_t SumKey(std::uintptr_t address, Number number) {
  return (address * 8) + static_cast<std::uint32_t>(number);
}

inline std::size_t TermBytes(Number number) {
  return number == Number::kInt32 || number == Number::kFloat ? 4 : 8;
}

// How an output stream's inserter takes its argument.
enum class Insertion : std::uint32_t { kInteger, kFloat, kDouble };

// The caches follow it in memory.
struct alignas(64) TaskView {
  // Loops and recursion count it down, and then call sluice_task_poll.
  std::int64_t fuel;
  // Locals whose address is used live on a stack of their own, so that an index
  // that is wrong, in a task that will be discarded, reaches no return address.
  std::uintptr_t locals_top;
  std::uintptr_t locals_end;
  // The latest number to have a term logged, as SumKey gives it, and where its
  // next may go.
  std::uintptr_t logged_sum;
  char* next_term;
  char* terms_end;
  // Whether sluice_task_close has anything to do.
  bool has_open_ranges;
  EngineUse engine;

  AccessCache& cache(std::uint32_t number) {
    return reinterpret_cast<AccessCache*>(this + 1)[number];
  }
};

// Any of these functions may end the task instead of returning.
#pragma GCC visibility push(default)
extern "C" {

[[gnu::tls_model("initial-exec")]] extern __thread TaskView* sluice_task;

// Gives where the bytes are for this task, and fills the cache for accesses of
// `unit` bytes.
char* sluice_task_access(std::uint32_t cache, AccessKind kind, Number number,
                         char* address, std::size_t size, std::size_t unit);
// Adds the term, which is given as bits, now or when the task commits.
void sluice_task_add(std::uint32_t cache, Number number, char* address,
                     std::uint64_t term);
// Without `has_run`, the loop will check each of its accesses instead.
void sluice_task_close(bool has_run);
void sluice_task_poll();
// The iteration must run as written. The text has static storage.
[[noreturn]] void sluice_task_leave(const char* obstacle);
// Leaves if the program has another thread.
void sluice_task_be_alone();
// Leaves unless the program's qsort compares as the tasks' does.
void sluice_task_expect_merge_sort();

// `cache` stands for the place in the code.
void* sluice_task_allocate(std::uint32_t cache, std::size_t size,
                           std::size_t alignment);
void sluice_task_free(void* block);
std::size_t sluice_task_block_size(void* block);

// Output, which is written in order after the task has committed.
void sluice_task_print(void* file, const char* format, ...);
void sluice_task_put(void* file, const char* text, std::size_t size);
void sluice_task_flush(void* file);
void sluice_task_insert(void* inserter, void* stream, Insertion kind,
                        std::uint64_t bits);
void sluice_task_insert_text(void* inserter, void* stream, const char* text,
                             std::size_t size);

// How often the loop has called rand, as a word of the program's memory; and
// the result of the call that has that number.
std::uint64_t* sluice_task_draws();
int sluice_task_draw(std::uint64_t number);
// The task is about to draw from another engine than its view has.
void sluice_task_use_engine(std::uint32_t cache, Engine kind, char* engine);

}  // extern "C"
#pragma GCC visibility pop

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_TASK_ABI_H_
