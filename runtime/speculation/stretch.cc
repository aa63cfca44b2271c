#include "runtime/speculation/stretch.h"

#include <algorithm>
#include <mutex>

#include "nic/base/clock.h"
#include "runtime/base/thread_state.h"
#include "runtime/speculation/learning.h"

namespace sluice::runtime {
namespace {

using State = TaskSlot::State;

constexpr int kMostRestarts = 24;
constexpr int kMostLessonsPerStretch = 12;
// In nanoseconds.
constexpr std::int64_t kShortestTask = 6'000;
constexpr std::int64_t kLongestTask = 400'000;
constexpr std::int64_t kGlance = 300'000;
constexpr std::int64_t kTimeOfMiss = 25;
constexpr std::int64_t kLongEnoughToJudge = 3'000'000;
// Terms should stay in the cache until they are added.
constexpr std::size_t kLoggedBytesPerTask = 256 << 10;
constexpr std::size_t kMostBacklog = 32 << 20;
constexpr const char* kDepends = "an iteration needs what earlier ones write";

bool IsComplete(Ending ending) {
  return ending == Ending::kDone || ending == Ending::kEndOfLoop;
}

}  // namespace

Stretch::Stretch(const Setting& setting)
    : setting_(setting),
      plan_(setting.plan),
      predictions_(*setting.context.predictions),
      started_(nic::Now()),
      random_(setting.stress_seed),
      iteration_time_(std::max<std::int64_t>(plan_.iteration_time, 1)),
      error_(kErrnoUnset) {
  if (plan_.is_glance) updated_ = {};
  predictions_.new_blocks.Clear();
  outcome_.new_pages = -ShadowPages();
  if (predictions_.longest_task == 0) predictions_.longest_task = kLongestTask;
  Rebase(predictions_, 0, setting_.context.Cells());
}

std::int64_t Stretch::ShadowPages() const {
  std::size_t pages = 0;
  for (TaskSlot* slot : setting_.slots)
    pages += slot->transaction().shadow_pages();
  return static_cast<std::int64_t>(pages);
}

TaskSlot* Stretch::Oldest() const {
  const std::int64_t oldest = oldest_;
  return oldest < next_number_ ? ring_[oldest % kRing] : nullptr;
}

void Stretch::Work(int thread, std::int64_t most_tasks) {
  const auto own =
      setting_.slots.subspan(thread * kSlotsPerThread, kSlotsPerThread);
  for (Spinner spinner; !is_closed_ && most_tasks > 0;) {
    const auto slot = std::ranges::find_if(
        own, [](const TaskSlot* each) { return each->state == State::kFree; });
    if (slot == own.end()) {
      spinner.Pause();
      continue;
    }
    if (Claim(**slot)) {
      Execute(**slot);
      (*slot)->state = State::kFinished;
      --most_tasks;
    }
    CommitFinished();
  }
}

bool Stretch::Claim(TaskSlot& slot) {
  const std::int64_t now = nic::Now();
  const std::scoped_lock lock(claim_lock_);
  const bool is_late =
      now - started_ > plan_.most_time && next_number_ >= plan_.least_tasks;
  if (is_late || next_iteration_ >= plan_.most_iterations ||
      *setting_.is_interrupted != 0) {
    is_closed_ = true;
  }
  if (is_closed_) return false;
  slot.claimed = now;
  slot.number = next_number_;
  slot.first = next_iteration_;
  slot.count = NextCount(now);
  predictions_.engine.GuessAt(slot.first, slot.guesses.engine);
  Counters& guesses = slot.guesses.counters;
  guesses.size = 0;
  for (const Counter& counter : predictions_.counters) {
    if (counter.stride == 0) continue;
    Counter& guess = guesses.list[guesses.size++] = counter;
    guess.value = Guess(counter, slot.first);
  }
  slot.state.store(State::kRunning, std::memory_order_relaxed);
  ring_[slot.number % kRing] = &slot;
  next_iteration_ += slot.count;
  ++next_number_;
  return true;
}

// Tasks shrink towards the end that the loop had last time. Past that they grow
// with the time that has gone by, so the last one costs a small share of it.
std::int64_t Stretch::NextCount(std::int64_t now) {
  if (setting_.stress_seed != 0) {
    random_ = (random_ * 6364136223846793005) + 1442695040888963407;
    return 1 + static_cast<std::int64_t>(random_ >> 62);
  }
  if (predictions_.waiting > 0) return 1;
  const std::int64_t each = iteration_time_.load(std::memory_order_relaxed);
  const std::int64_t left = plan_.expected_iterations - next_iteration_;
  const std::int64_t share = plan_.threads * 2;
  const std::int64_t time = left > 0 && !plan_.is_rehearsal
                                ? left / share * each
                                : (now - started_) / (4 * share);
  return std::clamp<std::int64_t>(
      std::max(std::min(time, predictions_.longest_task), kShortestTask) / each,
      1, most_count_.load(std::memory_order_relaxed));
}

void Stretch::Execute(TaskSlot& slot) {
  for (int restarts = 0;; ++restarts) {
    slot.began_as_oldest = slot.number == oldest_;
    slot.waited_from = slot.waited = slot.polls = 0;
    slot.started = nic::Now();
    slot.result = slot.Run(setting_.context, *this, slot.count,
                           slot.began_as_oldest, slot.guesses);
    slot.time = nic::Now() - slot.started;
    if (!slot.transaction().IsInEpoch()) slot.result.ending = Ending::kRestart;
    if (slot.result.ending != Ending::kRestart || is_stopped_) return;
    if (restarts == kMostRestarts) {
      slot.result = {Ending::kObstacle,
                     "it writes all over memory that it reads", 0, kErrnoUnset};
      return;
    }
    slot.Discard();
  }
}

// A rehearsal commits each task only after the next has run, as if on two
// cores.
bool Stretch::IsHeldBack(const TaskSlot& oldest) const {
  const bool goes_on =
      oldest.result.ending == Ending::kDone ||
      (plan_.is_glance && oldest.result.ending == Ending::kStopped);
  return plan_.is_rehearsal && !is_closed_ && goes_on &&
         oldest.number + 1 == next_number_;
}

void Stretch::CommitFinished() {
  const auto ready = [&]() -> TaskSlot* {
    TaskSlot* const oldest = Oldest();
    return !is_stopped_ && oldest != nullptr &&
                   oldest->state == State::kFinished && !IsHeldBack(*oldest)
               ? oldest
               : nullptr;
  };
  // A task that finishes while another thread has the lock is that one's to
  // see.
  while (ready() != nullptr && commit_lock_.try_lock()) {
    while (TaskSlot* const slot = ready()) Settle(*slot);
    commit_lock_.unlock();
  }
}

void Stretch::Settle(TaskSlot& slot) {
  Transaction& transaction = slot.transaction();
  for (int runs = 0; !is_stopped_; ++runs) {
    const Ending ending = slot.result.ending;
    if (ending == Ending::kStopped)
      return Stop(plan_.is_glance && *setting_.is_interrupted == 0
                      ? End::kGlanced
                      : End::kPaused);
    if (ending != Ending::kConflict && ending != Ending::kRestart &&
        transaction.Validate()) {
      if (IsComplete(ending)) return Commit(slot);
      outcome_.iterations_to_obstacle = slot.result.done + 1;
      return Stop(End::kObstacle, slot.result.obstacle);
    }
    if (runs == kMostRestarts) return Stop(End::kDependent, kDepends);
    if (transaction.IsInEpoch()) OnConflict(slot);
    if (is_stopped_) return;
    slot.Discard();
    if (runs == 0) slot.claimed = nic::Now();
    Execute(slot);
  }
}

void Stretch::OnConflict(TaskSlot& slot) {
  const std::scoped_lock lock(claim_lock_);
  // Tasks that began before the last lesson repeat its mistake.
  if (slot.number < first_taught_task_) {
    Rebase(predictions_, slot.first, setting_.context.Cells());
    return;
  }
  const bool is_frequent = outcome_.conflicts + 1 >= plan_.most_conflicts &&
                           outcome_.conflicts * 2 > outcome_.tasks;
  const bool may_wait = plan_.may_wait && is_frequent;
  const bool has_learned =
      Learn(slot.transaction(), slot.result.done, may_wait, predictions_) &&
      ++lessons_ <= kMostLessonsPerStretch;
  Rebase(predictions_, slot.first, setting_.context.Cells());
  if (has_learned) {
    first_taught_task_ = next_number_;
    if (may_wait) outcome_.conflicts = 0;
    return;
  }
  predictions_.longest_task =
      std::max(predictions_.longest_task / 2, kShortestTask);
  ++outcome_.conflicts;
  if (outcome_.conflicts >= plan_.most_conflicts &&
      outcome_.conflicts * 2 > outcome_.tasks) {
    Stop(End::kDependent, kDepends);
  }
}

void Stretch::Commit(TaskSlot& slot) {
  const auto& [ending, obstacle, done, error] = slot.result;
  if (const std::size_t logged = slot.transaction().logged_bytes();
      logged > kLoggedBytesPerTask / 2) {
    most_count_ =
        std::max<std::int64_t>(done * kLoggedBytesPerTask / logged, 1);
  }
  slot.Commit(*setting_.effects);
  if (error != kErrnoUnset) error_ = error;
  const std::int64_t time = slot.time - slot.waited;
  ++outcome_.tasks;
  outcome_.iterations += done;
  outcome_.task_time += time;
  if (!slot.began_as_oldest) {
    ++outcome_.speculative_tasks;
    outcome_.speculative_time += time;
    if (slot.waited_from != 0)
      outcome_.ordered_time += time - (slot.waited_from - slot.started);
  }
  if (done > 0) {
    iteration_time_.store(std::max<std::int64_t>(time / done, 1),
                          std::memory_order_relaxed);
  }
  if (outcome_.tasks % 8 == 0 && predictions_.longest_task < kLongestTask) {
    const std::scoped_lock lock(claim_lock_);
    predictions_.longest_task += predictions_.longest_task / 4;
  }
  if (ending == Ending::kEndOfLoop) Stop(End::kEndOfLoop);
  if (setting_.effects->backlog() > kMostBacklog) Stop(End::kPaused);
  if (outcome_.speculative_tasks >= plan_.enough_tasks) is_closed_ = true;
  slot.state = State::kFree;
  ++oldest_;
}

void Stretch::Stop(End end, const char* obstacle) {
  if (!is_stopped_.exchange(true)) {
    outcome_.end = end;
    obstacle_ = obstacle;
  }
  is_closed_ = true;
}

void Stretch::Poll(LoopTask& task) {
  auto& slot = static_cast<TaskSlot&>(task);
  Transaction& transaction = task.transaction();
  if (is_stopped_ || *setting_.is_interrupted != 0)
    task.End(Ending::kStopped, nullptr);
  if (!transaction.IsInEpoch()) task.End(Ending::kRestart, nullptr);
  // It may be looping for ever on a wrong value.
  if (!transaction.is_oldest() && slot.number == oldest_ &&
      !transaction.Validate()) {
    task.End(Ending::kConflict, nullptr);
  }
  if (plan_.is_rehearsal || (plan_.deadline > 0 && ++slot.polls % 4 == 0))
    PollOverdue(slot, nic::Now() - slot.claimed - slot.waited);
}

void Stretch::PollOverdue(TaskSlot& slot, std::int64_t age) {
  if (plan_.is_glance) {
    if (age < kGlance) return;
    if (slot.number > 0) Stop(End::kGlanced);
    slot.End(Ending::kStopped, nullptr);
  }
  const auto checking =
      static_cast<std::int64_t>(slot.transaction().misses()) * kTimeOfMiss;
  if (plan_.deadline > 0 && age > kLongEnoughToJudge &&
      (age > plan_.deadline || checking > age / 2)) {
    Stop(End::kTooSlow, "checking its accesses takes too long");
    slot.End(Ending::kStopped, nullptr);
  }
  // No other thread will commit the task before it.
  if (plan_.is_rehearsal && age > kLongEnoughToJudge) AwaitTurn(slot);
}

void Stretch::AwaitTurn(LoopTask& task) {
  auto& slot = static_cast<TaskSlot&>(task);
  if (task.transaction().is_oldest()) return;
  const KeptErrno kept;
  slot.waited_from = nic::Now();
  if (plan_.is_rehearsal && slot.number != oldest_) {
    TaskSlot& oldest = *Oldest();
    if (oldest.result.ending != Ending::kDone ||
        !oldest.transaction().Validate()) {
      task.End(Ending::kConflict, nullptr);
    }
    Commit(oldest);
  }
  for (Spinner spinner; slot.number != oldest_; spinner.Pause()) {
    if (is_stopped_) task.End(Ending::kStopped, nullptr);
  }
  slot.waited = nic::Now() - slot.waited_from;
  if (!task.transaction().Validate()) task.End(Ending::kConflict, nullptr);
}

// Two tasks that both change what they have read of one word surely conflict.
void Stretch::OnUpdate(LoopTask& task, std::uintptr_t address) {
  if (!plan_.is_glance || std::ranges::count(predictions_.counters, address,
                                             &Counter::address) > 0) {
    return;
  }
  std::uintptr_t& entry = updated_[(address * 0x9e3779b97f4a7c15) >> 56];
  if (static_cast<TaskSlot&>(task).number == 0) {
    if (entry == 0) entry = address;
  } else if (entry == address) {
    Stop(End::kDependent, kDepends);
    task.End(Ending::kStopped, nullptr);
  }
}

bool Stretch::IsProgramAlone() {
  if (is_alone_ == 0) {
    const KeptErrno kept;
    const std::scoped_lock lock(claim_lock_);
    if (is_alone_ == 0) is_alone_ = setting_.is_program_alone() ? 1 : -1;
  }
  return is_alone_ > 0;
}

placement::StretchOutcome Stretch::Finish() {
  is_closed_ = true;
  CommitFinished();
  for (std::int64_t number = oldest_; number < next_number_; ++number) {
    TaskSlot& slot = *ring_[number % kRing];
    slot.Discard();
    slot.state = State::kFree;
  }
  outcome_.new_pages += ShadowPages();
  outcome_.time = nic::Now() - started_;
  return outcome_;
}

}  // namespace sluice::runtime
