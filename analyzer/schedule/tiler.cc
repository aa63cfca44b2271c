#include "analyzer/schedule/tiler.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/transform/inexact.h"
#include "analyzer/transform/windows.h"

namespace sluice::analyzer {

namespace {

using Kind = Stmt::Kind;

constexpr double kPartialSumsCost = 1.0 / 6;
// To add up the lanes of one vector.
constexpr double kAddingUpWork = 12;
constexpr double kSlidingCost = 1.0 / 6;

// With few terms, which must first be widened, adding up the partial sums is
// most of the work.
double PartialSumsCost(const Stmt& loop, const Region& region) {
  constexpr double kFewTerms = 32;
  const bool widens = std::ranges::any_of(
      AccessesIn(loop.body),
      [&](int index) { return SizeOf(region.accesses[index].type) < 4; });
  return widens && TypicalCount(region, loop) <= kFewTerms ? 1.0 / 2
                                                           : kPartialSumsCost;
}

// A sum of integers is spread over lanes as it stands, and narrow ones have
// instructions of their own.
double IntegerSumCost(const Stmt& loop, const Dependences& dependences) {
  const int widest = ReducedSize(loop, dependences);
  if (widest == 0) return 1;
  const double adding_up =
      kAddingUpWork / TypicalWork(dependences.region(), Only(loop));
  return std::min(1.0, (kPartialSumsCost * widest / 4) + adding_up);
}

}  // namespace

bool Tiler::IsIndependent(const Stmt& loop, const std::vector<int>& outer) {
  return IsFree(loop, loop, outer, dependences_);
}

std::optional<Tiling> Tiler::Best(const Stmt& nest,
                                  const std::vector<int>& outer,
                                  bool may_pack) {
  if (!Any(nest.body, IsLoop)) return std::nullopt;
  LoopList band;
  for (const Stmt* loop : Chain(nest, dependences_)) {
    if (IsFree(*loop, nest, outer, dependences_)) band.push_back(loop);
  }
  // Cold code visits the lanes of a single loop in order, so that loop may
  // share variables.
  if (band.empty() && IsFreeInMemory(nest, nest, outer, dependences_)) {
    band.push_back(&nest);
  }
  LoopList row_choices = {nullptr};
  if (may_pack) row_choices.insert(row_choices.end(), band.begin(), band.end());
  std::optional<Tiling> best;
  for (const Stmt* lanes : band) {
    for (const Stmt* rows : row_choices) {
      if (rows == lanes) continue;
      auto tiling =
          BuildTiling(nest, band, lanes, rows, dependences_, program_);
      if (tiling && (rows == nullptr || !tiling->loads.empty()) &&
          (!best || tiling->cost <= best->cost)) {
        best = std::move(tiling);
      }
    }
  }
  return best;
}

double Tiler::UntiledCost(const Stmt& loop, const std::vector<int>& outer,
                          bool may_pack) {
  const Region& region = dependences_.region();
  auto cost = static_cast<double>(Weight(loop.body));
  const LoopList inner = OutermostLoops(loop.body);
  const std::vector<int> around = With(outer, loop.loop);
  for (const Stmt* child : inner) {
    const double untiled = UntiledCost(*child, around, may_pack);
    const auto tiling = child->kind == Kind::kFor
                            ? Best(*child, around, may_pack)
                            : std::nullopt;
    cost += tiling ? std::min(untiled, tiling->cost) : untiled;
  }
  const bool streams = inner.empty() && loop.kind == Kind::kFor &&
                       IsIndependent(loop, outer) &&
                       Streams(region, loop.body, loop.loop);
  if (may_reorder_ && !PartialSums(loop, dependences_).empty())
    cost *= PartialSumsCost(loop, region);
  cost *= IntegerSumCost(loop, dependences_);
  if (SlidesWindow(loop, dependences_))
    cost = kSlidingCost * TypicalWork(region, loop.body);
  return TypicalCount(region, loop) * cost * (streams ? kStreamingCost : 1);
}

std::optional<Tiling> Tiler::Choose(const Stmt& nest,
                                    const std::vector<int>& outer,
                                    bool may_pack) {
  auto best = Best(nest, outer, may_pack);
  if (!best) return std::nullopt;
  // Typical counts hide what a panel gains from one more loop of reuse or of
  // accumulation, since real inner loops are often short.
  const bool gains_reach =
      best->rows != nullptr && std::ranges::count(best->outside, &nest) == 0;
  const double margin = gains_reach ? 1.05 : 0.9;
  if (best->cost >= margin * UntiledCost(nest, outer, may_pack)) best.reset();
  return best;
}

double Tiler::Cost(const Stmt& nest, const std::vector<int>& outer) {
  const auto tiling = Choose(nest, outer, true);
  return tiling ? tiling->cost : UntiledCost(nest, outer, true);
}

std::optional<Stmt> Tiler::Interchange(const Stmt& nest,
                                       const std::vector<int>& outer) {
  const Region& region = dependences_.region();
  const LoopList chain = Chain(nest, dependences_);
  const Stmt& innermost = *chain.back();
  if (chain.size() < 2 || Any(innermost.body, IsLoop) ||
      Streams(region, innermost.body, innermost.loop) ||
      !Streams(region, Only(nest), nest.loop) ||
      !std::ranges::all_of(chain, [&](const Stmt* loop) {
        return IsFree(*loop, nest, outer, dependences_);
      })) {
    return std::nullopt;
  }
  Stmt moved = nest;
  moved.body.clear();
  for (const Stmt* loop : chain) {
    moved.body.insert(moved.body.end(), loop->body.begin(),
                      loop->body.end() - (loop == &innermost ? 0 : 1));
  }
  for (const Stmt* loop : chain | std::views::drop(1) | std::views::reverse) {
    Stmt around = *loop;
    around.body = {std::move(moved)};
    moved = std::move(around);
  }
  return moved;
}

Stmts Tiler::Refine(const Stmt& loop, const std::vector<int>& outer) {
  Stmts pieces;
  std::vector<bool> is_tiled;
  for (Stmt& piece : Distribute(loop, outer, dependences_)) {
    const bool tiles = Choose(piece, outer, true).has_value();
    if (!tiles && !pieces.empty() && !is_tiled.back()) {
      Fuse(pieces.back(), std::move(piece), dependences_);
    } else {
      pieces.push_back(std::move(piece));
      is_tiled.push_back(tiles);
    }
  }
  if (pieces.size() == 1 && !is_tiled[0]) pieces = {loop};
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (is_tiled[i]) continue;
    if (std::optional<Stmt> turned = Interchange(pieces[i], outer)) {
      pieces[i] = *std::move(turned);
      continue;
    }
    Stmts body;
    for (const Stmt& stmt : pieces[i].body) {
      Append(body, stmt.kind == Kind::kFor
                       ? Refine(stmt, With(outer, loop.loop))
                       : Stmts{stmt});
    }
    pieces[i].body = std::move(body);
  }
  return pieces;
}

}  // namespace sluice::analyzer
