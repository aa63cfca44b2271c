#include "analyzer/analysis/forward.h"

#include <map>
#include <utility>

#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/build.h"

namespace sluice::analyzer {
namespace {

using Form = Expr::Kind;
using Kind = Stmt::Kind;

// A larger value stays in its variable, so that repeated uses cannot multiply.
constexpr int kMaxNodes = 64;

// Whether its value is 0 or 1.
bool IsTruth(const ExprPtr& expr) {
  if (expr->kind == Form::kCast) {
    return !IsFloat(expr->type) && IsTruth(expr->args[0]);
  }
  return IsComparison(expr->op) || expr->op == Operator::kAnd ||
         expr->op == Operator::kOr || expr->op == Operator::kNot;
}

// The plainest expression that is zero exactly where `expr` is.
ExprPtr AsCondition(const ExprPtr& expr) {
  const bool converts =
      expr->kind == Form::kCast ||
      (expr->op == Operator::kNotEqual && IsInteger(expr->args[1], 0));
  if (converts && IsTruth(expr->args[0])) return AsCondition(expr->args[0]);
  return expr;
}

ExprPtr Negation(const ExprPtr& operand) {
  const ExprPtr test = AsCondition(operand);
  if (test->kind == Form::kInteger) {
    return Integer(Type::kI32, test->integer == 0 ? 1 : 0);
  }
  if (test->op == Operator::kEqual) {
    return Binary(Operator::kNotEqual, test->args[0], test->args[1]);
  }
  return Unary(Operator::kNot, test);
}

// Gives `a && b` and `a || b` back the form that lowering took from them.
ExprPtr Choice(const ExprPtr& condition, const ExprPtr& then,
               const ExprPtr& otherwise) {
  const ExprPtr test = AsCondition(condition);
  if (IsTruth(then) && IsTruth(otherwise)) {
    const ExprPtr first = AsCondition(otherwise);
    const bool is_and = KeyOf(first) == KeyOf(test);
    if (is_and || KeyOf(Negation(first)) == KeyOf(test)) {
      return Cast(then->type, Binary(is_and ? Operator::kAnd : Operator::kOr,
                                     first, AsCondition(then)));
    }
  }
  return Select(test, then, otherwise);
}

// The `n` in `(p + n) - p` and in `n * size / size`, which is how a container
// whose ends are known gives its length.
ExprPtr Length(Operator op, const ExprPtr& a, const ExprPtr& b) {
  if (op == Operator::kDivide) {
    const bool cancels =
        a->op == Operator::kMultiply && a->args[0]->kind == Form::kVariable &&
        a->args[0]->variable->role == Variable::Role::kLength &&
        b->kind == Form::kInteger && IsInteger(a->args[1], b->integer);
    return cancels ? a->args[0] : nullptr;
  }
  if (op != Operator::kSubtract || a->kind != Form::kCast ||
      b->kind != Form::kCast || a->type != Type::kI64) {
    return nullptr;
  }
  const Expr& end = *a->args[0];
  return end.type == Type::kPointer && end.op == Operator::kAdd &&
                 KeyOf(end.args[0]) == KeyOf(b->args[0])
             ? end.args[1]
             : nullptr;
}

ExprPtr Rebuild(const ExprPtr& expr, std::vector<ExprPtr> args) {
  const Operator op = expr->op;
  if (expr->kind == Form::kSelect) return Choice(args[0], args[1], args[2]);
  if (op == Operator::kNot) return Negation(args[0]);
  if (op == Operator::kAnd || op == Operator::kOr) {
    if (args[0]->kind == Form::kInteger &&
        (args[0]->integer != 0) == (op == Operator::kOr)) {
      return Integer(Type::kI32, op == Operator::kOr ? 1 : 0);
    }
    return Binary(op, AsCondition(args[0]), AsCondition(args[1]));
  }
  if (expr->kind == Form::kBinary) {
    if (ExprPtr length = Length(op, args[0], args[1])) return length;
    if ((op == Operator::kEqual || op == Operator::kNotEqual) &&
        args[0]->kind == Form::kInteger && args[1]->kind == Form::kInteger) {
      const bool equal = args[0]->integer == args[1]->integer;
      return Integer(Type::kI32, equal == (op == Operator::kEqual) ? 1 : 0);
    }
  }
  return args == expr->args ? expr : WithArgs(*expr, std::move(args));
}

bool Loads(const ExprPtr& expr) { return Any(expr, ReadsMemory); }

bool ReadsAny(const ExprPtr& expr, const VariableSet& variables) {
  return Any(expr, [&](const Expr& part) {
    return part.kind == Form::kVariable && variables.contains(part.variable);
  });
}

// Whether the normaliser finds the same polynomial wherever it stands.
bool IsPolynomial(const ExprPtr& expr) {
  return !Any(expr, [](const Expr& part) {
    return IsFloat(part.type) || part.kind == Form::kLoad ||
           part.kind == Form::kSelect || part.kind == Form::kMath ||
           part.op > Operator::kMultiply;
  });
}

bool WritesMemory(StmtSpan stmts) {
  return Any(stmts, [](const Stmt& stmt) {
    return stmt.address || stmt.kind == Kind::kOpaque;
  });
}

bool IsTransient(const Variable* variable) {
  return variable->name.empty() || variable->role == Variable::Role::kTransient;
}

bool ShouldForward(const Variable* variable, const ExprPtr& value) {
  if (Displace(*value).base->kind == Form::kAddress) return true;
  int nodes = 0;
  return IsTransient(variable) &&
         (!IsFloat(variable->type) || value->args.empty()) &&
         !Any(value, [&](const Expr& part) {
           return ++nodes > kMaxNodes || part.kind == Form::kMath ||
                  part.variable == variable;
         });
}

// Expressions that give variables' values at one point.
class Known {
 public:
  ExprPtr Substitute(const ExprPtr& expr) const {
    if (expr->kind == Form::kVariable) {
      const auto found = values_.find(expr->variable);
      return found == values_.end() ? expr : found->second;
    }
    std::vector<ExprPtr> args;
    args.reserve(expr->args.size());
    for (const ExprPtr& arg : expr->args) args.push_back(Substitute(arg));
    return Rebuild(expr, std::move(args));
  }

  void Set(const Variable* variable, const ExprPtr& value) {
    if (!ShouldForward(variable, value)) return;
    values_[variable] = value;
    Visit(value, [&](const Expr& part) {
      if (part.kind == Form::kVariable) operands_.insert(part.variable);
    });
  }

  void Forget(const VariableSet& changed, bool memory) {
    bool is_operand = false;
    for (const Variable* variable : changed) {
      values_.erase(variable);
      is_operand |= operands_.erase(variable) > 0;
    }
    if (!is_operand && !memory) return;
    std::erase_if(values_, [&](const auto& entry) {
      return (memory && Loads(entry.second)) || ReadsAny(entry.second, changed);
    });
  }

  // What may move into a loop and not seem to change there.
  Known ForLoop() const {
    Known inside = *this;
    std::erase_if(inside.values_, [](const auto& entry) {
      return !entry.second->args.empty() && !IsPolynomial(entry.second);
    });
    return inside;
  }

  // Steps over `branch`, given what is known at the end of each arm.
  void Join(const Stmt& branch, const Known& then, const Known& otherwise) {
    const VariableSet assigned = Assigned(Only(branch));
    const bool writes = WritesMemory(Only(branch));
    Forget(assigned, writes);
    if (writes && Loads(branch.value)) return;
    for (const Variable* variable : assigned) {
      if (!then.values_.contains(variable) ||
          !otherwise.values_.contains(variable)) {
        continue;
      }
      const ExprPtr& a = then.values_.at(variable);
      const ExprPtr& b = otherwise.values_.at(variable);
      const ExprPtr value =
          KeyOf(a) == KeyOf(b) ? a : Choice(branch.value, a, b);
      if (!ReadsAny(value, assigned)) Set(variable, value);
    }
  }

 private:
  std::map<const Variable*, ExprPtr, ById> values_;
  // Holds every variable that the values read.
  VariableSet operands_;
};

// A pointer that moves until it meets its end cannot pass that end, so `!=`
// there is an ordering, from which the count follows.
void OrderTest(Stmt& loop) {
  const Expr& test = *loop.value;
  if (test.op != Operator::kNotEqual || !loop.head.empty() ||
      test.args[0]->type != Type::kPointer ||
      test.args[0]->kind != Form::kVariable ||
      ReadsAny(test.args[1], Assigned(Only(loop))) ||
      Jumps(loop.body, Kind::kBreak) || Jumps(loop.body, Kind::kReturn)) {
    return;
  }
  const Variable* pointer = test.args[0]->variable;
  int assignments = 0;
  Visit(Only(loop),
        [&](const Stmt& stmt) { assignments += stmt.variable == pointer; });
  for (const Stmts* part : {&loop.body, &loop.other}) {
    for (const Stmt& stmt : *part) {
      if (stmt.variable != pointer || !stmt.value || assignments != 1) continue;
      const auto [base, step] = Displace(*stmt.value);
      if (base->variable != pointer || step == 0) return;
      loop.value = Binary(step > 0 ? Operator::kLess : Operator::kGreater,
                          test.args[0], test.args[1]);
      return;
    }
  }
}

// A loop's test may only check before it reads, as `at` does. Those checks can
// as well stand before the loop and after each step.
Stmts MoveChecks(Stmt stmt) {
  const bool has_effect = Any(stmt.head, [](const Stmt& part) {
    return part.kind != Kind::kIf && part.kind != Kind::kExit;
  });
  Stmts out;
  if (stmt.tests_first && !has_effect) {
    out = std::exchange(stmt.head, {});
    Append(stmt.other, out);
  }
  out.push_back(std::move(stmt));
  return out;
}

void Propagate(Stmts& stmts, Known& known);

void PropagateInLoop(Stmt& loop, Known& known) {
  known.Forget(Assigned(Only(loop)), WritesMemory(Only(loop)));
  const Known top = known.ForLoop();
  Known inside = top;
  Propagate(loop.head, inside);
  loop.value = AsCondition(inside.Substitute(loop.value));
  for (Stmts* part : {&loop.body, &loop.other}) {
    inside = top;
    Propagate(*part, inside);
  }
}

void Propagate(Stmts& stmts, Known& known) {
  Stmts out;
  for (Stmt& stmt : stmts) {
    if (!out.empty() && out.back().kind == Kind::kExit) break;
    if (stmt.kind == Kind::kLoop) {
      PropagateInLoop(stmt, known);
      out.push_back(std::move(stmt));
      continue;
    }
    EditOperands(stmt, [&](const ExprPtr& e) { return known.Substitute(e); });
    if (stmt.kind == Kind::kIf) {
      stmt.value = AsCondition(stmt.value);
      if (stmt.value->kind == Form::kInteger) {
        Stmts& taken = stmt.value->integer != 0 ? stmt.body : stmt.other;
        Propagate(taken, known);
        Append(out, std::move(taken));
        continue;
      }
      Known then = known;
      Known otherwise = known;
      Propagate(stmt.body, then);
      Propagate(stmt.other, otherwise);
      known.Join(stmt, then, otherwise);
    } else {
      known.Forget(Assigned(Only(stmt)), WritesMemory(Only(stmt)));
      if (stmt.kind == Kind::kAssign) known.Set(stmt.variable, stmt.value);
    }
    out.push_back(std::move(stmt));
  }
  stmts = std::move(out);
}

// `if (c) x = a; else x = b;` as one assignment.
void JoinAssignments(Stmt& branch) {
  if (branch.kind != Kind::kIf || branch.body.size() != 1 ||
      branch.other.size() != 1) {
    return;
  }
  const Stmt& a = branch.body.front();
  const Stmt& b = branch.other.front();
  if (a.kind == Kind::kAssign && b.kind == Kind::kAssign &&
      a.variable == b.variable) {
    branch =
        Assign(a.variable, Select(branch.value, a.value, b.value), a.location);
  }
}

// Gives whether it dropped anything.
bool Sweep(Stmts& stmts, const VariableSet& read, const VariableSet& declared) {
  bool dropped = false;
  for (Stmt& stmt : stmts) {
    for (Stmts* part : {&stmt.head, &stmt.body, &stmt.other}) {
      dropped |= Sweep(*part, read, declared);
    }
    JoinAssignments(stmt);
  }
  const auto is_dead = [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kIf) return stmt.body.empty() && stmt.other.empty();
    return stmt.variable != nullptr && !read.contains(stmt.variable) &&
           (IsTransient(stmt.variable) || declared.contains(stmt.variable));
  };
  return std::erase_if(stmts, is_dead) > 0 || dropped;
}

}  // namespace

void Forward(Stmts& stmts) {
  Known known;
  Propagate(stmts, known);
  VariableSet declared;
  Visit(stmts, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kDeclare) declared.insert(stmt.variable);
  });
  while (Sweep(stmts, Mentioned(stmts), declared)) {
  }
  ReplaceStmts(stmts, MoveChecks);
  Edit(stmts, [](Stmt& stmt) {
    if (stmt.kind == Kind::kLoop) OrderTest(stmt);
  });
}

void SinkIntoLoop(Stmts& stmts, const VariableSet& live_after) {
  while (stmts.size() > 1 && stmts.back().kind == Kind::kFor) {
    const Stmt last = stmts[stmts.size() - 2];
    const VariableSet assigned = Assigned(Only(stmts.back()));
    if (last.kind != Kind::kAssign || !IsFloat(last.variable->type) ||
        Loads(last.value) || assigned.contains(last.variable) ||
        ReadsAny(last.value, assigned) ||
        ReadsAny(last.value, {last.variable}) ||
        live_after.contains(last.variable) ||
        ReadsAny(stmts.back().value, {last.variable})) {
      return;
    }
    stmts.erase(stmts.end() - 2);
    Stmts& body = stmts.back().body;
    if (last.value->args.empty()) {
      Substitute(body, last.variable, last.value);
    } else {
      body.insert(body.begin(), last);
    }
  }
}

Displacement Displace(const Expr& address) {
  const bool is_sum =
      (address.op == Operator::kAdd || address.op == Operator::kSubtract) &&
      address.type == Type::kPointer && address.args[1]->kind == Form::kInteger;
  if (!is_sum && address.kind != Form::kField) return {&address, 0};
  Displacement whole = Displace(*address.args[0]);
  const int64_t bytes = is_sum ? address.args[1]->integer : address.integer;
  whole.offset += address.op == Operator::kSubtract ? -bytes : bytes;
  return whole;
}

}  // namespace sluice::analyzer
