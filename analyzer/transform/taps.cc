#include "analyzer/transform/taps.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/simplify.h"
#include "analyzer/ir/build.h"
#include "analyzer/transform/clamp.h"
#include "analyzer/transform/nest.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// A signed quotient, and the two loops whose counters its dividend holds.
struct TestedWindow {
  int quotient = -1;
  const Stmt* elements = nullptr;
  const Stmt* taps = nullptr;
};

class WindowFinder {
 public:
  WindowFinder(const Stmt& nest, Dependences& dependences)
      : nest_(nest), dependences_(dependences), region_(dependences.region()) {}

  std::vector<TestedWindow> Run() {
    std::vector<TestedWindow> windows;
    std::set<int> taken;
    for (int index = 0; index < std::ssize(region_.symbols); ++index) {
      const Symbol& symbol = region_.symbols[index];
      if (!symbol.IsSignedQuotient()) continue;
      const Stmt* outer = OnlyLoop(*symbol.loops.begin(), symbol);
      const Stmt* inner = OnlyLoop(*symbol.loops.rbegin(), symbol);
      if (outer == nullptr || inner == nullptr || taken.contains(outer->loop) ||
          taken.contains(inner->loop))
        continue;
      for (const TestedWindow window : {TestedWindow{index, outer, inner},
                                        TestedWindow{index, inner, outer}}) {
        if (!IsIdle(window.taps->body, window) || !CanGoFirst(*window.elements))
          continue;
        windows.push_back(window);
        taken.insert({outer->loop, inner->loop});
        break;
      }
    }
    if (!windows.empty() && !WritesOwnElements()) windows.clear();
    return windows;
  }

 private:
  // The nest's one plain loop of this number, if the dividend moves by one with
  // it, or by a parameter that may be one.
  const Stmt* OnlyLoop(int number, const Symbol& quotient) const {
    std::vector<const Stmt*> found;
    Visit(Only(nest_), [&](const Stmt& stmt) {
      if (IsLoop(stmt) && stmt.loop == number) found.push_back(&stmt);
    });
    const Loop& info = region_.loops[number];
    const Polynomial slope = quotient.a.Slope(info.counter).value();
    const auto& [factors, sign] = *slope.terms().begin();
    const bool is_unit =
        std::abs(sign) == 1 &&
        std::ranges::none_of(factors, [&](int f) { return quotient.b.Has(f); });
    return found.size() == 1 && found[0]->kind == Kind::kFor && is_unit &&
                   !info.breaks && region_.HasInvariantLimits(number)
               ? found[0]
               : nullptr;
  }

  // Whether the statements, in the loop over taps, leave nothing behind unless
  // the window's stride divides its place.
  bool IsIdle(StmtSpan stmts, const TestedWindow& window) const {
    const Polynomial residue =
        region_.symbols[window.quotient].Residue(window.quotient);
    return std::ranges::all_of(stmts, [&](const Stmt& stmt) {
      const std::vector<Polynomial> conditions = ConditionsOf(stmt, region_);
      if (std::ranges::count(conditions, residue) > 0 &&
          std::ranges::count(conditions, residue * -1) > 0)
        return true;
      // Arithmetic on floats leaves flags.
      if (AnyOperand(stmt, [](const Expr& part) {
            return !ReadsMemory(part) &&
                   std::ranges::any_of(part.args, [&](const ExprPtr& arg) {
                     return IsFloat(arg->type) || IsFloat(part.type);
                   });
          }))
        return false;
      if (stmt.kind == Kind::kFor || stmt.kind == Kind::kIf)
        return IsIdle(stmt.body, window) && IsIdle(stmt.other, window);
      return (stmt.kind == Kind::kAssign || stmt.kind == Kind::kDeclare) &&
             dependences_.IsPrivate(stmt.variable, window.taps->loop);
    });
  }

  // Whether all that the nest leaves behind is the work of the loop's
  // iterations, which need nothing of each other.
  bool CanGoFirst(const Stmt& loop) {
    const std::set<int> own = AccessesIn(loop.body);
    const auto is_own = [&](int index) {
      return own.contains(index) || region_.accesses[index].is_memory_invariant;
    };
    return std::ranges::all_of(AccessesIn(Only(nest_)), is_own) &&
           SharedVariables(nest_, dependences_).empty() &&
           SharedVariables(loop, dependences_).empty() &&
           dependences_.Conflicts(own, own, loop.loop, {}).empty();
  }

  // Whether two accesses meet exactly if the counters in them are the same. No
  // guard tests the layouts of the new nest, and then none needs to.
  bool WritesOwnElements() {
    const std::set<int> all = AccessesIn(Only(nest_));
    std::map<int, const Access*> firsts;
    return std::ranges::all_of(all, [&](int index) {
      const Access& access = region_.accesses[index];
      if (access.is_memory_invariant) return true;
      const Access& first = *firsts.emplace(access.base, &access).first->second;
      const auto is_free = [&](int loop) {
        return dependences_.Conflicts(all, all, loop, {}).empty();
      };
      return region_.IsPure(access.offset) && access.row < 0 &&
             access.offset == first.offset && access.size == first.size &&
             std::ranges::all_of(region_.LoopsOf(access.offset), is_free);
    });
  }

  const Stmt& nest_;
  Dependences& dependences_;
  const Region& region_;
};

// `condition`, divided by `stride` if that leaves at most -1 over.
Polynomial InStrides(const Polynomial& condition, const Polynomial& stride) {
  if (stride.terms().size() != 1) return condition;
  const auto& [factors, scale] = *stride.terms().begin();
  for (const int64_t over : {0, -1}) {
    Polynomial divided;
    for (const Polynomial whole = condition + -over;
         const auto& [monomial, coefficient] : whole.terms()) {
      Monomial rest;
      std::ranges::set_difference(monomial, factors, std::back_inserter(rest));
      divided = divided + Polynomial::Term(rest, coefficient / scale);
    }
    if (divided * stride + over == condition) return divided + over;
  }
  return condition;
}

// Rewrites a nest for one phase of each of its windows. Loops and accesses keep
// their numbers.
class Thinner {
 public:
  Thinner(const Region& source, Program& program)
      : source_(source), region_(source), program_(program) {}

  std::optional<PhasedNest> Run(const Stmt& nest,
                                const std::vector<TestedWindow>& windows,
                                Dependences& dependences) {
    for (const TestedWindow& window : windows) AssumeNoDilation(window);
    for (const TestedWindow& window : windows) AddPhase(window);
    const std::set<int> accesses = AccessesIn(Only(nest));
    for (const int index : accesses) {
      RewriteAccess(index);
      const Access& access = source_.accesses[index];
      if (!access.writes) continue;
      for (const int loop : source_.LoopsOf(access.offset)) {
        region_.loops[loop].is_known_free =
            dependences.Conflicts(accesses, accesses, loop, {}).empty();
      }
    }
    Stmts body = {nest};
    ReplaceExprs(body, [&](const Expr& part) { return Replacement(part); });
    ReplaceStmts(body, [&](Stmt stmt) { return Rewritten(std::move(stmt)); });
    DropDeadCode(body, region_.computed_results);
    if (!can_ || body.empty()) return std::nullopt;
    region_.body = std::move(body);
    phased_.analysis =
        std::make_unique<LoopAnalysis>(ClampLoops(region_).value_or(region_));
    phased_.test = AllOf(tests_);
    return std::move(phased_);
  }

 private:
  using Values = std::vector<std::pair<int, Polynomial>>;

  Polynomial SlopeOf(const Polynomial& value, const Stmt& loop) const {
    return value.Slope(source_.loops[loop.loop].counter).value();
  }

  void AssumeNoDilation(const TestedWindow& window) {
    const Polynomial& place = source_.symbols[window.quotient].a;
    for (const Stmt* loop : {window.elements, window.taps}) {
      for (const int factor : SlopeOf(place, *loop).Symbols()) {
        ones_.emplace_back(factor, Polynomial::Constant(1));
        tests_.push_back(
            Equal(source_.ToExpr(Polynomial::Of(factor)), Index(1)));
      }
    }
  }

  Polynomial Apply(const Values& values, Polynomial value) {
    for (const auto& [symbol, replacement] : values)
      value = value.Substitute(symbol, replacement);
    can_ &= value.IsTractable();
    return value;
  }

  // With the element `phase + stride * e` and the tap `first + stride * t`, the
  // window's place is `stride * (origin ± e ± t)`.
  void AddPhase(const TestedWindow& window) {
    const Symbol& quotient = source_.symbols[window.quotient];
    const int element = source_.loops[window.elements->loop].counter;
    const int tap = source_.loops[window.taps->loop].counter;
    const Polynomial place = Apply(ones_, quotient.a);
    const Polynomial stride = Apply(ones_, quotient.b);
    const Polynomial forward = SlopeOf(place, *window.elements);
    const Polynomial across = SlopeOf(place, *window.taps);
    const Polynomial rest = place.Substitute(element, {}).Substitute(tap, {});
    const ExprPtr step = region_.ToExpr(stride);

    const Variable* counter = program_.AddTemporary(Type::kI64, "phase");
    const Polynomial phase = region_.AddParameter(counter);
    Stmts& setup =
        phased_.phases.emplace_back(counter, Min(step, window.elements->value))
            .setup;
    const auto define = [&](const char* name, ExprPtr value) {
      const Variable* variable = program_.AddTemporary(Type::kI64, name);
      setup.push_back(Assign(variable, std::move(value)));
      return region_.AddParameter(variable);
    };
    const Polynomial start = forward * phase + rest;
    const ExprPtr gap = region_.ToExpr(start * across * -1) % step;
    const Polynomial first =
        define("first_tap", Select(Less(gap, Index(0)), gap + step, gap));
    const Polynomial origin =
        define("origin", region_.ToExpr(start + across * first) / step);
    for (const auto& [loop, from] :
         {std::pair(window.elements, phase), std::pair(window.taps, first)}) {
      phased_.thinned.push_back({loop->loop, region_.ToExpr(from), step});
      Loop& info = region_.loops[loop->loop];
      info.limits = {
          define("count", phased_.thinned.back().CountBelow(loop->value))};
      info.step = 1;
      values_.emplace_back(info.counter,
                           from + stride * Polynomial::Of(info.counter));
      thinned_.insert(loop->loop);
    }
    values_.emplace_back(window.quotient,
                         origin + forward * Polynomial::Of(element) +
                             across * Polynomial::Of(tap));
    phases_.emplace_back(*phase.Symbols().begin(),
                         forward * (stride * origin - rest - across * first));
    strides_.push_back(stride);
  }

  // Any other symbol would still follow from the old counters.
  bool CanRewrite(const Polynomial& value) const {
    return std::ranges::all_of(value.Symbols(), [&](int symbol) {
      return std::ranges::count(values_, symbol, &Values::value_type::first) >
                 0 ||
             std::ranges::none_of(thinned_, [&](int loop) {
               return source_.symbols[symbol].loops.contains(loop);
             });
    });
  }

  Polynomial Rewritten(const Polynomial& value) {
    can_ &= CanRewrite(value);
    return Apply(values_, Apply(ones_, value));
  }

  // Leaves out those that now always hold.
  std::vector<Polynomial> Rewritten(const std::vector<Polynomial>& conditions) {
    std::vector<Polynomial> out;
    for (const Polynomial& condition : conditions) {
      Polynomial own = Apply(phases_, Rewritten(condition));
      for (const Polynomial& stride : strides_) own = InStrides(own, stride);
      if (own.AsConstant().value_or(-1) < 0) out.push_back(std::move(own));
    }
    return out;
  }

  void RewriteAccess(int index) {
    const Access& old = source_.accesses[index];
    Access& access = region_.accesses[index];
    access.offset = Rewritten(old.offset);
    access.conditions = Rewritten(old.conditions);
    const int start = old.row >= 0 ? old.row : old.base;
    can_ &= start >= 0 && CanRewrite(Polynomial::Of(start)) &&
            (access.offset == old.offset || source_.IsPure(old.offset));
  }

  ExprPtr Address(int index, const ExprPtr& old) {
    const Access& access = region_.accesses[index];
    if (!can_ || access.offset == source_.accesses[index].offset) return old;
    const Symbol& start =
        region_.symbols[access.row >= 0 ? access.row : access.base];
    return Binary(Operator::kAdd, start.expr, region_.ToExpr(access.offset));
  }

  // Null if only parts of it change.
  ExprPtr Replacement(const Expr& part) {
    if (part.access >= 0) {
      return Load(part.type, Address(part.access, part.args[0]), part.location,
                  part.access);
    }
    const auto found = std::ranges::find(
        values_, source_.SymbolOf(part.variable), &Values::value_type::first);
    return found == values_.end() ? nullptr : region_.ToExpr(found->second);
  }

  // Its expressions have been replaced already.
  Stmts Rewritten(Stmt stmt) {
    can_ &= !stmt.size;
    if (stmt.access >= 0) stmt.address = Address(stmt.access, stmt.address);
    if (stmt.kind == Kind::kIf) {
      const std::vector<Polynomial> conditions = ConditionsOf(stmt, source_);
      stmt.loop = -1;
      if (!conditions.empty()) {
        return Tested(std::move(stmt.other.empty() ? stmt.body : stmt.other),
                      Rewritten(conditions), region_);
      }
    } else if (IsLoop(stmt)) {
      RewriteBounds(stmt);
    }
    return ListOf(std::move(stmt));
  }

  void RewriteBounds(Stmt& loop) {
    const Loop& old = source_.loops[loop.loop];
    can_ &= loop.kind == Kind::kFor && source_.HasInvariantLimits(loop.loop);
    if (thinned_.contains(loop.loop))
      loop.value = region_.ToExpr(region_.loops[loop.loop].limits.front());
    if (loop.args.empty()) return;
    loop.args.clear();
    for (const Polynomial& condition : Rewritten(old.clamps))
      can_ &= Clamp(loop, condition, region_);
  }

  const Region& source_;
  Region region_;
  Program& program_;
  PhasedNest phased_;
  std::vector<ExprPtr> tests_;
  // The dilations.
  Values ones_;
  // The old counters and quotients, in terms of the new counters.
  Values values_;
  // Each phase, in terms that show a window's place to be a multiple.
  Values phases_;
  std::vector<Polynomial> strides_;
  std::set<int> thinned_;
  bool can_ = true;
};

}  // namespace

bool TestsTaps(const Stmt& nest, Dependences& dependences) {
  return !WindowFinder(nest, dependences).Run().empty();
}

std::optional<PhasedNest> SkipTapsByPhase(const Stmt& nest,
                                          Dependences& dependences,
                                          Program& program) {
  const std::vector<TestedWindow> windows =
      WindowFinder(nest, dependences).Run();
  if (windows.empty()) return std::nullopt;
  return Thinner(dependences.region(), program).Run(nest, windows, dependences);
}

}  // namespace sluice::analyzer
