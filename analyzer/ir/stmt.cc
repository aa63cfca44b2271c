#include "analyzer/ir/stmt.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace sluice::analyzer {

using Kind = Stmt::Kind;

Stmt MakeStmt(Kind kind, Location location) {
  Stmt stmt;
  stmt.kind = kind;
  stmt.location = location;
  return stmt;
}

Stmt Assign(const Variable* variable, ExprPtr value, Location location) {
  Stmt stmt = MakeStmt(Kind::kAssign, location);
  stmt.variable = variable;
  stmt.value = std::move(value);
  return stmt;
}

Stmt Declare(const Variable* variable, ExprPtr size, Location location) {
  Stmt stmt = MakeStmt(Kind::kDeclare, location);
  stmt.variable = variable;
  stmt.size = std::move(size);
  return stmt;
}

Stmt Store(ExprPtr address, ExprPtr value, Location location) {
  Stmt stmt = MakeStmt(Kind::kStore, location);
  stmt.address = std::move(address);
  stmt.value = std::move(value);
  return stmt;
}

Stmt If(ExprPtr condition, Stmts then, Stmts otherwise) {
  Stmt stmt = MakeStmt(Kind::kIf);
  stmt.value = std::move(condition);
  stmt.body = std::move(then);
  stmt.other = std::move(otherwise);
  return stmt;
}

Stmt Opaque(std::string what, Location location) {
  Stmt stmt = MakeStmt(Kind::kOpaque, location);
  stmt.name = std::move(what);
  return stmt;
}

bool Exits(const Stmts& arm) {
  return !arm.empty() && arm.front().kind == Stmt::Kind::kExit;
}

bool IsLoop(const Stmt& stmt) {
  return stmt.kind == Kind::kLoop || stmt.kind == Kind::kFor;
}

ExprPtr BeginOf(const Stmt& loop) {
  return loop.args.empty() ? Integer(Type::kI64, 0) : loop.args[0];
}

ExprPtr EndOf(const Stmt& loop) {
  return loop.args.empty() ? loop.value : loop.args[1];
}

bool BoundsUse(const Stmt& loop, const VariableSet& variables) {
  return Reads(loop, variables);
}

void Append(Stmts& to, Stmts from) {
  std::ranges::move(from, std::back_inserter(to));
}

void Visit(StmtSpan stmts, const std::function<void(const Stmt&)>& visit) {
  Find(stmts, [&](const Stmt& stmt) {
    visit(stmt);
    return false;
  });
}

void Edit(Stmts& stmts, const std::function<void(Stmt&)>& edit) {
  for (Stmt& stmt : stmts) {
    edit(stmt);
    for (Stmts* part : {&stmt.head, &stmt.body, &stmt.other}) Edit(*part, edit);
  }
}

void ReplaceStmts(Stmts& stmts, const std::function<Stmts(Stmt)>& replace) {
  for (Stmt& stmt : std::exchange(stmts, {})) {
    for (Stmts* part : {&stmt.head, &stmt.body, &stmt.other})
      ReplaceStmts(*part, replace);
    Append(stmts, replace(std::move(stmt)));
  }
}

const Stmt* Find(StmtSpan stmts, const std::function<bool(const Stmt&)>& test) {
  for (const Stmt& stmt : stmts) {
    if (test(stmt)) return &stmt;
    for (const Stmts* part : {&stmt.head, &stmt.body, &stmt.other}) {
      if (const Stmt* found = Find(*part, test)) return found;
    }
  }
  return nullptr;
}

std::vector<ExprPtr> Operands(const Stmt& stmt) {
  std::vector<ExprPtr> operands = stmt.args;
  for (const ExprPtr* operand :
       {&stmt.address, &stmt.value, &stmt.size, &stmt.step}) {
    if (*operand) operands.push_back(*operand);
  }
  return operands;
}

bool AnyOperand(const Stmt& stmt,
                const std::function<bool(const Expr&)>& test) {
  return std::ranges::any_of(Operands(stmt),
                             [&](const ExprPtr& e) { return Any(e, test); });
}

bool Reads(const Stmt& stmt, const VariableSet& variables) {
  return std::ranges::any_of(
      Operands(stmt), [&](const ExprPtr& e) { return Reads(e, variables); });
}

void EditOperands(Stmt& stmt,
                  const std::function<ExprPtr(const ExprPtr&)>& edit) {
  for (ExprPtr& arg : stmt.args) arg = edit(arg);
  for (ExprPtr* operand :
       {&stmt.address, &stmt.value, &stmt.size, &stmt.step}) {
    if (*operand) *operand = edit(*operand);
  }
}

void VisitExprs(StmtSpan stmts, const std::function<void(const Expr&)>& visit) {
  Visit(stmts, [&](const Stmt& stmt) {
    for (const ExprPtr& operand : Operands(stmt)) Visit(operand, visit);
  });
}

bool AnyExpr(StmtSpan stmts, const std::function<bool(const Expr&)>& test) {
  return Any(stmts, [&](const Stmt& stmt) { return AnyOperand(stmt, test); });
}

void ReplaceExprs(Stmts& stmts, const Replacer& replace) {
  Edit(stmts, [&](Stmt& stmt) {
    EditOperands(stmt, [&](const ExprPtr& e) { return Replace(e, replace); });
  });
}

void RewriteExprs(Stmts& stmts, const Replacer& rewrite) {
  Edit(stmts, [&](Stmt& stmt) {
    EditOperands(stmt, [&](const ExprPtr& e) { return Rewrite(e, rewrite); });
  });
}

void Rename(Stmts& stmts,
            const std::function<const Variable*(const Variable*)>& rename) {
  Edit(stmts, [&](Stmt& stmt) {
    if (stmt.variable != nullptr) stmt.variable = rename(stmt.variable);
    for (const Variable*& result : stmt.results) result = rename(result);
  });
  ReplaceExprs(stmts, [&](const Expr& expr) -> ExprPtr {
    if (expr.variable == nullptr) return nullptr;
    const Variable* renamed = rename(expr.variable);
    return expr.kind == Expr::Kind::kAddress ? AddressOf(renamed)
                                             : Read(renamed);
  });
}

bool Jumps(StmtSpan stmts, Kind kind) {
  return std::ranges::any_of(stmts, [&](const Stmt& stmt) {
    if (stmt.kind == kind) return true;
    if (IsLoop(stmt) && kind != Kind::kReturn) return false;
    return Jumps(stmt.body, kind) || Jumps(stmt.other, kind);
  });
}

}  // namespace sluice::analyzer
