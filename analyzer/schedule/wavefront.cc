#include "analyzer/schedule/wavefront.h"

#include <algorithm>

#include "analyzer/transform/nest.h"

namespace sluice::analyzer {
namespace {

constexpr int kMaxSkew = 4;
// Shorter loops leave no diagonal worth the trouble.
constexpr int64_t kLeastCount = 16;

}  // namespace

std::optional<Wavefront> FindWavefront(const Stmt& nest,
                                       const VariableSet& reductions,
                                       Dependences& dependences) {
  const Region& region = dependences.region();
  const LoopList chain = Chain(nest, dependences);
  if (chain.size() < 2) return std::nullopt;
  const auto is_plain = [&](const Stmt* loop) {
    return loop->args.empty() && !region.loops[loop->loop].breaks &&
           region.HasInvariantLimits(loop->loop) &&
           region.ConstantCount(loop->loop).value_or(kLeastCount) >=
               kLeastCount &&
           std::ranges::includes(reductions,
                                 SharedVariables(*loop, dependences), ById());
  };
  // A loop that is free where it stands does better as an op of its own.
  const auto is_free = [&](const Stmt& loop) {
    return loop.kind == Stmt::Kind::kFor &&
           IsFree(loop, loop, region.loops[loop.loop].outer, dependences);
  };
  // Tiles are sized for points, so a deeper nest is skewed further in.
  const auto is_row = [](const Stmt& loop) {
    return IsLoop(loop) && Any(loop.body, [](const Stmt& stmt) {
             return stmt.address != nullptr;
           });
  };
  if (!is_plain(chain[0]) || !is_plain(chain[1]) ||
      Any(chain[1]->body, is_row) || Any(nest.body, is_free)) {
    return std::nullopt;
  }
  const auto counter = [&](const Stmt* loop) {
    return Polynomial::Of(region.loops[loop->loop].counter);
  };
  // Each point evaluates its row's definitions again.
  const std::set<int> accesses = AccessesIn(Only(nest));
  for (int skew = 1; skew <= kMaxSkew; ++skew) {
    if (dependences.Advances(accesses, nest.loop,
                             counter(chain[1]) + counter(chain[0]) * skew)) {
      return Wavefront{skew};
    }
  }
  return std::nullopt;
}

}  // namespace sluice::analyzer
