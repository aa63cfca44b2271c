#include "analyzer/analysis/prefetches.h"

#include <algorithm>

namespace sluice::analyzer {
namespace {

int Depth(const ExprPtr& expr) {
  int depth = 0;
  for (const ExprPtr& arg : expr->args) depth = std::max(depth, Depth(arg));
  return depth + (expr->access >= 0 ? 1 : 0);
}

}  // namespace

std::map<std::string, Prefetch> FindPrefetches(const Region& region,
                                               const std::set<int>& accesses) {
  const int root = region.body.back().loop;
  std::map<std::string, Prefetch> found;
  for (const int index : accesses) {
    const Access& access = region.accesses[index];
    Prefetch fetch;
    Polynomial start = access.offset;
    Polynomial bytes = access.size;
    for (const int loop : access.loops) {
      const Loop& info = region.loops[loop];
      const auto slope = start.Slope(info.counter);
      if (loop == root || !slope) continue;
      start = start.Substitute(info.counter, {});
      if (*slope == access.size && region.HasInvariantLimits(loop))
        bytes = info.limits.front() * *slope;
    }
    const int base = access.row >= 0 ? access.row : access.base;
    const Polynomial whole = start + Polynomial::Of(base);
    const auto is_known = [&](int part) {
      const Symbol& symbol = region.symbols[part];
      if (!symbol.is_memory_invariant ||
          symbol.loops.size() > symbol.loops.count(root))
        return false;
      if (symbol.is_pure) return symbol.a.terms().empty();
      if (symbol.kind != Symbol::Kind::kLoaded) return false;
      const Access& source = region.accesses[symbol.source];
      return source.is_certain &&
             std::ranges::all_of(source.loops, [&](int loop) {
               if (loop != root)
                 fetch.limits.insert(region.loops[loop].limits.begin(),
                                     region.loops[loop].limits.end());
               return region.HasInvariantLimits(loop);
             });
    };
    if (!region.Varies(whole, root) || !region.IsInvariant(bytes) ||
        !std::ranges::all_of(region.SymbolsUnder(whole), is_known)) {
      continue;
    }
    // The members of a small struct share a line.
    if (bytes == access.size) start = start + -start.CoefficientOf({});
    fetch.address =
        Binary(Operator::kAdd, region.symbols[base].expr, region.ToExpr(start));
    fetch.bytes = region.ToExpr(bytes);
    fetch.depth = Depth(fetch.address);
    if (fetch.depth <= kMaxPrefetchDepth)
      found.emplace(KeyOf(fetch.address), fetch);
  }
  return found;
}

}  // namespace sluice::analyzer
