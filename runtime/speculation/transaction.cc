#include "runtime/speculation/transaction.h"

#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "runtime/base/system.h"
#include "runtime/libc/aliases.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kMostEntries = 1 << 24;
constexpr std::size_t kMostLoggedBytes = 256 << 20;
constexpr std::uintptr_t kPassingBit = 1;
constexpr std::uintptr_t kLastingBit = 2;
constexpr std::uint64_t kEvery = ~std::uint64_t{0};
constexpr const char* kTooMuch = "an iteration touches too much memory";

std::size_t BytesOf(Number number) {
  return number == Number::kInt64 || number == Number::kDouble ? 8 : 4;
}

template <typename T>
T LoadAt(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

// Adding it changes no number.
template <typename T>
constexpr T kNoTerm = std::numeric_limits<T>::is_integer ? T{0} : -T{0};

template <typename Total, typename Term>
void AddTerms(char* address, const char* terms, std::size_t count,
              bool is_range) {
  if (!is_range) {
    auto total = LoadAt<Total>(address);
    for (std::size_t i = 0; i < count; ++i)
      total =
          static_cast<Total>(total + LoadAt<Term>(terms + (i * sizeof(Term))));
    std::memcpy(address, &total, sizeof total);
    return;
  }
  // Each lane has a number of its own.
  using Lanes [[gnu::vector_size(16)]] = Total;
  std::size_t at = 0;
  for (; at + sizeof(Lanes) <= count * sizeof(Total); at += sizeof(Lanes)) {
    const Lanes totals =
        LoadAt<Lanes>(address + at) + LoadAt<Lanes>(terms + at);
    std::memcpy(address + at, &totals, sizeof totals);
  }
  for (; at < count * sizeof(Total); at += sizeof(Total))
    AddTerms<Total, Total>(address + at, terms + at, 1, false);
}

void AddTerms(Number number, char* address, const char* terms,
              std::size_t count, bool is_range) {
  const auto add =
      number == Number::kInt32    ? AddTerms<std::uint32_t, std::uint32_t>
      : number == Number::kInt64  ? AddTerms<std::uint64_t, std::uint64_t>
      : number == Number::kFloat  ? AddTerms<float, float>
      : number == Number::kDouble ? AddTerms<double, double>
                                  : AddTerms<float, double>;
  add(address, terms, count, is_range);
}

template <typename T>
void FillWithNoTerm(char* terms, std::size_t bytes) {
  const T none[] = {kNoTerm<T>, kNoTerm<T>, kNoTerm<T>, kNoTerm<T>};
  std::size_t at = 0;
  for (; at + sizeof none <= bytes; at += sizeof none)
    std::memcpy(terms + at, none, sizeof none);
  std::memcpy(terms + at, none, bytes - at);
}

// A range's terms start at a multiple of this, which is at least the alignment
// that the compiler can know of the numbers that they are for.
std::size_t PaddingAt(const char* terms, std::uintptr_t address) {
  return (address - reinterpret_cast<std::uintptr_t>(terms)) % 64;
}

}  // namespace

Transaction::Transaction(std::size_t accesses, const Interval& own,
                         TransactionOwner& owner)
    : view_(*static_cast<TaskView*>(
          Reserve(sizeof(TaskView) + (accesses * sizeof(AccessCache))))),
      own_(own),
      owner_(owner),
      passing_caches_(accesses + 1),
      lasting_caches_(accesses + 1),
      reads_(kMostEntries),
      values_(kMostLoggedBytes),
      writes_(kMostEntries),
      sums_(kMostEntries),
      terms_(kMostLoggedBytes) {}

void Transaction::Begin(Predictions& predictions, bool is_oldest,
                        const Guesses& guesses, const Interval& locals) {
  const std::uint64_t epoch = predictions.pages.epoch();
  if (predictions_ != &predictions || epoch_ != epoch) {
    ClearCaches(lasting_caches_, kLastingBit);
    constants_ = {};
  }
  predictions_ = &predictions;
  epoch_ = epoch;
  is_oldest_ = is_oldest;
  guesses_ = &guesses;
  locals_ = locals;
  misses_ = 0;
  known_blocks_ = predictions.new_blocks.count();
}

template <typename T>
T* Transaction::Grow(ReservedList<T>& list, std::size_t count) {
  T* const added = list.Grow(count);
  if (added == nullptr) owner_.End(Ending::kObstacle, kTooMuch);
  return added;
}

void Transaction::ClearCaches(ReservedList<std::uint32_t>& list,
                              std::uintptr_t bit) {
  for (const std::uint32_t access : list) {
    view_.cache(access).latest.room = view_.cache(access).earlier.room = 0;
    view_.cache(access).lists &= ~bit;
  }
  list.clear();
}

void Transaction::ForgetCaches() { ClearCaches(passing_caches_, kPassingBit); }

char* Transaction::Grant(const Request& request, const Interval& extent,
                         std::intptr_t shift, bool lasts) {
  AccessCache& cache = view_.cache(request.access);
  const std::uintptr_t bit = lasts ? kLastingBit : kPassingBit;
  if ((cache.lists & bit) == 0)
    *(lasts ? lasting_caches_ : passing_caches_).Grow() = request.access;
  cache.lists |= bit;
  // One that was granted for a single access is not worth keeping.
  if (cache.latest.room > 1) cache.earlier = cache.latest;
  cache.latest = {extent.begin, SizeOf(extent) - request.unit + 1, shift};
  return reinterpret_cast<char*>(request.bytes.begin + shift);
}

char* Transaction::GrantConstant(const Request& request) {
  const Interval extent = predictions_->pages.ConstantAround(request.bytes);
  if (extent.end == 0) return nullptr;
  // A short one is as quickly found again.
  if (SizeOf(extent) > 64 * PageRoles::kPageBytes) {
    auto* const older = std::ranges::find_if(
        constants_,
        [&](const Interval& each) { return extent.Overlaps(each); });
    (older != constants_.end()
         ? *older
         : constants_[next_constant_++ % constants_.size()]) = extent;
  }
  return Grant(request, extent, 0, true);
}

char* Transaction::Access(std::uint32_t access, AccessKind kind, Number number,
                          std::uintptr_t address, std::size_t size,
                          std::size_t unit) {
  const Request request = {{address, address + size}, access, number, unit};
  const Interval& bytes = request.bytes;
  if (size == 0) return reinterpret_cast<char*>(address);
  if (bytes.end > address && own_.Contains(bytes))
    return Grant(request, own_, 0, true);
  ++misses_;
  const bool may_decline =
      kind != AccessKind::kRead && kind != AccessKind::kWrite;
  if (!IsInOneRegion(bytes)) {
    if (may_decline) return nullptr;
    owner_.End(Ending::kObstacle, kTooMuch);
  }
  if (kind == AccessKind::kRead || kind == AccessKind::kMayRead) {
    for (const Interval& extent : constants_) {
      if (extent.Contains(bytes)) return Grant(request, extent, 0, true);
    }
    if (char* const found = GrantConstant(request)) return found;
  }
  if (kind == AccessKind::kMayRead) {
    ShadowRegion* const known = shadow_.Find(address);
    return known == nullptr ? nullptr : TryRead(request, *known);
  }
  ShadowRegion& region = shadow_.RegionOf(address);
  const ShadowRegion::Survey survey = region.Look(bytes);
  if (survey.lacking.fresh == 0)
    return Grant(request, region.Widen(bytes, &ByteStates::fresh), 0);
  if (survey.some.fresh != 0)
    owner_.End(Ending::kObstacle, "an access leaves its block");
  switch (kind) {
    case AccessKind::kRead:
      return ReadBytes(request, region, survey);
    case AccessKind::kWillWrite:
      return Open(request, region, survey);
    case AccessKind::kWillAdd:
      if (number == Number::kInt32 || number == Number::kInt64)
        return AddToEach(request, region, survey);
      return Logs(request, survey) ? nullptr
                                   : Update(request, region, survey, true);
    case AccessKind::kWillAddToEach:
      return AddToEach(request, region, survey);
    default:
      CheckOpenRanges(bytes, false);
      return WriteBytes(request, region, survey);
  }
}

char* Transaction::TryRead(const Request& request, ShadowRegion& region) {
  const Interval& bytes = request.bytes;
  if (region.All(bytes, &ByteStates::known))
    return Grant(request, region.Widen(bytes, &ByteStates::known),
                 region.shift());
  if (region.All(bytes, &ByteStates::fresh))
    return Grant(request, region.Widen(bytes, &ByteStates::fresh), 0);
  return nullptr;
}

char* Transaction::ReadBytes(const Request& request, ShadowRegion& region,
                             const ShadowRegion::Survey& survey) {
  const Interval& bytes = request.bytes;
  if (survey.lacking.written != 0 &&
      predictions_->pages.NoteRead(bytes, survey.lacking.known == 0)) {
    if (char* const found = GrantConstant(request)) return found;
  }
  if (survey.lacking.known == 0)
    return Grant(request, region.Widen(bytes, &ByteStates::known),
                 region.shift());
  CheckOpenRanges(bytes, true);
  CopyIn(request, region, survey, false);
  return Grant(request, bytes, region.shift());
}

char* Transaction::WriteBytes(const Request& request, ShadowRegion& region,
                              const ShadowRegion::Survey& survey) {
  const Interval& bytes = request.bytes;
  if (survey.lacking.written == 0) {
    return Grant(request, region.Widen(bytes, &ByteStates::written),
                 region.shift());
  }
  if (survey.lacking.known == 0) owner_.OnUpdate(bytes.begin);
  StopLoggingTo(survey);
  NoteWrite(bytes);
  MarkWritten(region, bytes);
  return Grant(request, bytes, region.shift());
}

char* Transaction::Update(const Request& request, ShadowRegion& region,
                          const ShadowRegion::Survey& survey, bool is_sum) {
  if (survey.lacking.written == 0) return WriteBytes(request, region, survey);
  if (survey.lacking.known == 0) owner_.OnUpdate(request.bytes.begin);
  NoteWrite(request.bytes);
  if (survey.lacking.known != 0) CopyIn(request, region, survey, is_sum);
  MarkWritten(region, request.bytes);
  return Grant(request, request.bytes, region.shift());
}

// The bytes count as written only once the loop has run, since it may read some
// of them first.
char* Transaction::Open(const Request& request, ShadowRegion& region,
                        const ShadowRegion::Survey& survey) {
  if (survey.lacking.known == 0) return WriteBytes(request, region, survey);
  if (predictions_->Of(request.access) == Prediction::kUpdates)
    return Update(request, region, survey, false);
  if (open_count_ == open_.size()) return nullptr;
  StopLoggingTo(survey);
  NoteWrite(request.bytes);
  open_[open_count_++] = {request.bytes, request.access, false};
  view_.has_open_ranges = true;
  return region.CopyOf(request.bytes.begin);
}

void Transaction::Close(bool has_run) {
  for (const OpenRange& range : std::span(open_).first(open_count_)) {
    if (!has_run || range.is_logged) continue;
    ShadowRegion& region = shadow_.RegionOf(range.bytes.begin);
    MarkWritten(region, range.bytes);
    Grant({range.bytes, range.access, Number::kOther, 1}, range.bytes,
          region.shift());
  }
  open_count_ = 0;
  view_.has_open_ranges = false;
}

const Transaction::OpenRange* Transaction::OpenAt(const Interval& bytes) const {
  const OpenRange* found = nullptr;
  for (const OpenRange& range : std::span(open_).first(open_count_)) {
    if (range.bytes.Overlaps(bytes) && (found == nullptr || range.is_logged))
      found = &range;
  }
  return found;
}

void Transaction::CheckOpenRanges(const Interval& bytes, bool reads) {
  const OpenRange* const range = OpenAt(bytes);
  if (range == nullptr) return;
  if (range->is_logged) owner_.End(Ending::kConflict, nullptr);
  if (!reads) return;
  predictions_->Set(range->access, Prediction::kUpdates);
  owner_.End(Ending::kRestart, nullptr);
}

bool Transaction::Logs(const Request& request,
                       const ShadowRegion::Survey& survey) const {
  return survey.some.known == 0 &&
         (survey.some.summed != 0 ||
          (!is_oldest_ &&
           (predictions_->Of(request.access) == Prediction::kLogs ||
            locals_.Contains(request.bytes))));
}

// The loop is given terms that change nothing, and adds its own to those.
char* Transaction::AddToEach(const Request& request, ShadowRegion& region,
                             const ShadowRegion::Survey& survey) {
  const Interval& bytes = request.bytes;
  const OpenRange* const other = OpenAt(bytes);
  if (other != nullptr && other->is_logged) return nullptr;
  if (other != nullptr || !Logs(request, survey))
    return Update(request, region, survey, true);
  if (open_count_ == open_.size()) return nullptr;
  NoteWrite(bytes);
  EndLogging();
  const std::size_t padding = PaddingAt(terms_.end(), bytes.begin);
  char* const terms = Grow(terms_, padding + SizeOf(bytes)) + padding;
  *Grow(sums_) = {
      bytes.begin,
      static_cast<std::uint32_t>(SizeOf(bytes) / BytesOf(request.number)),
      request.number, true};
  if (survey.lacking.summed != 0) region.Set(bytes, {0, 0, kEvery, 0});
  (request.number == Number::kFloat ? FillWithNoTerm<float>
   : request.number == Number::kDouble
       ? FillWithNoTerm<double>
       : FillWithNoTerm<std::uint32_t>)(terms, SizeOf(bytes));
  open_[open_count_++] = {bytes, request.access, true};
  view_.has_open_ranges = true;
  return terms;
}

void Transaction::Add(std::uint32_t access, Number number,
                      std::uintptr_t address, std::uint64_t term) {
  const std::size_t size = BytesOf(number);
  const Request request = {{address, address + size}, access, number, size};
  char* place = nullptr;
  if (own_.Contains(request.bytes) || !IsInOneRegion(request.bytes)) {
    place = Access(access, AccessKind::kWrite, number, address, size, size);
  } else {
    ++misses_;
    ShadowRegion& region = shadow_.RegionOf(address);
    const ShadowRegion::Survey survey = region.Look(request.bytes);
    if (survey.lacking.known != 0) CheckOpenRanges(request.bytes, true);
    if (survey.some.fresh != 0) {
      place = Access(access, AccessKind::kWrite, number, address, size, size);
    } else if (Logs(request, survey)) {
      if (survey.lacking.summed != 0) NoteWrite(request.bytes);
      return Log(request, region, term);
    } else {
      place = Update(request, region, survey, true);
    }
  }
  AddTerms(number, place, reinterpret_cast<const char*>(&term), 1, false);
}

// Integers may be added in any order, so the access goes on adding to this
// term. For a float it appends more terms itself.
void Transaction::Log(const Request& request, ShadowRegion& region,
                      std::uint64_t term) {
  const auto& [bytes, access, number, unit] = request;
  EndLogging();
  if (terms_.room() < 2 * sizeof term) owner_.End(Ending::kObstacle, kTooMuch);
  *Grow(sums_) = {bytes.begin, 1, number, false};
  region.Set(bytes, {0, 0, kEvery, 0});
  char* const place = terms_.Grow(TermBytes(number));
  std::memcpy(place, &term, sizeof term);
  if (number == Number::kInt32 || number == Number::kInt64) {
    Grant(request, bytes, reinterpret_cast<std::intptr_t>(place) - bytes.begin);
    return;
  }
  view_.logged_sum = SumKey(bytes.begin, number);
  view_.next_term = terms_.end();
  view_.terms_end = terms_.end() + terms_.room() - sizeof term;
}

void Transaction::EndLogging() {
  if (std::exchange(view_.logged_sum, 0) == 0) return;
  const std::size_t added = view_.next_term - terms_.end();
  sums_.back().count += added / TermBytes(sums_.back().number);
  terms_.Grow(added);
}

// Terms that follow a write must be added to what it wrote.
void Transaction::StopLoggingTo(const ShadowRegion::Survey& survey) {
  if (survey.some.summed == 0) return;
  EndLogging();
  ForgetCaches();
}

void Transaction::CopyIn(const Request& request, ShadowRegion& region,
                         const ShadowRegion::Survey& survey, bool is_sum) {
  if (survey.some.summed != 0) owner_.End(Ending::kConflict, nullptr);
  if (!is_oldest_ && predictions_->Of(request.access) == Prediction::kWaits)
    owner_.AwaitTurn();
  if (survey.some.known == 0)
    return CopyRun(request, region, request.bytes, is_sum);
  Interval run = {};
  region.ForEachLine(request.bytes, [&](const ByteStates& line,
                                        std::uint64_t mask, std::uintptr_t at) {
    for (std::uint64_t missing = ~line.known & mask; missing != 0;) {
      const int first = std::countr_zero(missing);
      const int end = first + std::countr_one(missing >> first);
      missing = end == 64 ? 0 : missing >> end << end;
      if (run.end != at + first) {
        if (run.end != 0) CopyRun(request, region, run, is_sum);
        run.begin = at + first;
      }
      run.end = at + end;
    }
    return true;
  });
  CopyRun(request, region, run, is_sum);
}

// An earlier task may be committing meanwhile, so the bytes are read only once.
void Transaction::CopyRun(const Request& request, ShadowRegion& region,
                          const Interval& run, bool is_sum) {
  char* const copy = region.CopyOf(run.begin);
  std::memcpy(copy, StartOf(run), SizeOf(run));
  if (!is_oldest_) {
    guesses_->engine.Overlay(run, copy);
    for (const Counter& guess : guesses_->counters) {
      if (run.Contains({guess.address, guess.address + guess.size}))
        std::memcpy(region.CopyOf(guess.address), &guess.value, guess.size);
    }
    std::memcpy(Grow(values_, SizeOf(run)), copy, SizeOf(run));
  }
  const bool is_word = SizeOf(run) == request.unit;
  *Grow(reads_) = {run, request.access,
                   is_word ? request.number : Number::kOther, is_sum};
  region.Set(run, {kEvery, 0, 0, 0});
}

void Transaction::NoteWrite(const Interval& bytes) {
  if (sluice_may_alias() != 0 && sluice_is_aliased(bytes.begin, bytes.end) != 0)
    owner_.End(Ending::kObstacle, "it writes pages that have two addresses");
  predictions_->pages.NoteWrite(bytes);
  if (!IsInEpoch()) owner_.End(Ending::kRestart, nullptr);
}

void Transaction::MarkWritten(ShadowRegion& region, const Interval& bytes) {
  if (!writes_.empty() && writes_.back().end == bytes.begin &&
      bytes.begin % kRegionBytes != 0) {
    writes_.back().end = bytes.end;
  } else {
    *Grow(writes_) = bytes;
  }
  region.Set(bytes, {kEvery, kEvery, 0, 0});
}

void Transaction::SetFresh(const Interval& bytes, bool is_fresh) {
  for (std::uintptr_t at = bytes.begin; at < bytes.end;) {
    const Interval part = {at,
                           std::min((at | (kRegionBytes - 1)) + 1, bytes.end)};
    // Taking a block away must not throw, even if giving it did.
    if (is_fresh) {
      shadow_.RegionOf(at).Set(part, {0, 0, 0, kEvery});
    } else if (ShadowRegion* const region = shadow_.Find(at)) {
      region->Clear(part, {0, 0, 0, kEvery});
    }
    at = part.end;
  }
}

// A task fills its new blocks in place, and others read them with no note. A
// pointer that was guessed, or was left dangling before malloc gave the same
// address again, is right in the end but has led there too early.
bool Transaction::MayHaveSeenNewBlock() {
  const auto blocks = predictions_->new_blocks.Since(known_blocks_);
  if (!blocks || blocks->empty()) return !blocks;
  new_blocks_.clear();
  std::ranges::copy(*blocks, new_blocks_.Grow(blocks->size()));
  std::ranges::sort(new_blocks_, {}, &Interval::end);
  const Interval all = {new_blocks_.begin()->begin, new_blocks_.back().end};
  const char* seen = values_.begin();
  for (const Read& read : reads_) {
    for (std::uintptr_t at = RoundUp(read.bytes.begin, sizeof at);
         at + sizeof at <= read.bytes.end; at += sizeof at) {
      const auto word = LoadAt<std::uintptr_t>(seen + (at - read.bytes.begin));
      if (word >= all.begin && word <= all.end &&
          std::ranges::lower_bound(new_blocks_, word, {}, &Interval::end)
                  ->begin <= word) {
        return true;
      }
    }
    seen += SizeOf(read.bytes);
  }
  return false;
}

bool Transaction::Validate() {
  if (!IsInEpoch()) return false;
  if (is_oldest_) return true;
  // In order, so that no address is tried that the program would not read.
  const char* seen = values_.begin();
  for (const Read& read : reads_) {
    if (std::memcmp(seen, StartOf(read.bytes), SizeOf(read.bytes)) != 0)
      return false;
    seen += SizeOf(read.bytes);
  }
  return is_oldest_ = !MayHaveSeenNewBlock();
}

std::size_t Transaction::FindMistakes(std::span<Mistake> found) {
  std::size_t count = 0;
  const char* seen = values_.begin();
  for (const auto& [bytes, access, number, is_sum] : reads_) {
    if (is_oldest_ || count == found.size()) break;
    const bool is_known = std::ranges::any_of(
        found.first(count),
        [&](const Mistake& other) { return other.access == access; });
    if (!is_known && std::memcmp(seen, StartOf(bytes), SizeOf(bytes)) != 0) {
      const ShadowRegion& region = shadow_.RegionOf(bytes.begin);
      found[count++] = {access,
                        number,
                        is_sum,
                        bytes,
                        seen,
                        region.All(bytes, &ByteStates::written)
                            ? region.CopyOf(bytes.begin)
                            : nullptr};
    }
    seen += SizeOf(bytes);
  }
  return count;
}

// Terms come first: any that follow a write are in the copy already.
void Transaction::Commit() {
  EndLogging();
  const char* terms = terms_.begin();
  for (const auto& [address, count, number, is_range] : sums_) {
    if (is_range) terms += PaddingAt(terms, address);
    AddTerms(number, reinterpret_cast<char*>(address), terms, count, is_range);
    terms += count * TermBytes(number);
  }
  for (const Interval& bytes : writes_) {
    std::memcpy(StartOf(bytes),
                shadow_.RegionOf(bytes.begin).CopyOf(bytes.begin),
                SizeOf(bytes));
  }
}

void Transaction::Reset(std::size_t most_memory) {
  const auto clear = [&](const Interval& bytes) {
    shadow_.RegionOf(bytes.begin).Clear(bytes, {kEvery, kEvery, kEvery, 0});
  };
  for (const Read& read : reads_) clear(read.bytes);
  for (const Interval& bytes : writes_) clear(bytes);
  for (const Sum& sum : sums_) {
    clear({sum.address, sum.address + ((sum.is_range ? sum.count : 1) *
                                       BytesOf(sum.number))});
  }
  reads_.clear();
  values_.clear();
  writes_.clear();
  sums_.clear();
  terms_.clear();
  view_.logged_sum = 0;
  Close(false);
  ForgetCaches();
  shadow_.Trim(most_memory);
}

}  // namespace sluice::runtime
