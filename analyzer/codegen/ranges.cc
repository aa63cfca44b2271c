#include "analyzer/codegen/ranges.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/str_join.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

// How many triangular loops are followed through when bounding one value.
constexpr int kMaxSubstitutions = 3;

std::string Literal(int64_t value) { return CExpr(Integer(Type::kI64, value)); }

std::string RangeOf(const std::string& lo, const std::string& hi) {
  return StrCat("(sl_range){", lo, ", ", hi, "}");
}

}  // namespace

RangeWriter::RangeWriter(const Region& region, GlobalNamer globals,
                         CodeWriter& out)
    : region_(region),
      globals_(std::move(globals)),
      out_(out),
      writes_pointers_(region.MayWritePointers()) {
  out_.Line("sl_guard g = {0};");
}

std::string RangeWriter::Define(const char* type, const std::string& text) {
  const auto [entry, is_new] =
      defined_.emplace(text, StrCat("g", defined_.size()));
  if (is_new) out_.Line("const ", type, " ", entry->second, " = ", text, ";");
  return entry->second;
}

std::string RangeWriter::Text(const ExprPtr& expr) {
  const Speller spell = [&](const Expr& part) -> std::optional<std::string> {
    if (part.variable == nullptr) return SpellSafeDivision(part, spell);
    if (part.variable->storage == Storage::kGlobalObject)
      return globals_(part.variable);
    const int symbol = region_.SymbolOf(part.variable);
    if (symbol < 0) {
      captures_.insert(part.variable);
    } else if (region_.symbols[symbol].kind == Symbol::Kind::kParameter) {
      WriteParameter(symbol);
    }
    return std::nullopt;
  };
  return CExpr(expr, spell);
}

std::string RangeWriter::AllPositive(const std::vector<Polynomial>& values) {
  std::string all = "1";
  for (const Polynomial& value : values) {
    absl::StrAppend(&all, " && ", Value(value), " > 0");
  }
  return all;
}

void RangeWriter::WriteTest(const Obligation& obligation) {
  const std::string range = Range(obligation.value);
  out_.Line("g.failed |= ", range, ".lo < ", Literal(obligation.least), " || ",
            range, ".hi > ", Literal(obligation.most), ";");
}

void RangeWriter::WriteChecks(size_t count) {
  while (checks_written_ < count) WriteTest(region_.checks[checks_written_++]);
}

void RangeWriter::WriteParameter(int index) {
  if (!parameters_.insert(index).second) return;
  const Symbol& symbol = region_.symbols[index];
  const std::string name = CName(symbol.expr->variable);
  const ExprPtr& definition = symbol.definition;
  if (definition->kind != Expr::Kind::kLoad) {
    const std::string value = Text(definition);
    out_.Line(CType(definition->type), " const ", name, " = ", value, ";");
    return;
  }
  WriteChecks(symbol.checks);
  const ExprPtr& place = definition->args[0];
  const std::string address = Text(place);
  const int base = region_.SymbolOf(place->variable);
  // Until the guard has passed, an earlier load may have given a stale pointer.
  std::string is_sure = symbol.is_certain && !writes_pointers_
                            ? "!g.failed && " + AllPositive(symbol.needs)
                            : "0";
  if (base >= 0 && region_.symbols[base].object != nullptr) is_sure = "1";
  const int size = SizeOf(definition->type);
  out_.Line(CType(definition->type), " ", name, ";");
  out_.Line("sl_read(&g, &", name, ", ", address, ", ", size, ", ", is_sure,
            ");");
  inputs_.push_back(
      Define("sl_range", RangeOf(StrCat("(long)", address),
                                 StrCat("(long)", address, " + ", size - 1))));
}

std::string RangeWriter::Value(const Polynomial& value) {
  std::string sum;
  for (const auto& [monomial, coefficient] : value.terms()) {
    std::string term =
        coefficient == 1 && !monomial.empty() ? "" : Literal(coefficient);
    for (const int symbol : monomial) {
      const std::string factor =
          Text(Cast(Type::kI64, region_.symbols[symbol].expr));
      term =
          term.empty()
              ? factor
              : Define("long", StrCat("sl_mul(&g, ", term, ", ", factor, ")"));
    }
    sum = sum.empty()
              ? term
              : Define("long", StrCat("sl_add(&g, ", sum, ", ", term, ")"));
  }
  return sum.empty() ? "0L" : sum;
}

std::string RangeWriter::Hull(const std::vector<std::string>& ranges) {
  std::string hull;
  for (const std::string& range : std::set(ranges.begin(), ranges.end())) {
    hull = hull.empty()
               ? range
               : Define("sl_range", StrCat("sl_hull(", hull, ", ", range, ")"));
  }
  return hull;
}

std::string RangeWriter::BoxRange(const Polynomial& value) {
  std::map<Monomial, Polynomial> by_index;
  for (const auto& [monomial, coefficient] : value.terms()) {
    Monomial index;
    Monomial factor;
    for (const int symbol : monomial) {
      const bool is_fixed =
          region_.symbols[symbol].kind == Symbol::Kind::kParameter;
      (is_fixed ? factor : index).push_back(symbol);
    }
    by_index[index] = by_index[index] + Polynomial::Term(factor, coefficient);
  }
  const std::string constant = Value(by_index[{}]);
  std::string sum = Define("sl_range", RangeOf(constant, constant));
  for (const auto& [index, factor] : by_index) {
    if (index.empty()) continue;
    std::string range = SymbolRange(index.front());
    for (const int symbol : index | std::views::drop(1)) {
      range = Define("sl_range", StrCat("sl_product(&g, ", range, ", ",
                                        SymbolRange(symbol), ")"));
    }
    sum = Define("sl_range", StrCat("sl_extend(&g, ", sum, ", ", range, ", ",
                                    Value(factor), ")"));
  }
  return sum;
}

// A value that is linear in a counter is extreme at the counter's ends. Putting
// those in keeps i + j below n where j < n - i.
std::string RangeWriter::EndRange(const Polynomial& value, int depth) {
  std::string range = BoxRange(value);
  const std::set<int> symbols = value.Symbols();
  for (const int index : std::views::reverse(symbols)) {
    const Symbol& symbol = region_.symbols[index];
    if (symbol.kind != Symbol::Kind::kCounter || depth == kMaxSubstitutions)
      continue;
    const int loop = *symbol.loops.begin();
    const Loop& info = region_.loops[loop];
    const auto slope = value.Slope(index);
    if (region_.HasInvariantLimits(loop) || info.step != 1 || !slope) continue;
    for (const Polynomial& limit : info.limits) {
      const Polynomial at_end = value.Substitute(index, limit + -1);
      if (!region_.IsBounded(limit) || !at_end.IsTractable() ||
          region_.IsInvariant(limit)) {
        continue;
      }
      std::string low = EndRange(value.Substitute(index, {}), depth + 1);
      std::string high = EndRange(at_end, depth + 1);
      if (slope->AsConstant().value_or(0) < 0) std::swap(low, high);
      const std::string ends = slope->AsConstant()
                                   ? RangeOf(low + ".lo", high + ".hi")
                                   : Hull({low, high});
      range = Define("sl_range", StrCat("sl_meet(", range, ", ", ends, ")"));
    }
    break;
  }
  return range;
}

std::string RangeWriter::Range(const Polynomial& value) {
  return EndRange(value, 0);
}

std::string RangeWriter::SymbolRange(int index) {
  if (symbol_ranges_.contains(index)) return symbol_ranges_.at(index);
  const Symbol& symbol = region_.symbols[index];
  const Type type = symbol.expr->type;
  const auto both = [&](const char* function) {
    const std::string a = Range(symbol.a);
    const std::string b = Range(symbol.b);
    return RangeOf(StrCat(function, "(", a, ".lo, ", b, ".lo)"),
                   StrCat(function, "(", a, ".hi, ", b, ".hi)"));
  };
  std::string text;
  if (!region_.IsBounded(Polynomial::Of(index))) {
    text = RangeOf(Literal(SizeOf(type) == 8 ? MinOf(Type::kI64) : MinOf(type)),
                   Literal(MaxOf(type)));
  } else if (symbol.kind == Symbol::Kind::kCounter) {
    const Loop& loop = region_.loops[*symbol.loops.begin()];
    for (const Polynomial& limit : loop.limits) {
      if (!region_.IsBounded(limit)) continue;
      const std::string most = Range(limit) + ".hi";
      text = text.empty() ? most : StrCat("sl_min(", text, ", ", most, ")");
    }
    text = StrCat("sl_counter(", text, ", ", loop.step, ")");
  } else if (symbol.kind == Symbol::Kind::kQuotient) {
    text = StrCat("sl_quotient(", Range(symbol.a), ", ", Value(symbol.b), ")");
  } else if (symbol.kind == Symbol::Kind::kRemainder) {
    text = StrCat("sl_counter(sl_min(", Value(symbol.b), ", sl_add(&g, ",
                  Range(symbol.a), ".hi, 1)), 1)");
  } else if (symbol.kind == Symbol::Kind::kMinimum) {
    text = both("sl_min");
  } else if (symbol.kind == Symbol::Kind::kMaximum) {
    text = both("sl_max");
  } else if (symbol.kind == Symbol::Kind::kEither) {
    text = Hull({Range(symbol.a), Range(symbol.b)});
  } else if (region_.CanScan(symbol)) {
    text = Scan(symbol);
  } else {
    text = RangeOf(Literal(MinOf(type)), Literal(MaxOf(type)));
  }
  return symbol_ranges_[index] = Define("sl_range", text);
}

// Reads the index data, exactly where the source will, for its least and most.
std::string RangeWriter::Scan(const Symbol& symbol) {
  const Access& source = region_.accesses[symbol.source];
  const std::string bytes = Bytes(source, source.offset);
  inputs_.push_back(bytes);
  std::vector<Polynomial> limits;
  std::vector<std::string> loops;
  std::string obliged;
  Obligations obligations = source.obligations;
  for (const int index : source.loops) {
    const Loop& loop = region_.loops[index];
    limits.insert(limits.end(), loop.limits.begin(), loop.limits.end());
    obligations.insert(loop.obligations.begin(), loop.obligations.end());
    if (!source.offset.Has(loop.counter)) continue;
    const std::string counter =
        CName(region_.symbols[loop.counter].expr->variable);
    loops.push_back(StrCat("for (long ", counter, " = 0; ", counter, " <= ",
                           SymbolRange(loop.counter), ".hi; ++", counter, ")"));
  }
  for (const Obligation& obligation : obligations) {
    // One that rests on this very scan cannot be tested before it.
    const bool is_plain =
        std::ranges::all_of(obligation.value.Symbols(),
                            [&](int s) { return region_.symbols[s].is_pure; });
    const std::string range = is_plain ? Range(obligation.value) : "";
    absl::StrAppend(
        &obliged, " || ",
        is_plain ? StrCat(range, ".lo < ", Literal(obligation.least), " || ",
                          range, ".hi > ", Literal(obligation.most))
                 : "1");
  }
  WriteChecks(source.checks);
  const std::string runs = AllPositive(limits);
  const std::string value =
      Text(Load(source.type,
                Binary(Operator::kAdd, region_.symbols[source.base].expr,
                       region_.ToExpr(source.offset)),
                {}));
  const std::string name = StrCat("scan", symbol.source);
  out_.Line("sl_range ", name, " = {0, 0};");
  out_.Line("g.failed |= 0", obliged, writes_pointers_ ? " || 1;" : ";");
  out_.Open("if (!g.failed && ", runs, ")");
  out_.Line("sl_wait(", bytes, ", 0);");
  out_.Line(name, " = (sl_range){__LONG_MAX__, -__LONG_MAX__};");
  out_.Open(absl::StrJoin(loops, " "));
  out_.Line(name, " = sl_hull(", name, ", (sl_range){", value, ", ", value,
            "});");
  out_.Close();
  out_.Close();
  return name;
}

std::string RangeWriter::Bytes(const Access& access, const Polynomial& offset) {
  const Symbol& base = region_.symbols[access.base];
  const std::string whole = RangeOf("0", Literal(base.bytes - 1));
  std::string offsets = whole;
  if (region_.IsBounded(offset) && region_.IsBounded(access.size)) {
    const std::string first = Range(offset);
    offsets = RangeOf(first + ".lo", StrCat("sl_add(&g, ", first, ".hi, ",
                                            Range(access.size + -1), ".hi)"));
    // No access leaves a declared object.
    const bool is_object = base.definition->kind == Expr::Kind::kAddress;
    if (is_object && base.bytes > 0 && offset == access.offset) {
      offsets = StrCat("sl_meet(", offsets, ", ", whole, ")");
    }
  }
  return Define("sl_range",
                StrCat("sl_bytes(&g, ", Text(base.expr), ", ", offsets, ")"));
}

}  // namespace sluice::analyzer
