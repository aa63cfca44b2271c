#include "analyzer/lower/transpose.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/ir/build.h"
#include "analyzer/lower/prefetch.h"
#include "analyzer/lower/stride.h"

namespace sluice::analyzer {
namespace {

// Rows are transposed as floats or doubles. A word of narrower integers holds
// those of several iterations.
Type WordOf(const Expr& load) {
  return load.type == Type::kF64 ? Type::kF64 : Type::kF32;
}

class Transposer {
 public:
  Transposer(const Stmt& lanes, Stmt loop, Kernel& kernel, Program& program)
      : lanes_(lanes),
        lane_(lanes.variable),
        width_(static_cast<int>(EndOf(lanes)->integer)),
        loop_(std::move(loop)),
        kernel_(kernel),
        program_(program) {}

  Stmts Run() {
    VisitExprs(loop_.body, [&](const Expr& part) {
      if (part.staging.is_transposed) AddRows(Share(part));
    });
    if (rows_.empty()) return ListOf(std::move(loop_));
    const Variable* done = program_.AddTemporary(Type::kI64, "done");
    const Variable* whole = program_.AddTemporary(Type::kI64, "whole");
    Stmt blocks = For(done, Index(0), Read(whole), Block(Read(done), true));
    blocks.step = Index(block_);
    Stmt rest = If(Less(Read(whole), Count()), Block(Read(whole), false));
    setup_.push_back(Assign(
        whole, Binary(Operator::kBitAnd, Count(), Index(-int64_t{block_}))));
    Append(setup_, {std::move(blocks), std::move(rest)});
    return ListOf(If(Less(BeginOf(loop_), EndOf(loop_)), std::move(setup_)));
  }

 private:
  struct Rows {
    ExprPtr load;
    // Each lane's address in the loop's first iteration.
    const Variable* starts = nullptr;
    std::optional<RowPrefetcher> prefetcher;
  };

  ExprPtr Count() const { return EndOf(loop_) - BeginOf(loop_); }
  int VectorBytes(const Expr& load) const {
    return width_ * SizeOf(WordOf(load));
  }
  // What one transpose reads from each row. Single bytes would make the block
  // of a whole line too long to unroll.
  int PartBytes(const Expr& load, bool is_whole) const {
    constexpr int kLeastLines = 4;
    const int size = SizeOf(load.type);
    const bool is_known =
        loop_.value && loop_.value->kind == Expr::Kind::kInteger;
    const int64_t bytes = is_known ? loop_.value->integer * size : INT32_MAX;
    if (VectorBytes(load) < kCacheLine || bytes <= 16) return 16;
    return is_whole && load.staging.is_prefetched && size > 1 &&
                   (bytes % kCacheLine == 0 || bytes > kLeastLines * kCacheLine)
               ? kCacheLine
               : 32;
  }

  void AddRows(const ExprPtr& load) {
    const int size = SizeOf(load->type);
    if (VectorBytes(*load) < 16 || rows_.contains(KeyOf(load)) ||
        StrideOf(load->args[0], loop_.variable, {loop_.variable}) != size)
      return;
    block_ = std::max(block_, PartBytes(*load, true) / size);
    kernel_.needs.transposes.insert(VectorBytes(*load));
    const Variable* starts = program_.AddArray(Type::kU64, width_, "starts");
    const Variable* each = program_.AddTemporary(Type::kI64, "each");
    const ExprPtr start =
        Substitute(Substitute(load->args[0], lane_, Read(each)), loop_.variable,
                   BeginOf(loop_));
    setup_.push_back(Declare(starts));
    setup_.push_back(
        For(each, Index(0), Index(width_),
            {SetElement(starts, Read(each), Cast(Type::kU64, start))},
            LoopKind::kVector));
    Rows& rows = rows_[KeyOf(load)];
    rows.load = load;
    rows.starts = starts;
    if (load->staging.is_prefetched) {
      rows.prefetcher.emplace(lanes_, std::vector<const Stmt*>{&loop_},
                              load->args[0], setup_, program_);
    }
  }

  // Transposes the rows' next block, and gives what the load finds there in the
  // block's iteration `slot`. An integer comes extended to 32 bits.
  ExprPtr Fetch(const Rows& rows, const ExprPtr& done, bool is_whole,
                const ExprPtr& slot, Stmts& out) {
    const Expr& load = *rows.load;
    const Type word = WordOf(load);
    const int size = SizeOf(load.type);
    const Variable* block =
        program_.AddArray(word, block_ * size / SizeOf(word) * width_, "block");
    const int part = PartBytes(load, is_whole);
    if (is_whole && rows.prefetcher && part < kCacheLine) {
      const auto step = VectorBytes(load) < kCacheLine
                            ? &RowPrefetcher::StepInOrder
                            : &RowPrefetcher::Step;
      Append(out, std::invoke(step, *rows.prefetcher, int64_t{block_} * size,
                              BeginOf(loop_) + done));
    }
    out.push_back(Declare(block));
    for (int at = 0; at < block_ * size; at += part) {
      Stmt call = CallStmt(
          absl::StrCat("sl_transpose_f", 8 * SizeOf(word), "x", width_, "_",
                       part, is_whole ? "" : "_rest"),
          {ElementAddress(block, Index(int64_t{at} / SizeOf(word) * width_)),
           ElementAddress(rows.starts, Index(0)),
           done * Index(size) + Index(at)});
      if (part == kCacheLine) {
        call.args.push_back(rows.prefetcher->Distance(BeginOf(loop_) + done +
                                                      Index(at / size)));
      } else {
        call.args.push_back(is_whole ? Index(0) : Count() * Index(size));
      }
      out.push_back(std::move(call));
    }
    const ExprPtr in_word = Index(SizeOf(word) / size);
    const ExprPtr address =
        ElementAddress(block, slot / in_word * Index(width_) + Read(lane_));
    if (size == SizeOf(word)) return VectorLoad(load.type, address, 1);
    const Type wide = IsSigned(load.type) ? Type::kI32 : Type::kU32;
    const ExprPtr spare = Index(32 - 8 * size);
    const ExprPtr left = spare - slot % in_word * Index(int64_t{8} * size);
    const ExprPtr high = Binary(Operator::kShiftLeft,
                                VectorLoad(wide, address, 1), Cast(wide, left));
    // Few machines can convert from unsigned words.
    return Cast(Type::kI32,
                Binary(Operator::kShiftRight, high, Cast(wide, spare)));
  }

  // The iterations of the block from `done` on, or what is left of them.
  Stmts Block(const ExprPtr& done, bool is_whole) {
    const Variable* slot = program_.AddTemporary(Type::kI64, "slot");
    Stmts out;
    std::map<std::string, ExprPtr> values;
    // In the order of their arrays, which is the same in every kernel.
    std::map<const Variable*, const Rows*, ById> ordered;
    for (const auto& [key, rows] : rows_) ordered[rows.starts] = &rows;
    for (const auto& [starts, rows] : ordered)
      values[KeyOf(rows->load)] = Fetch(*rows, done, is_whole, Read(slot), out);
    Stmts body = loop_.body;
    ReplaceExprs(body, [&](const Expr& part) -> ExprPtr {
      const Expr& load = part.kind == Expr::Kind::kCast ? *part.args[0] : part;
      if (!load.staging.is_transposed) return nullptr;
      const auto found = values.find(KeyOf(Share(load)));
      return found == values.end() ? nullptr : Cast(part.type, found->second);
    });
    Substitute(body, loop_.variable, BeginOf(loop_) + done + Read(slot));
    out.push_back(For(slot, Index(0), is_whole ? Index(block_) : Count() - done,
                      std::move(body),
                      is_whole ? LoopKind::kUnrolled : LoopKind::kRolled));
    return out;
  }

  const Stmt& lanes_;
  const Variable* const lane_;
  const int width_;
  Stmt loop_;
  Kernel& kernel_;
  Program& program_;
  // What runs ahead of the loop.
  Stmts setup_;
  // By the loads' keys.
  std::map<std::string, Rows> rows_;
  // The iterations of a block.
  int block_ = 0;
};

}  // namespace

void TransposeRows(Stmt& lanes, Kernel& kernel, Program& program) {
  ReplaceStmts(lanes.body, [&](Stmt stmt) {
    if (stmt.kind != Stmt::Kind::kFor || Any(stmt.body, IsLoop))
      return ListOf(std::move(stmt));
    return Transposer(lanes, std::move(stmt), kernel, program).Run();
  });
}

}  // namespace sluice::analyzer
