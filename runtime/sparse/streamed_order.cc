#include "runtime/sparse/streamed_order.h"

#include <algorithm>
#include <cstdlib>

namespace sluice::runtime {
namespace {

constexpr unsigned kWindow = 1024;
constexpr std::size_t kLine = 64;
constexpr std::size_t kMostOfRow = 1024;
// More than this at once only waits for the memory.
constexpr std::size_t kLinesInBatch = 32;
constexpr std::size_t kLeastBytes = 2 << 20;

}  // namespace

StreamedOrder::StreamedOrder(SparseCall& call)
    : call_(call), runner_(Like(call.op(), RunTask, 0)) {}

bool StreamedOrder::Prepare(Cells cells, unsigned count) {
  const sluice_sparse_call& sparse = call_.sparse();
  tables_.clear();
  std::size_t bytes = 0;
  std::size_t widest = 0;
  for (sluice_reach reach : std::span(sparse.reaches, sparse.reach_count)) {
    reach.size = std::min(reach.size, kMostOfRow);
    const auto repeats = [&](const sluice_reach& table) {
      return table.begin == reach.begin && table.origin == reach.origin &&
             table.size >= reach.size;
    };
    if (reach.unit == 0 || reach.size == 0 || reach.first >= sparse.cells ||
        std::ranges::any_of(tables_, repeats)) {
      continue;
    }
    tables_.push_back(reach);
    bytes += (reach.last - reach.first) * std::abs(reach.unit);
    widest = std::max(widest, reach.size);
  }
  const std::size_t lines = cells.size() * (1 + (widest / kLine));
  batch_ = std::max<std::size_t>(kLinesInBatch * count / lines, 1);
  order_.resize(kWindow + Schedule::kPadding);
  seeds_.resize((kWindow + 1) * call_.code().seed_size);
  terms_.resize(kWindow * call_.code().term_size);
  return bytes >= kLeastBytes;
}

void StreamedOrder::Prefetch(Cells cells) const {
  // GCC drops calls to a function that only prefetches.
  asm volatile("");
  for (const sluice_reach& table : tables_) {
    for (const long cell : cells) {
      if (cell < table.first || cell > table.last) continue;
      const std::uintptr_t row =
          table.begin + ((cell - table.origin) * table.unit);
      for (std::uintptr_t at = row & -kLine; at < row + table.size; at += kLine)
        __builtin_prefetch(reinterpret_cast<const void*>(at));
    }
  }
}

void StreamedOrder::RunWindow() {
  const unsigned total = call_.total();
  const unsigned size = std::min(kWindow, total - done_);
  for (unsigned place = 0; place < order_.size(); ++place)
    order_[place] = std::min(done_ + place, total - 1);
  SparseCall::Args args;
  call_.Fill(args,
             {order_.data(), terms_.data(), seeds_.data(), done_, nullptr});
  unsigned ran = 0;
  unsigned listed = 0;
  do {
    unsigned count = std::min(batch_, size - listed);
    Prefetch(
        call_.ListCells(done_ + listed, count, call_.seeds(),
                        seeds_.data() + (listed * call_.code().seed_size)));
    // A kernel that is not in order takes its iterations to be independent.
    for (; ran < listed; ++ran)
      RunRange(call_.op().kernel, args.data(), ran, ran + 1);
    listed += count;
  } while (ran < listed);
  call_.Finish(nullptr, terms_.data(), ran);
  done_ += ran;
  // The next iteration has more cells than a list holds.
  if (ran < size) call_.RunInOrder(done_++, 1);
}

void StreamedOrder::RunTask(const void* order, const long* /*lo*/,
                            const long* /*hi*/) {
  (*static_cast<StreamedOrder* const*>(order))->RunWindow();
}

void StreamedOrder::Run() {
  const StreamedOrder* const self = this;
  // A division of floats would raise the program's flags.
  const std::int64_t each = call_.work() / call_.total();
  const auto work = static_cast<double>(each * kWindow);
  for (done_ = 0; done_ < call_.total(); Await(this))
    SubmitLocked(runner_, ArgsOf(self), 1, work, this);
}

}  // namespace sluice::runtime
