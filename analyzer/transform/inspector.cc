#include "analyzer/transform/inspector.h"

#include <algorithm>
#include <utility>

#include "analyzer/ir/build.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

class InspectorSlicer {
 public:
  InspectorSlicer(const Dependences& dependences,
                  const std::map<int, int>& key_of_access, const Sparse& sparse)
      : dependences_(dependences),
        region_(dependences.region()),
        key_of_access_(key_of_access),
        sparse_(sparse) {
    for (const Generator& generator : sparse.precomputed.generators)
      kept_.insert(generator.variable);
    for (const Sparse::Key& key : sparse.keys) {
      for (const int index : key.value.Symbols()) {
        const Symbol& symbol = region_.symbols[index];
        if (!symbol.is_memory_invariant && symbol.expr->variable != nullptr)
          kept_.insert(symbol.expr->variable);
      }
    }
    slice_ = SliceFor(region_, kept_);
  }

  bool Run(Stmts& out) {
    const Stmt& root = region_.body.back();
    Scope scope = {.loops = {root.loop}};
    return Walk(root.body, scope, out);
  }

 private:
  // A place in the inspector.
  struct Scope {
    std::set<int> loops;
    // The keys that have been listed on the way there.
    std::set<int> keys;
    // The memory-invariant loads that the source has made on the way, as KeyOf
    // has them.
    std::set<std::string> loads;
    // Whether the source is sure to reach the statements at hand from there.
    bool is_sure = true;
  };

  ExprPtr Inlined(const ExprPtr& expr) const {
    return Replace(expr, [&](const Expr& part) -> ExprPtr {
      const auto found = definitions_.find(part.variable);
      return found == definitions_.end() ? nullptr : found->second;
    });
  }

  // Null unless the inspector can evaluate it where the scope's loops stand.
  ExprPtr Known(const ExprPtr& expr, const Scope& scope) const {
    const ExprPtr inlined = Inlined(expr);
    const bool is_unknown = Any(inlined, [&](const Expr& part) {
      if (part.access >= 0)
        return !region_.accesses[part.access].is_memory_invariant;
      if (part.function != nullptr) return true;
      if (part.variable != nullptr && kept_.contains(part.variable))
        return false;
      const int symbol = region_.SymbolOf(part.variable);
      return part.variable != nullptr &&
             (symbol < 0 || !region_.symbols[symbol].is_memory_invariant ||
              !std::ranges::includes(scope.loops,
                                     region_.symbols[symbol].loops));
    });
    return is_unknown ? nullptr : inlined;
  }

  bool IsSurelyMade(const Expr& load, const Scope& scope) const {
    const Access& access = region_.accesses[load.access];
    return scope.loads.contains(KeyOf(Share(load))) ||
           (access.is_certain &&
            std::ranges::all_of(access.loops, [&](int loop) {
              return scope.loops.contains(loop);
            }));
  }

  bool List(int access, bool is_sure, Scope& scope, Stmts& out) {
    const auto found = key_of_access_.find(access);
    if (found == key_of_access_.end() ||
        !scope.keys.insert(found->second).second)
      return true;
    const ExprPtr value =
        Known(region_.ToExpr(sparse_.keys[found->second].value), scope);
    if (!value || (!is_sure && Any(value, [&](const Expr& part) {
          return (part.access >= 0 && !IsSurelyMade(part, scope)) ||
                 part.op == Operator::kDivide ||
                 part.op == Operator::kRemainder;
        }))) {
      return false;
    }
    out.emplace_back(CallStmt(kListKey, {value})).loop = found->second;
    return true;
  }

  bool Walk(const ExprPtr& expr, bool is_sure, Scope& scope, Stmts& out) {
    for (const ExprPtr& arg : expr->args) {
      if (!Walk(arg, is_sure && (&arg == expr->args.data() || !IsLazy(*expr)),
                scope, out))
        return false;
    }
    if (is_sure && expr->access >= 0) {
      if (const ExprPtr load = Known(expr, scope))
        scope.loads.insert(KeyOf(load));
    }
    return List(expr->access, is_sure, scope, out);
  }

  bool WalkBranch(const Stmt& branch, Scope& scope, Stmts& out) {
    const ExprPtr test = scope.is_sure ? Known(branch.value, scope) : nullptr;
    // Listing a key for nothing is cheaper than a test.
    if (TryUnsure(branch, scope, out)) return true;
    if (!test) return false;
    Stmt copy = If(test, {});
    Scope then = scope;
    Scope otherwise = scope;
    if (!Walk(branch.body, then, copy.body) ||
        !Walk(branch.other, otherwise, copy.other))
      return false;
    out.push_back(std::move(copy));
    return true;
  }

  // Lists the keys of the statement's parts, which may or may not run.
  bool TryUnsure(const Stmt& stmt, Scope& scope, Stmts& out) {
    Scope tried = scope;
    tried.is_sure = false;
    Stmts keys;
    for (const Stmts* part : {&stmt.head, &stmt.body, &stmt.other}) {
      if (!Walk(*part, tried, keys)) return false;
    }
    tried.is_sure = scope.is_sure;
    scope = std::move(tried);
    Append(out, std::move(keys));
    return true;
  }

  bool WalkLoop(const Stmt& loop, Scope& scope, Stmts& out) {
    if (TryUnsure(loop, scope, out)) return true;
    if (loop.kind != Kind::kFor || region_.loops[loop.loop].breaks ||
        !scope.is_sure)
      return false;
    const ExprPtr begin = Known(BeginOf(loop), scope);
    const ExprPtr end = Known(EndOf(loop), scope);
    if (!begin || !end) return false;
    // Keys that stay the same throughout the loop are listed once.
    Scope once = scope;
    Stmt branch = If(Less(begin, end), {});
    if (Walk(loop.body, once, branch.body)) {
      out.push_back(std::move(branch));
      return true;
    }
    Scope inside = scope;
    inside.loops.insert(loop.loop);
    Stmt& copy = out.emplace_back(loop);
    copy.args = {begin, end};
    copy.value = end;
    copy.body = {};
    return Walk(loop.body, inside, copy.body);
  }

  // The inspector runs such a statement just when the source does.
  bool WalkSliced(const Stmt& stmt, Scope& scope, Stmts& out) {
    Stmt copy = stmt;
    copy.head = copy.body = copy.other = {};
    Scope inside = scope;
    if (stmt.kind == Kind::kFor) inside.loops.insert(stmt.loop);
    Scope head = inside;
    Scope other = inside;
    const bool is_while = stmt.kind == Kind::kLoop;
    const bool can =
        Walk(stmt.head, head, copy.head) &&
        std::ranges::all_of(Operands(stmt),
                            [&](const ExprPtr& e) {
                              return Walk(e, true, is_while ? head : scope,
                                          is_while ? copy.head : out);
                            }) &&
        Walk(stmt.body, inside, copy.body) &&
        Walk(stmt.other, other, copy.other);
    out.push_back(std::move(copy));
    return can;
  }

  bool Walk(const Stmts& stmts, Scope& scope, Stmts& out) {
    return std::ranges::all_of(stmts, [&](const Stmt& stmt) {
      if (slice_.contains(&stmt)) return WalkSliced(stmt, scope, out);
      if (dependences_.IsDefinition(stmt)) {
        definitions_[stmt.variable] = Inlined(stmt.value);
      }
      const bool is_sure = scope.is_sure && stmt.kind != Kind::kLoop;
      return std::ranges::all_of(Operands(stmt),
                                 [&](const ExprPtr& e) {
                                   return Walk(e, is_sure, scope, out);
                                 }) &&
             List(stmt.access, is_sure, scope, out) &&
             List(stmt.source_access, is_sure, scope, out) &&
             (stmt.kind != Kind::kIf || WalkBranch(stmt, scope, out)) &&
             (!IsLoop(stmt) || WalkLoop(stmt, scope, out));
    });
  }

  const Dependences& dependences_;
  const Region& region_;
  const std::map<int, int>& key_of_access_;
  const Sparse& sparse_;
  std::map<const Variable*, ExprPtr> definitions_;
  // The variables that the inspector has too, and the statements that they
  // need.
  VariableSet kept_;
  std::set<const Stmt*> slice_;
};

}  // namespace

bool SliceInspector(const Dependences& dependences,
                    const std::map<int, int>& key_of_access, Sparse& sparse) {
  return InspectorSlicer(dependences, key_of_access, sparse)
      .Run(sparse.inspector);
}

}  // namespace sluice::analyzer
