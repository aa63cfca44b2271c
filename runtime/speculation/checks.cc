// The tests that the analyzer puts around a task's accesses. This file is built
// as LLVM bitcode, and inlined there.
#include <bit>
#include <utility>

#include "runtime/speculation/task_abi.h"

#ifdef __clang__
#define SLUICE_RARE [[clang::preserve_most, gnu::noinline, gnu::cold]]
#else
#define SLUICE_RARE
#endif
#define SLUICE_CHECK extern "C"

namespace sluice::runtime {
namespace {

std::uintptr_t OffsetIn(const AccessPermit& cache, const char* address) {
  return reinterpret_cast<std::uintptr_t>(address) - cache.begin;
}

SLUICE_RARE char* Miss(std::uint32_t cache, AccessKind kind, Number number,
                       char* address, std::size_t size, std::size_t unit) {
  auto& [latest, earlier, lists] = sluice_task->cache(cache);
  const std::uintptr_t offset = OffsetIn(earlier, address);
  if (offset < earlier.room && size - unit < earlier.room - offset) {
    std::swap(latest, earlier);
    return address + latest.shift;
  }
  return sluice_task_access(cache, kind, number, address, size, unit);
}

SLUICE_RARE void MissToAdd(std::uint32_t cache, Number number, char* address,
                           std::uint64_t term) {
  sluice_task_add(cache, number, address, term);
}

SLUICE_RARE void Poll() { sluice_task_poll(); }
SLUICE_RARE void Close(bool has_run) { sluice_task_close(has_run); }
SLUICE_RARE void UseEngine(std::uint32_t cache, Engine kind, char* engine) {
  sluice_task_use_engine(cache, kind, engine);
}

template <typename Sum, typename Term>
void AddInPlace(char* address, Term term) {
  Sum sum;
  __builtin_memcpy(&sum, address, sizeof sum);
  sum = static_cast<Sum>(sum + term);
  __builtin_memcpy(address, &sum, sizeof sum);
}

}  // namespace

SLUICE_CHECK TaskView* sluice_check_task() { return sluice_task; }

// For one access, whose size is the same each time.
SLUICE_CHECK char* sluice_check_access(TaskView* task, std::uint32_t number,
                                       AccessKind kind, Number type,
                                       char* address, std::size_t size) {
  const AccessPermit& cache = task->cache(number).latest;
  if (OffsetIn(cache, address) < cache.room) [[likely]]
    return address + cache.shift;
  return Miss(number, kind, type, address, size, size);
}

SLUICE_CHECK char* sluice_check_range(TaskView* task, std::uint32_t number,
                                      AccessKind kind, Number type,
                                      char* address, std::size_t size) {
  const AccessPermit& cache = task->cache(number).latest;
  const std::uintptr_t offset = OffsetIn(cache, address);
  if (offset < cache.room && size <= cache.room - offset) [[likely]]
    return address + cache.shift;
  return Miss(number, kind, type, address, size, 1);
}

SLUICE_CHECK void sluice_check_add(TaskView* task, std::uint32_t number,
                                   Number type, char* address,
                                   std::uint64_t term) {
  const AccessPermit& cache = task->cache(number).latest;
  if (OffsetIn(cache, address) >= cache.room) {
    if (task->logged_sum !=
            SumKey(reinterpret_cast<std::uintptr_t>(address), type) ||
        task->next_term >= task->terms_end) [[unlikely]]
      return MissToAdd(number, type, address, term);
    __builtin_memcpy(task->next_term, &term, sizeof term);
    task->next_term += TermBytes(type);
    return;
  }
  address += cache.shift;
  const auto low = static_cast<std::uint32_t>(term);
  if (type == Number::kInt32) AddInPlace<std::uint32_t>(address, low);
  if (type == Number::kInt64) AddInPlace<std::uint64_t>(address, term);
  if (type == Number::kFloat)
    AddInPlace<float>(address, std::bit_cast<float>(low));
  if (type == Number::kDouble)
    AddInPlace<double>(address, std::bit_cast<double>(term));
  if (type == Number::kWidenedFloat)
    AddInPlace<float>(address, std::bit_cast<double>(term));
}

SLUICE_CHECK void sluice_check_close(TaskView* task, bool has_run) {
  if (task->has_open_ranges) [[unlikely]]
    Close(has_run);
}

SLUICE_CHECK void sluice_check_fuel(TaskView* task, std::int64_t amount) {
  task->fuel -= amount;
  if (task->fuel < 0) [[unlikely]]
    Poll();
}

SLUICE_CHECK void sluice_check_draw(TaskView* task, std::uint32_t number,
                                    char* engine, Engine kind) {
  if (task->engine.address != reinterpret_cast<std::uintptr_t>(engine))
      [[unlikely]]
    UseEngine(number, kind, engine);
  ++task->engine.draws;
}

SLUICE_CHECK char* sluice_check_locals_top(TaskView* task) {
  return reinterpret_cast<char*>(task->locals_top);
}

SLUICE_CHECK void sluice_check_pop_locals(TaskView* task, char* top) {
  task->locals_top = reinterpret_cast<std::uintptr_t>(top);
}

SLUICE_CHECK char* sluice_check_push_locals(TaskView* task, std::size_t size,
                                            std::size_t alignment) {
  const std::uintptr_t begin = (task->locals_top + alignment - 1) & -alignment;
  if (begin > task->locals_end || size > task->locals_end - begin) [[unlikely]]
    sluice_task_leave("its local arrays are too large");
  task->locals_top = begin + size;
  return reinterpret_cast<char*>(begin);
}

}  // namespace sluice::runtime
