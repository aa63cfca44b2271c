#include "analyzer/transform/nest.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Longer bodies are left whole, since the search for cuts is quadratic.
constexpr size_t kMaxPieces = 48;

bool CanCut(StmtSpan before, StmtSpan after, const Stmt& loop,
            const std::vector<int>& outer, Dependences& dependences) {
  const auto reaches = [&](StmtSpan from, StmtSpan to) {
    VariableSet written;
    Visit(from, [&](const Stmt& stmt) {
      if (stmt.variable != nullptr && stmt.kind != Kind::kFor &&
          !dependences.IsDefinition(stmt)) {
        written.insert(stmt.variable);
      }
    });
    const auto is_written = [&](auto* v) { return written.contains(v); };
    return std::ranges::any_of(Mentioned(to), is_written) ||
           std::ranges::any_of(Assigned(to), is_written);
  };
  return !reaches(before, after) && !reaches(after, before) &&
         dependences
             .Conflicts(AccessesIn(after), AccessesIn(before), loop.loop, outer)
             .empty();
}

// The definitions that `body` needs, then `body`.
Stmts WithDefinitions(const Stmts& definitions, StmtSpan body) {
  VariableSet needed = Mentioned(body);
  Stmts out;
  for (const Stmt& definition : std::views::reverse(definitions)) {
    if (!needed.contains(definition.variable)) continue;
    needed.merge(Mentioned(Only(definition)));
    out.insert(out.begin(), definition);
  }
  out.insert(out.end(), body.begin(), body.end());
  return out;
}

}  // namespace

std::vector<int> With(std::vector<int> outer, int loop) {
  outer.push_back(loop);
  return outer;
}

LoopList Chain(const Stmt& nest, const Dependences& dependences) {
  LoopList chain = {&nest};
  while (true) {
    const Stmts& body = chain.back()->body;
    if (body.empty() || body.back().kind != Kind::kFor ||
        !std::all_of(body.begin(), body.end() - 1, [&](const Stmt& stmt) {
          return dependences.IsDefinition(stmt);
        })) {
      return chain;
    }
    chain.push_back(&body.back());
  }
}

bool SharedState::IsUsedBy(const ExprPtr& expr) const {
  return Reads(expr, variables) ||
         Any(expr, [&](const Expr& e) { return accesses.contains(e.access); });
}

bool SharedState::IsUsedBy(const Stmt& stmt) const {
  return Any(Only(stmt), [&](const Stmt& part) {
    return accesses.contains(part.access) ||
           accesses.contains(part.source_access) ||
           (part.variable != nullptr && variables.contains(part.variable)) ||
           std::ranges::any_of(Operands(part),
                               [&](const ExprPtr& e) { return IsUsedBy(e); });
  });
}

VariableSet SharedVariables(const Stmt& loop, const Dependences& dependences) {
  VariableSet shared = Assigned(loop.body);
  std::erase_if(shared, [&](const Variable* variable) {
    return dependences.IsPrivate(variable, loop.loop);
  });
  return shared;
}

std::set<int> SharedAccesses(const Stmt& loop, StmtSpan body,
                             Dependences& dependences) {
  const std::set<int> all = AccessesIn(body);
  std::set<int> shared;
  for (const Conflict& conflict : dependences.Conflicts(
           all, all, loop.loop, dependences.region().loops[loop.loop].outer,
           all.size() * all.size())) {
    shared.insert({conflict.first, conflict.second});
  }
  return shared;
}

bool IsFreeInMemory(const Stmt& loop, const Stmt& nest,
                    const std::vector<int>& outer, Dependences& dependences) {
  const Region& region = dependences.region();
  const Loop& info = region.loops[loop.loop];
  const VariableSet inside = Assigned(Only(nest));
  if (info.breaks || BoundsUse(loop, inside)) return false;
  const std::set<int> accesses = AccessesIn(Only(loop));
  return dependences.Conflicts(accesses, accesses, loop.loop, outer).empty();
}

bool IsFree(const Stmt& loop, const Stmt& nest, const std::vector<int>& outer,
            Dependences& dependences) {
  return SharedVariables(loop, dependences).empty() &&
         IsFreeInMemory(loop, nest, outer, dependences);
}

Stmts Distribute(const Stmt& loop, const std::vector<int>& outer,
                 Dependences& dependences) {
  if (dependences.region().loops[loop.loop].breaks) return {loop};
  Stmts definitions;
  Stmts items;
  for (const Stmt& stmt : loop.body) {
    if (dependences.IsDefinition(stmt)) {
      definitions.push_back(stmt);
    } else if (stmt.kind == Kind::kFor) {
      Append(items, Distribute(stmt, With(outer, loop.loop), dependences));
    } else {
      items.push_back(stmt);
    }
  }
  if (items.empty() || items.size() > kMaxPieces) return {loop};

  Stmts pieces;
  const StmtSpan all = items;
  size_t start = 0;
  for (size_t end = 1; end <= items.size(); ++end) {
    const StmtSpan group = all.subspan(start, end - start);
    if (end < items.size() &&
        !CanCut(group, all.subspan(end), loop, outer, dependences)) {
      continue;
    }
    Stmt& piece = pieces.emplace_back(loop);
    piece.body = WithDefinitions(definitions, group);
    start = end;
  }
  return pieces;
}

void Fuse(Stmt& into, Stmt next, const Dependences& dependences) {
  Stmts definitions;
  Stmts rest;
  VariableSet defined;
  Append(into.body, std::move(next.body));
  for (Stmt& stmt : into.body) {
    if (dependences.IsDefinition(stmt)) {
      if (defined.insert(stmt.variable).second) definitions.push_back(stmt);
    } else if (stmt.kind == Kind::kFor && !rest.empty() &&
               rest.back().kind == Kind::kFor &&
               rest.back().loop == stmt.loop) {
      Fuse(rest.back(), std::move(stmt), dependences);
    } else {
      rest.push_back(std::move(stmt));
    }
  }
  into.body = std::move(definitions);
  Append(into.body, std::move(rest));
}

}  // namespace sluice::analyzer
