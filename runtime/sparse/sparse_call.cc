#include "runtime/sparse/sparse_call.h"

#include <algorithm>
#include <cstring>

namespace sluice::runtime {
namespace {

constexpr std::size_t kWindowCells = 1 << 20;

}  // namespace

void RunRange(sluice_kernel kernel, const void* args, std::size_t first,
              std::size_t last) {
  const std::array<long, SLUICE_MAX_DIMS> lo = {static_cast<long>(first), 0, 0};
  const std::array<long, SLUICE_MAX_DIMS> hi = {static_cast<long>(last), 1, 1};
  kernel(args, lo.data(), hi.data());
}

void SubmitLocked(sluice_op& op, std::span<const std::byte> args, long extent,
                  double work, const void* lock, long pin) {
  const Interval bytes = BytesAt(lock, 1);
  const sluice_span span = {bytes.begin, bytes.end, {}, 1};
  sluice_extras extras = {};
  extras.lane = pin;
  SubmitCall(op, {args.data(), args.size(), {extent, 1, 1}, work, &span, 1},
             extras);
}

sluice_op Like(const sluice_op& op, sluice_kernel kernel, int dims) {
  return {op.abi_version, op.line, op.file, op.function,
          kernel,         dims,    {},      nullptr};
}

SparseCall::SparseCall(const sluice_op& op, const sluice_sparse& code)
    : code_(code),
      op_(op),
      runner_(Like(op, RunLists, 1)),
      one_term_(code.term_size) {}

bool SparseCall::Begin(const sluice_call& call,
                       const sluice_sparse_call& sparse,
                       const SparseSettings& settings) {
  if (call.extent[0] >= INT32_MAX || call.args_size > kMaxArgs ||
      code_.seed_size > sizeof seeds_ ||
      sparse.copy_count > Copies::kMaxCopies) {
    return false;
  }
  settings_ = settings;
  call_ = &call;
  sparse_ = &sparse;
  const bool has_scratch =
      std::ranges::count(std::span(sparse.copies, sparse.copy_count),
                         SLUICE_DROP, &sluice_copy::merge) > 0;
  total_ = call.extent[0] - (has_scratch ? 1 : 0);
  ++number_;
  std::memcpy(seeds_.data(), sparse.seeds, code_.seed_size);
  listed_.resize(
      std::clamp<std::size_t>(256 * std::size_t{total_}, 1024, kWindowCells));
  return total_ > 0;
}

bool SparseCall::Divide(unsigned parts) {
  return copies_.Prepare(std::span(sparse_->copies, sparse_->copy_count),
                         parts);
}

void SparseCall::End() {
  DrainThread();
  RunInOrder(total_, call_->extent[0] - total_);
  std::memcpy(sparse_->seeds, seeds_.data(), code_.seed_size);
}

Cells SparseCall::ListCells(unsigned first, unsigned& count, Seeds& from,
                            std::byte* all_seeds) {
  const std::size_t seed_size = code_.seed_size;
  if (seed_size > 0) std::memcpy(all_seeds, from.data(), seed_size);
  auto size = static_cast<long>(listed_.size());
  count = code_.inspect(call_->args, first, first + count, listed_.data(),
                        &size, all_seeds) -
          first;
  if (seed_size > 0)
    std::memcpy(from.data(), all_seeds + (count * seed_size), seed_size);
  return std::span(listed_).first(size);
}

void SparseCall::Submit(const Round& round) {
  const Task task = {this, round};
  SubmitLocked(runner_, ArgsOf(task), round.schedule->parts,
               static_cast<double>(WorkOf(round)), &copies_);
}

void SparseCall::Fill(Args& args, const sluice_list& list) const {
  std::memcpy(args.data(), call_->args, call_->args_size);
  std::memcpy(args.data(), &list, sizeof list);
}

void SparseCall::RunLists(const void* task, const long* lo, const long* hi) {
  const auto& [call, round] = *static_cast<const Task*>(task);
  const Schedule& schedule = *round.schedule;
  const unsigned* lists = &schedule.list_starts[round.index * schedule.parts];
  for (long part = lo[0]; part < hi[0]; ++part) {
    Args args;
    call->Fill(args, {&schedule.order[round.first_place], round.terms,
                      round.seeds, round.first, nullptr});
    call->copies_.Redirect(part, args.data());
    RunList(call->op_.kernel, args, {lists[part], lists[part + 1]},
            schedule.level_starts.data(), round.first_place,
            call->code_.is_in_order != 0);
  }
}

void RunList(sluice_kernel kernel, const SparseCall::Args& args,
             std::pair<unsigned, unsigned> levels, const unsigned* level_starts,
             std::size_t first_place, bool is_in_order) {
  const auto [first, last] = levels;
  const unsigned step = is_in_order ? last - first : 1;
  for (unsigned level = first; level < last; level += step) {
    RunRange(kernel, args.data(), level_starts[level] - first_place,
             level_starts[level + step] - first_place);
  }
}

void SparseCall::Finish(const unsigned* places, std::byte* terms,
                        std::size_t count) {
  if (code_.finish == nullptr) return;
  Args args;
  Fill(args, {places, terms, nullptr, 0, nullptr});
  RunRange(code_.finish, args.data(), 0, count);
}

void SparseCall::RunInOrder(unsigned first, unsigned count) {
  std::array<unsigned, 1 + Schedule::kPadding> order;
  for (unsigned i = first; i < first + count; ++i) {
    order.fill(i);
    Args args;
    Fill(args,
         {order.data(), one_term_.data(), seeds_.data(), i, seeds_.data()});
    RunRange(op_.kernel, args.data(), 0, 1);
    Finish(nullptr, one_term_.data(), 1);
  }
}

}  // namespace sluice::runtime
