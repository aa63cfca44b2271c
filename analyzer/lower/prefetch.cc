#include "analyzer/lower/prefetch.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <utility>

#include "analyzer/ir/build.h"
#include "analyzer/lower/stride.h"

namespace sluice::analyzer {
namespace {

constexpr int64_t kAhead = int64_t{4} * kCacheLine;

// The address in the first iteration of these loops.
ExprPtr AtBegin(ExprPtr address, std::span<const Stmt* const> loops) {
  for (const Stmt* loop : loops | std::views::reverse)
    address = Substitute(address, loop->variable, BeginOf(*loop));
  return address;
}

Stmt Fetch(const ExprPtr& address) {
  return CallStmt("__builtin_prefetch", {Cast(Type::kPointer, address)});
}

class GroupPrefetcher {
 public:
  GroupPrefetcher(const Stmt& lanes, Stmts& setup, Program& program)
      : lanes_(lanes), setup_(setup), program_(program) {}

  // `groups` is a loop that holds only innermost ones.
  void Run(Stmt& groups) {
    groups_ = &groups;
    for (const Stmt& stmt : groups.body)
      AddLoads(stmt, IsLoop(stmt) ? &stmt : nullptr);
    groups.body.insert(groups.body.begin(), steps_.begin(), steps_.end());
  }

 private:
  void AddLoads(const Stmt& stmt, const Stmt* inner) {
    VisitExprs(Only(stmt), [&](const Expr& part) {
      if (part.staging.is_prefetched) Add(part, inner);
    });
  }

  void Add(const Expr& load, const Stmt* inner) {
    const Variable* counter = groups_->variable;
    const ExprPtr& address = load.args[0];
    const ExprPtr group =
        inner != nullptr ? AtBegin(address, {&inner, 1}) : address;
    // A group's scale may lie beside its weights.
    if (std::ranges::any_of(fetched_, [&](const ExprPtr& other) {
          return std::abs(DistanceBetween(other, group).value_or(kCacheLine)) <
                 kCacheLine;
        }))
      return;
    fetched_.push_back(group);
    const int64_t bytes = StrideOf(group, counter, {counter}).value_or(0);
    if (bytes > 0 && bytes <= kCacheLine) {
      return Append(steps_,
                    RowPrefetcher(lanes_, {groups_}, group, setup_, program_)
                        .Step(bytes, Read(counter)));
    }
    if (inner == nullptr || inner->loop_kind != LoopKind::kVector) return;
    const Variable* line = program_.AddTemporary(Type::kI64, "line");
    Stmt& lines = steps_.emplace_back(
        For(line, BeginOf(*inner), EndOf(*inner),
            RowPrefetcher(lanes_, {groups_, inner}, address, setup_, program_)
                .Step(kCacheLine, Read(line)),
            LoopKind::kRolled));
    lines.step = Index(kCacheLine / SizeOf(load.type));
  }

  const Stmt& lanes_;
  Stmts& setup_;
  Program& program_;
  const Stmt* groups_ = nullptr;
  std::vector<ExprPtr> fetched_;
  Stmts steps_;
};

}  // namespace

RowPrefetcher::RowPrefetcher(const Stmt& lanes,
                             const std::vector<const Stmt*>& around,
                             const ExprPtr& address, Stmts& setup,
                             Program& program)
    : program_(program),
      width_(static_cast<int>(EndOf(lanes)->integer)),
      counter_(around.back()->variable),
      address_(Cast(Type::kI64, Substitute(address, lanes.variable, Index(0)))),
      turn_(program.AddTemporary(Type::kI64, "turn")) {
  const auto hold = [&](const char* name, const ExprPtr& value) {
    setup.push_back(Assign(program.AddTemporary(Type::kI64, name), value));
    return Read(setup.back().variable);
  };
  const Stmt& outer = *around.front();
  start_ = hold("row", AtBegin(address_, around));
  const ExprPtr second = Substitute(address, lanes.variable, Index(1));
  end_ = hold("row_end",
              Substitute(AtBegin(address_, std::span(around).subspan(1)),
                         outer.variable, EndOf(outer)));
  stride_ = hold("stride", Cast(Type::kI64, AtBegin(second, around)) - start_);
  ahead_ = hold("ahead", Min(end_ - start_, Index(kAhead)));
  wrap_ = hold("wrap", stride_ * Index(width_) - (end_ - start_));
  setup.push_back(Assign(turn_, Index(0)));
}

ExprPtr RowPrefetcher::Distance(const ExprPtr& iteration) const {
  const ExprPtr wanted = Substitute(address_, counter_, iteration) + ahead_;
  return Select(Less(wanted, end_), ahead_, ahead_ + wrap_);
}

Stmts RowPrefetcher::Step(int64_t bytes, const ExprPtr& iteration) const {
  const int64_t rows = std::min<int64_t>(
      ((bytes * width_) + kCacheLine - 1) / kCacheLine, width_);
  const auto wrapped = [&](const ExprPtr& row) {
    return Binary(Operator::kBitAnd, row, Index(width_ - 1));
  };
  const Variable* next = program_.AddTemporary(Type::kI64, "next");
  const ExprPtr wanted =
      Substitute(address_, counter_, iteration) + Distance(iteration);
  const bool divides = width_ % rows == 0;
  Stmts out = {
      Assign(next, wanted + (divides ? Read(turn_) * stride_ : Index(0)))};
  for (int64_t row = 0; row < rows; ++row) {
    const ExprPtr own =
        divides ? Index(row) : wrapped(Read(turn_) + Index(row));
    out.push_back(Fetch(Read(next) + own * stride_));
  }
  if (rows < width_)
    out.push_back(Assign(turn_, wrapped(Read(turn_) + Index(rows))));
  return out;
}

Stmts RowPrefetcher::StepInOrder(int64_t bytes,
                                 const ExprPtr& iteration) const {
  const ExprPtr done = Substitute(address_, counter_, iteration) - start_;
  const ExprPtr next = start_ + (stride_ + done) * Index(width_);
  Stmts lines;
  for (int64_t at = 0; at < bytes * width_; at += kCacheLine)
    lines.push_back(Fetch(next + Index(at)));
  return ListOf(If(Equal(stride_, end_ - start_), std::move(lines),
                   Step(bytes, iteration)));
}

void PrefetchGroups(Stmt& lanes, Program& program) {
  const auto is_nest = [](const Stmt& stmt) { return Any(stmt.body, IsLoop); };
  Stmts body;
  for (Stmt& stmt : std::exchange(lanes.body, {})) {
    if (IsLoop(stmt) && is_nest(stmt)) {
      if (!Any(stmt.body, is_nest))
        GroupPrefetcher(lanes, body, program).Run(stmt);
      RewriteExprs(stmt.body, [](const Expr& part) -> ExprPtr {
        if (!part.staging.is_prefetched) return nullptr;
        Expr load = part;
        load.staging.is_prefetched = false;
        return Share(std::move(load));
      });
    }
    body.push_back(std::move(stmt));
  }
  lanes.body = std::move(body);
}

}  // namespace sluice::analyzer
