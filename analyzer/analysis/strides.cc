#include "analyzer/analysis/strides.h"

#include <algorithm>

namespace sluice::analyzer {

bool IsContiguous(const Region& region, const Access& access, int loop) {
  const Polynomial counter = Polynomial::Of(region.loops[loop].counter);
  Access start = access;
  start.offset = access.offset - counter * access.size;
  return !region.loops[loop].is_listed && !region.Moves(start, loop);
}

bool Streams(const Region& region, StmtSpan stmts, int loop) {
  return std::ranges::all_of(AccessesIn(stmts), [&](int index) {
    const Access& access = region.accesses[index];
    return !region.Moves(access, loop) || IsContiguous(region, access, loop);
  });
}

bool MovesInSmallSteps(const Region& region, StmtSpan stmts, int loop,
                       int most) {
  return std::ranges::all_of(AccessesIn(stmts), [&](int index) {
    Access wider = region.accesses[index];
    const Polynomial size = wider.size;
    for (int step = 1; step <= (wider.writes ? 1 : most); ++step) {
      wider.size = size * step;
      if (IsContiguous(region, wider, loop)) return true;
    }
    return !region.Moves(wider, loop);
  });
}

bool Scatters(const Region& region, const Stmt& loop) {
  std::set<int> stores = AccessesIn(loop.body);
  std::erase_if(stores,
                [&](int index) { return !region.accesses[index].writes; });
  return !stores.empty() && std::ranges::all_of(stores, [&](int index) {
    const std::set<int> parts = region.accesses[index].offset.Symbols();
    return std::ranges::any_of(parts, [&](int part) {
      const Symbol& symbol = region.symbols[part];
      return !symbol.is_pure && symbol.loops.contains(loop.loop);
    });
  });
}

bool StoresAlong(const Region& region, StmtSpan stmts, int loop) {
  std::set<int> stores = AccessesIn(stmts);
  std::erase_if(stores,
                [&](int index) { return !region.accesses[index].writes; });
  return !stores.empty() && std::ranges::all_of(stores, [&](int index) {
    return IsContiguous(region, region.accesses[index], loop);
  });
}

}  // namespace sluice::analyzer
