#include "analyzer/analysis/resets.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

bool SetsConstant(const Stmt& stmt) {
  return stmt.kind == Kind::kAssign && IsConstant(stmt.value) &&
         stmt.variable->type != Type::kPointer &&
         !Any(stmt.value, [](const Expr& e) { return e.function != nullptr; });
}

// Follows whether one variable holds one constant.
class Reset {
 public:
  explicit Reset(const Stmt& setting)
      : variable_(setting.variable),
        value_(setting.value),
        key_(KeyOf(value_)) {}

  const ExprPtr& value() const { return value_; }

  // Whether it holds after the statements, given whether it does before.
  bool HoldsAfter(StmtSpan stmts, bool holds) const {
    for (const Stmt& stmt : stmts) {
      if (!Assigned(Only(stmt)).contains(variable_)) continue;
      if (stmt.kind == Kind::kIf) {
        holds = HoldsAfter(stmt.body, holds) && HoldsAfter(stmt.other, holds);
      } else if (stmt.kind == Kind::kLoop) {
        holds = holds && IsRestoredBy(stmt) && !Jumps(stmt.body, Kind::kBreak);
      } else {
        holds = SetsConstant(stmt) && KeyOf(stmt.value) == key_;
      }
    }
    return holds;
  }

  // Sets it first in each loop whose iterations all start with it, and use it.
  void Repeat(Stmts& stmts, bool holds) const {
    for (Stmt& stmt : stmts) {
      if (!Assigned(Only(stmt)).contains(variable_)) continue;
      const bool after = HoldsAfter(Only(stmt), holds);
      if (stmt.kind == Kind::kIf) {
        Repeat(stmt.body, holds);
        Repeat(stmt.other, holds);
      } else if (stmt.kind == Kind::kLoop) {
        holds = holds && IsRestoredBy(stmt);
        const bool is_used = Exposed(stmt.body).contains(variable_);
        Repeat(stmt.body, holds);
        if (holds && is_used) {
          stmt.body.insert(stmt.body.begin(),
                           Assign(variable_, value_, stmt.location));
        }
      }
      holds = after;
    }
  }

 private:
  bool IsRestoredBy(const Stmt& loop) const {
    return !Assigned(loop.head).contains(variable_) &&
           !Jumps(loop.body, Kind::kContinue) &&
           HoldsAfter(loop.other, HoldsAfter(loop.body, true));
  }

  const Variable* variable_;
  ExprPtr value_;
  std::string key_;
};

// Only what an inner loop accumulates. A flag such as `is_first` is also set to
// a constant for the next iteration, but starts with another.
std::map<const Variable*, Reset, ById> FindResets(const Stmts& stmts) {
  std::map<const Variable*, Reset, ById> resets;
  Visit(stmts, [&](const Stmt& loop) {
    if (!IsLoop(loop)) return;
    VariableSet sums;
    for (const Stmt* inner : OutermostLoops(loop.body))
      sums.merge(Assigned(Only(*inner)));
    if (sums.empty()) return;
    const VariableSet exposed = Exposed(loop.body);
    for (const Stmts* part : {&loop.body, &loop.other}) {
      for (const Stmt& stmt : *part) {
        if (SetsConstant(stmt) && sums.contains(stmt.variable) &&
            exposed.contains(stmt.variable))
          resets.insert_or_assign(stmt.variable, Reset(stmt));
      }
    }
  });
  return resets;
}

}  // namespace

std::vector<StartingValue> RepeatResets(Stmts& stmts) {
  std::vector<StartingValue> starts;
  for (const auto& [variable, reset] : FindResets(stmts)) {
    reset.Repeat(stmts, false);
    if (!Exposed(stmts).contains(variable)) continue;
    Stmts assuming = stmts;
    reset.Repeat(assuming, true);
    if (Exposed(assuming).contains(variable)) continue;
    starts.push_back({variable, reset.value(), reset.HoldsAfter(stmts, true)});
    stmts = std::move(assuming);
  }
  return starts;
}

}  // namespace sluice::analyzer
