#include "analyzer/report/distance.h"

#include <algorithm>
#include <cstdlib>

#include "analyzer/report/bounds.h"

namespace sluice::analyzer {
namespace {

// Where the subscript `left` of one iteration meets `right` of a later one.
std::optional<Polynomial> Meeting(const Region& region, int counter,
                                  const Polynomial& left,
                                  const Polynomial& right) {
  const int64_t step = left.CoefficientOf({counter});
  if (step == 0 || step != right.CoefficientOf({counter})) return std::nullopt;
  Bounder bounder(region);
  const int64_t sign = step < 0 ? -1 : 1;
  const auto a = bounder.Of(left.Substitute(counter, {}) * sign);
  const auto b = bounder.Of(right.Substitute(counter, {}) * sign);
  if (!a || !b) return std::nullopt;
  const Polynomial least = a->least - b->most;
  const Polynomial most = a->most - b->least;
  const int64_t size = std::abs(step);
  if (least == most) {
    return least.AsConstant().value_or(1) > 0 ? Divide(least, size)
                                              : std::nullopt;
  }
  // Inner loops blur the meeting, but may leave room for only one distance.
  if (!least.AsConstant() || !most.AsConstant()) return std::nullopt;
  const int64_t nearest =
      std::max<int64_t>((*least.AsConstant() + size - 1) / size, 1);
  if (nearest != *most.AsConstant() / size) return std::nullopt;
  return Polynomial::Constant(nearest);
}

}  // namespace

std::optional<Polynomial> DistanceOf(const CarriedDependence& dependence,
                                     const Dependences& dependences) {
  if (dependence.variable != nullptr) return Polynomial::Constant(1);
  const Region& region = dependences.region();
  const Access& first = region.accesses[dependence.first];
  const Access& second = region.accesses[dependence.second];
  const auto layouts = dependences.layouts().find(first.base);
  if (first.loops.empty() || layouts == dependences.layouts().end() ||
      layouts->second.empty()) {
    return std::nullopt;
  }
  const int counter = region.loops[first.loops.front()].counter;
  if (!region.Moves(first, first.loops.front()) &&
      !region.Moves(second, first.loops.front()))
    return Polynomial::Constant(1);
  // The subscripts that choose a row come before those within it.
  const std::vector<Polynomial> left = region.PathOf(first);
  const std::vector<Polynomial> right = region.PathOf(second);
  for (size_t d = 0; d < std::min(left.size(), right.size()); ++d) {
    if (auto distance = Meeting(region, counter, left[d], right[d]))
      return distance;
  }
  const Layout& layout = layouts->second.front();
  for (size_t d = layout.strides.size(); d-- > 0;) {
    if (auto distance =
            Meeting(region, counter, layout.subscripts.at(dependence.first)[d],
                    layout.subscripts.at(dependence.second)[d])) {
      return distance;
    }
  }
  return std::nullopt;
}

}  // namespace sluice::analyzer
