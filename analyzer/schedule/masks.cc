#include "analyzer/schedule/masks.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "analyzer/schedule/cost.h"
#include "analyzer/schedule/tiling.h"

namespace sluice::analyzer {
namespace {

using Form = Expr::Kind;
using Kind = Stmt::Kind;

void AddSureLoads(const ExprPtr& expr, std::set<int>& sure) {
  if (expr->kind == Form::kLoad) sure.insert(expr->access);
  for (const ExprPtr& arg : expr->args) {
    AddSureLoads(arg, sure);
    if (IsLazy(*expr)) break;
  }
}

bool IsLiteral(const Expr& expr) {
  return expr.kind == Form::kReal || expr.kind == Form::kInteger ||
         ((expr.kind == Form::kCast || expr.op == Operator::kNegate) &&
          IsLiteral(*expr.args[0]));
}

// Whether it is the counter, in an integer type.
bool IsCounter(const Expr& expr, const Variable* counter) {
  return expr.kind == Form::kCast
             ? !IsFloat(expr.type) && IsCounter(*expr.args[0], counter)
             : expr.variable == counter;
}

// The arm that the branch takes where the counters differ, or null if it tests
// something else.
const Stmts* ArmOfPairs(const Stmt& branch, const Variable* a,
                        const Variable* b) {
  const Expr* test = branch.value.get();
  bool is_negated = false;
  // A comparison is 0 or 1, which every conversion keeps.
  for (; test->op == Operator::kNot || test->kind == Form::kCast;
       test = test->args[0].get())
    is_negated ^= test->op == Operator::kNot;
  if (test->op != Operator::kEqual && test->op != Operator::kNotEqual)
    return nullptr;
  const Expr& left = *test->args[0];
  const Expr& right = *test->args[1];
  if (!(IsCounter(left, a) && IsCounter(right, b)) &&
      !(IsCounter(left, b) && IsCounter(right, a)))
    return nullptr;
  return (test->op == Operator::kNotEqual) != is_negated ? &branch.body
                                                         : &branch.other;
}

class Masker {
 public:
  Masker(Masking& masking, Program& program)
      : masking_(masking), program_(program) {}

  bool Run(Stmt& loop) {
    FindLoads(loop);
    for (Stmt& stmt : loop.body) {
      if (stmt.kind != Kind::kFor) {
        Add(stmt, nullptr);
        continue;
      }
      can_ &= Masker(masking_, program_).Run(stmt);
      out_.push_back(std::move(stmt));
    }
    loop.body = std::move(out_);
    return can_;
  }

 private:
  void FindLoads(const Stmt& loop) {
    for (const Stmt& stmt : loop.body) {
      if (stmt.kind == Kind::kFor) continue;
      const Stmts* pairs = stmt.kind == Kind::kIf && masking_.lanes != nullptr
                               ? ArmOfPairs(stmt, masking_.lanes, loop.variable)
                               : nullptr;
      const std::set<int> paired =
          pairs != nullptr ? SureLoads(*pairs) : std::set<int>();
      VisitExprs(Only(stmt), [&](const Expr& part) {
        if (part.kind != Form::kLoad) return;
        const ExprPtr load = std::make_shared<Expr>(part);
        const auto uses = [&](const Variable* counter) {
          return Any(load, [&](auto& e) { return e.variable == counter; });
        };
        if (!masking_.sure.contains(part.access)) {
          if (!paired.contains(part.access) ||
              (uses(masking_.lanes) && uses(loop.variable)))
            return;
          masking_.paired.insert(loop.loop);
        }
        sure_.emplace(KeyOf(load), nullptr);
      });
    }
  }

  ExprPtr Hold(const ExprPtr& value, const char* name = "part") {
    if (value->kind == Form::kVariable) return value;
    const Variable* variable = program_.AddTemporary(value->type, name);
    out_.push_back(Assign(variable, value));
    return Read(variable);
  }

  // A mask is 1 or 0 in each lane. Null stands for all.
  ExprPtr Narrow(const ExprPtr& mask, const ExprPtr& test) {
    ExprPtr holds = Tame(test, mask);
    if (!IsComparison(holds->op))
      holds = Binary(Operator::kNotEqual, holds, Zero(holds->type));
    return Hold(mask ? Binary(Operator::kBitAnd, mask, holds) : holds, "mask");
  }
  ExprPtr Rest(const ExprPtr& mask, const ExprPtr& part) {
    return Hold(
        Binary(Operator::kBitXor, mask ? mask : Integer(Type::kI32, 1), part),
        "mask");
  }
  ExprPtr Within(const ExprPtr& mask, const ExprPtr& value,
                 const ExprPtr& otherwise) {
    return mask ? Select(mask, Hold(value), otherwise) : value;
  }

  // Outside the mask, each float in the result is a zero.
  ExprPtr Tame(const ExprPtr& expr, const ExprPtr& mask) {
    const auto zeroed = [&](const ExprPtr& value) {
      return IsFloat(value->type) ? Within(mask, value, Zero(value->type))
                                  : value;
    };
    if (expr->kind == Form::kLoad) {
      const auto found = sure_.find(KeyOf(expr));
      can_ &= found != sure_.end() || !mask;
      if (found == sure_.end() || !mask) return expr;
      if (!found->second) found->second = Hold(expr, "loaded");
      return zeroed(found->second);
    }
    if (expr->args.empty() || IsLiteral(*expr)) return zeroed(expr);
    if (IsLazy(*expr)) return TameChoice(*expr, mask);
    std::vector<ExprPtr> args;
    args.reserve(expr->args.size());
    // Which zero prevails in fmin or fmax depends on which operand is constant.
    for (const ExprPtr& arg : expr->args)
      args.push_back(IsExtreme(*expr) && IsLiteral(*arg) ? arg
                                                         : Tame(arg, mask));
    if (IsExtreme(*expr)) return zeroed(WithArgs(*expr, std::move(args)));
    if (expr->op == Operator::kNot)
      return Binary(Operator::kEqual, args[0], Zero(args[0]->type));
    if (expr->op == Operator::kDivide || expr->op == Operator::kRemainder) {
      if (IsFloat(expr->type)) {
        args[1] = Within(mask, args[1], Real(expr->type, 1));
      } else {
        can_ &=
            !mask || (args[1]->kind == Form::kInteger && args[1]->integer > 0);
      }
    } else if (IsFloat(expr->type) && !IsFloat(args[0]->type)) {
      args[0] = Within(mask, args[0], Zero(args[0]->type));
    }
    return WithArgs(*expr, std::move(args));
  }

  ExprPtr TameChoice(const Expr& choice, const ExprPtr& mask) {
    const ExprPtr first = Narrow(mask, choice.args[0]);
    if (choice.op == Operator::kAnd) return Narrow(first, choice.args[1]);
    const ExprPtr rest = Rest(mask, first);
    if (choice.op == Operator::kOr)
      return Binary(Operator::kBitOr, first, Narrow(rest, choice.args[1]));
    const ExprPtr then = Hold(Tame(choice.args[1], first));
    return Select(first, then, Hold(Tame(choice.args[2], rest)));
  }

  void Add(const Stmt& stmt, const ExprPtr& mask) {
    if (stmt.kind == Kind::kAssign) {
      const ExprPtr value =
          Within(mask, Tame(stmt.value, mask), Read(stmt.variable));
      out_.push_back(Assign(stmt.variable, value));
    } else if (stmt.kind == Kind::kIf) {
      const ExprPtr taken = Narrow(mask, stmt.value);
      AddArm(stmt.body, taken);
      if (!stmt.other.empty()) AddArm(stmt.other, Rest(mask, taken));
    } else {
      can_ &= stmt.kind == Kind::kDeclare && !stmt.size;
    }
  }

  void AddArm(const Stmts& arm, const ExprPtr& mask) {
    // A lighter arm costs less than a test that is hard to predict.
    constexpr int kLeastSkippedWeight = 24;
    const size_t first = out_.size();
    const auto loaded_before = sure_;
    for (const Stmt& stmt : arm) Add(stmt, mask);
    if (Weight(arm) < kLeastSkippedWeight) return;
    // This overrides inner arms, whose masks would be stale after a skip.
    for (size_t i = first; i < out_.size(); ++i) out_[i].args = {mask};
    // What the arm has loaded is not there for the rest.
    sure_ = loaded_before;
  }

  Masking& masking_;
  Program& program_;
  // By key, the loads that each iteration may make, and what holds them.
  std::map<std::string, ExprPtr> sure_;
  Stmts out_;
  bool can_ = true;
};

}  // namespace

std::set<int> SureLoads(StmtSpan stmts) {
  std::set<int> sure;
  for (const Stmt& stmt : stmts) {
    if (stmt.kind == Kind::kFor) sure.merge(SureLoads(stmt.body));
    if (stmt.kind == Kind::kAssign || stmt.kind == Kind::kStore ||
        stmt.kind == Kind::kIf)
      AddSureLoads(stmt.value, sure);
  }
  return sure;
}

bool MaskBranches(Stmt& loop, Masking& masking, Program& program) {
  bool branches = Find(loop.body, [](const Stmt& s) {
                    return s.kind == Kind::kIf;
                  }) != nullptr;
  VisitExprs(loop.body, [&](const Expr& part) {
    branches |= IsLazy(part) || part.op == Operator::kNot;
  });
  return branches && Masker(masking, program).Run(loop);
}

}  // namespace sluice::analyzer
