#include "analyzer/transform/invariants.h"

#include <algorithm>
#include <map>
#include <string>

#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

bool IsInvariantIn(const ExprPtr& expr, const VariableSet& changing,
                   const Region& region) {
  return !Reads(expr, changing) && !Any(expr, [&](const Expr& part) {
    return part.access >= 0 &&
           !region.accesses[part.access].is_memory_invariant;
  });
}

// Gives the statements that set variables to those of the loop's invariant
// loads that are sure to be made, and that read none of `changing`.
Stmts HoldInvariantLoads(Stmt& loop, const VariableSet& changing,
                         const Region& region, Program& program) {
  std::map<std::string, ExprPtr> held;
  Stmts loads;
  const std::function<void(const ExprPtr&)> find = [&](const ExprPtr& expr) {
    if (expr->access >= 0 && IsInvariantIn(expr, changing, region)) {
      ExprPtr& value = held[KeyOf(expr)];
      if (value) return;
      loads.push_back(Assign(program.AddTemporary(expr->type, "fixed"), expr));
      value = Read(loads.back().variable);
      return;
    }
    for (const ExprPtr& arg : expr->args) {
      find(arg);
      if (IsLazy(*expr)) break;
    }
  };
  for (const Stmt& stmt : loop.body)
    std::ranges::for_each(Operands(stmt), find);
  if (held.empty()) return loads;
  ReplaceExprs(loop.body, [&](const Expr& part) -> ExprPtr {
    if (part.access < 0) return nullptr;
    const auto found = held.find(KeyOf(Share(part)));
    return found == held.end() ? nullptr : found->second;
  });
  return loads;
}

}  // namespace

Stmts HoistInvariantLoads(Stmt& loop, const Region& region, Program& program) {
  return HoldInvariantLoads(loop, Assigned(Only(loop)), region, program);
}

void HoldRepeatedLoads(Stmt& loop, const Region& region, Program& program) {
  const Stmts loads =
      HoldInvariantLoads(loop, Assigned(loop.body), region, program);
  loop.body.insert(loop.body.begin(), loads.begin(), loads.end());
}

bool IsFixedPlace(const Stmt& store, StmtSpan nest, const Region& region) {
  const Access& target = region.accesses[store.access];
  return IsInvariantIn(store.address, Assigned(nest), region) &&
         std::ranges::all_of(AccessesIn(nest), [&](int index) {
           const Access& other = region.accesses[index];
           return other.base != target.base || other.is_memory_invariant ||
                  (other.row == target.row && other.offset == target.offset &&
                   other.type == target.type);
         });
}

HeldPlaces HoldPlaces(Stmts& nest,
                      const std::function<bool(const Stmt&)>& is_wanted,
                      const Region& region, Program& program) {
  HeldPlaces held;
  std::map<int, const Variable*> by_base;
  Visit(nest, [&](const Stmt& stmt) {
    if (stmt.kind != Stmt::Kind::kStore) return;
    const Access& target = region.accesses[stmt.access];
    if (by_base.contains(target.base) || !is_wanted(stmt)) return;
    const Variable* sum = by_base[target.base] =
        program.AddTemporary(target.type, "sum");
    held.loads.push_back(
        Assign(sum, Load(target.type, stmt.address, {}, stmt.access)));
    held.stores.emplace_back(stmt).value = Read(sum);
  });
  const auto holder = [&](int index) -> const Variable* {
    if (index < 0 || region.accesses[index].is_memory_invariant) return nullptr;
    const auto found = by_base.find(region.accesses[index].base);
    return found == by_base.end() ? nullptr : found->second;
  };
  Edit(nest, [&](Stmt& stmt) {
    if (const Variable* sum = holder(stmt.access))
      stmt = Assign(sum, stmt.value);
  });
  ReplaceExprs(nest, [&](const Expr& part) {
    const Variable* sum = holder(part.access);
    return sum != nullptr ? Read(sum) : nullptr;
  });
  return held;
}

HeldPlaces HoldRareStores(Stmts& nest, const std::set<int>& sure,
                          const Region& region, Program& program) {
  std::set<int> bases;
  Visit(nest, [&](const Stmt& branch) {
    if (branch.kind != Stmt::Kind::kIf) return;
    Visit(Only(branch), [&](const Stmt& store) {
      if (store.kind == Stmt::Kind::kStore && IsFixedPlace(store, nest, region))
        bases.insert(region.accesses[store.access].base);
    });
  });
  HeldPlaces all;
  for (const int base : bases) {
    const auto reads = [&](int index) {
      const Access& access = region.accesses[index];
      return access.base == base && !access.writes &&
             !access.is_memory_invariant;
    };
    const auto stores = [&](const Stmt& stmt) {
      return stmt.kind == Stmt::Kind::kStore &&
             region.accesses[stmt.access].base == base;
    };
    const bool is_read = std::ranges::any_of(AccessesIn(nest), reads);
    if (is_read && std::ranges::none_of(sure, reads)) continue;
    const Variable* is_set = program.AddTemporary(Type::kI32, "is_set");
    ReplaceStmts(nest, [&](Stmt stmt) {
      Stmts out = ListOf(std::move(stmt));
      if (stores(out[0])) out.push_back(Assign(is_set, Integer(Type::kI32, 1)));
      return out;
    });
    HeldPlaces held = HoldPlaces(nest, stores, region, program);
    if (!is_read) held.loads[0].value = Zero(held.loads[0].variable->type);
    Append(all.loads, {held.loads[0], Assign(is_set, Zero(Type::kI32))});
    all.stores.push_back(If(Read(is_set), std::move(held.stores)));
  }
  return all;
}

}  // namespace sluice::analyzer
