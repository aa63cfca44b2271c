#include "analyzer/schedule/specialise.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "analyzer/analysis/strides.h"
#include "analyzer/schedule/kernel_scheduler.h"

namespace sluice::analyzer {
namespace {

constexpr int64_t kUsualTaps = 3;
// Shorter rows leave most of a vector's lanes masked.
constexpr int64_t kShortestMaskedRow = 6;

// Values for some parameters, by symbol.
using Sizes = std::map<int, int64_t>;

struct RowWindow {
  // Each is a parameter, or a constant.
  Polynomial stride;
  Polynomial dilation;
  Polynomial taps;
  bool is_padded = false;
  // The places that it slides to.
  ExprPtr count;
};

// The parameter that the value is, or -1.
int AsParameter(const Polynomial& value, const Region& region) {
  const std::set<int> symbols = value.Symbols();
  return symbols.size() == 1 && region.IsInvariant(value) &&
                 value == Polynomial::Of(*symbols.begin())
             ? *symbols.begin()
             : -1;
}

Polynomial StepOf(const Access& access, int loop, const Region& region) {
  const Polynomial bytes =
      access.offset.Slope(region.loops[loop].counter).value_or(Polynomial());
  const Polynomial elements = bytes / SizeOf(access.type);
  return elements * SizeOf(access.type) == bytes ? elements : Polynomial();
}

// The window that the load runs `across` as it slides `along` a row, if any.
std::optional<RowWindow> WindowOf(const Access& load, int along, int across,
                                  const Region& region) {
  const RowWindow window = {
      StepOf(load, along, region), StepOf(load, across, region),
      region.loops[across].limits.front(),
      std::ranges::any_of(load.conditions, [&](const Polynomial& condition) {
        return region.Varies(condition, along) &&
               region.Varies(condition, across);
      })};
  const auto may_be_within = [&](const Polynomial& value, int64_t most) {
    const int64_t known = value.AsConstant().value_or(0);
    return (known >= 1 && known <= most) || AsParameter(value, region) >= 0;
  };
  // Without padding a matrix looks the same, so it must slide down as well.
  bool slides = window.is_padded;
  for (const int outer : load.loops) {
    for (const int inner : load.loops) {
      const Polynomial down = StepOf(load, outer, region);
      slides |=
          outer != inner && outer != along && inner != across &&
          !down.terms().empty() &&
          down * window.dilation == StepOf(load, inner, region) * window.stride;
    }
  }
  return slides && load.is_memory_invariant &&
                 may_be_within(window.stride, 2) &&
                 may_be_within(window.dilation, 1)
             ? std::optional(window)
             : std::nullopt;
}

// That of an innermost loop, in a free loop that stores along a row.
std::optional<RowWindow> FindRowWindow(const Stmt& nest,
                                       Dependences& dependences) {
  const Region& region = dependences.region();
  const Stmt* const along = Find(Only(nest), [&](const Stmt& stmt) {
    return stmt.kind == Stmt::Kind::kFor && Any(stmt.body, IsLoop) &&
           StoresAlong(region, stmt.body, stmt.loop);
  });
  if (along == nullptr) return std::nullopt;
  const Stmt* const across = Find(along->body, [](const Stmt& stmt) {
    return stmt.kind == Stmt::Kind::kFor && !Any(stmt.body, IsLoop);
  });
  if (across == nullptr) return std::nullopt;
  for (const int index : AccessesIn(across->body)) {
    auto window =
        WindowOf(region.accesses[index], along->loop, across->loop, region);
    if (!window || !region.HasInvariantLimits(along->loop) ||
        !IsFree(*along, *along, region.loops[along->loop].outer, dependences))
      continue;
    window->count = along->value;
    return window;
  }
  return std::nullopt;
}

// The more general come first.
std::vector<Sizes> UsualSizes(const RowWindow& window, const Region& region) {
  const int stride = AsParameter(window.stride, region);
  const int dilation = AsParameter(window.dilation, region);
  const int taps = AsParameter(window.taps, region);
  std::vector<Sizes> all;
  for (const bool knows_taps : {false, true}) {
    // Without padding, lanes along a row gain only if the taps are unrolled.
    if (!knows_taps && !window.is_padded) continue;
    for (const int64_t step : {2, 1}) {
      Sizes sizes = {{stride, step}, {dilation, 1}};
      if (knows_taps) sizes.emplace(taps, kUsualTaps);
      sizes.erase(-1);
      if (!sizes.empty() && std::ranges::count(all, sizes) == 0)
        all.push_back(std::move(sizes));
    }
  }
  return all;
}

// The layouts of what the region writes stay those that the guard tests.
Region WithSizes(Region region, const Sizes& sizes) {
  const auto apply = [&](Polynomial& value) {
    for (const auto& [symbol, size] : sizes)
      value = value.Substitute(symbol, Polynomial::Constant(size));
  };
  std::set<int> laid_out;
  for (const int index : AccessesIn(region.body)) {
    Access& access = region.accesses[index];
    if (!access.is_memory_invariant) {
      laid_out.merge(region.LoopsOf(access.offset));
      continue;
    }
    apply(access.offset);
    std::ranges::for_each(access.conditions, apply);
  }
  for (int loop = 0; loop < std::ssize(region.loops); ++loop) {
    if (!laid_out.contains(loop))
      std::ranges::for_each(region.loops[loop].limits, apply);
  }
  return region;
}

void AddKernelsFor(const Sizes& sizes, const RowWindow& window,
                   const Plan& plan, Op& op, Program& program) {
  const Region& region = plan.analysis->region;
  const Plan own = {
      .analysis = std::make_unique<LoopAnalysis>(WithSizes(region, sizes)),
      .slices = plan.slices,
      .has_strips = plan.has_strips,
      .is_inexact = plan.is_inexact};
  Stmts nest = {op.nest};
  std::vector<ExprPtr> tests;
  for (const auto& [symbol, size] : sizes) {
    const ExprPtr& value = region.symbols[symbol].expr;
    Substitute(nest, value->variable, Integer(value->type, size));
    tests.push_back(Equal(value, Integer(value->type, size)));
  }
  Op special = {std::move(nest.front()), op.dimensions};
  KernelScheduler scheduler(own, special, program);
  // Short rows may do better with lanes across channels.
  if (op.kind == KernelKind::kLanes) {
    if (window.is_padded)
      tests.push_back(AtMost(Index(kShortestMaskedRow), window.count));
    if (!plan.is_inexact) tests.push_back(scheduler.IsWanted(1));
  }
  for (Kernel& kernel : op.kernels) {
    if (kernel.target.IsFallback()) continue;
    PutFirst(scheduler.ForCpu(kernel.target), AllOf(tests), kernel);
  }
  op.levels.merge(special.levels);
}

}  // namespace

void AddSpecialisedKernels(const Plan& plan, Op& op, Program& program) {
  if (plan.is_literal || plan.sparse || op.is_phased ||
      op.kind > KernelKind::kLanes)
    return;
  const auto window = FindRowWindow(op.nest, plan.analysis->dependences);
  if (!window) return;
  for (const Sizes& sizes : UsualSizes(*window, plan.analysis->region))
    AddKernelsFor(sizes, *window, plan, op, program);
}

}  // namespace sluice::analyzer
