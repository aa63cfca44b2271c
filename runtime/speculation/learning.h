// When a task has read a wrong value, the next tasks would repeat the mistake.
// This changes the loop's predictions so that they do not.
#ifndef SLUICE_RUNTIME_SPECULATION_LEARNING_H_
#define SLUICE_RUNTIME_SPECULATION_LEARNING_H_

#include <cstdint>

#include "runtime/speculation/transaction.h"

namespace sluice::runtime {

// Guesses that the word moves by `stride` in each iteration from now on.
void ExpectStride(Counters& counters, const Interval& word,
                  std::int64_t stride);

// Reads the present values of the counters and the engine, as those before
// `iteration`. Those outside `mapped` may be gone.
void Rebase(Predictions& predictions, std::int64_t iteration,
            const Interval& mapped);

// The value of the counter before `iteration`.
std::uint64_t Guess(const Counter& counter, std::int64_t iteration);

// `to` less `from`, as signed numbers of `size` bytes.
std::int64_t Difference(const void* to, const void* from, std::size_t size);

// For the oldest task, which has run `done` iterations on wrong values. With
// `may_wait`, accesses that have no better remedy wait for their turn. Gives
// whether there was a remedy for every mistake.
bool Learn(Transaction& transaction, std::int64_t done, bool may_wait,
           Predictions& predictions);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_LEARNING_H_
