// Hardware cannot foresee the rows that index data names. These are the ones
// that a kernel can, by reading the indices of a later iteration.
#ifndef SLUICE_ANALYZER_ANALYSIS_PREFETCHES_H_
#define SLUICE_ANALYZER_ANALYSIS_PREFETCHES_H_

#include <map>
#include <set>
#include <string>

#include "analyzer/analysis/region.h"

namespace sluice::analyzer {

inline constexpr int kMaxPrefetchDepth = 3;

struct Prefetch {
  ExprPtr address;
  ExprPtr bytes;
  // They must be positive, or the source would not compute the address.
  std::set<Polynomial> limits;
  // The loads that the address waits for, one after another.
  int depth = 0;
};

// The first row that each access touches in an iteration of the outermost loop,
// where that is known ahead. By the address's key.
std::map<std::string, Prefetch> FindPrefetches(const Region& region,
                                               const std::set<int>& accesses);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_PREFETCHES_H_
