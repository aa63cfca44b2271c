#include "runtime/speculation/learning.h"

#include <algorithm>
#include <cstring>

#include "runtime/base/memory_access.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kMostLessons = 64;
// A word whose stride has been wrong this often is no counter.
constexpr int kMostMistakes = 3;

Counter* CounterAt(Counters& counters, std::uintptr_t address) {
  Counter* const found =
      std::ranges::find(counters, address, &Counter::address);
  return found == counters.end() ? nullptr : found;
}

bool LearnStride(const Transaction::Mistake& mistake, std::int64_t done,
                 Counters& counters) {
  if (mistake.number != Number::kInt32 && mistake.number != Number::kInt64)
    return false;
  Counter* const known = CounterAt(counters, mistake.bytes.begin);
  const std::int64_t moved =
      mistake.left == nullptr
          ? 0
          : Difference(mistake.left, mistake.seen, SizeOf(mistake.bytes));
  const std::int64_t stride = done > 0 && moved % done == 0 ? moved / done : 0;
  if (known == nullptr) {
    if (stride != 0) ExpectStride(counters, mistake.bytes, stride);
    return stride != 0;
  }
  // A task that ended early shows no stride.
  if (done > 0 || known->mistakes >= kMostMistakes)
    known->stride = ++known->mistakes < kMostMistakes ? stride : 0;
  return known->mistakes < kMostMistakes;
}

}  // namespace

void ExpectStride(Counters& counters, const Interval& word,
                  std::int64_t stride) {
  Counter* counter = CounterAt(counters, word.begin);
  if (counter == nullptr) {
    counter = counters.size < Counters::kMost
                  ? &counters.list[counters.size++]
                  : std::ranges::max_element(counters, {}, &Counter::mistakes);
  }
  *counter = {
      word.begin, static_cast<std::uint32_t>(SizeOf(word)), stride, 0, 0, 0};
}

void Rebase(Predictions& predictions, std::int64_t iteration,
            const Interval& mapped) {
  predictions.engine.Rebase(iteration);
  for (Counter& counter : predictions.counters) {
    const Interval word = {counter.address, counter.address + counter.size};
    counter.iteration = iteration;
    if (mapped.Contains(word)) {
      std::memcpy(&counter.value, StartOf(word), counter.size);
    } else if (counter.stride != 0 &&
               sluice_copy_if_mapped(&counter.value, word.begin,
                                     counter.size) == 0) {
      counter.stride = 0;
    }
  }
}

std::uint64_t Guess(const Counter& counter, std::int64_t iteration) {
  return counter.value + (static_cast<std::uint64_t>(counter.stride) *
                          (iteration - counter.iteration));
}

std::int64_t Difference(const void* to, const void* from, std::size_t size) {
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::memcpy(&a, to, size);
  std::memcpy(&b, from, size);
  const std::size_t spare = 64 - (8 * size);
  return static_cast<std::int64_t>((a - b) << spare) >> spare;
}

bool Learn(Transaction& transaction, std::int64_t done, bool may_wait,
           Predictions& predictions) {
  std::array<Transaction::Mistake, kMostLessons> mistakes;
  const std::size_t count = transaction.FindMistakes(mistakes);
  bool has_remedies = count > 0;
  for (const Transaction::Mistake& mistake : std::span(mistakes).first(count)) {
    const Prediction prediction = predictions.Of(mistake.access);
    const EngineUse& use = transaction.view().engine;
    if (mistake.bytes.Overlaps(SharedEngine::BytesOf(use)) &&
        predictions.engine.Learn(use, done)) {
      continue;
    }
    if (mistake.is_sum && prediction == Prediction::kPlain) {
      predictions.Set(mistake.access, Prediction::kLogs);
    } else if (!LearnStride(mistake, done, predictions.counters)) {
      const bool waits = may_wait && prediction == Prediction::kPlain &&
                         predictions.waiting < predictions.waiters.size();
      has_remedies &= waits;
      if (!waits) continue;
      predictions.Set(mistake.access, Prediction::kWaits);
      predictions.waiters[predictions.waiting++] = mistake.access;
    }
  }
  return has_remedies;
}

}  // namespace sluice::runtime
