// Hardware follows few of the streams that a tile's lanes read, and none into
// the next tile. So each row is fetched a few cache lines ahead, and at its end
// the same row of the next tile is. Fetching a whole tile of 16 rows ahead
// would push them out of the first-level cache again.
#ifndef SLUICE_ANALYZER_LOWER_PREFETCH_H_
#define SLUICE_ANALYZER_LOWER_PREFETCH_H_

#include <cstdint>
#include <vector>

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

inline constexpr int kCacheLine = 64;

// For the rows that one load reads in a loop of the kind kLanes.
class RowPrefetcher {
 public:
  // `around` are the loops between that one and the load, outermost first. What
  // is added to `setup` must run ahead of them.
  RowPrefetcher(const Stmt& lanes, const std::vector<const Stmt*>& around,
                const ExprPtr& address, Stmts& setup, Program& program);

  // What this iteration of the innermost loop fetches, if the rows advance by
  // `bytes` until the next.
  Stmts Step(int64_t bytes, const ExprPtr& iteration) const;

  // The same for a single loop, but through the next tile from its start to its
  // end, if the rows follow one another. Memory serves that fastest, and a few
  // rows are small enough to stay in the cache until then.
  Stmts StepInOrder(int64_t bytes, const ExprPtr& iteration) const;
  // How far ahead of its place in that iteration each row is fetched.
  ExprPtr Distance(const ExprPtr& iteration) const;

 private:
  Program& program_;
  const int width_;
  const Variable* const counter_;
  // The first lane's, as an integer.
  const ExprPtr address_;
  // Where that row starts and ends, and how far on the next lane's is.
  ExprPtr start_;
  ExprPtr end_;
  ExprPtr stride_;
  // How far ahead to fetch, and how much further once that is past the end.
  ExprPtr ahead_;
  ExprPtr wrap_;
  // The next row to fetch for.
  const Variable* const turn_;
};

// Prefetches for the loads that ask for it, and that are made in groups by an
// inner loop, or between such loops. They then ask no more.
void PrefetchGroups(Stmt& lanes, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_PREFETCH_H_
