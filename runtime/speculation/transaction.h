// Runs consecutive iterations of a loop without changing the program's memory.
// It writes to a shadow copy, and notes the values that it reads. Once all
// earlier iterations have committed, those values are compared with the memory.
// If they are equal, the iterations have done what the serial program would.
//
// Additions to a number that other iterations add to are logged, and made in
// order at the commit. One thread at a time may use it.
#ifndef SLUICE_RUNTIME_SPECULATION_TRANSACTION_H_
#define SLUICE_RUNTIME_SPECULATION_TRANSACTION_H_

#include <array>
#include <cstdint>
#include <span>

#include "runtime/speculation/predictions.h"
#include "runtime/speculation/shadow.h"
#include "runtime/speculation/task_abi.h"

namespace sluice::runtime {

// Why a task ended.
enum class Ending : std::uint8_t {
  kDone,
  kEndOfLoop,
  // An iteration must run as written.
  kObstacle,
  // It may start again at once; or only after all earlier ones have committed.
  kRestart,
  kConflict,
  kStopped,
};

// Hears what a transaction cannot settle alone.
class TransactionOwner {
 public:
  [[noreturn]] virtual void End(Ending ending, const char* obstacle) = 0;
  // Returns once the transaction is the oldest, and valid.
  virtual void AwaitTurn() = 0;
  // The bytes at `address` were read, and are now written.
  virtual void OnUpdate(std::uintptr_t address) = 0;

 protected:
  ~TransactionOwner() = default;
};

// Its functions may throw std::bad_alloc.
class Transaction {
 public:
  // A read whose value has turned out wrong.
  struct Mistake {
    std::uint32_t access;
    // Of the read, and kOther if it was a range.
    Number number;
    bool is_sum;
    Interval bytes;
    const char* seen;
    // What the transaction has left there. Null if it has not written them.
    const char* left;
  };

  // `own` is the memory that only this transaction can reach.
  Transaction(std::size_t accesses, const Interval& own,
              TransactionOwner& owner);

  TaskView& view() { return view_; }

  // `guesses` must outlast the run. `locals` are the loop's variables, to which
  // all iterations add alike.
  void Begin(Predictions& predictions, bool is_oldest, const Guesses& guesses,
             const Interval& locals);
  char* Access(std::uint32_t access, AccessKind kind, Number number,
               std::uintptr_t address, std::size_t size, std::size_t unit);
  void Add(std::uint32_t access, Number number, std::uintptr_t address,
           std::uint64_t term);
  void Close(bool has_run);
  // For a block from malloc, which no other task can reach before the commit.
  void SetFresh(const Interval& bytes, bool is_fresh);
  // Follows a SetFresh that took some away.
  void ForgetCaches();

  bool is_oldest() const { return is_oldest_; }
  // False once a page that it may have read as constant has been written.
  bool IsInEpoch() const { return epoch_ == predictions_->pages.epoch(); }
  // These require that all earlier transactions have committed. After a
  // successful Validate it needs no more guesses.
  bool Validate();
  std::size_t FindMistakes(std::span<Mistake> found);
  void Commit();
  // Follows every Begin, committed or not.
  void Reset(std::size_t most_memory);

  std::size_t shadow_pages() const { return shadow_.pages(); }
  std::uint64_t misses() const { return misses_; }
  std::size_t logged_bytes() const {
    return (view_.logged_sum != 0 ? view_.next_term : terms_.end()) -
           terms_.begin();
  }

 private:
  struct Read {
    Interval bytes;
    std::uint32_t access;
    Number number;
    bool is_sum;
  };
  // `count` terms: for one number, or one for each of adjacent numbers.
  struct Sum {
    std::uintptr_t address;
    std::uint32_t count;
    Number number;
    bool is_range;
  };
  struct OpenRange {
    Interval bytes;
    std::uint32_t access;
    bool is_logged;
  };
  // One call of Access or Add.
  struct Request {
    Interval bytes;
    std::uint32_t access;
    Number number;
    std::size_t unit;
  };

  template <typename T>
  T* Grow(ReservedList<T>& list, std::size_t count = 1);
  char* Grant(const Request& request, const Interval& extent,
              std::intptr_t shift, bool lasts = false);
  char* GrantConstant(const Request& request);
  char* TryRead(const Request& request, ShadowRegion& region);
  char* ReadBytes(const Request& request, ShadowRegion& region,
                  const ShadowRegion::Survey& survey);
  char* WriteBytes(const Request& request, ShadowRegion& region,
                   const ShadowRegion::Survey& survey);
  char* Update(const Request& request, ShadowRegion& region,
               const ShadowRegion::Survey& survey, bool is_sum);
  char* Open(const Request& request, ShadowRegion& region,
             const ShadowRegion::Survey& survey);
  char* AddToEach(const Request& request, ShadowRegion& region,
                  const ShadowRegion::Survey& survey);
  bool Logs(const Request& request, const ShadowRegion::Survey& survey) const;
  void Log(const Request& request, ShadowRegion& region, std::uint64_t term);
  void EndLogging();
  void StopLoggingTo(const ShadowRegion::Survey& survey);
  void CopyIn(const Request& request, ShadowRegion& region,
              const ShadowRegion::Survey& survey, bool is_sum);
  void CopyRun(const Request& request, ShadowRegion& region,
               const Interval& run, bool is_sum);
  void NoteWrite(const Interval& bytes);
  void MarkWritten(ShadowRegion& region, const Interval& bytes);
  const OpenRange* OpenAt(const Interval& bytes) const;
  void CheckOpenRanges(const Interval& bytes, bool reads);
  bool MayHaveSeenNewBlock();
  void ClearCaches(ReservedList<std::uint32_t>& list, std::uintptr_t bit);

  TaskView& view_;
  const Interval own_;
  TransactionOwner& owner_;
  Predictions* predictions_ = nullptr;
  std::uint64_t epoch_ = 0;
  bool is_oldest_ = false;
  const Guesses* guesses_ = nullptr;
  Interval locals_ = {};
  std::uint64_t misses_ = 0;
  // The predictions' count when it began, and room to sort the later ones.
  std::size_t known_blocks_ = 0;
  ReservedList<Interval> new_blocks_{NewBlocks::kMost};

  Shadow shadow_;
  // Stretches of constant pages that were found of late.
  std::array<Interval, 8> constants_ = {};
  std::size_t next_constant_ = 0;
  // The caches that hold only for this run, and those that hold for the epoch.
  ReservedList<std::uint32_t> passing_caches_;
  ReservedList<std::uint32_t> lasting_caches_;

  ReservedList<Read> reads_;
  // Those of the first reads, up to where it became the oldest.
  ReservedList<char> values_;
  ReservedList<Interval> writes_;
  ReservedList<Sum> sums_;
  ReservedList<char> terms_;
  std::size_t open_count_ = 0;
  std::array<OpenRange, 16> open_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_TRANSACTION_H_
