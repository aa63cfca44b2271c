#include "analyzer/schedule/owners.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/prefetches.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/schedule/kernel_scheduler.h"

namespace sluice::analyzer {
namespace {

// Tasks that have this many columns each share few of their cache lines.
constexpr int64_t kColumnsForTask = 256;
// The iterations that are sorted out at a time.
constexpr int kListed = 4096;
// In places of the list, for each load that a prefetch's address waits for.
constexpr int kRowsAhead = 8;
constexpr int kMostAhead = kRowsAhead * kMaxPrefetchDepth;
// Rows that fit in a core's second-level cache come soon enough without that.
constexpr int kCachedBytes = 1 << 20;

// Whether a kernel may read it for any iteration of `loop`, as long as the
// loops around the source's read run.
bool IsSureIndex(const Symbol& symbol, int loop, const Region& region) {
  if (symbol.kind != Symbol::Kind::kLoaded || !region.CanInspect(symbol) ||
      symbol.loops != std::set{loop})
    return false;
  const Access& source = region.accesses[symbol.source];
  const auto is_plain = [&](int index) {
    const Symbol& part = region.symbols[index];
    return part.is_pure || IsSureIndex(part, loop, region);
  };
  return source.is_certain && source.row < 0 &&
         std::ranges::all_of(source.offset.Symbols(), is_plain) &&
         std::ranges::all_of(
             source.loops,
             [&](int around) { return region.HasInvariantLimits(around); });
}

// Whether the key lies in the task's range, as a byte.
ExprPtr IsOwned(const Op& op, const Region& region) {
  const int d = static_cast<int>(op.dimensions.size()) - 1;
  const ExprPtr key = region.symbols[op.dimensions[d].key].expr;
  const ExprPtr lo = Input(absl::StrCat("lo", d));
  const ExprPtr hi = Input(absl::StrCat("hi", d));
  const Type type = SizeOf(key->type) == 8 ? Type::kU64 : Type::kU32;
  const ExprPtr own = Binary(Operator::kSubtract, Cast(type, key),
                             Cast(type, Input("first_key") + lo));
  return Cast(Type::kU8, AtMost(own, Cast(type, hi - lo - Index(1))));
}

// `look_at` sets the loop's counter to an iteration that far on in the list.
Stmts FetchRows(const Stmt& nest, const Region& region,
                const std::function<Stmt(int)>& look_at) {
  std::set<int> accesses = AccessesIn(Only(nest));
  std::erase_if(accesses, [&](int index) {
    const Access& access = region.accesses[index];
    return region.IsPrivate(access) || region.IsSlice(access);
  });
  // Hardware fetches what needs no index.
  std::map<int, Stmts, std::greater<>> by_depth;
  for (const auto& [name, row] : FindPrefetches(region, accesses)) {
    if (row.depth == 0) continue;
    Stmt call = CallStmt("sl_prefetch_soon", {row.address, row.bytes});
    for (const Polynomial& limit : row.limits)
      call = If(Less(Index(0), region.ToExpr(limit)), {call});
    by_depth[row.depth].push_back(std::move(call));
  }
  Stmts out;
  int ahead = 0;
  for (auto& [depth, calls] : by_depth) {
    out.push_back(look_at(ahead += kRowsAhead));
    Append(out, std::move(calls));
  }
  return out;
}

}  // namespace

int FindKey(const Stmt& nest, Dependences& dependences) {
  const Region& region = dependences.region();
  const std::set<int> accesses = AccessesIn(Only(nest));
  std::vector<const Access*> stores;
  for (const int index : accesses) {
    const Access& access = region.accesses[index];
    if (region.PathOf(access).size() > 1) return -1;
    if (access.writes && !region.IsPrivate(access)) stores.push_back(&access);
  }
  const auto stores_short_row = [&](const Stmt& loop) {
    return loop.kind == Stmt::Kind::kFor &&
           StoresAlong(region, loop.body, loop.loop) &&
           region.ConstantCount(loop.loop).value_or(0) < 2 * kColumnsForTask;
  };
  // The lanes of a sparse loop's kernel add up several iterations' sums at
  // once.
  const auto sums = [&](const Stmt& loop) {
    return IsLoop(loop) && !SharedVariables(loop, dependences).empty();
  };
  if (stores.empty() || nest.loop != region.body.back().loop ||
      !Any(nest.body, stores_short_row) || Any(Only(nest), sums) ||
      IsFreeInMemory(nest, nest, {}, dependences))
    return -1;
  const auto place = [&](const Access* store) {
    return store->row < 0 ? store->offset : region.PathOf(*store).front();
  };
  for (const int key : place(stores.front()).Symbols()) {
    const auto follows = [&](const Access* store) {
      const auto slope = place(store).Slope(key);
      return place(store).Has(key) && slope && region.IsInvariant(*slope);
    };
    if (IsSureIndex(region.symbols[key], nest.loop, region) &&
        std::ranges::all_of(stores, follows) &&
        dependences.Keeps(accesses, nest.loop, Polynomial::Of(key)))
      return key;
  }
  return -1;
}

// The key never comes first. The runtime fuses calls in thin slices of that
// dimension, and each slice would go through all the indices.
void SplitByKey(Op& op, int key) {
  // A kernel gains by a short loop's constant count.
  std::erase_if(op.dimensions, [](const Op::Dimension& dimension) {
    return dimension.extent->kind == Expr::Kind::kInteger &&
           dimension.extent->integer < 2 * kColumnsForTask;
  });
  if (op.dimensions.empty()) op.dimensions.push_back({.extent = Index(1)});
  op.dimensions.resize(std::min(op.dimensions.size(), kMaxSplitDimensions - 1));
  for (Op::Dimension& dimension : op.dimensions) {
    if (dimension.grain > 1) dimension.grain = kColumnsForTask;
  }
  op.dimensions.push_back({.key = key});
}

Stmts ScheduleOwners(Stmts iteration, KernelScheduler& scheduler) {
  const Stmt& nest = scheduler.op().nest;
  Program& program = scheduler.program();
  scheduler.needs().has_sparse = true;
  const Variable* marks = program.AddArray(Type::kU8, kListed + 4, "marks");
  const Variable* list =
      program.AddArray(Type::kU16, kListed + kMostAhead, "list");
  const Variable* first = program.AddTemporary(Type::kI64, "first");
  const Variable* count = program.AddTemporary(Type::kI64, "count");
  const Variable* place = program.AddTemporary(Type::kI64, "place");
  const Variable* at = program.AddTemporary(Type::kI64, "at");
  const auto listed = [&](int ahead) {
    return Assign(
        nest.variable,
        Read(first) + Cast(Type::kI64, Element(list, Read(at) + Index(ahead))));
  };

  const ExprPtr is_owned =
      Substitute(IsOwned(scheduler.op(), scheduler.region()), nest.variable,
                 Read(first) + Read(place));
  Stmts each = {If(Less(Index(kCachedBytes), Input("indexed_bytes")),
                   FetchRows(nest, scheduler.region(), listed)),
                listed(0)};
  Append(each, std::move(iteration));
  Stmt strips = For(
      first, scheduler.Begin(nest), scheduler.End(nest),
      {Assign(count, Min(scheduler.End(nest) - Read(first), Index(kListed))),
       For(place, Index(0), Read(count),
           {SetElement(marks, Read(place), is_owned)}, LoopKind::kVector),
       Assign(count, Call("sl_list_marked", Type::kI64,
                          {ElementAddress(marks, Index(0)), Read(count),
                           ElementAddress(list, Index(0)), Index(kMostAhead)})),
       For(at, Index(0), Read(count), std::move(each), LoopKind::kRolled)});
  strips.step = Index(kListed);
  return {Declare(marks), Declare(list), std::move(strips)};
}

}  // namespace sluice::analyzer
