#include "analyzer/schedule/staging.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/ir/library.h"
#include "analyzer/transform/terms.h"

namespace sluice::analyzer {
namespace {

constexpr int kStagedTerms = 256;
// Lighter terms hide behind the latency of the ordered part.
constexpr int kLeastStagedWeight = 10;
// A shorter loop is better as written, unless it makes math calls.
constexpr int kLeastStagedCount = 16;
constexpr int kLongestStagedStep = 4;
// A shorter sum changes its exponent too often to be added in lanes.
constexpr int kLeastLongSum = 4096;

bool HasOneSign(const Expr& part) {
  return IsLibraryCall(part) || Calls(part, "fabs") ||
         (part.op == Operator::kMultiply && IsFloat(part.type) &&
          KeyOf(part.args[0]) == KeyOf(part.args[1]));
}

bool MayBeLong(const Stmt& loop, const Region& region) {
  return region.ConstantCount(loop.loop).value_or(kLeastLongSum) >=
         kLeastLongSum;
}

// Tries to add each sum's terms at once, and otherwise runs `in_order`.
Stmts AtOnce(const Terms& terms,
             const std::map<const Variable*, const Variable*>& arrays,
             const ExprPtr& count, Stmt in_order, KernelScheduler& scheduler) {
  const int bytes = scheduler.target().vector_bytes;
  scheduler.needs().sums.insert(bytes);
  Stmts out;
  Stmts commit;
  std::vector<ExprPtr> tests;
  for (const auto& [sum, term] : terms.sums) {
    const Variable* next = scheduler.program().AddTemporary(sum->type, "next");
    out.push_back(Assign(
        next,
        Call(absl::StrCat("sl_add_f", 8 * SizeOf(sum->type), "_", bytes),
             sum->type,
             {Read(sum), ElementAddress(arrays.at(term), Index(0)), count})));
    tests.push_back(Binary(Operator::kNotEqual, Read(next), Zero(sum->type)));
    commit.push_back(Assign(sum, Read(next)));
  }
  out.push_back(
      If(AllOf(tests), std::move(commit), ListOf(std::move(in_order))));
  return out;
}

}  // namespace

bool IsLongSum(const Stmt& loop, Dependences& dependences, Program& program) {
  const Region& region = dependences.region();
  if (!MayBeLong(loop, region) || !AnyExpr(loop.body, HasOneSign) ||
      !Streams(region, loop.body, loop.loop))
    return false;
  const auto terms = SplitTerms(loop, loop.body, {}, dependences, program);
  return terms && !terms->sums.empty();
}

std::optional<Stmt> ScheduleStaged(const Stmt& loop, const Stmts& body,
                                   const VariableSet& held, bool is_rare,
                                   KernelScheduler& scheduler) {
  const Region& region = scheduler.region();
  Program& program = scheduler.program();
  if (scheduler.IndependentKind(body) != LoopKind::kVector ||
      (is_rare && !CallsLibrary(body)))
    return std::nullopt;
  std::optional<Terms> terms =
      SplitTerms(loop, body, held, scheduler.dependences(), program);
  if (!terms) return std::nullopt;
  // An op without dimensions sums all that its loops give.
  const bool is_long =
      !terms->sums.empty() && scheduler.op().dimensions.empty();
  const bool calls = CallsLibrary(terms->ahead);
  const bool is_heavy = AnyExpr(terms->ahead, UsesDivider) ||
                        Weight(terms->ahead) >= kLeastStagedWeight;
  const int64_t most = region.ConstantCount(loop.loop).value_or(INT64_MAX);
  if (!calls &&
      (is_rare || !(is_long || is_heavy) || most < kLeastStagedCount ||
       !MovesInSmallSteps(region, terms->ahead, loop.loop, kLongestStagedStep)))
    return std::nullopt;

  // The hardware's prefetcher stands still during the ordered part.
  ReplaceExprs(terms->ahead, [&](const Expr& part) -> ExprPtr {
    if (part.access < 0 || !MayBeLong(loop, region)) return nullptr;
    Expr load = part;
    load.staging.is_prefetched = !calls;
    return Share(std::move(load));
  });
  const Variable* first = program.AddTemporary(Type::kI64, "first_term");
  const Variable* count = program.AddTemporary(Type::kI64, "terms");
  const Variable* place = program.AddTemporary(Type::kI64, "place");
  Stmts strip = {Assign(
      count, Min(scheduler.End(loop) - Read(first), Index(kStagedTerms)))};
  std::map<const Variable*, const Variable*> arrays;
  for (const Variable* term : terms->passed) {
    const Variable* array = arrays[term] =
        program.AddArray(term->type, kStagedTerms, "staged");
    strip.push_back(Declare(array));
    terms->ahead.push_back(SetElement(array, Read(place), Read(term)));
    Substitute(terms->ordered, term, Element(array, Read(place)));
  }
  const auto each = [&](Stmts part, LoopKind kind) {
    Substitute(part, loop.variable, Read(first) + Read(place));
    Stmt out = For(place, Index(0), Read(count), std::move(part), kind);
    out.value = Index(kStagedTerms);
    return out;
  };
  strip.push_back(each(std::move(terms->ahead), LoopKind::kVector));
  Stmt in_order = each(std::move(terms->ordered), LoopKind::kRolled);
  const bool tries =
      is_long || (!terms->sums.empty() && !is_rare && MayBeLong(loop, region));
  Append(strip, tries ? AtOnce(*terms, arrays, Read(count), std::move(in_order),
                               scheduler)
                      : ListOf(std::move(in_order)));
  Stmt strips = For(first, scheduler.Begin(loop), scheduler.End(loop),
                    std::move(strip), LoopKind::kRolled);
  strips.step = Index(kStagedTerms);
  if (calls || most != INT64_MAX) return strips;
  return If(Less(scheduler.Count(loop), Index(kLeastStagedCount)),
            ListOf(scheduler.TaskLoop(loop, body, LoopKind::kRolled)),
            ListOf(std::move(strips)));
}

}  // namespace sluice::analyzer
