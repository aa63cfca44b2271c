// A subscript such as i*n + j is not affine, so an exact dependence test cannot
// take it. Delinearisation reads the offsets from one base as the subscripts of
// a many-dimensional array, each of which is affine but for a window's step.
#ifndef SLUICE_ANALYZER_ANALYSIS_LAYOUT_H_
#define SLUICE_ANALYZER_ANALYSIS_LAYOUT_H_

#include <map>
#include <vector>

#include "analyzer/analysis/region.h"

namespace sluice::analyzer {

// Each access's offset is the sum of stride * subscript, plus a part that all
// share. The first stride is 1, and its subscript counts bytes.
//
// The layout is *nested* if each stride exceeds all that the smaller ones can
// add up to. Only then do different subscripts mean different bytes, so a guard
// tests that.
struct Layout {
  std::vector<Polynomial> strides;
  std::map<int, std::vector<Polynomial>> subscripts;
};

// The plausible layouts of `accesses`, which share a base. None if an offset is
// not affine in any.
std::vector<Layout> FindLayouts(const Region& region,
                                const std::vector<int>& accesses);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_LAYOUT_H_
