#include "analyzer/analysis/dependence.h"

#include <isl/ctx.h>
#include <isl/options.h>
#include <isl/set.h>

#include <algorithm>
#include <array>
#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

constexpr unsigned kMaxIslOperations = 200000;
// Several thousand ordinary questions. isl's time follows their length.
constexpr size_t kMaxQuestionBytes = 512 << 10;

// Sizes to try where a subscript multiplies or divides by one.
constexpr std::array<int64_t, 3> kTrialSizes = {16, 2, 1000};

// A parameter that is another one over a constant, as n / 2 or n >> 1 is.
struct Fraction {
  int dividend = -1;
  int64_t divisor = 0;
};

std::optional<Fraction> AsFraction(const Region& region, const Symbol& symbol) {
  const ExprPtr& value = symbol.definition;
  if (!value || value->kind != Expr::Kind::kBinary ||
      (value->op != Operator::kDivide && value->op != Operator::kShiftRight) ||
      value->args[0]->kind != Expr::Kind::kVariable ||
      value->args[0]->type != value->type ||
      value->args[1]->kind != Expr::Kind::kInteger) {
    return std::nullopt;
  }
  const int dividend = region.SymbolOf(value->args[0]->variable);
  const int64_t by = value->args[1]->integer;
  const bool shifts = value->op == Operator::kShiftRight;
  if (dividend < 0 || by < 1 || by > (shifts ? 16 : 1 << 16))
    return std::nullopt;
  return Fraction{dividend, shifts ? int64_t{1} << by : by};
}

// The parameters that the program sets freely, and that this one is made from.
std::set<int> InputsOf(const Region& region, int parameter) {
  std::set<int> inputs;
  const ExprPtr& definition = region.symbols[parameter].definition;
  if (definition && definition->kind != Expr::Kind::kLoad) {
    Visit(definition, [&](const Expr& part) {
      const int input = region.SymbolOf(part.variable);
      if (input >= 0 && input != parameter)
        inputs.merge(InputsOf(region, input));
    });
  }
  return inputs.empty() ? std::set{parameter} : inputs;
}

// Whether the symbol's value comes from data, and so may well repeat. One that
// follows from counters and sizes, as i ^ 1 does, may never.
bool ComesFromData(const Region& region, int index) {
  const Symbol& symbol = region.symbols[index];
  if (symbol.kind == Symbol::Kind::kLoaded) return true;
  if (symbol.kind != Symbol::Kind::kUnknown &&
      symbol.kind != Symbol::Kind::kEither)
    return false;
  std::set<const Variable*> seen;
  const std::function<bool(const Expr&)> is_data = [&](const Expr& part) {
    if (part.kind == Expr::Kind::kLoad) return true;
    if (part.kind != Expr::Kind::kVariable ||
        region.SymbolOf(part.variable) >= 0)
      return false;
    // A variable that leads back to itself holds state, as a generator does.
    if (!seen.insert(part.variable).second) return true;
    const bool found = Any(region.body, [&](const Stmt& stmt) {
      return stmt.variable == part.variable && stmt.value &&
             Any(stmt.value, is_data);
    });
    if (!found) seen.erase(part.variable);
    return found;
  };
  return Any(symbol.expr, is_data);
}

// The set of pairs of instances, `a` and `b`, that meet some constraints, in
// isl's notation. A constraint that is not affine is left out, which can only
// add pairs.
//
// With a `trial_size`, the parameters in products have that value. That makes
// the products affine, and can only take pairs away.
class Question {
 public:
  Question(const Region& region, const std::set<int>& same,
           int64_t trial_size = 0)
      : region_(region), same_(same), trial_size_(trial_size) {}

  // Whether every pair in the set is one of the program's. Requires a trial
  // size.
  bool IsExact() const {
    std::set<int> inputs;
    for (const int parameter : parameters_) {
      if (AsFraction(region_, region_.symbols[parameter])) continue;
      for (const int input : InputsOf(region_, parameter)) {
        if (!inputs.insert(input).second) return false;
      }
    }
    return is_exact_;
  }

  // Both accesses happen, and `a` in an earlier iteration of `loop`.
  void Order(const Access& a, const Access& b, int loop) {
    AddDomain(a, 'a');
    AddDomain(b, 'b');
    const Polynomial counter = Polynomial::Of(region_.loops[loop].counter);
    Precede(counter, 'a', counter, 'b');
  }

  void AddDomain(const Access& access, char side) {
    for (const int loop : access.loops) Name(region_.loops[loop].counter, side);
    for (const Polynomial& condition : access.conditions) {
      Require(Text(condition, side), " >= ", "0");
    }
  }

  void Require(const std::optional<std::string>& left, const char* relation,
               const std::optional<std::string>& right) {
    if (left && right) constraints_.push_back(*left + relation + *right);
    is_exact_ &= left && right;
  }

  void Equate(const Polynomial& in_a, const Polynomial& in_b) {
    Require(Text(in_a, 'a'), " = ", Text(in_b, 'b'));
  }

  void Precede(const Polynomial& less, char its_side, const Polynomial& more,
               char side) {
    Require(Text(less, its_side), " < ", Text(more, side));
  }

  std::optional<std::string> Text(const Polynomial& value, char side) {
    std::string text = "0";
    const Polynomial affine = trial_size_ > 0 ? AtTrialSize(value) : value;
    if (trial_size_ > 0 && !affine.IsTractable()) return std::nullopt;
    for (const auto& [monomial, coefficient] : affine.terms()) {
      absl::StrAppend(&text, coefficient < 0 ? " - " : " + ",
                      std::abs(coefficient));
      if (monomial.empty()) continue;
      if (region_.IsInvariant(Polynomial::Term(monomial, 1))) {
        text += "*" + NameProduct(monomial);
      } else if (monomial.size() == 1) {
        text += "*" + Name(monomial.front(), side);
      } else {
        return std::nullopt;
      }
    }
    return text;
  }

  std::string Finish() {
    for (const int quotient : std::set<int>(quotients_))
      OrderQuotients(quotient);
    return absl::StrCat("{[", absl::StrJoin(names_, ","),
                        "]: ", absl::StrJoin(constraints_, " and "), "}");
  }

 private:
  Polynomial AtTrialSize(const Polynomial& value) {
    Polynomial result = value;
    for (const auto& [monomial, coefficient] : value.terms()) {
      for (const int factor : monomial) {
        if (monomial.size() == 1 || !region_.IsParameter(factor)) continue;
        Require(NameProduct({factor}), " = ", absl::StrCat(trial_size_));
        result = result.Substitute(factor, Polynomial::Constant(trial_size_));
      }
    }
    return result;
  }

  std::string NameProduct(const Monomial& parameters) {
    const std::string name = "p" + absl::StrJoin(parameters, "_");
    if (!names_.insert(name).second || parameters.size() > 1) return name;
    parameters_.insert(parameters[0]);
    if (const auto fraction =
            AsFraction(region_, region_.symbols[parameters[0]])) {
      const std::string whole = NameProduct({fraction->dividend});
      constraints_.push_back(absl::StrCat(
          "(0 <= ", whole, " - ", fraction->divisor, "*", name, " < ",
          fraction->divisor, " or (", whole, " < 0 and ", name, " <= 0))"));
    }
    return name;
  }

  // Both instances share the name of a symbol that cannot differ between them.
  std::string Name(int index, char side) {
    const Symbol& symbol = region_.symbols[index];
    const bool is_shared = std::ranges::includes(same_, symbol.loops);
    const std::string name =
        absl::StrCat(std::string(1, is_shared ? 's' : side), index);
    if (!names_.insert(name).second) return name;
    const Polynomial self = Polynomial::Of(index);
    switch (symbol.kind) {
      case Symbol::Kind::kCounter: {
        const Loop& loop = region_.loops[*symbol.loops.begin()];
        Require(name, " >= ", "0");
        for (const Polynomial& limit : loop.limits) {
          Require(Text(self * loop.step, side), " < ", Text(limit, side));
        }
        break;
      }
      case Symbol::Kind::kQuotient:
        if (symbol.IsSignedQuotient()) {
          const Polynomial residue = symbol.Residue(index);
          Precede(residue, side, symbol.b, side);
          Precede(residue * -1, side, symbol.b, side);
          is_exact_ = false;
          break;
        }
        Require(name, " >= ", "0");
        Require(Text(self * symbol.b + Polynomial::Of(symbol.partner), side),
                " = ", Text(symbol.a, side));
        if (!symbol.b.AsConstant()) quotients_.insert(index);
        break;
      case Symbol::Kind::kRemainder:
        Require(name, " >= ", "0");
        Require(name, " < ", Text(symbol.b, side));
        Name(symbol.partner, side);
        break;
      case Symbol::Kind::kMinimum:
      case Symbol::Kind::kMaximum:
        for (const Polynomial* bound : {&symbol.a, &symbol.b}) {
          Require(name, symbol.kind == Symbol::Kind::kMinimum ? " <= " : " >= ",
                  Text(*bound, side));
        }
        if (trial_size_ > 0 && is_exact_) {
          constraints_.push_back(absl::StrCat(
              "(", name, " = ", Text(symbol.a, side).value_or(name), " or ",
              name, " = ", Text(symbol.b, side).value_or(name), ")"));
        }
        break;
      default:
        is_exact_ &= trial_size_ > 0 && ComesFromData(region_, index);
        break;
    }
    return name;
  }

  // Whatever the divisor, dividends are ordered as their (quotient, remainder).
  void OrderQuotients(int quotient) {
    const Symbol& symbol = region_.symbols[quotient];
    const auto a = Text(symbol.a, 'a');
    const auto b = Text(symbol.a, 'b');
    if (!a || !b) return;
    const auto q = [&](const char* relation) {
      return Name(quotient, 'a') + relation + Name(quotient, 'b');
    };
    const auto r = [&](const char* relation) {
      return Name(symbol.partner, 'a') + relation + Name(symbol.partner, 'b');
    };
    const std::string order =
        absl::StrCat("((", *a, " < ", *b, " and ", q(" < "), ") or (", *a,
                     " > ", *b, " and ", q(" > "), ") or (", q(" = "), " and ",
                     *a, " - (", *b, ") = ", r(" - "), "))");
    constraints_.push_back(order);
  }

  const Region& region_;
  const std::set<int>& same_;
  const int64_t trial_size_;
  bool is_exact_ = true;
  std::set<int> parameters_;
  std::set<std::string> names_;
  std::set<int> quotients_;
  std::vector<std::string> constraints_;
};

// Whether the two accesses' subscripts show at a glance that different
// iterations of `loop` are apart, which saves asking isl in the usual case.
bool IsPlainlyApart(const Region& region, const Layout& layout, int first,
                    int second, int loop, const std::set<int>& same) {
  const int counter = region.loops[loop].counter;
  for (size_t d = 0; d < layout.strides.size(); ++d) {
    const Polynomial& subscript = layout.subscripts.at(first)[d];
    if (subscript != layout.subscripts.at(second)[d]) continue;
    const int64_t step = std::abs(subscript.Slope(counter)
                                      .value_or(Polynomial())
                                      .AsConstant()
                                      .value_or(0));
    const auto clears = [&](int access) {
      return step >=
             (d > 0 ? 1
                    : region.accesses[access].size.AsConstant().value_or(step +
                                                                         1));
    };
    if (step > 0 && clears(first) && clears(second) &&
        std::ranges::all_of(subscript.Symbols(), [&](int symbol) {
          return symbol == counter ||
                 std::ranges::includes(same, region.symbols[symbol].loops);
        })) {
      return true;
    }
  }
  return false;
}

}  // namespace

Dependences::Dependences(const Region& region)
    : region_(region), context_(nullptr, isl_ctx_free) {
  std::map<int, std::vector<int>> by_base;
  for (const int access : AccessesIn(region.body)) {
    const int base = region.accesses[access].base;
    if (base >= 0 && !region.accesses[access].is_memory_invariant)
      by_base[base].push_back(access);
  }
  for (const auto& [base, accesses] : by_base) {
    layouts_[base] = FindLayouts(region, accesses);
  }
  FindPrivateVariables();
}

void Dependences::FindPrivateVariables() {
  using Counts = std::map<const Variable*, int>;
  const auto count = [](StmtSpan stmts) {
    Counts counts;
    Visit(stmts, [&](const Stmt& stmt) { ++counts[stmt.variable]; });
    VisitExprs(stmts, [&](const Expr& expr) { ++counts[expr.variable]; });
    return counts;
  };
  Counts everywhere = count(region_.body);
  for (const Variable* result : region_.computed_results) ++everywhere[result];
  Counts assignments;
  Visit(region_.body, [&](const Stmt& stmt) { ++assignments[stmt.variable]; });

  Visit(region_.body, [&](const Stmt& loop) {
    if (loop.kind != Stmt::Kind::kFor) return;
    const VariableSet exposed = Exposed(loop.body);
    Counts inside = count(loop.body);
    for (const Variable* variable : Assigned(loop.body)) {
      if (inside[variable] == everywhere[variable] &&
          !exposed.contains(variable)) {
        private_in_[variable].insert(loop.loop);
      }
    }
    for (const Stmt& stmt : loop.body) {
      if (stmt.kind != Stmt::Kind::kAssign || assignments[stmt.variable] != 1 ||
          !IsPrivate(stmt.variable, loop.loop)) {
        continue;
      }
      const bool is_variant = Any(stmt.value, [&](const Expr& part) {
        if (part.access >= 0)
          return !region_.accesses[part.access].is_memory_invariant;
        if (part.function != nullptr) return IsLibraryCall(part);
        return part.variable != nullptr &&
               region_.SymbolOf(part.variable) < 0 &&
               !definitions_.contains(part.variable);
      });
      if (!is_variant) definitions_.insert(stmt.variable);
    }
  });
}

bool Dependences::IsPrivate(const Variable* variable, int loop) const {
  const auto found = private_in_.find(variable);
  return region_.SymbolOf(variable) >= 0 ||
         (found != private_in_.end() && found->second.contains(loop));
}

bool Dependences::IsDefinition(const Stmt& stmt) const {
  return stmt.kind == Stmt::Kind::kAssign &&
         definitions_.contains(stmt.variable);
}

std::vector<Conflict> Dependences::Conflicts(const std::set<int>& earlier,
                                             const std::set<int>& later,
                                             int loop,
                                             const std::vector<int>& same,
                                             size_t limit) {
  std::vector<Conflict> conflicts;
  if (region_.loops[loop].is_listed || region_.loops[loop].is_known_free)
    return conflicts;
  for (const int first : earlier) {
    for (const int second : later) {
      if (!MayConflict(first, second, loop, {same.begin(), same.end()}))
        continue;
      conflicts.push_back({first, second});
      if (conflicts.size() == limit) return conflicts;
    }
  }
  return conflicts;
}

bool Dependences::IsProven(const Conflict& conflict, int loop) {
  const Access& a = region_.accesses[conflict.first];
  const Access& b = region_.accesses[conflict.second];
  const std::vector<Polynomial> left_path = region_.PathOf(a);
  const std::vector<Polynomial> right_path = region_.PathOf(b);
  const std::set<int> none;
  return std::ranges::any_of(kTrialSizes, [&](int64_t size) {
    Question question(region_, none, size);
    question.Order(a, b, loop);
    question.Precede(a.offset, 'a', b.offset + b.size, 'b');
    question.Precede(b.offset, 'b', a.offset + a.size, 'a');
    for (size_t d = 0; d < std::min(left_path.size(), right_path.size()); ++d)
      question.Equate(left_path[d], right_path[d]);
    const std::string pairs = question.Finish();
    return question.IsExact() && !IsEmpty(pairs) && !gave_up_;
  });
}

bool Dependences::Advances(const std::set<int>& accesses, int loop,
                           const Polynomial& front) {
  const std::vector<int>& outer = region_.loops[loop].outer;
  return std::ranges::all_of(accesses, [&](int first) {
    return std::ranges::none_of(accesses, [&](int second) {
      return MayConflict(first, second, loop, {outer.begin(), outer.end()},
                         &front, " >= ");
    });
  });
}

bool Dependences::Keeps(const std::set<int>& accesses, int loop,
                        const Polynomial& value) {
  return std::ranges::all_of(accesses, [&](int first) {
    return std::ranges::none_of(accesses, [&](int second) {
      return MayConflict(first, second, loop, {}, &value, " != ");
    });
  });
}

// With `value`, only conflicts count where it stands in `relation` to itself.
bool Dependences::MayConflict(int first, int second, int loop,
                              std::set<int> same, const Polynomial* value,
                              const char* relation) {
  const Access& a = region_.accesses[first];
  const Access& b = region_.accesses[second];
  if ((!a.writes && !b.writes) || a.base != b.base || a.is_memory_invariant ||
      b.is_memory_invariant)
    return false;
  if (a.base < 0) return true;
  // Each iteration of the loops around a declaration has an object of its own.
  const Symbol& base = region_.symbols[a.base];
  if (base.kind == Symbol::Kind::kPrivate) {
    if (base.loops.contains(loop)) return false;
    same.insert(base.loops.begin(), base.loops.end());
  }
  const auto is_inside = [&](const Access& access) {
    return std::ranges::find(access.loops, loop) != access.loops.end();
  };
  const std::vector<Layout>& layouts = layouts_.at(a.base);
  if (layouts.empty() || !is_inside(a) || !is_inside(b)) return true;

  const std::vector<Polynomial> left_path = region_.PathOf(a);
  const std::vector<Polynomial> right_path = region_.PathOf(b);
  return std::ranges::any_of(layouts, [&](const Layout& layout) {
    if (IsPlainlyApart(region_, layout, first, second, loop, same))
      return false;
    Question question(region_, same);
    question.Order(a, b, loop);
    if (value != nullptr) {
      question.Require(question.Text(*value, 'a'), relation,
                       question.Text(*value, 'b'));
    }
    const std::vector<Polynomial>& left = layout.subscripts.at(first);
    const std::vector<Polynomial>& right = layout.subscripts.at(second);
    question.Precede(left[0], 'a', right[0] + b.size, 'b');
    question.Precede(right[0], 'b', left[0] + a.size, 'a');
    for (size_t d = 1; d < left.size(); ++d) question.Equate(left[d], right[d]);
    for (size_t d = 0; d < left_path.size(); ++d)
      question.Equate(left_path[d], right_path[d]);
    return !IsEmpty(question.Finish());
  });
}

bool Dependences::IsEmpty(const std::string& set) {
  if (const auto known = answers_.find(set); known != answers_.end())
    return known->second;
  isl_bool is_empty = isl_bool_error;
  if (asked_bytes_ < kMaxQuestionBytes) {
    asked_bytes_ += set.size();
    if (!context_) {
      context_.reset(isl_ctx_alloc());
      isl_options_set_on_error(context_.get(), ISL_ON_ERROR_CONTINUE);
      isl_ctx_set_max_operations(context_.get(), kMaxIslOperations);
    }
    isl_ctx_reset_operations(context_.get());
    const std::unique_ptr<isl_set, decltype(&isl_set_free)> pairs(
        isl_set_read_from_str(context_.get(), set.c_str()), isl_set_free);
    is_empty = isl_set_is_empty(pairs.get());
    answers_[set] = is_empty == isl_bool_true;
  }
  gave_up_ |= is_empty == isl_bool_error;
  return is_empty == isl_bool_true;
}

}  // namespace sluice::analyzer
