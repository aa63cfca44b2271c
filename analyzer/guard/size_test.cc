#include "analyzer/guard/size_test.h"

#include <algorithm>
#include <ranges>

#include "analyzer/analysis/cost.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

// Puts parameters' definitions in their place. Clears `is_safe` if one of them
// cannot be evaluated ahead of the loop without a guard's care, when
// all that is known is that the limits `passed` are positive.
ExprPtr InSourceTerms(const Region& region, const ExprPtr& expr,
                      const std::set<Polynomial>& passed, bool& is_safe) {
  return Replace(expr, [&](const Expr& part) -> ExprPtr {
    const int index = region.SymbolOf(part.variable);
    if (index < 0) return nullptr;
    const Symbol& symbol = region.symbols[index];
    const ExprPtr& definition = symbol.definition;
    const ExprPtr source = InSourceTerms(region, definition, passed, is_safe);
    if (definition->kind == Expr::Kind::kLoad) {
      const bool may_be_stale =
          region.MayWritePointers() && Any(source->args[0], ReadsMemory);
      is_safe &= symbol.is_certain && symbol.checks == 0 && !may_be_stale &&
                 std::ranges::all_of(symbol.needs, [&](const Polynomial& need) {
                   return passed.contains(need);
                 });
    }
    is_safe &=
        !Any(definition, [](const Expr& e) { return e.function != nullptr; });
    return source;
  });
}

}  // namespace

std::string SourceText(const Variable* variable) {
  if (!variable->lvalue.empty()) {
    return StrCat("((char *)__builtin_addressof(", variable->lvalue, "))");
  }
  // A name in a template has other types in other instantiations.
  if (variable->is_cxx) {
    return StrCat("sluice_as<", CType(variable->type), ">(", variable->name,
                  ")");
  }
  if (variable->storage != Storage::kRegister)
    return StrCat("((char *)&", variable->name, ")");
  return StrCat("((", CType(variable->type), ")", variable->name, ")");
}

std::string SizeTest(const Region& region, bool is_inexact,
                     const GlobalNamer& globals) {
  // The heaviest chain of loops stands for the whole.
  std::vector<ExprPtr> counts;
  std::set<Polynomial> passed;
  bool is_safe = true;
  double typical_count = 1;
  for (const Stmt* loop : HeaviestChain(region)) {
    counts.push_back(
        InSourceTerms(region, CountEstimate(region, *loop), passed, is_safe));
    if (region.HasInvariantLimits(loop->loop))
      passed.insert(region.loops[loop->loop].limits.front());
    typical_count *= TypicalCount(region, *loop);
  }
  if (!is_safe) return "1";

  const Speller spell = [&](const Expr& part) -> std::optional<std::string> {
    if (part.kind == Expr::Kind::kLoad) {
      return StrCat(
          "__extension__({ typedef ", CType(part.type),
          " __attribute__((__may_alias__)) sluice_any; *(sluice_any *)",
          CExpr(part.args[0], spell), "; })");
    }
    if (part.variable == nullptr) return SpellSafeDivision(part, spell);
    return part.variable->storage == Storage::kGlobalObject
               ? globals(part.variable)
               : SourceText(part.variable);
  };
  const auto weight =
      static_cast<int64_t>(TypicalWork(region, region.body) / typical_count);
  std::string work = StrCat(std::max<int64_t>(weight, 1), "UL");
  bool inner_loads = false;
  for (const ExprPtr& count : std::views::reverse(counts)) {
    const std::string text = CExpr(count, spell);
    work = StrCat(text, " * ", work);
    // An inner loop's bound may be read only if the outer loop runs.
    if (inner_loads) work = StrCat("(", text, " > 0 ? ", work, " : 0UL)");
    work = StrCat("(", work, ")");
    inner_loads |= Any(count, ReadsMemory);
  }
  if (is_inexact) return inner_loads ? "1" : "sluice_always_worthwhile" + work;
  return StrCat(inner_loads ? "sluice_pending() || " : "", "sluice_worthwhile",
                work);
}

}  // namespace sluice::analyzer
