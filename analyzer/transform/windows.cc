#include "analyzer/transform/windows.h"

#include <utility>
#include <vector>

#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/ir/build.h"
#include "analyzer/transform/invariants.h"
#include "analyzer/transform/nest.h"

namespace sluice::analyzer {
namespace {

constexpr int kLongestStep = 2;

// A clamped bound is the least or the greatest of its parts.
void AddParts(const ExprPtr& bound, const ExprPtr& unclamped,
              std::vector<ExprPtr>& parts) {
  if (KeyOf(bound) == KeyOf(unclamped)) return;
  if (bound->kind != Expr::Kind::kSelect) return parts.push_back(bound);
  AddParts(bound->args[1], unclamped, parts);
  parts.push_back(bound->args[2]);
}

}  // namespace

bool SlidesWindow(const Stmt& loop, Dependences& dependences) {
  const Region& region = dependences.region();
  if (loop.kind != Stmt::Kind::kFor || !Any(loop.body, IsLoop)) return false;
  const Loop& info = region.loops[loop.loop];
  const VariableSet own = Assigned(loop.body);
  bool slides = false;
  const auto is_obstacle = [&](const Stmt& inner) {
    if (!IsLoop(inner)) return inner.size != nullptr;
    if (inner.kind != Stmt::Kind::kFor || region.loops[inner.loop].breaks ||
        !region.HasInvariantLimits(inner.loop) || BoundsUse(inner, own))
      return true;
    if (!BoundsUse(inner, {loop.variable})) return false;
    slides = true;
    return Any(inner.body, IsLoop);
  };
  return !Any(loop.body, is_obstacle) && slides &&
         MovesInSmallSteps(region, loop.body, loop.loop, kLongestStep) &&
         IsFree(loop, loop, info.outer, dependences);
}

ExprPtr IsWindowMostlyFull(const Stmt& loop) {
  std::vector<ExprPtr> tests;
  Visit(loop.body, [&](const Stmt& inner) {
    if (!IsLoop(inner) || !BoundsUse(inner, {loop.variable})) return;
    const ExprPtr taps = Substitute(EndOf(inner) - BeginOf(inner),
                                    loop.variable, loop.value / Index(2));
    tests.push_back(AtMost(inner.value, taps * Index(2)));
  });
  return AllOf(tests);
}

ExprPtr HoldWindowSums(Stmt& loop, const Region& region, Program& program) {
  const auto divides = [](const Expr& e) { return e.op == Operator::kDivide; };
  const auto stores = [](const Stmt& s) {
    return s.kind == Stmt::Kind::kStore;
  };
  std::vector<ExprPtr> tests;
  Stmts body;
  for (Stmt& stmt : std::exchange(loop.body, {})) {
    Stmts nest = ListOf(std::move(stmt));
    const auto is_obstacle = [&](const Stmt& inner) {
      if (stores(inner)) return !IsFixedPlace(inner, nest, region);
      return IsLoop(inner) ? AnyOperand(inner, divides)
                           : Any(Only(inner), stores);
    };
    HeldPlaces held;
    if (IsLoop(nest[0]) && Any(nest, stores) && !Any(nest, is_obstacle)) {
      // Without rounding, no window is shorter than both of the outermost.
      Visit(nest, [&](const Stmt& inner) {
        if (!IsLoop(inner)) return;
        const ExprPtr has_taps = Less(BeginOf(inner), EndOf(inner));
        for (const ExprPtr& at : {Index(0), loop.value - Index(1)})
          tests.push_back(Substitute(has_taps, loop.variable, at));
      });
      held = HoldPlaces(nest, stores, region, program);
    }
    for (Stmts* part : {&held.loads, &nest, &held.stores})
      Append(body, std::move(*part));
  }
  loop.body = std::move(body);
  return AllOf(tests);
}

Stmts WithTestedWindow(const Stmt& loop) {
  Stmts body = loop.body;
  Edit(body, [&](Stmt& inner) {
    if (inner.kind != Stmt::Kind::kFor) return;
    Stmt whole = For(inner.variable, BeginOf(inner), EndOf(inner),
                     std::move(inner.body));
    if (BoundsUse(inner, {loop.variable})) {
      std::vector<ExprPtr> begins;
      std::vector<ExprPtr> ends;
      AddParts(BeginOf(inner), Index(0), begins);
      AddParts(EndOf(inner), inner.value, ends);
      std::vector<ExprPtr> tests;
      tests.reserve(begins.size() + ends.size());
      const ExprPtr counter = Read(inner.variable);
      const auto index = [](const ExprPtr& value) {
        return Call("SL_INDEX", Type::kI64, {value});
      };
      for (const ExprPtr& begin : begins)
        tests.push_back(AtMost(index(begin - counter), Index(0)));
      for (const ExprPtr& end : ends)
        tests.push_back(Less(index(counter - end), Index(0)));
      whole.args = {Index(0), inner.value};
      whole.body = ListOf(If(AllOf(tests), std::move(whole.body)));
    }
    if (inner.value->kind == Expr::Kind::kInteger) whole.value = inner.value;
    inner = std::move(whole);
  });
  return body;
}

}  // namespace sluice::analyzer
