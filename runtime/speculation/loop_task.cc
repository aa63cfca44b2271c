#include "runtime/speculation/loop_task.h"

#include <malloc.h>

#include <array>
#include <cstdlib>
#include <new>

#include "runtime/base/thread_state.h"

namespace sluice::runtime {

__thread TaskView* sluice_task;

namespace {

constexpr std::size_t kOwnBytes = SLUICE_MAX_LOCALS + Temporaries::kBytes;
constexpr std::int64_t kFuel = 512;
// A loop that takes this much at once may be counting to a wrong value.
constexpr std::int64_t kSuspectFuel = 1 << 22;
// Of the smallest stack that a thread may run tasks on.
constexpr std::uintptr_t kMostStack = 2 << 20;
constexpr const char* kNoFile = "it prints to a stream that is no file";
constexpr const char* kNoMemory = "memory is short";

constinit thread_local LoopTask* running_task = nullptr;

Interval OwnBytes(const char* own) {
  const auto begin = reinterpret_cast<std::uintptr_t>(own);
  return {begin, begin + kOwnBytes};
}

// A task's code has no unwind tables. One that ends meanwhile skips the
// destructor, and its errno is not used.
template <typename Call>
auto Serving(Call call) {
  try {
    const KeptErrno kept;
    return call(*running_task);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): see below
  }
  running_task->End(Ending::kObstacle, kNoMemory);
}

void RequireRoom(bool has_room) {
  if (!has_room) running_task->End(Ending::kObstacle, "it prints too much");
}

void RequirePlainFile(void* file) {
  if (!IsPlainFile(file)) running_task->End(Ending::kObstacle, kNoFile);
}

void RequirePlainStream(const void* inserter, const void* stream) {
  if (inserter == nullptr || !IsPlainStream(stream))
    running_task->End(Ending::kObstacle, kNoFile);
}

// A top-down merge of items that are all equal compares each item of a lower
// half with the first of the upper.
bool IsQsortAMergeSort() {
  static std::uint64_t comparisons = 0;
  std::array<int, 7> items = {1, 2, 3, 4, 5, 6, 7};
  std::qsort(items.data(), items.size(), sizeof(int),
             [](const void* a, const void* b) {
               comparisons = (comparisons << 6) |
                             (*static_cast<const int*>(a) << 3) |
                             *static_cast<const int*>(b);
               return 0;
             });
  return comparisons == 0'23'12'45'67'46'56'14'24'34;
}

}  // namespace

LoopTask::LoopTask(std::size_t accesses)
    : own_(static_cast<char*>(Reserve(kOwnBytes))),
      transaction_(accesses, OwnBytes(own_), *this),
      heap_(own_ + SLUICE_MAX_LOCALS, transaction_) {}

void LoopTask::RunIterations(const void* task, const long* /*lo*/,
                             const long* /*hi*/) {
  LoopTask& self = *static_cast<LoopTask*>(const_cast<void*>(task));
  self.first_frame_ =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (_setjmp(self.landing_) != 0) return;
  auto* const step = self.context_->loop->step;
  long* const cells = self.context_->cells;
  errno = kErrnoUnset;
  for (; self.result_.done < self.count_; ++self.result_.done) {
    if (step(cells, cells) == 0) continue;
    self.result_.ending = Ending::kEndOfLoop;
    break;
  }
  self.result_.error = errno;
}

LoopTask::Result LoopTask::Run(const LoopContext& context, TaskTeam& team,
                               std::int64_t count, bool is_oldest,
                               const Guesses& guesses) {
  context_ = &context;
  team_ = &team;
  count_ = count;
  result_ = {Ending::kDone, nullptr, 0, kErrnoUnset};
  transaction_.Begin(*context.predictions, is_oldest, guesses, context.Cells());
  heap_.Begin(*context.predictions);
  TaskView& view = transaction_.view();
  view.fuel = kFuel;
  view.engine = {};
  view.locals_top = OwnBytes(own_).begin;
  view.locals_end = view.locals_top + SLUICE_MAX_LOCALS;
  sluice_task = &view;
  running_task = this;
  if (sluice_try_kernel(RunIterations, this, nullptr, nullptr) == 0)
    result_ = {Ending::kObstacle, "it faults", result_.done, kErrnoUnset};
  if (result_.ending != Ending::kDone && result_.ending != Ending::kEndOfLoop)
    return result_;
  if (heap_.LearnOfEscapes()) result_.ending = Ending::kRestart;
  return result_;
}

void LoopTask::End(Ending ending, const char* obstacle) {
  result_.ending = ending;
  result_.obstacle = obstacle;
  _longjmp(landing_, 1);
}

void LoopTask::Poll() {
  const KeptErrno kept;
  std::int64_t& fuel = transaction_.view().fuel;
  const bool is_suspect = std::exchange(fuel, kFuel) < -kSuspectFuel;
  if (first_frame_ - reinterpret_cast<std::uintptr_t>(&kept) > kMostStack)
    End(Ending::kObstacle, "it recurses too deeply");
  team_->Poll(*this);
  if (is_suspect) AwaitTurn();
}

void LoopTask::Commit(Effects& effects) {
  transaction_.Commit();
  if (!effects_.empty()) effects.Append(effects_);
  Reset(true);
}

void LoopTask::Discard() { Reset(false); }

void LoopTask::Reset(bool has_committed) {
  heap_.Reset(has_committed);
  transaction_.Reset(context_->most_memory);
  effects_.Clear();
}

char* sluice_task_access(std::uint32_t cache, AccessKind kind, Number number,
                         char* address, std::size_t size, std::size_t unit) {
  return Serving([=](LoopTask& task) {
    return task.transaction().Access(cache, kind, number,
                                     reinterpret_cast<std::uintptr_t>(address),
                                     size, unit);
  });
}

void sluice_task_add(std::uint32_t cache, Number number, char* address,
                     std::uint64_t term) {
  Serving([=](LoopTask& task) {
    task.transaction().Add(cache, number,
                           reinterpret_cast<std::uintptr_t>(address), term);
  });
}

void sluice_task_close(bool has_run) {
  running_task->transaction().Close(has_run);
}

void sluice_task_poll() { running_task->Poll(); }

void sluice_task_leave(const char* obstacle) {
  running_task->End(Ending::kObstacle, obstacle);
}

void sluice_task_be_alone() {
  if (!running_task->team().IsProgramAlone())
    sluice_task_leave("it shares a count or a generator with other threads");
}

void sluice_task_expect_merge_sort() {
  const KeptErrno kept;
  static const bool is_merge_sort = IsQsortAMergeSort();
  if (!is_merge_sort) sluice_task_leave("it calls a qsort that is not glibc's");
}

void* sluice_task_allocate(std::uint32_t cache, std::size_t size,
                           std::size_t alignment) {
  void* const block = Serving([=](LoopTask& task) {
    return task.heap().Allocate(cache, size, alignment);
  });
  if (block == nullptr) sluice_task_leave(kNoMemory);
  return block;
}

void sluice_task_free(void* block) {
  if (block == nullptr) return;
  Serving([=](LoopTask& task) {
    if (!task.heap().Free(block) &&
        !task.effects().Free(block, sluice_task_block_size(block))) {
      throw std::bad_alloc();
    }
  });
}

// No block of the program's is freed while tasks run.
std::size_t sluice_task_block_size(void* block) {
  const std::optional<std::size_t> own = running_task->heap().SizeOf(block);
  return own ? *own : malloc_usable_size(block);
}

void sluice_task_print(void* file, const char* format, ...) {
  RequirePlainFile(file);
  std::va_list arguments;
  va_start(arguments, format);
  const bool has_room = running_task->effects().Print(file, format, arguments);
  va_end(arguments);
  RequireRoom(has_room);
}

void sluice_task_put(void* file, const char* text, std::size_t size) {
  RequirePlainFile(file);
  RequireRoom(running_task->effects().Put(file, {text, size}));
}

void sluice_task_flush(void* file) {
  RequirePlainFile(file);
  RequireRoom(running_task->effects().Flush(file));
}

void sluice_task_insert(void* inserter, void* stream, Insertion kind,
                        std::uint64_t bits) {
  RequirePlainStream(inserter, stream);
  RequireRoom(running_task->effects().Insert(inserter, stream, kind, bits));
}

void sluice_task_insert_text(void* inserter, void* stream, const char* text,
                             std::size_t size) {
  RequirePlainStream(inserter, stream);
  RequireRoom(running_task->effects().Insert(inserter, stream, {text, size}));
}

std::uint64_t* sluice_task_draws() {
  const LoopContext& context = running_task->context();
  return reinterpret_cast<std::uint64_t*>(context.cells +
                                          context.loop->cell_count);
}

int sluice_task_draw(std::uint64_t number) {
  const KeptErrno kept;
  Draws* const draws = running_task->context().draws;
  if (draws == nullptr) sluice_task_leave("it calls a rand that is not libc's");
  sluice_task_be_alone();
  const std::optional<int> result = draws->At(number);
  if (!result) sluice_task_leave("it calls rand too often");
  return *result;
}

// One read of the whole state spares each draw its own.
void sluice_task_use_engine(std::uint32_t cache, Engine kind, char* engine) {
  sluice_task->engine = {reinterpret_cast<std::uintptr_t>(engine), kind, 0};
  sluice_task_access(cache, AccessKind::kRead, Number::kOther, engine,
                     SizeOf(SharedEngine::BytesOf(sluice_task->engine)), 1);
}

}  // namespace sluice::runtime
