#include "analyzer/guard/sweep.h"

#include <algorithm>

#include "analyzer/analysis/cost.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

bool IsLoaded(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::kLoaded && symbol.is_memory_invariant;
}

bool NeedsLoad(const Region& region, const Polynomial& value) {
  return std::ranges::any_of(region.SymbolsUnder(value), [&](int part) {
    return IsLoaded(region.symbols[part]);
  });
}

bool StoresOnlyFloats(const Region& region) {
  const auto is_other = [](const Stmt& stmt) {
    return stmt.address && (stmt.size || !IsFloat(stmt.value->type));
  };
  return !Any(region.body, is_other) && !Any(region.deferred, is_other);
}

}  // namespace

Sweep::Domain Sweep::DomainOf(const Region& region, const Polynomial& value,
                              Conditions conditions) {
  Domain domain = {region.LoopsOf(value)};
  for (const int index : value.Symbols()) {
    const Symbol& symbol = region.symbols[index];
    if (IsLoaded(symbol)) {
      std::ranges::copy(region.accesses[symbol.source].conditions,
                        std::back_inserter(conditions));
    } else if (!symbol.is_pure) {
      std::ranges::copy(DomainOf(region, symbol.a).conditions,
                        std::back_inserter(conditions));
    }
  }
  for (const Polynomial& condition : conditions) {
    if (std::ranges::includes(domain.loops, region.LoopsOf(condition)))
      domain.conditions.insert(condition);
  }
  return domain;
}

Sweep::Sweep(RangeWriter& whole, const Domain& domain, int operations,
             CodeWriter& lines, const std::string& is_needless)
    : RangeWriter(whole.region_, nullptr, "", lines), whole_(whole) {
  prefix_ = "s";
  ExprPtr cost = Integer(Type::kI64, operations);
  for (const int loop : domain.loops) {
    Stmt header;
    header.loop = loop;
    cost = Binary(Operator::kMultiply, cost, CountEstimate(region_, header));
  }
  // The work may need a parameter that cannot be read until this sweep is done.
  if (whole.parameters_waiting_ == 0) {
    const std::string price = whole.Text(cost);
    const std::string work = whole.Text(WorkExpr(region_, region_.body));
    whole.out_.Line("if (!", is_needless, " && sl_is_too_dear(", price, ", ",
                    work, ")) ", whole.give_up_);
  }

  out_.Open("do");
  if (is_needless != "0") out_.Line("if (", is_needless, ") break;");
  for (const int loop : domain.loops) {
    const Loop& info = region_.loops[loop];
    std::string limit = "__LONG_MAX__";
    for (const Polynomial& each : info.limits) {
      if (region_.IsBounded(each))
        limit = StrCat("sl_min(", limit, ", ", Range(each), ".hi)");
    }
    const std::string count =
        Define("long", StrCat("sl_count(", limit, ", ", info.step, ")"));
    const std::string counter =
        CName(region_.symbols[info.counter].expr->variable);
    out_.Open("for (long ", counter, " = 0; ", counter, " < ", count,
              " && !g.failed; ++", counter, ")");
    open_.insert(loop);
    ++depth_;
  }
  for (const Polynomial& condition : domain.conditions) {
    const std::string value = Value(condition);
    out_.Line("if (", value, " < 0) continue;");
  }
}

void Sweep::Finish() {
  for (size_t i = 0; i < depth_; ++i) out_.Close();
  out_.Close(" while (0);");
  whole_.out_.Add(out_);
}

bool Sweep::IsFixed(int symbol) const {
  const Symbol& info = region_.symbols[symbol];
  return info.is_memory_invariant && std::ranges::includes(open_, info.loops);
}

bool Sweep::Narrows(const Polynomial& value) const {
  return std::ranges::any_of(region_.SymbolsUnder(value), [&](int index) {
    return IsFixed(index) && !whole_.IsFixed(index);
  });
}

std::string Sweep::Text(const ExprPtr& expr) {
  const Speller spell = [&](const Expr& part) -> std::optional<std::string> {
    if (part.access >= 0) return Loaded(region_.accesses[part.access].symbol);
    if (part.variable != nullptr) return whole_.Text(Read(part.variable));
    return SpellSafeDivision(part, spell);
  };
  return CExpr(expr, spell);
}

std::string Sweep::RangeWhere(const Polynomial& value,
                              const Conditions& conditions) {
  return Narrows(value) ? RangeWriter::RangeWhere(value, conditions)
                        : whole_.RangeWhere(value, conditions);
}

std::string Sweep::SymbolRange(int index) {
  // What is known grows as loops open.
  symbol_ranges_.erase(index);
  return Narrows(Polynomial::Of(index)) ? RangeWriter::SymbolRange(index)
                                        : whole_.SymbolRange(index);
}

std::string Sweep::Inspect(const Polynomial& value) {
  return whole_.Inspect(value);
}

// A C condition under which the source itself reads the symbol at this point.
std::string Sweep::IsSureToBeRead(int index) {
  const Access& source = region_.accesses[region_.symbols[index].source];
  // What must be read first, and can be.
  const auto is_at_hand = [&](const Polynomial& value) {
    return region_.IsBounded(value) &&
           std::ranges::all_of(region_.SymbolsUnder(value), [&](int part) {
             return !IsLoaded(region_.symbols[part]) ||
                    (part < index && IsFixed(part));
           });
  };
  // Until the guard has passed, what was read before may be stale. A deferred
  // assertion may end the loop at any iteration.
  if (!source.is_certain || writes_pointers_ || region_.failure != nullptr ||
      (!region_.IsPure(source.offset) && !StoresOnlyFloats(region_))) {
    return "0";
  }
  std::string sure = "!g.failed";
  Obligations obligations = source.obligations;
  for (const int loop : source.loops) {
    const Loop& info = region_.loops[loop];
    obligations.insert(info.obligations.begin(), info.obligations.end());
    const std::string reached =
        open_.contains(loop) ? Value(Polynomial::Of(info.counter) * info.step)
                             : "0";
    for (const Polynomial& limit : info.limits) {
      if (!is_at_hand(limit)) return "0";
      absl::StrAppend(&sure, " && ", reached, " < ", Range(limit), ".lo");
    }
  }
  for (const Obligation& obligation : obligations) {
    if (!is_at_hand(obligation.value)) return "0";
    (NeedsLoad(region_, obligation.value) ? *this : whole_)
        .WriteTest(obligation);
  }
  whole_.WriteChecks(source.checks);
  return sure;
}

std::string Sweep::Loaded(int index) {
  if (loaded_.contains(index)) return loaded_.at(index);
  const Symbol& symbol = region_.symbols[index];
  const Access& source = region_.accesses[symbol.source];
  const bool is_plain = source.row < 0 && !NeedsLoad(region_, source.offset);
  whole_.out_.Line(
      is_plain
          ? StrCat("sl_wait(", whole_.Bytes(source, source.offset), ", 0);")
          : "sluice_settle();");
  const std::string address = Text(symbol.expr->args[0]);
  const std::string sure = IsSureToBeRead(index);
  const std::string name = StrCat("read", index);
  out_.Line(CType(source.type), " const ", name, " = SL_READ(",
            CType(source.type), ", ", address, ", ", sure, ");");
  return loaded_[index] = name;
}

}  // namespace sluice::analyzer
