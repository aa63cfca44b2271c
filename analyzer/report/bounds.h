// A report shows the bytes that a loop touches as a formula in the loop's
// sizes. A kernel's guard computes such bounds at run time, which gives no
// formula. This derives them symbolically, as polynomials in a region's
// parameters.
#ifndef SLUICE_ANALYZER_REPORT_BOUNDS_H_
#define SLUICE_ANALYZER_REPORT_BOUNDS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "analyzer/analysis/region.h"

namespace sluice::analyzer {

struct Bounds {
  Polynomial least;
  Polynomial most;
};

class Bounder {
 public:
  // `values` are those of the parameters that are known, by symbol.
  explicit Bounder(const Region& region, std::map<int, int64_t> values = {})
      : region_(region), values_(std::move(values)) {}

  // They hold wherever the value is used, if none of `assumed` is negative.
  std::optional<Bounds> Of(const Polynomial& value);
  // The offsets of an access's first and last bytes, were it at `offset`.
  std::optional<Bounds> OfBytes(const Access& access, const Polynomial& offset);

  // Assumes that none of the polynomial's symbols is negative. False if one of
  // them is not a parameter, and may be.
  bool Assume(const Polynomial& value);
  const std::set<int>& assumed() const { return assumed_; }

 private:
  Polynomial Known(Polynomial value) const;
  std::optional<Polynomial> Extreme(Polynomial value, bool most);
  // A bound on factor * symbol, for a factor that is not negative.
  std::optional<Polynomial> Scaled(const Polynomial& factor, int index,
                                   bool most);
  std::optional<Polynomial> ScaledCount(const Polynomial& factor,
                                        const Loop& loop);

  const Region& region_;
  const std::map<int, int64_t> values_;
  std::set<int> assumed_;
};

// Absent unless it divides every coefficient.
std::optional<Polynomial> Divide(const Polynomial& value, int64_t divisor);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_BOUNDS_H_
