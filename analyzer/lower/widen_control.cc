// The Widener's statements, branches and masks.
#include <algorithm>
#include <stdexcept>
#include <utility>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/lower/narrow.h"
#include "analyzer/lower/stride.h"
#include "analyzer/lower/widener.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// A lighter arm costs less than a test that is hard to predict.
constexpr int kLeastSkippedWeight = 24;

std::map<const Variable*, int> CountMentions(const Stmts& stmts) {
  std::map<const Variable*, int> counts;
  Visit(stmts, [&](const Stmt& stmt) { ++counts[stmt.variable]; });
  VisitExprs(stmts, [&](const Expr& part) { ++counts[part.variable]; });
  return counts;
}

// Whether evaluating the node itself may trap, fault or raise a flag.
bool MayTrap(const Expr& expr) {
  if (expr.args.empty() || expr.op == Operator::kNegate) return false;
  if (expr.kind == Expr::Kind::kSelect) return IsFloat(expr.args[0]->type);
  if (expr.kind == Expr::Kind::kCast && Fits(expr.args[0], Type::kI16))
    return false;
  return expr.kind == Expr::Kind::kLoad || expr.function != nullptr ||
         expr.op == Operator::kDivide || expr.op == Operator::kRemainder ||
         IsFloat(expr.type) || IsFloat(expr.args[0]->type) ||
         IsFloat(expr.args.back()->type);
}

}  // namespace

Widener::Widener(const Stmt& loop, const ExprPtr& first, int offset, int lanes,
                 Widening& shared)
    : loop_(loop),
      first_(first + Index(offset)),
      offset_(offset),
      lanes_(lanes),
      kernel_(shared.kernel),
      program_(shared.program),
      errors_(shared.errors),
      varying_(loop.results.begin(), loop.results.end()),
      mentions_(CountMentions(loop.body)) {
  varying_.insert(loop.variable);
  Visit(loop.body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kAssign) ++assignments_[stmt.variable];
    if (stmt.kind == Kind::kDeclare &&
        stmt.variable->role == Variable::Role::kRegisters)
      varying_.insert(stmt.variable);
  });
  while (FindVarying(loop.body, false)) {
  }
}

// Gives whether it found any more.
bool Widener::FindVarying(const Stmts& stmts, bool is_masked) {
  bool grows = false;
  for (const Stmt& stmt : stmts) {
    if (stmt.kind == Kind::kAssign && (is_masked || Varies(stmt.value)))
      grows |= varying_.insert(stmt.variable).second;
    const bool masks =
        is_masked || (stmt.kind == Kind::kIf && Varies(stmt.value));
    grows |= FindVarying(stmt.body, masks);
    grows |= FindVarying(stmt.other, masks);
  }
  return grows;
}

Stmts Widener::Run() {
  return Nested([&] { Widen(loop_.body, nullptr); });
}

Stmts Widener::RunUntil(const ExprPtr& end, int mask_bytes) {
  return Nested([&] {
    const Type type = SignedOfSize(mask_bytes);
    const ExprPtr count = Cast(type, Min(end - first_, Index(lanes_)));
    base_mask_ = live_mask_ =
        Hold(Less(Ramp(Zero(type), lanes_), Broadcast(count, lanes_)), "mask");
    Widen(loop_.body, base_mask_);
  });
}

const Variable* Widener::VectorOf(const Variable* scalar, int lanes) {
  const Variable*& vector = vectors_[scalar];
  if (vector == nullptr) {
    Variable wide = *scalar;
    wide.type = LaneType(scalar->type);
    wide.lanes = lanes > 0 ? lanes : lanes_;
    vector = program_.AddVariable(std::move(wide));
  }
  return vector;
}

ExprPtr Widener::Hold(const ExprPtr& value, const char* name) {
  const Variable* held = program_.AddVariable(
      {.name = name, .type = value->type, .lanes = value->lanes});
  Emit(Assign(held, value));
  return Read(held);
}

Stmts Widener::Nested(const std::function<void()>& write) {
  Stmts outer = std::exchange(out_, {});
  std::set<std::string> loaded = loaded_;
  write();
  loaded_ = std::move(loaded);
  return std::exchange(out_, std::move(outer));
}

void Widener::Widen(const Stmts& stmts, const ExprPtr& mask) {
  for (size_t i = 0; i < stmts.size(); ++i) {
    if (!mask && i + 1 < stmts.size() &&
        WidenStorePair(stmts[i], stmts[i + 1])) {
      ++i;
    } else {
      Widen(stmts[i], mask);
    }
  }
}

void Widener::Widen(const Stmt& stmt, const ExprPtr& mask) {
  const auto varies = [&](const Stmt& part) {
    return (part.variable != nullptr && varying_.contains(part.variable)) ||
           BoundsUse(part, varying_);
  };
  if (mask == base_mask_ && !Any(Only(stmt), varies)) return Emit(stmt);
  const auto widened = [&](const Stmts& stmts) {
    return Nested([&] { Widen(stmts, mask); });
  };
  if (stmt.kind == Kind::kAssign) return WidenAssign(stmt, mask);
  if (stmt.kind == Kind::kStore) return WidenStore(stmt, mask);
  if (stmt.kind == Kind::kDeclare)
    return Emit(Declare(VectorOf(stmt.variable)));
  if (stmt.kind == Kind::kIf && !Varies(stmt.value)) {
    Stmts then = widened(stmt.body);
    return Emit(
        If(Uniform(stmt.value, mask), std::move(then), widened(stmt.other)));
  }
  if (stmt.kind == Kind::kIf) return WidenBranch(stmt, mask);
  if (stmt.kind == Kind::kFor && !BoundsUse(stmt, varying_)) {
    const double outer = times_;
    if (stmt.value) times_ *= static_cast<double>(stmt.value->integer);
    Stmt loop = stmt;
    ++depth_;
    loop.body = widened(stmt.body);
    --depth_;
    times_ = outer;
    return Emit(std::move(loop));
  }
  if (IsLoop(stmt) || stmt.kind == Kind::kBreak)
    throw std::logic_error("lanes would leave a loop at different times");
  AddScalarWork(static_cast<double>(Weight(Only(stmt))) + 2);
  Spills spills;
  EachLane(mask, LoopKind::kRolled, [&](const ExprPtr& lane) {
    Stmt own = stmt;
    EditOperands(own,
                 [&](const ExprPtr& e) { return InLane(e, lane, spills); });
    return own;
  });
}

void Widener::WidenAssign(const Stmt& stmt, const ExprPtr& mask) {
  const Variable* variable = stmt.variable;
  const Expr& value = *stmt.value;
  if (!mask && value.op == Operator::kAdd && SizeOf(value.type) == 4 &&
      value.args[0]->variable == variable && assignments_[variable] == 1 &&
      std::ranges::count(loop_.results, variable) > 0) {
    if (const ExprPtr sums = Condense(value.args[1])) {
      const Variable* partial = VectorOf(variable, sums->lanes);
      return Emit(Assign(partial, Binary(Operator::kAdd, Read(partial),
                                         Cast(value.type, sums))));
    }
  }
  const ExprPtr vector = Vector(stmt.value, mask);
  const bool keeps_rest = mask != base_mask_ && confined_[variable] != mask;
  Emit(Assign(
      VectorOf(variable),
      keeps_rest ? Blend(mask, vector, Read(VectorOf(variable))) : vector));
}

void Widener::WidenBranch(const Stmt& branch, const ExprPtr& mask) {
  const ExprPtr test = Hold(Test(branch.value, mask), "mask");
  const ExprPtr fails = Unary(Operator::kComplement, test);
  const auto under_masks = [&] {
    WidenArm(branch.body, Both(mask, test));
    WidenArm(branch.other, Both(mask, fails));
  };
  // A test of counters, as for a diagonal or an edge, lets whole vectors
  // through nearly every time.
  const Stmts& arm = branch.body.empty() ? branch.other : branch.body;
  const bool is_of_counters = !Any(branch.value, [&](const Expr& part) {
    return ReadsMemory(part) || IsFloat(part.type) ||
           part.op == Operator::kRemainder || part.op == Operator::kBitAnd ||
           (part.variable != loop_.variable && Varies(Share(part)) &&
            part.args.empty());
  });
  if (mask || loop_.loop_kind != LoopKind::kVector || !is_of_counters ||
      branch.body.empty() == branch.other.empty() || !loop_.results.empty() ||
      !AnyExpr(arm, ReadsMemory))
    return under_masks();
  const double work = scalar_work_;
  Stmts some = Nested(under_masks);
  scalar_work_ = work;
  Emit(If(AnyLane(branch.body.empty() ? test : fails), std::move(some),
          Nested([&] { Widen(arm, nullptr); })));
}

void Widener::WidenArm(const Stmts& arm, const ExprPtr& mask) {
  if (arm.empty()) return;
  const ExprPtr own =
      mask->kind == Expr::Kind::kVariable ? mask : Hold(mask, "mask");
  const VariableSet exposed = Exposed(arm);
  for (const auto& [variable, count] : CountMentions(arm)) {
    if (variable != nullptr && count == mentions_[variable] &&
        !exposed.contains(variable))
      confined_[variable] = own;
  }
  // A masked store holds up later loads even if it stores nothing.
  const auto is_costly = [](const Stmt& s) { return IsLoop(s) || s.address; };
  if (Weight(arm) < kLeastSkippedWeight && !Any(arm, is_costly))
    return Widen(arm, own);
  const ExprPtr outer = std::exchange(live_mask_, own);
  Emit(If(AnyLane(own), Nested([&] { Widen(arm, own); })));
  live_mask_ = outer;
}

ExprPtr Widener::WidenSelect(const Expr& select, const ExprPtr& mask) {
  const ExprPtr& condition = select.args[0];
  if (Varies(condition)) {
    const ExprPtr test = Hold(Test(condition, mask), "mask");
    const ExprPtr then = Vector(select.args[1], Both(mask, test));
    const ExprPtr rest = Both(mask, Unary(Operator::kComplement, test));
    return Blend(test, then, Vector(select.args[2], rest));
  }
  const Variable* result = program_.AddVariable(
      {.name = "chosen", .type = LaneType(select.type), .lanes = lanes_});
  const auto arm = [&](const ExprPtr& value) {
    return Nested([&] { Emit(Assign(result, Vector(value, mask))); });
  };
  Stmts then = arm(select.args[1]);
  Emit(If(Uniform(condition, mask), std::move(then), arm(select.args[2])));
  return Read(result);
}

ExprPtr Widener::Test(const ExprPtr& test, const ExprPtr& mask) {
  const auto& args = test->args;
  const auto is_truth = [](const Expr& expr) {
    return expr.op == Operator::kNot || IsComparison(expr.op) ||
           expr.op == Operator::kAnd || expr.op == Operator::kOr;
  };
  if (test->kind == Expr::Kind::kCast && is_truth(*args[0]))
    return Test(args[0], mask);
  if (!is_truth(*test))
    return Test(Binary(Operator::kNotEqual, test, Zero(test->type)), mask);
  if (!Varies(test))
    return Broadcast(Unary(Operator::kNegate, Uniform(test, mask)), lanes_);
  if (test->op == Operator::kNot)
    return Unary(Operator::kComplement, Test(args[0], mask));
  if (IsComparison(test->op)) {
    if (ExprPtr narrow = TestIndexes(*test, mask)) return narrow;
    Type type = args[0]->type;
    for (const Type narrow : {Type::kI16, Type::kU8, Type::kI8}) {
      if (Fits(args[0], narrow) && Fits(args[1], narrow)) type = narrow;
    }
    const auto operand = [&](const ExprPtr& value) {
      return IsFloat(type) ? Filled(value, mask)
                           : Vector(Cast(type, value), mask);
    };
    const ExprPtr left = operand(args[0]);
    return Binary(test->op, left, operand(args[1]));
  }
  const ExprPtr first = Hold(Test(args[0], mask), "mask");
  if (test->op == Operator::kAnd)
    return Both(first, Test(args[1], Both(mask, first)));
  const ExprPtr rest = Both(mask, Unary(Operator::kComplement, first));
  return Binary(Operator::kBitOr, first,
                Convert(Test(args[1], rest), first->type));
}

// Only near zero do an index's lanes matter, so 32 bits can hold them.
ExprPtr Widener::TestIndexes(const Expr& test, const ExprPtr& mask) {
  constexpr int64_t kFar = 1 << 20;
  if (test.args[0]->name != "SL_INDEX") return nullptr;
  const ExprPtr& index = test.args[0]->args[0];
  const int64_t stride = StrideOf(index, loop_.variable, varying_).value_or(0);
  if (stride == 0 || stride <= -kFar / lanes_ || stride >= kFar / lanes_)
    return Test(Binary(test.op, index, test.args[1]), mask);
  const ExprPtr first = Uniform(
      Cast(Type::kI32, Max(Min(InLane(index, 0), Index(kFar)), Index(-kFar))),
      mask);
  return Binary(test.op,
                Binary(Operator::kMultiply, Ramp(Zero(Type::kI32), lanes_),
                       Splat(Type::kI32, stride)),
                Broadcast(Unary(Operator::kNegate, first), lanes_));
}

ExprPtr Widener::Both(const ExprPtr& mask, const ExprPtr& other) const {
  return mask ? Binary(Operator::kBitAnd, mask, Convert(other, mask->type))
              : other;
}

ExprPtr Widener::Blend(const ExprPtr& mask, const ExprPtr& a,
                       const ExprPtr& b) const {
  return Select(Convert(mask, SignedOfSize(SizeOf(a->type))), a, b);
}

ExprPtr Widener::AnyLane(const ExprPtr& mask) const {
  const Type type = SignedOfSize(std::max(SizeOf(mask->type), 16 / lanes_));
  return Call("SL_ANY", Type::kI32, {Convert(mask, type)});
}

ExprPtr Widener::Uniform(const ExprPtr& expr, const ExprPtr& mask) const {
  return mask && mask != live_mask_ && Any(expr, MayTrap)
             ? Select(AnyLane(mask), expr, Zero(expr->type))
             : expr;
}

}  // namespace sluice::analyzer
