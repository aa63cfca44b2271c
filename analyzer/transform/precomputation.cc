#include "analyzer/transform/precomputation.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using StmtSet = std::set<const Stmt*>;

bool IsInteger(Type type) { return !IsFloat(type) && type != Type::kPointer; }

const Stmts& BodyOf(const Region& region) { return region.body.back().body; }

// Whether no write of the loop's reaches the load's place before it does.
bool ComesFirst(Dependences& dependences, const std::set<int>& all, int load) {
  const Region& region = dependences.region();
  const Access& read = region.accesses[load];
  if (read.base < 0 || region.IsPrivate(read)) return false;
  for (const int index : all) {
    const Access& other = region.accesses[index];
    if (other.base != read.base) continue;
    if (!region.IsMemoryInvariant(other.offset)) return false;
    if (!other.writes) continue;
    if (index < load) return false;
    for (const int loop : read.loops) {
      if (std::ranges::count(other.loops, loop) > 0 &&
          !dependences
               .Conflicts({index}, {load}, loop, region.loops[loop].outer)
               .empty()) {
        return false;
      }
    }
  }
  return true;
}

// Spreads `unknown` to what depends on it, through values and through control.
class Spreader {
 public:
  explicit Spreader(Precomputation& precomputed) : precomputed_(precomputed) {}

  // Gives the loads whose addresses, and whether they happen, are known.
  std::set<int> Run(const Stmts& body) {
    size_t count = 0;
    do {
      count = precomputed_.unknown.size();
      reached_.clear();
      Walk(body, true);
    } while (precomputed_.unknown.size() != count);
    return reached_;
  }

 private:
  bool KnowsOperands(const Stmt& stmt) const {
    return std::ranges::all_of(Operands(stmt), [&](const ExprPtr& e) {
      return precomputed_.Knows(e);
    });
  }

  bool KnowsBreaks(const Stmts& stmts) const {
    return std::ranges::all_of(stmts, [&](const Stmt& stmt) {
      return stmt.kind != Kind::kIf || !Jumps(Only(stmt), Kind::kBreak) ||
             (KnowsOperands(stmt) && KnowsBreaks(stmt.body) &&
              KnowsBreaks(stmt.other));
    });
  }

  void Reach(const ExprPtr& expr) {
    if (expr->access >= 0 && precomputed_.Knows(expr->args[0]))
      reached_.insert(expr->access);
    for (const ExprPtr& arg : expr->args) {
      Reach(arg);
      if (IsLazy(*expr) && !precomputed_.Knows(expr->args[0])) break;
    }
  }

  void Walk(const Stmts& stmts, bool is_known) {
    for (const Stmt& stmt : stmts) {
      const bool inside =
          is_known && KnowsOperands(stmt) &&
          (!IsLoop(stmt) || (KnowsBreaks(stmt.head) && KnowsBreaks(stmt.body)));
      if (stmt.kind == Kind::kLoop ? inside : is_known) {
        for (const ExprPtr& operand : Operands(stmt)) Reach(operand);
      }
      if (stmt.kind == Kind::kAssign && !inside)
        precomputed_.unknown.insert(stmt.variable);
      for (const Stmts* part : {&stmt.head, &stmt.body, &stmt.other})
        Walk(*part, inside);
    }
  }

  Precomputation& precomputed_;
  std::set<int> reached_;
};

bool Mark(const Region& region, const Stmts& stmts, bool keeps_breaks,
          VariableSet& wanted, StmtSet& slice) {
  const auto is_wanted = [&](const Stmt& stmt) {
    return stmt.kind == Kind::kAssign && wanted.contains(stmt.variable);
  };
  bool any = false;
  for (const Stmt& stmt : stmts) {
    if (IsLoop(stmt) && !Any(Only(stmt), is_wanted)) continue;
    bool keeps = stmt.kind == Kind::kBreak ? keeps_breaks : is_wanted(stmt);
    for (const Stmts* part : {&stmt.head, &stmt.body, &stmt.other})
      keeps |= Mark(region, *part, keeps_breaks || IsLoop(stmt), wanted, slice);
    if (!keeps) continue;
    any = true;
    slice.insert(&stmt);
    for (const ExprPtr& operand : Operands(stmt)) {
      for (const Variable* variable : Mentioned(operand)) {
        if (region.SymbolOf(variable) < 0) wanted.insert(variable);
      }
    }
  }
  return any;
}

Stmts Copy(const Stmts& stmts, const StmtSet& slice) {
  Stmts out;
  for (const Stmt& stmt : stmts) {
    if (!slice.contains(&stmt)) continue;
    Stmt& copy = out.emplace_back(stmt);
    copy.head = Copy(stmt.head, slice);
    copy.body = Copy(stmt.body, slice);
    copy.other = Copy(stmt.other, slice);
  }
  return out;
}

// The bases through which the loop touches only fixed integers of one type.
std::set<int> FixedBases(const Region& region) {
  std::map<int, Type> types;
  std::set<int> others;
  for (const int index : AccessesIn(region.body)) {
    const Access& access = region.accesses[index];
    if (access.base < 0 || access.is_memory_invariant) continue;
    const auto offset = access.offset.AsConstant();
    const int size = SizeOf(access.type);
    if (types.emplace(access.base, access.type).first->second != access.type ||
        !IsInteger(access.type) || size < 4 || !offset || *offset % size != 0 ||
        !region.IsParameter(access.base)) {
      others.insert(access.base);
    }
  }
  std::set<int> bases;
  for (const auto& [base, type] : types) {
    if (region.IsWritten(base) && !others.contains(base)) bases.insert(base);
  }
  return bases;
}

struct Promoted {
  int base = -1;
  ExprPtr address;
};
using Promotions = std::map<const Variable*, Promoted, ById>;

Promotions Promote(const std::set<int>& bases, Region& region,
                   Program& program) {
  Promotions promotions;
  std::map<std::pair<int, Polynomial>, const Variable*> variables;
  const auto variable_for = [&](int index,
                                const ExprPtr& address) -> const Variable* {
    if (index < 0) return nullptr;
    const Access& access = region.accesses[index];
    if (access.is_memory_invariant || !bases.contains(access.base))
      return nullptr;
    const Variable*& variable = variables[{access.base, access.offset}];
    if (variable == nullptr) {
      variable = program.AddTemporary(access.type, region.NameOf(access));
      promotions[variable] = {access.base, address};
    }
    return variable;
  };
  Stmts& body = region.body.back().body;
  ReplaceExprs(body, [&](const Expr& expr) -> ExprPtr {
    const Variable* variable =
        expr.access < 0 ? nullptr : variable_for(expr.access, expr.args[0]);
    return variable == nullptr ? nullptr : Read(variable);
  });
  Edit(body, [&](Stmt& stmt) {
    const Variable* variable = variable_for(stmt.access, stmt.address);
    if (variable == nullptr) return;
    const ExprPtr value = std::exchange(stmt.value, Read(variable));
    region.deferred.push_back(stmt);
    stmt = Assign(variable, value, stmt.location);
  });
  return promotions;
}

// Gives the generators, and sets precomputed.unknown.
VariableSet FindGenerators(const Region& region, const Promotions& promotions,
                           Precomputation& precomputed) {
  VariableSet carried = CarriedVariables(region);
  for (const auto& [variable, place] : promotions) carried.insert(variable);
  precomputed.unknown = carried;
  std::erase_if(precomputed.unknown,
                [](auto* v) { return IsInteger(v->type); });
  Spreader(precomputed).Run(BodyOf(region));
  VariableSet wanted = carried;
  std::erase_if(wanted, [&](const Variable* variable) {
    return precomputed.unknown.contains(variable) ||
           !IsReadByOthers(region, variable, carried);
  });
  SliceFor(region, wanted);
  std::erase_if(wanted, [&](auto* v) { return !carried.contains(v); });
  return wanted;
}

void MarkForSurvey(const Polynomial& value, const Precomputation& precomputed,
                   const VariableSet& assigned, Region& region,
                   VariableSet& surveyed) {
  for (const int index : value.Symbols()) {
    Symbol& symbol = region.symbols[index];
    const bool has_parts = symbol.kind != Symbol::Kind::kUnknown &&
                           symbol.kind != Symbol::Kind::kLoaded;
    if (has_parts ? region.IsBounded(Polynomial::Of(index))
                  : symbol.is_memory_invariant)
      continue;
    const Variable* variable = symbol.expr->variable;
    if (!symbol.is_memory_invariant && variable != nullptr &&
        assigned.contains(variable) && IsInteger(variable->type) &&
        !precomputed.unknown.contains(variable)) {
      symbol.kind = Symbol::Kind::kUnknown;
      symbol.a = symbol.b = {};
      symbol.is_surveyed = true;
      surveyed.insert(variable);
    }
    for (const Polynomial& part : {symbol.a, symbol.b})
      MarkForSurvey(part, precomputed, assigned, region, surveyed);
  }
}

// By the types alone, as a valid program's stores may.
bool MayBeStored(const Region& region, Type type) {
  return Any(region.body, [&](const Stmt& stmt) {
    if (!stmt.address || region.IsPrivate(region.accesses[stmt.access]))
      return false;
    if (stmt.size) return true;
    const Type stored = stmt.value->type;
    return SizeOf(type) == 1 || SizeOf(stored) == 1 || stored == type ||
           (IsInteger(stored) && IsInteger(type) &&
            SizeOf(stored) == SizeOf(type));
  });
}

void FindSureLoads(const Region& region, Precomputation& precomputed) {
  Precomputation trusted = {.loads = precomputed.loads,
                            .unknown = precomputed.unknown};
  std::erase_if(trusted.loads, [&](int index) {
    return MayBeStored(region, region.accesses[index].type);
  });
  for (const Generator& generator : precomputed.generators) {
    if (generator.address && MayBeStored(region, generator.variable->type))
      trusted.unknown.insert(generator.variable);
  }
  precomputed.sure_loads = Spreader(trusted).Run(precomputed.survey);
  const auto is_untested = [&](const Obligation& obligation) {
    return region.NeedsSurvey(obligation.value);
  };
  std::erase_if(precomputed.sure_loads, [&](int index) {
    const Access& access = region.accesses[index];
    return std::ranges::any_of(access.obligations, is_untested) ||
           std::ranges::any_of(access.loops, [&](int loop) {
             return std::ranges::any_of(region.loops[loop].obligations,
                                        is_untested);
           });
  });
}

}  // namespace

bool Precomputation::Knows(const ExprPtr& expr) const {
  return !Any(expr, [&](const Expr& part) {
    return part.function != nullptr || part.kind == Expr::Kind::kAddress ||
           (part.kind == Expr::Kind::kLoad && !loads.contains(part.access)) ||
           (part.variable != nullptr && unknown.contains(part.variable));
  });
}

VariableSet CarriedVariables(const Region& region) {
  VariableSet carried = Exposed(Only(region.body.back()));
  carried.insert(region.computed_results.begin(),
                 region.computed_results.end());
  std::erase_if(carried, [&](auto* v) { return region.SymbolOf(v) >= 0; });
  return carried;
}

bool IsReadByOthers(const Region& region, const Variable* variable,
                    const VariableSet& carried) {
  return Any(BodyOf(region), [&](const Stmt& stmt) {
    return (stmt.kind != Kind::kAssign || !carried.contains(stmt.variable)) &&
           Reads(stmt, {variable});
  });
}

std::set<const Stmt*> SliceFor(const Region& region, VariableSet& wanted) {
  StmtSet slice;
  size_t count = 0;
  do {
    count = wanted.size();
    Mark(region, BodyOf(region), false, wanted, slice);
  } while (wanted.size() != count);
  return slice;
}

Precomputation Precompute(Dependences& dependences, Region& region,
                          Program& program) {
  Precomputation precomputed;
  const std::set<int> all = AccessesIn(region.body);
  for (const int index : all) {
    const Access& access = region.accesses[index];
    if (access.is_memory_invariant ||
        (!access.writes && IsInteger(access.type) &&
         ComesFirst(dependences, all, index))) {
      precomputed.loads.insert(index);
    }
  }
  // Places that turn out to be no generators stay in memory.
  for (std::set<int> bases = FixedBases(region);;) {
    Region promoted = region;
    const Promotions promotions = Promote(bases, promoted, program);
    const VariableSet found = FindGenerators(promoted, promotions, precomputed);
    const size_t count = bases.size();
    for (const auto& [variable, place] : promotions) {
      if (!found.contains(variable)) bases.erase(place.base);
    }
    if (bases.size() != count) continue;
    region = std::move(promoted);
    for (const Variable* variable : found) {
      precomputed.generators.push_back(
          {variable, promotions.contains(variable)
                         ? promotions.at(variable).address
                         : nullptr});
    }
    break;
  }
  VariableSet surveyed;
  const VariableSet assigned = Assigned(region.body);
  for (const Polynomial& value : region.GuardedValues())
    MarkForSurvey(value, precomputed, assigned, region, surveyed);
  precomputed.survey = Copy(BodyOf(region), SliceFor(region, surveyed));
  FindSureLoads(region, precomputed);
  return precomputed;
}

}  // namespace sluice::analyzer
