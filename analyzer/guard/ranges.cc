#include "analyzer/guard/ranges.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <utility>

#include "analyzer/guard/sweep.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

// How many triangular loops are followed through when bounding one value.
constexpr int kMaxSubstitutions = 3;

std::string Literal(int64_t value) { return CExpr(Integer(Type::kI64, value)); }

std::string RangeOf(const std::string& lo, const std::string& hi) {
  return StrCat("(sl_range){", lo, ", ", hi, "}");
}

bool IsFromMemory(const Region& region, const ExprPtr& expr) {
  return Any(expr, [&](const Expr& part) {
    const int symbol = region.SymbolOf(part.variable);
    return part.kind == Expr::Kind::kLoad ||
           (symbol >= 0 &&
            IsFromMemory(region, region.symbols[symbol].definition));
  });
}

// If one loop takes the access through an array of small structs: the size of
// each, in elements. Else 1.
int64_t PeriodOf(const Access& access, const Region& region) {
  constexpr int64_t kLongest = 1024;
  const std::set<int> loops = region.LoopsOf(access.offset);
  if (loops.size() != 1) return 1;
  const int64_t step =
      std::abs(access.offset.Slope(region.loops[*loops.begin()].counter)
                   .value_or(Polynomial())
                   .AsConstant()
                   .value_or(0));
  return std::clamp<int64_t>(step / SizeOf(access.type), 1, kLongest);
}

}  // namespace

std::string FailIf(const std::string& condition, const std::string& test,
                   const std::string& values) {
  return absl::StrCat("if (", condition, ") sl_fail(&g, ", CString(test), ", ",
                      values, ");");
}

RangeWriter::RangeWriter(const Region& region, GlobalNamer globals,
                         std::string give_up, CodeWriter& out)
    : region_(region),
      globals_(std::move(globals)),
      give_up_(std::move(give_up)),
      out_(out),
      writes_pointers_(region.MayWritePointers()) {}

bool RangeWriter::IsFixed(int symbol) const {
  return region_.IsParameter(symbol);
}

std::string RangeWriter::Define(const char* type, const std::string& text) {
  const auto [entry, is_new] =
      defined_.emplace(text, StrCat(prefix_, defined_.size()));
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
  if (!tested_.insert(obligation).second) return;
  out_.Line(
      FailIf(absl::StrCat(range, ".lo < ", Literal(obligation.least), " || ",
                          range, ".hi > ", Literal(obligation.most)),
             absl::StrCat("'", region_.Describe(obligation.value),
                          "' runs from {0} to {1}, and must stay within ",
                          obligation.least, " and ", obligation.most),
             absl::StrCat(range, ".lo, ", range, ".hi")));
}

void RangeWriter::WriteChecks(size_t count) {
  while (checks_written_ < count) WriteTest(region_.checks[checks_written_++]);
}

void RangeWriter::Provide(int parameter, const std::string& text) {
  const Variable* variable = region_.symbols[parameter].expr->variable;
  parameters_.insert(parameter);
  out_.Line(CType(variable->type), " const ", CName(variable), " = ", text,
            ";");
}

void RangeWriter::WriteParameter(int index) {
  if (!parameters_.insert(index).second) return;
  const Symbol& symbol = region_.symbols[index];
  const std::string name = CName(symbol.expr->variable);
  const ExprPtr& definition = symbol.definition;
  if (definition->kind != Expr::Kind::kLoad) {
    return Provide(index, Text(definition));
  }
  ++parameters_waiting_;
  WriteChecks(symbol.checks);
  --parameters_waiting_;
  const ExprPtr& place = definition->args[0];
  const std::string address = Text(place);
  const int base = region_.SymbolOf(place->variable);
  // Until the guard has passed, an earlier load may have given a stale pointer.
  const bool may_be_stale = writes_pointers_ && IsFromMemory(region_, place);
  std::string is_sure = symbol.is_certain && !may_be_stale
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

Polynomial RangeWriter::PointersIn(const Polynomial& value) const {
  Polynomial pointers;
  for (const int index : value.Symbols()) {
    const Symbol& symbol = region_.symbols[index];
    if (symbol.rows >= 0 && !IsFixed(index) && region_.CanInspect(symbol))
      pointers =
          pointers + Polynomial::Of(index) * value.CoefficientOf({index});
  }
  return pointers;
}

std::string RangeWriter::BoxRange(const Polynomial& value) {
  const Polynomial pointers = PointersIn(value);
  auto by_index = (value - pointers).Collect([&](int s) { return IsFixed(s); });
  const std::string constant = Value(by_index[{}]);
  std::string sum = Define("sl_range", RangeOf(constant, constant));
  if (!pointers.terms().empty()) {
    sum = Define("sl_range",
                 StrCat("sl_sum(&g, ", sum, ", ", Inspect(pointers), ")"));
  }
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
    if (symbol.kind != Symbol::Kind::kCounter || IsFixed(index) ||
        depth == kMaxSubstitutions)
      continue;
    const int loop = *symbol.loops.begin();
    const Loop& info = region_.loops[loop];
    const auto slope = value.Slope(index);
    if (region_.HasInvariantLimits(loop) || info.step != 1 || !slope) continue;
    for (const Polynomial& limit : info.limits) {
      const Polynomial at_end = value.Substitute(index, limit + -1);
      // A limit adds nothing if it is made of none of the value's own parts.
      const bool is_related =
          std::ranges::any_of(limit.Symbols(), [&](int part) {
            return !IsFixed(part) &&
                   (region_.symbols[part].kind == Symbol::Kind::kCounter ||
                    value.Has(part));
          });
      if (!region_.IsBounded(limit) || !at_end.IsTractable() || !is_related) {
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

// A value that is a multiple of a condition plus something else, as a padded
// convolution's subscript is, reaches only as far as the condition lets it.
std::string RangeWriter::RangeWhere(const Polynomial& value,
                                    const Conditions& conditions) {
  std::string range = EndRange(value, 0);
  for (const Polynomial& condition : conditions) {
    if (!region_.IsBounded(condition)) continue;
    for (const int index : condition.Symbols()) {
      const auto unit =
          condition.Slope(index).value_or(Polynomial()).AsConstant();
      const auto slope = value.Slope(index);
      if (IsFixed(index) || !value.Has(index) || !slope ||
          !region_.IsInvariant(*slope) || (unit != 1 && unit != -1)) {
        continue;
      }
      const Polynomial factor = *slope * unit.value_or(0);
      const Polynomial rest = value - factor * condition;
      if (!rest.IsTractable() ||
          std::ranges::any_of(condition.Symbols(), [&](int part) {
            return !IsFixed(part) && rest.Has(part);
          })) {
        continue;
      }
      std::string most = "__LONG_MAX__";
      for (const Polynomial& other : conditions) {
        if (region_.IsInvariant(condition + other))
          most = Value(condition + other);
      }
      const std::string allowed =
          StrCat("sl_meet(", Range(condition), ", ", RangeOf("0", most), ")");
      const std::string others = RangeWhere(rest, conditions);
      return Define("sl_range",
                    StrCat("sl_meet(", range, ", sl_extend(&g, ", others, ", ",
                           allowed, ", ", Value(factor), "))"));
    }
  }
  return range;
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
  } else if (region_.CanInspect(symbol)) {
    text = Inspect(Polynomial::Of(index));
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
  } else {
    text = RangeOf(Literal(MinOf(type)), Literal(MaxOf(type)));
  }
  return symbol_ranges_[index] = Define("sl_range", text);
}

std::string RangeWriter::IsDenseArray(const Polynomial& value) {
  const int index = *value.Symbols().begin();
  const Symbol& symbol = region_.symbols[index];
  if (value != Polynomial::Of(index) || symbol.kind != Symbol::Kind::kLoaded ||
      writes_pointers_ || region_.failure != nullptr || region_.HasAssertions())
    return "0";
  WriteChecks(region_.checks.size());
  const Access& source = region_.accesses[symbol.source];
  const auto is_plain = [&](const Polynomial& part) {
    return region_.IsPure(part) && region_.IsBounded(part);
  };
  Obligations obligations = source.obligations;
  std::vector<Polynomial> limits;
  Polynomial start = source.offset;
  std::vector<const Loop*> moving;
  for (const int loop : source.loops) {
    const Loop& info = region_.loops[loop];
    const auto slope = start.Slope(info.counter);
    if (!region_.HasInvariantLimits(loop) || info.limits.size() != 1 ||
        !slope || !region_.IsInvariant(*slope) ||
        slope->Content() % SizeOf(source.type) != 0)
      return "0";
    obligations.insert(info.obligations.begin(), info.obligations.end());
    limits.push_back(info.limits[0]);
    if (start.Has(info.counter)) moving.push_back(&info);
    start = start.Substitute(info.counter, {});
  }
  if (!source.is_certain || source.row >= 0 || source.type == Type::kPointer ||
      !region_.IsParameter(source.base) || !region_.IsInvariant(start) ||
      !std::ranges::all_of(obligations, is_plain, &Obligation::value))
    return "0";
  for (const Obligation& obligation : obligations) WriteTest(obligation);
  const int64_t period = PeriodOf(source, region_) * SizeOf(source.type);
  std::string bytes = Literal(period);
  for (const Loop* loop : moving) {
    bytes =
        Define("long", StrCat("sl_mul(&g, ", bytes, ", sl_count(",
                              Value(loop->limits[0]), ", ", loop->step, "))"));
  }
  return StrCat(AllPositive(limits), " && sl_length(",
                Bytes(source, source.offset), ") == ", bytes, " - ",
                period - SizeOf(source.type));
}

std::string RangeWriter::Inspect(const Polynomial& value) {
  if (inspected_.contains(value)) return inspected_.at(value);
  // One sweep serves all that will be asked for over the same iterations. With
  // checks, a later value may be safe to read only once an earlier is tested.
  const Sweep::Domain domain = Sweep::DomainOf(region_, value);
  std::set<Polynomial> wanted = {value};
  for (const Polynomial& guarded : region_.checks.empty()
                                       ? region_.GuardedValues()
                                       : std::set<Polynomial>()) {
    wanted.insert(PointersIn(guarded));
    for (const int index : guarded.Symbols()) {
      const Symbol& symbol = region_.symbols[index];
      if (symbol.rows < 0 && region_.CanInspect(symbol))
        wanted.insert(Polynomial::Of(index));
    }
  }
  std::erase_if(wanted, [&](const Polynomial& other) {
    return other.terms().empty() || inspected_.contains(other) ||
           Sweep::DomainOf(region_, other) != domain;
  });

  // Whole arrays are searched in vectors, at a small part of a sweep's cost.
  std::string are_dense;
  for (const Polynomial& each : wanted) {
    const std::string is_dense = IsDenseArray(each);
    are_dense = is_dense == "0" || are_dense == "0"
                    ? "0"
                    : StrCat(are_dense, is_dense, " && ");
  }
  if (are_dense != "0") are_dense = Define("int", are_dense + "!g.failed");

  constexpr int kOperationsPerValue = 8;
  std::map<Polynomial, std::string> names;
  CodeWriter lines = out_.Nested();
  Sweep sweep(*this, domain, kOperationsPerValue, lines, are_dense);
  for (const Polynomial& each : wanted) {
    const std::string name = names[each] = StrCat("seen", sweeps_++);
    const std::string now = sweep.Value(each);
    out_.Line("sl_range ", name, " = SL_NOTHING;");
    lines.Line(name, " = sl_hull(", name, ", ", RangeOf(now, now), ");");
    if (are_dense == "0") continue;
    const Access& source =
        region_.accesses[region_.symbols[*each.Symbols().begin()].source];
    const std::string bytes = Bytes(source, source.offset);
    out_.Line("if (", are_dense, ") ", name, " = sl_range_of_",
              TypeTag(source.type), "(", bytes, ", ", PeriodOf(source, region_),
              ");");
  }
  sweep.Finish();
  for (const auto& [each, name] : names) {
    out_.Line("if (", name, ".lo > ", name, ".hi) ", name,
              " = (sl_range){0, 0};");
  }
  inspected_.merge(names);
  return inspected_.at(value);
}

std::string RangeWriter::Offsets(const Access& access,
                                 const Polynomial& offset) {
  const Symbol& base = region_.symbols[access.base];
  std::string whole = RangeOf("0", Literal(base.bytes - 1));
  if (!region_.IsBounded(offset) || !region_.IsBounded(access.size))
    return whole;
  const std::string first = RangeWhere(offset, access.conditions);
  std::string offsets = RangeOf(
      first + ".lo",
      StrCat("sl_add(&g, ", first, ".hi, ", Range(access.size + -1), ".hi)"));
  // No access leaves a declared object.
  const bool is_object =
      base.definition && base.definition->kind == Expr::Kind::kAddress;
  if (is_object && base.bytes > 0 && offset == access.offset) {
    return StrCat("sl_meet(", offsets, ", ", whole, ")");
  }
  return offsets;
}

std::string RangeWriter::Bytes(const Access& access, const Polynomial& offset) {
  const std::string offsets = Offsets(access, offset);
  return Define("sl_range",
                StrCat("sl_bytes(&g, ", Text(region_.symbols[access.base].expr),
                       ", ", offsets, ")"));
}

}  // namespace sluice::analyzer
