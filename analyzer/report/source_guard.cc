#include "analyzer/report/source_guard.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/verdict.h"
#include "analyzer/emit/c_text.h"
#include "analyzer/ir/library.h"
#include "analyzer/report/bounds.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

// The scalar operations that pay for waking a team of threads.
constexpr int64_t kLeastWork = 16384;
constexpr size_t kMostTests = 40;
constexpr char kNameless[] = "its guard needs a value that has no name";

bool MayAlias(Type a, Type b) {
  return SizeOf(a) == 1 || SizeOf(b) == 1 ||
         (SizeOf(a) == SizeOf(b) && IsFloat(a) == IsFloat(b));
}

// The candidates for a bound: the true one is the furthest out of them.
struct ByteRange {
  std::vector<Polynomial> firsts;
  std::vector<Polynomial> lasts;
};

class GuardWriter {
 public:
  GuardWriter(const Dependences& dependences, bool is_cxx, bool types_separate)
      : dependences_(dependences),
        region_(dependences.region()),
        bounder_(region_),
        is_cxx_(is_cxx),
        types_separate_(types_separate) {}

  absl::StatusOr<SourceGuard> Run() {
    if (region_.failure != nullptr)
      return absl::FailedPreconditionError(
          "it asserts on values that it computes");
    if (region_.body.size() != 1 ||
        !region_.HasInvariantLimits(region_.body[0].loop)) {
      return absl::FailedPreconditionError("it is not one counted loop");
    }
    const Loop& root = region_.loops[region_.body[0].loop];
    for (const int index : AccessesIn(region_.body)) {
      const Access& access = region_.accesses[index];
      if (region_.IsPrivate(access)) continue;
      if (!region_.IsParameter(access.base)) {
        return absl::FailedPreconditionError(
            "it goes through pointers that change in it");
      }
      by_base_[access.base].push_back(index);
    }
    for (const Polynomial& limit : root.limits) {
      for (const int symbol : limit.Symbols()) MarkAsBound(symbol);
    }
    TestSize();
    for (const Obligation& check : region_.checks) {
      if (region_.assumptions.contains(check)) {
        Add(StrCat(Spell(check.value), " == ", check.least));
      } else {
        Test(check, false);
      }
    }
    for (const Obligation& obligation : root.obligations)
      Test(obligation, true);
    for (const Obligation& obligation : region_.AccessObligations())
      Test(obligation, false);
    TestLayouts();
    TestOverlaps();
    for (const int symbol : std::set(bounder_.assumed())) {
      if (IsSigned(region_.symbols[symbol].expr->type) ||
          SizeOf(region_.symbols[symbol].expr->type) == 8) {
        RequireAtLeast(Polynomial::Of(symbol), 0);
      }
    }
    if (tests_.size() > kMostTests) Fail("its guard would be too long to read");
    if (!failure_.empty()) return absl::FailedPreconditionError(failure_);
    return SourceGuard{tests_, premises_};
  }

 private:
  void Fail(const std::string& why) {
    if (failure_.empty()) failure_ = why;
  }

  void Add(const std::string& test) {
    if (std::ranges::count(tests_, test) == 0) tests_.push_back(test);
  }

  void MarkAsBound(int symbol) {
    bound_symbols_.insert(symbol);
    Visit(region_.symbols[symbol].definition, [&](const Expr& part) {
      if (const int inner = region_.SymbolOf(part.variable); inner >= 0)
        MarkAsBound(inner);
    });
  }

  // The definition of the parameter that an expression reads, else itself.
  ExprPtr Resolve(const ExprPtr& expr) const {
    const int symbol = expr->kind == Expr::Kind::kVariable
                           ? region_.SymbolOf(expr->variable)
                           : -1;
    return symbol >= 0 && region_.symbols[symbol].definition
               ? region_.symbols[symbol].definition
               : expr;
  }

  // The variable or member at an address, if the source has a name for it.
  std::optional<std::string> Lvalue(const ExprPtr& address) {
    const ExprPtr place = Resolve(address);
    if (place->kind == Expr::Kind::kField) return Member(*place);
    if (place->variable == nullptr) return std::nullopt;
    if (!place->variable->lvalue.empty()) return place->variable->lvalue;
    if (place->kind != Expr::Kind::kAddress) return std::nullopt;
    if (place->variable->name.empty()) Fail(kNameless);
    return place->variable->name;
  }

  std::string Member(const Expr& field) {
    const auto whole = Lvalue(field.args[0]);
    return whole ? StrCat(*whole, ".", field.name)
                 : StrCat(Spell(field.args[0]), "->", field.name);
  }

  std::string Loaded(const ExprPtr& address, Type type) {
    const ExprPtr place = Resolve(address);
    // The IR cannot tell a vector's first member from a pointer. Overloads can.
    if (is_cxx_ && type == Type::kPointer) {
      const bool is_second = place->op == Operator::kAdd &&
                             IsInteger(place->args[1], SizeOf(Type::kPointer));
      if (const auto whole = Lvalue(is_second ? place->args[0] : address)) {
        return StrCat(is_second ? "sluice_end(" : "sluice_data(", *whole, ")");
      }
    }
    const auto lvalue = Lvalue(address);
    // A first element shares its address with its array, which has a size.
    if (!lvalue || (place->variable != nullptr ? place->variable->bytes
                                               : place->bytes) > 0) {
      return StrCat("(*(", CType(type), " *)", Spell(address), ")");
    }
    const std::string own = StrCat("__typeof__(", *lvalue, ")");
    premises_.insert(
        type == Type::kPointer
            ? StrCat("__builtin_types_compatible_p(", own, ", __typeof__(&*",
                     *lvalue, "))")
            : StrCat("sizeof(", own, ") == ", SizeOf(type), " && ((", own,
                     ")-1 < 0) == ", IsSigned(type) || IsFloat(type),
                     " && __builtin_classify_type(+", *lvalue,
                     ") == __builtin_classify_type(+(", CType(type), ")0)"));
    return *lvalue;
  }

  std::string Spell(const ExprPtr& expr) {
    const Speller spell = [&](const Expr& part) -> std::optional<std::string> {
      if (part.kind == Expr::Kind::kField) return "&" + Member(part);
      if (part.kind == Expr::Kind::kLoad)
        return Loaded(part.args[0], part.type);
      if (part.kind == Expr::Kind::kBinary && part.type == Type::kPointer) {
        return StrCat("((char *)", Spell(part.args[0]), " ", COperator(part.op),
                      " ", Spell(part.args[1]), ")");
      }
      if (part.function != nullptr && part.function->is_approximate)
        Fail(kNameless);
      if (part.variable == nullptr) return SpellSafeDivision(part, spell);
      if (const int symbol = region_.SymbolOf(part.variable); symbol >= 0)
        return Parameter(symbol);
      if (part.variable->name.empty()) Fail(kNameless);
      if (!part.variable->lvalue.empty()) return "&" + part.variable->lvalue;
      return (part.kind == Expr::Kind::kAddress ? "&" : "") +
             part.variable->name;
    };
    return CExpr(expr, spell);
  }

  // Memory is read only once the tests so far show that the source reads it
  // too.
  std::string Parameter(int index) {
    const Symbol& symbol = region_.symbols[index];
    if (symbol.definition->kind == Expr::Kind::kLoad &&
        !IsInObject(symbol.definition->args[0]) && !IsBesideBound(symbol)) {
      const bool is_sure =
          symbol.is_certain && symbol.checks == 0 &&
          !region_.MayWritePointers() &&
          std::ranges::all_of(symbol.needs, [&](const Polynomial& need) {
            return region_.IsInvariant(need);
          });
      if (is_sure) {
        for (const Polynomial& need : symbol.needs) RequireAtLeast(need, 1);
      } else {
        Fail("its guard would read '" + symbol.name +
             "' where the loop may not");
      }
    }
    return Spell(symbol.definition);
  }

  bool IsInObject(const ExprPtr& address) const {
    const int base = region_.SymbolOf(address->variable);
    return base >= 0 && region_.symbols[base].object != nullptr;
  }

  // The loop always reads its bound, so all members of that struct can be read.
  bool IsBesideBound(const Symbol& load) const {
    const std::string whole = KeyOf(WholeOf(load.definition->args[0]).first);
    return std::ranges::any_of(bound_symbols_, [&](int other) {
      const ExprPtr& definition = region_.symbols[other].definition;
      return definition->kind == Expr::Kind::kLoad &&
             KeyOf(WholeOf(definition->args[0]).first) == whole;
    });
  }

  // The outermost struct that an address is a member of, and its offset there.
  std::pair<ExprPtr, int64_t> WholeOf(const ExprPtr& address) const {
    const ExprPtr place = Resolve(address);
    if (place->kind != Expr::Kind::kField) return {place, 0};
    const auto [whole, offset] = WholeOf(place->args[0]);
    return {whole, offset + place->integer};
  }

  // As a `long`.
  std::string Spell(const Polynomial& value) {
    std::string text;
    for (const auto& [monomial, coefficient] :
         std::views::reverse(value.terms())) {
      std::vector<std::string> factors;
      const int64_t size = std::abs(coefficient);
      if (monomial.empty() || size != 1)
        factors.push_back(StrCat(size, monomial.empty() ? "" : "L"));
      for (const int symbol : monomial) {
        const Type type = region_.symbols[symbol].expr->type;
        const bool is_alone = value.terms().size() == 1 &&
                              monomial.size() == 1 && coefficient == 1;
        const bool widens =
            type == Type::kU64 || type == Type::kPointer ||
            (factors.empty() && type != Type::kI64 && !is_alone);
        factors.push_back((widens ? "(long)" : "") + Parameter(symbol));
      }
      const char* minus = text.empty() ? "-" : " - ";
      absl::StrAppend(&text,
                      coefficient < 0 ? minus
                      : text.empty()  ? ""
                                      : " + ",
                      absl::StrJoin(factors, " * "));
    }
    return text.empty() ? "0" : text;
  }

  void RequireAtLeast(const Polynomial& value, int64_t least) {
    const int64_t constant = value.CoefficientOf({});
    Polynomial rest = value + -constant;
    if (!rest.IsTractable() ||
        __builtin_sub_overflow(least, constant, &least)) {
      return Fail("its sizes are too large");
    }
    if (rest.terms().empty()) {
      if (least > 0) Fail("its guard could never hold");
      return;
    }
    const auto [entry, is_new] = required_.emplace(rest, least);
    if (!is_new && entry->second >= least) return;
    entry->second = least;
    const bool falls = std::ranges::all_of(
        rest.terms(), [](const auto& term) { return term.second < 0; });
    Add(falls ? StrCat(Spell(rest * -1), " <= ", -least)
              : StrCat(Spell(rest), " >= ", least));
  }

  void TestSize() {
    Polynomial count = Polynomial::Constant(1);
    int64_t least = kLeastWork;
    const std::vector<const Stmt*> chain = HeaviestChain(region_);
    for (const Stmt* loop : chain) {
      const Loop& info = region_.loops[loop->loop];
      // The size is a matter of speed alone, so it assumes nothing.
      const auto bounds = info.limits.empty()
                              ? std::nullopt
                              : Bounder(region_).Of(info.limits.front());
      if (!bounds) continue;
      count = count * bounds->most;
      least *= std::min(info.step, kLeastWork);
    }
    least /= std::max<int64_t>(Weight(chain.back()->body), 1);
    if (!count.AsConstant()) RequireAtLeast(count, std::max<int64_t>(least, 2));
  }

  // A directive changes how its own loop counts even if its condition is false.
  void Test(const Obligation& obligation, bool is_on_counter) {
    if (is_on_counter && obligation.most < MaxOf(Type::kI32))
      return Fail("its counter may wrap around");
    const auto bounds = bounder_.Of(obligation.value);
    if (!bounds)
      return Fail(
          "its subscripts or assertions cannot be tested in one expression");
    if (obligation.least > MinOf(Type::kI64))
      RequireAtLeast(bounds->least, obligation.least);
    if (obligation.most < MaxOf(Type::kI64))
      RequireAtLeast(bounds->most * -1, -obligation.most);
  }

  bool IsNeverNegative(const Polynomial& value) const {
    return std::ranges::all_of(value.terms(), [&](const auto& term) {
      return term.second > 0 &&
             std::ranges::all_of(term.first, [&](int symbol) {
               return bounder_.assumed().contains(symbol);
             });
    });
  }

  // Adds an access's bounds, and drops the candidates that they rule out.
  void Widen(ByteRange& range, const std::optional<Bounds>& bounds) {
    if (!bounds)
      return Fail("what it touches cannot be bounded in one expression");
    const auto add = [&](std::vector<Polynomial>& ends, const Polynomial& end,
                         int sign) {
      if (std::ranges::any_of(ends, [&](const auto& old) {
            return IsNeverNegative((old - end) * sign);
          }))
        return;
      std::erase_if(ends, [&](const auto& old) {
        return IsNeverNegative((end - old) * sign);
      });
      ends.push_back(end);
    };
    add(range.firsts, bounds->least, -1);
    add(range.lasts, bounds->most, 1);
  }

  void TestLayouts() {
    for (const auto& [base, layouts] : dependences_.layouts()) {
      if (layouts.empty() || layouts.back().strides.size() == 1) continue;
      const Layout& layout = layouts.back();
      // Any order of the dimensions will do if the tests pass. This is the
      // likely one.
      std::vector<size_t> order(layout.strides.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](size_t d) {
        return std::pair(layout.strides[d].terms().rbegin()->first.size(), d);
      });
      std::vector<Polynomial> spans = {{}};
      for (const size_t d : order) {
        const Polynomial& stride = layout.strides[d];
        bounder_.Assume(stride);
        if (!IsNeverNegative(stride))
          return Fail("its strides may be negative");
        for (const Polynomial& span :
             d == 0 ? std::vector<Polynomial>() : spans) {
          if (!IsNeverNegative(stride - span + -1))
            RequireAtLeast(stride - span, 1);
        }
        if (d == order.back()) break;
        ByteRange range;
        for (const auto& [access, subscripts] : layout.subscripts) {
          Widen(range, d == 0 ? bounder_.OfBytes(region_.accesses[access],
                                                 subscripts[0])
                              : bounder_.Of(subscripts[d]));
        }
        std::vector<Polynomial> wider;
        for (const Polynomial& span : spans) {
          for (const Polynomial& first : range.firsts) {
            for (const Polynomial& last : range.lasts)
              wider.push_back(span + stride * (last - first));
          }
        }
        if (wider.size() > kMostTests)
          return Fail("its guard would be too long to read");
        spans = std::move(wider);
      }
    }
  }

  ByteRange RangeOf(int base, bool only_writes) {
    const int64_t bytes = region_.symbols[base].bytes;
    if (bytes > 0 &&
        region_.symbols[base].definition->kind == Expr::Kind::kAddress) {
      return {{Polynomial()}, {Polynomial::Constant(bytes - 1)}};
    }
    ByteRange range;
    for (const int index : by_base_.at(base)) {
      const Access& access = region_.accesses[index];
      if (access.writes || !only_writes)
        Widen(range, bounder_.OfBytes(access, access.offset));
    }
    return range;
  }

  void TestApart(const std::string& p, const ByteRange& a, const std::string& q,
                 const ByteRange& b) {
    const auto pieces = [&](const std::string& pointer,
                            const ByteRange& range) {
      std::vector<std::string> texts;
      for (const Polynomial& first : range.firsts) {
        for (const Polynomial& last : range.lasts)
          texts.push_back(
              StrCat(pointer, ", ", Spell(first), ", ", Spell(last + 1)));
      }
      return texts;
    };
    for (const std::string& left : pieces(p, a)) {
      for (const std::string& right : pieces(q, b))
        Add(StrCat("SLUICE_APART(", left, ", ", right, ")"));
    }
  }

  // Whether a store through the base may change a parameter that is in memory.
  bool MayChange(int base, const Symbol& load) const {
    const Symbol& written = region_.symbols[base];
    const ExprPtr& address = load.definition->args[0];
    const auto [whole, offset] = WholeOf(address);
    const auto [written_whole, start] = WholeOf(written.expr);
    if (KeyOf(whole) == KeyOf(written_whole)) {
      return written.bytes == 0 || (offset < start + written.bytes &&
                                    start < offset + SizeOf(load.expr->type));
    }
    const int holder = region_.SymbolOf(address->variable);
    if (holder >= 0 && AreDistinct(written, region_.symbols[holder]))
      return false;
    return !types_separate_ ||
           std::ranges::any_of(by_base_.at(base), [&](int index) {
             return region_.accesses[index].writes &&
                    MayAlias(region_.accesses[index].type, load.expr->type);
           });
  }

  void TestOverlaps() {
    for (const auto& [base, accesses] : by_base_) {
      if (!region_.IsWritten(base)) continue;
      const Symbol& written = region_.symbols[base];
      for (const auto& [other, others] : by_base_) {
        const bool both_write = region_.IsWritten(other);
        if ((both_write && other <= base) ||
            AreDistinct(written, region_.symbols[other]))
          continue;
        TestApart(Parameter(base), RangeOf(base, !both_write), Parameter(other),
                  RangeOf(other, false));
      }
      for (int index = 0; index < static_cast<int>(region_.symbols.size());
           ++index) {
        const Symbol& load = region_.symbols[index];
        if (!load.definition || load.definition->kind != Expr::Kind::kLoad ||
            !MayChange(base, load))
          continue;
        if (bound_symbols_.contains(index))
          return Fail("it may write its own bound, '" + load.name + "'");
        TestApart(Parameter(base), RangeOf(base, true),
                  Spell(load.definition->args[0]),
                  {{Polynomial()},
                   {Polynomial::Constant(SizeOf(load.expr->type) - 1)}});
      }
    }
  }

  const Dependences& dependences_;
  const Region& region_;
  Bounder bounder_;
  const bool is_cxx_;
  const bool types_separate_;
  std::map<int, std::vector<int>> by_base_;
  // The parameters that the outermost loop's count is computed from.
  std::set<int> bound_symbols_;
  std::map<Polynomial, int64_t> required_;
  std::vector<std::string> tests_;
  std::set<std::string> premises_;
  std::string failure_;
};

}  // namespace

bool IsWorthThreads(const Region& region) {
  const std::vector<const Stmt*> chain = HeaviestChain(region);
  return !chain.empty() && (TypicalWork(region, region.body) >= kLeastWork ||
                            std::ranges::any_of(chain, [&](const Stmt* loop) {
                              return !region.ConstantCount(loop->loop);
                            }));
}

absl::StatusOr<SourceGuard> WriteSourceGuard(const Dependences& dependences,
                                             bool is_cxx, bool types_separate) {
  return GuardWriter(dependences, is_cxx, types_separate).Run();
}

}  // namespace sluice::analyzer
