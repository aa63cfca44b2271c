// The part of Evaluator that gives values their symbols.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/evaluator.h"

namespace sluice::analyzer {
namespace {

// Whether a guard must read `parameter` before it can evaluate `expr`.
bool Needs(const Region& region, const ExprPtr& expr, int parameter) {
  return Any(expr, [&](const Expr& part) {
    const int index = region.SymbolOf(part.variable);
    if (index < 0 || index == parameter) return index >= 0;
    const Symbol& symbol = region.symbols[index];
    return Needs(region, symbol.definition, parameter) ||
           (symbol.is_certain &&
            std::ranges::any_of(symbol.needs, [&](const Polynomial& need) {
              return Needs(region, region.ToExpr(need), parameter);
            }));
  });
}

}  // namespace

int Evaluator::AddSymbol(Symbol symbol) {
  const int index = static_cast<int>(region_.symbols.size());
  if (symbol.is_pure && symbol.expr->kind == Expr::Kind::kVariable) {
    region_.symbol_of_variable[symbol.expr->variable] = index;
  }
  symbol.is_memory_invariant |= symbol.is_pure;
  region_.symbols.push_back(std::move(symbol));
  return index;
}

void Evaluator::DeclarePrivate(const Variable* object) {
  privates_[object] =
      AddSymbol({.kind = Symbol::Kind::kPrivate,
                 .expr = AddressOf(object),
                 .name = object->name,
                 .loops = {point.loops.begin(), point.loops.end()},
                 .is_pure = true,
                 .object = object,
                 .bytes = object->bytes});
}

int Evaluator::Parameter(const ExprPtr& definition) {
  const auto [entry, is_new] = parameters_.emplace(KeyOf(definition), 0);
  if (!is_new) {
    Symbol& known = region_.symbols[entry->second];
    if (!known.is_certain && IsSurelyReached() &&
        known.checks == region_.checks.size() &&
        std::ranges::none_of(point.needs, [&](const Polynomial& need) {
          return Needs(region_, region_.ToExpr(need), entry->second);
        })) {
      known.is_certain = true;
      known.needs = point.needs;
    }
    return entry->second;
  }
  Symbol symbol = {.kind = Symbol::Kind::kParameter,
                   .name = region_.Describe(definition),
                   .is_pure = true,
                   .definition = definition,
                   .is_certain = IsSurelyReached(),
                   .needs = point.needs,
                   .checks = region_.checks.size()};
  symbol.expr = Read(program_.AddTemporary(definition->type, symbol.name));
  if (definition->kind == Expr::Kind::kAddress) {
    symbol.object = definition->variable;
    symbol.bytes = definition->variable->bytes;
  } else if (definition->kind == Expr::Kind::kField) {
    const int whole = region_.SymbolOf(definition->args[0]->variable);
    if (whole >= 0) symbol.object = region_.symbols[whole].object;
    symbol.bytes = definition->bytes;
  }
  // A key that does not depend on the order in which symbols were made.
  std::string key = KeyOf(Replace(definition, [&](const Expr& part) -> ExprPtr {
    return region_.SymbolOf(part.variable) >= 0 ? Real(Type::kF32, 0) : nullptr;
  }));
  Visit(definition, [&](const Expr& part) {
    const int inner = region_.SymbolOf(part.variable);
    if (inner >= 0)
      absl::StrAppend(&key, std::hash<std::string>()(keys_[inner]));
  });
  entry->second = AddSymbol(std::move(symbol));
  keys_[entry->second] = key;
  return entry->second;
}

ExprPtr Evaluator::Setting(const ExprPtr& definition,
                           std::optional<int8_t> expected) {
  const int parameter = Parameter(definition);
  const bool is_expected = expected && !IsFloat(definition->type) &&
                           definition->type != Type::kPointer;
  if (!is_expected || !assumed_.contains(keys_.at(parameter))) {
    if (is_expected) expected_.insert(parameter);
    return region_.symbols[parameter].expr;
  }
  region_.Assume(Polynomial::Of(parameter), *expected);
  return Integer(definition->type, *expected);
}

std::set<std::string> Evaluator::ExpectedSizes() const {
  if (expected_.empty()) return {};
  std::set<int> sizes;
  for (const Loop& loop : region_.loops) {
    for (const Polynomial& limit : loop.limits)
      sizes.merge(region_.SymbolsUnder(limit));
  }
  const auto is_fixed = [&](int symbol) { return region_.IsParameter(symbol); };
  for (const Access& access : region_.accesses) {
    for (const auto& [index, stride] : access.offset.Collect(is_fixed)) {
      if (!index.empty()) sizes.merge(stride.Symbols());
    }
  }
  std::set<std::string> keys;
  for (std::vector<int> pending(sizes.begin(), sizes.end());
       !pending.empty();) {
    const int symbol = pending.back();
    pending.pop_back();
    if (expected_.contains(symbol)) keys.insert(keys_.at(symbol));
    const ExprPtr& definition = region_.symbols[symbol].definition;
    if (!definition || ReadsMemory(*definition)) continue;
    Visit(definition, [&](const Expr& part) {
      const int inner = region_.SymbolOf(part.variable);
      if (inner >= 0 && sizes.insert(inner).second) pending.push_back(inner);
    });
  }
  return keys;
}

std::string Evaluator::KeyOfBase(int base) const {
  return keys_.contains(base) ? keys_.at(base) : "";
}

bool Evaluator::IsPinned(const Access& access) const {
  if (!keys_.contains(access.base)) return true;
  const auto writes = written_.find(keys_.at(access.base));
  return writes != written_.end() &&
         std::ranges::any_of(writes->second, [&](const Comb& write) {
           return write.Meets(Comb(access));
         });
}

// Whenever all of `point.needs` are positive.
bool Evaluator::IsSurelyReached() const {
  return point.is_certain &&
         std::ranges::all_of(point.needs, [&](const Polynomial& need) {
           return region_.IsInvariant(need);
         });
}

Value Evaluator::Atom(const ExprPtr& rewritten) {
  if (rewritten->kind == Expr::Kind::kInteger &&
      rewritten->type != Type::kPointer &&
      Polynomial::Constant(rewritten->integer).IsTractable())
    return Evaluate(rewritten);
  const int known = rewritten->kind == Expr::Kind::kVariable
                        ? region_.SymbolOf(rewritten->variable)
                        : -1;
  if (known >= 0) return ValueOf(known);
  if (IsInvariant(rewritten)) return ValueOf(Parameter(rewritten));
  const bool is_load =
      rewritten->kind == Expr::Kind::kLoad && rewritten->access >= 0;
  if (is_load) {
    const Access& access = region_.accesses[rewritten->access];
    if (!IsPinned(access) && region_.IsMemoryInvariant(access.offset))
      return InvariantLoad(rewritten);
  }
  Symbol symbol = {
      .kind = is_load ? Symbol::Kind::kLoaded : Symbol::Kind::kUnknown,
      .expr = rewritten,
      .name = region_.Describe(rewritten),
      .loops = {point.loops.begin(), point.loops.end()},
      .source = rewritten->access};
  if (point.out != nullptr) {
    symbol.expr = Read(program_.AddTemporary(rewritten->type));
    point.out->push_back(Assign(symbol.expr->variable, rewritten));
  }
  return ValueOf(AddSymbol(std::move(symbol)));
}

// All reads of one unchanging place share a symbol.
Value Evaluator::InvariantLoad(const ExprPtr& load) {
  Access& access = region_.accesses[load->access];
  const int start = access.row >= 0 ? access.row : access.base;
  const auto [entry, is_new] =
      invariant_loads_.emplace(std::tuple(start, access.offset, load->type), 0);
  if (is_new) {
    Symbol symbol = {.kind = Symbol::Kind::kLoaded,
                     .expr = load,
                     .name = region_.Describe(load),
                     .loops = region_.symbols[start].loops,
                     .is_memory_invariant = true,
                     .source = load->access};
    symbol.loops.merge(region_.LoopsOf(access.offset));
    if (load->type == Type::kPointer) symbol.rows = RowsOf(access, symbol);
    access.symbol = entry->second = AddSymbol(std::move(symbol));
  } else {
    Access& source = region_.accesses[region_.symbols[entry->second].source];
    std::erase_if(source.conditions, [&](const Polynomial& condition) {
      return std::ranges::count(access.conditions, condition) == 0;
    });
    if (!source.is_certain && access.is_certain &&
        access.checks == source.checks) {
      source.is_certain = true;
      source.loops = access.loops;
      source.obligations = access.obligations;
    }
  }
  Value value = ValueOf(entry->second);
  value.obligations = access.obligations;
  return value;
}

// Each pointer member of an array of structs leads to rows of its own.
int Evaluator::RowsOf(const Access& source, const Symbol& row) {
  const Comb comb(source);
  const int64_t member =
      comb.period == 0
          ? comb.start
          : ((comb.start % comb.period) + comb.period) % comb.period;
  const auto [entry, is_new] = rows_.emplace(std::pair(source.base, member), 0);
  if (is_new) {
    entry->second = AddSymbol(
        {.kind = Symbol::Kind::kRows, .expr = row.expr, .name = row.name});
    keys_[entry->second] =
        absl::StrCat(KeyOfBase(source.base), "[", member, "]");
  }
  return entry->second;
}

}  // namespace sluice::analyzer
