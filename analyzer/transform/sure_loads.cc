#include "analyzer/transform/sure_loads.h"

#include <algorithm>
#include <map>
#include <string>

#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using LoadVisitor = std::function<void(const ExprPtr& load, bool is_sure)>;

// Visits the outermost loads, and says whether a test may skip each.
void VisitLoads(const ExprPtr& expr, bool is_sure, const LoadVisitor& visit) {
  if (expr->kind == Expr::Kind::kLoad) return visit(expr, is_sure);
  for (const ExprPtr& arg : expr->args) {
    VisitLoads(arg, is_sure, visit);
    is_sure &= !IsLazy(*expr);
  }
}

// The same for statements, but not those in loops.
void VisitLoads(StmtSpan stmts, bool is_sure, const LoadVisitor& visit) {
  for (const Stmt& stmt : stmts) {
    if (IsLoop(stmt) || stmt.size || !stmt.value) continue;
    VisitLoads(stmt.value, is_sure, visit);
    VisitLoads(stmt.body, false, visit);
    VisitLoads(stmt.other, false, visit);
  }
}

// Whether it is the counter, in an integer type.
bool IsCounter(const Expr& expr, const Variable* counter) {
  return expr.kind == Expr::Kind::kCast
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
  for (; test->op == Operator::kNot || test->kind == Expr::Kind::kCast;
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

// Whether the load is skipped only where the two counters are equal, and reads
// by just one of them. Some other pair then makes it.
bool IsPaired(const ExprPtr& load, const Stmt& stmt, const Variable* lanes,
              const Variable* counter) {
  const Stmts* pairs = stmt.kind == Kind::kIf && lanes != nullptr
                           ? ArmOfPairs(stmt, lanes, counter)
                           : nullptr;
  return pairs != nullptr && SureLoads(*pairs).contains(load->access) &&
         !(Reads(load, {lanes}) && Reads(load, {counter}));
}

}  // namespace

std::set<int> SureLoads(StmtSpan stmts) {
  std::set<int> sure;
  VisitLoads(stmts, true, [&](const ExprPtr& load, bool is_sure) {
    if (is_sure) sure.insert(load->access);
  });
  for (const Stmt& stmt : stmts) {
    if (stmt.kind == Kind::kFor) sure.merge(SureLoads(stmt.body));
  }
  return sure;
}

bool IsAlwaysRead(const Expr& load, const Stmt& loop) {
  const std::string key = KeyOf(Share(load));
  bool is_read = false;
  VisitLoads(loop.body, true, [&](const ExprPtr& other, bool is_sure) {
    is_read = is_read || (is_sure && KeyOf(other) == key);
  });
  return is_read;
}

bool HoistSureLoads(Stmt& loop, Hoisting& hoisting, Program& program) {
  const VariableSet assigned = Assigned(loop.body);
  std::map<std::string, ExprPtr> hoisted;
  Stmts body;
  std::vector<ExprPtr> unsure;
  bool can = true;
  for (Stmt& stmt : loop.body) {
    if (stmt.kind == Kind::kFor) can &= HoistSureLoads(stmt, hoisting, program);
    VisitLoads(Only(stmt), true, [&](const ExprPtr& load, bool is_sure) {
      if (is_sure || hoisted.contains(KeyOf(load))) return;
      if (load->type == Type::kPointer || Reads(load, assigned))
        return unsure.push_back(load);
      if (!hoisting.sure.contains(load->access) && !IsAlwaysRead(*load, loop)) {
        if (!IsPaired(load, stmt, hoisting.lanes, loop.variable))
          return unsure.push_back(load);
        hoisting.paired.insert(loop.loop);
      }
      const Variable* loaded = program.AddTemporary(load->type, "loaded");
      if (hoisting.varies(load)) hoisting.vectors.insert(loaded);
      hoisted[KeyOf(load)] = Read(loaded);
      body.push_back(Assign(loaded, load));
    });
  }
  if (!hoisted.empty()) {
    ReplaceExprs(loop.body, [&](const Expr& part) -> ExprPtr {
      if (part.kind != Expr::Kind::kLoad) return nullptr;
      const ExprPtr load = Share(part);
      const auto found = hoisted.find(KeyOf(load));
      return found == hoisted.end() ? load : found->second;
    });
    loop.body.insert(loop.body.begin(), body.begin(), body.end());
  }
  return can && std::ranges::none_of(unsure, [&](const ExprPtr& load) {
           return hoisting.varies(load) && !hoisted.contains(KeyOf(load));
         });
}

}  // namespace sluice::analyzer
