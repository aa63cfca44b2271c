#include "analyzer/analysis/liveness.h"

#include <ranges>
#include <utility>

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

void Add(VariableSet& to, const VariableSet& from) {
  to.insert(from.begin(), from.end());
}

VariableSet Common(VariableSet a, const VariableSet& b) {
  std::erase_if(a, [&](const Variable* v) { return !b.contains(v); });
  return a;
}

VariableSet OwnReads(const Stmt& stmt) {
  VariableSet reads;
  for (const ExprPtr& operand : Operands(stmt)) {
    Visit(operand, [&](const Expr& expr) {
      if (expr.kind == Expr::Kind::kVariable) reads.insert(expr.variable);
    });
  }
  if (stmt.kind == Kind::kOpaque) {
    reads.insert(stmt.results.begin(), stmt.results.end());
  }
  return reads;
}

void Scan(StmtSpan stmts, VariableSet& defined, VariableSet& exposed) {
  for (const Stmt& stmt : stmts) {
    if (stmt.tests_first) {
      Scan(stmt.head, defined, exposed);
    }
    const auto read = [&](const VariableSet& known) {
      for (const Variable* variable : OwnReads(stmt)) {
        if (!known.contains(variable)) exposed.insert(variable);
      }
    };
    if (stmt.tests_first) read(defined);
    if (stmt.kind == Kind::kIf) {
      VariableSet otherwise = defined;
      Scan(stmt.body, defined, exposed);
      Scan(stmt.other, otherwise, exposed);
      defined = Common(std::move(defined), otherwise);
    } else if (IsLoop(stmt)) {
      VariableSet inside = defined;
      if (stmt.variable != nullptr) inside.insert(stmt.variable);
      Scan(stmt.body, inside, exposed);
      if (Jumps(stmt.body, Kind::kContinue)) inside = defined;
      Scan(stmt.other, inside, exposed);
      if (!stmt.tests_first) {
        Scan(stmt.head, inside, exposed);
        read(inside);
      }
    } else if (stmt.kind == Kind::kBlock) {
      Scan(stmt.body, defined, exposed);
    } else if (stmt.kind == Kind::kOpaque && !stmt.body.empty()) {
      // Control may arrive at a label from anywhere.
      defined.clear();
      Scan(stmt.body, defined, exposed);
      defined.clear();
    } else if (stmt.kind == Kind::kCall) {
      defined.insert(stmt.results.begin(), stmt.results.end());
    } else if (stmt.variable != nullptr) {
      defined.insert(stmt.variable);
    }
  }
}

// What is live where each kind of jump lands.
struct Targets {
  VariableSet broken;
  VariableSet continued;
  // Where an opaque statement may go: the end of a switch.
  VariableSet escaped;
};

void Backward(StmtSpan stmts, const Targets& targets, VariableSet& live,
              std::map<int, VariableSet>& after) {
  for (const Stmt& stmt : std::views::reverse(stmts)) {
    if (stmt.kind == Kind::kLoop) {
      // A loop is the last statement of its block.
      after[stmt.loop] = Common(Assigned(stmts), live);
      Targets inner = {live, live, targets.escaped};
      Add(inner.continued, Exposed(Only(stmt)));
      Add(inner.continued, Exposed(stmt.body));
      Add(inner.continued, Exposed(stmt.head));
      Add(inner.continued, Exposed(stmt.other));
      Add(inner.continued, OwnReads(stmt));
      VariableSet inside = inner.continued;
      Backward(stmt.body, inner, inside, after);
      Add(live, inside);
      Add(live, Exposed(Only(stmt)));
      continue;
    }
    if (stmt.kind == Kind::kIf) {
      VariableSet otherwise = live;
      Backward(stmt.body, targets, live, after);
      Backward(stmt.other, targets, otherwise, after);
      Add(live, otherwise);
    } else if (stmt.kind == Kind::kBlock) {
      Backward(stmt.body, targets, live, after);
    } else if (stmt.kind == Kind::kOpaque) {
      Add(live, targets.escaped);
      if (!stmt.body.empty()) {
        Targets inner = targets;
        inner.escaped = live;
        Backward(stmt.body, inner, live, after);
        Add(live, inner.escaped);
        Add(live, Exposed(stmt.body));
      }
    } else if (stmt.kind == Kind::kBreak) {
      live = targets.broken;
    } else if (stmt.kind == Kind::kContinue) {
      live = targets.continued;
    } else if (stmt.variable != nullptr) {
      live.erase(stmt.variable);
    } else {
      for (const Variable* result : stmt.results) live.erase(result);
    }
    Add(live, OwnReads(stmt));
  }
}

}  // namespace

VariableSet Assigned(StmtSpan stmts) {
  VariableSet assigned;
  Visit(stmts, [&](const Stmt& stmt) {
    if (stmt.variable != nullptr) assigned.insert(stmt.variable);
    assigned.insert(stmt.results.begin(), stmt.results.end());
  });
  return assigned;
}

VariableSet Mentioned(StmtSpan stmts) {
  VariableSet mentioned;
  VisitExprs(stmts, [&](const Expr& expr) {
    if (expr.variable != nullptr) mentioned.insert(expr.variable);
  });
  return mentioned;
}

VariableSet Mentioned(const ExprPtr& expr) {
  return Mentioned(Only(If(expr, {})));
}

VariableSet Exposed(StmtSpan stmts) {
  VariableSet defined;
  VariableSet exposed;
  Scan(stmts, defined, exposed);
  return exposed;
}

VariableSet AlwaysAssigned(StmtSpan stmts) {
  VariableSet defined;
  VariableSet exposed;
  Scan(stmts, defined, exposed);
  return defined;
}

std::map<int, VariableSet> LiveAfterLoops(const Function& function) {
  std::map<int, VariableSet> after;
  if (function.is_structured) {
    VariableSet live;
    Backward(Only(function.body), {}, live, after);
    return after;
  }
  // With `goto`, any variable that outlives a loop may be read after it.
  Visit(Only(function.body), [&](const Stmt& block) {
    if (block.body.empty() || block.body.back().kind != Kind::kLoop) return;
    VariableSet& live = after[block.body.back().loop] = Assigned(block.body);
    std::erase_if(live, [](const Variable* v) { return v->name.empty(); });
  });
  return after;
}

}  // namespace sluice::analyzer
