#include "analyzer/analysis/layout.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>

namespace sluice::analyzer {
namespace {

// A constant stride is a dimension only if rows are longer than this.
constexpr int64_t kShortestRow = 4;

// coefficient * stride * index
struct Term {
  int access = 0;
  int64_t coefficient = 0;
  Monomial stride;
  Monomial index;
};

// The index's one symbol that is no step.
int VaryingPart(const Region& region, const Term& term) {
  const auto found = std::ranges::find_if(
      term.index, [&](int symbol) { return !region.IsParameter(symbol); });
  return found == term.index.end() ? term.index.front() : *found;
}

// Whether it is a counter that constants bound, perhaps through other counters.
bool HasConstantEnds(const Region& region, int index) {
  const Symbol& symbol = region.symbols[index];
  return symbol.kind == Symbol::Kind::kCounter &&
         std::ranges::any_of(region.loops[*symbol.loops.begin()].limits,
                             [&](const Polynomial& limit) {
                               return std::ranges::all_of(
                                   limit.Symbols(), [&](int part) {
                                     return HasConstantEnds(region, part);
                                   });
                             });
}

// Whether isl cannot know how far the term's index goes.
bool IsOpenEnded(const Region& region, const Term& term) {
  if (term.index.empty()) return false;
  const int index = VaryingPart(region, term);
  const Symbol& symbol = region.symbols[index];
  if (region.IsPrivate(region.accesses[term.access]))
    return !HasConstantEnds(region, index);
  return symbol.kind != Symbol::Kind::kCounter ||
         !region.ConstantCount(*symbol.loops.begin());
}

// A private object starts afresh in each iteration of the loops around it, so
// their counters choose no row of it.
bool IsRowIndex(const Region& region, const Term& term) {
  if (term.index.empty()) return false;
  const Symbol& base = region.symbols[region.accesses[term.access].base];
  return base.kind != Symbol::Kind::kPrivate ||
         !std::ranges::includes(
             base.loops, region.symbols[VaryingPart(region, term)].loops);
}

// The constant factors at which one stride's terms fall into dimensions, as the
// 1200 does in a[i][j] for `a[][1200]` with j < n. `longest` is the size of the
// longest access.
std::vector<int64_t> Scales(const Region& region,
                            const std::vector<Term>& terms, bool counts_bytes,
                            int64_t longest) {
  int64_t unit = counts_bytes ? 1 : 0;
  std::set<int64_t> sizes;
  for (const Term& term : terms) {
    unit = std::gcd(unit, term.coefficient);
    if (IsRowIndex(region, term)) sizes.insert(std::abs(term.coefficient));
  }
  std::vector<int64_t> scales = {unit};
  for (const int64_t size : sizes) {
    // A diagonal, as in a[i][i + j], steps by a row and a little.
    const bool divides_larger = std::ranges::all_of(sizes, [&](int64_t other) {
      return other < size || other % size <= size / kShortestRow;
    });
    const bool covers_open_row = std::ranges::any_of(terms, [&](const Term& t) {
      const int64_t step = std::abs(t.coefficient);
      return step >= scales.back() && step * kShortestRow < size &&
             IsOpenEnded(region, t);
    });
    // No guard could find that a fill of the whole array keeps within a row.
    const bool holds_accesses = !counts_bytes || size >= longest;
    if (divides_larger && covers_open_row && holds_accesses)
      scales.push_back(size);
  }
  return scales;
}

Layout Arrange(const Region& region, const std::vector<int>& accesses,
               const std::vector<Term>& terms) {
  std::map<Monomial, std::vector<Term>> by_stride = {{{}, {}}};
  for (const Term& term : terms) by_stride[term.stride].push_back(term);
  int64_t longest = 0;
  for (const int access : accesses)
    longest = std::max(longest,
                       region.accesses[access].size.AsConstant().value_or(0));
  Layout layout;
  for (const auto& [stride, group] : by_stride) {
    const std::vector<int64_t> scales =
        Scales(region, group, stride.empty(), longest);
    const size_t first = layout.strides.size();
    for (const int64_t scale : scales) {
      layout.strides.push_back(Polynomial::Term(stride, scale));
    }
    for (const int access : accesses) {
      layout.subscripts[access].resize(layout.strides.size());
    }
    for (const Term& term : group) {
      int64_t rest = term.coefficient;
      for (size_t d = scales.size(); d-- > 0;) {
        // A constant goes to the nearest row, so that a[i][j - 1] stays in row
        // i. One that is a whole column, as in a[i][9], stays in its own.
        const bool is_column =
            rest > 0 && std::ranges::none_of(terms, [&](const Term& other) {
              return other.access == term.access && !other.index.empty() &&
                     other.stride == stride &&
                     std::abs(other.coefficient) < scales[d];
            });
        const int64_t half = term.index.empty() && !is_column
                                 ? (rest < 0 ? -1 : 1) * ((scales[d] - 1) / 2)
                                 : 0;
        const int64_t whole = (rest + half) / scales[d];
        Polynomial& subscript = layout.subscripts[term.access][first + d];
        subscript = subscript + Polynomial::Term(term.index, whole);
        rest -= whole * scales[d];
      }
    }
  }
  return layout;
}

using Offsets = std::map<int, Polynomial>;

// A test of padding, as in `x * step + k < width`, shows that the sum is one
// subscript. The windows may overlap, so `step` is no stride. Gives each such
// product.
std::set<Monomial> FindSteps(const Region& region,
                             const std::vector<int>& accesses) {
  const auto count = [&](const Monomial& monomial, Symbol::Kind kind) {
    return std::ranges::count_if(monomial, [&](int symbol) {
      return region.symbols[symbol].kind == kind;
    });
  };
  std::set<Monomial> steps;
  for (const int access : accesses) {
    for (const Polynomial& condition : region.accesses[access].conditions) {
      std::set<Monomial> products;
      bool has_window = false;
      bool has_padding = false;
      for (const auto& [monomial, coefficient] : condition.terms()) {
        const auto counters = count(monomial, Symbol::Kind::kCounter);
        const auto parameters = count(monomial, Symbol::Kind::kParameter);
        has_window |= counters == 1 && monomial.size() == 1 && coefficient > 0;
        has_padding |= counters == 0 && coefficient < 0;
        if (counters == 1 && parameters == 1 && monomial.size() == 2)
          products.insert(monomial);
      }
      // A test of a flat index has no lower end.
      if (has_window && has_padding && products.size() == 1)
        steps.merge(products);
    }
  }
  return steps;
}

// The plausible layouts whose strides are products of parameters.
std::vector<Layout> ProductLayouts(const Region& region,
                                   const Offsets& offsets) {
  std::vector<int> accesses;
  std::ranges::copy(std::views::keys(offsets), std::back_inserter(accesses));
  std::vector<Term> terms;
  std::vector<Term> shifts;
  std::vector<Term> shared;
  std::set<Monomial> strides = {{}};
  const std::set<Monomial> steps = FindSteps(region, accesses);
  for (const int access : accesses) {
    for (const auto& [monomial, coefficient] : offsets.at(access).terms()) {
      Term term = {access, coefficient, {}, {}};
      for (const int symbol : monomial)
        (region.IsParameter(symbol) ? term.stride : term.index)
            .push_back(symbol);
      if (term.index.size() > 1) return {};
      for (const Monomial& step : steps) {
        if (!std::ranges::includes(monomial, step)) continue;
        term = {access, coefficient, {}, step};
        std::ranges::set_difference(monomial, step,
                                    std::back_inserter(term.stride));
      }
      if (!term.index.empty()) {
        strides.insert(term.stride);
        terms.push_back(term);
      } else if (!std::ranges::all_of(accesses, [&](int other) {
                   return offsets.at(other).CoefficientOf(term.stride) ==
                          term.coefficient;
                 })) {
        shifts.push_back(term);
      } else if (term.stride.size() == 1) {
        shared.push_back({access, coefficient, {}, term.stride});
      }
    }
  }
  // In a[k][i] and a[k - 1][i], the k that both share shows how long a row is.
  if (strides.size() == 1 && !shifts.empty()) {
    terms.insert(terms.end(), shared.begin(), shared.end());
  }

  // An invariant shift joins the largest stride that divides it. One that none
  // divides may be a column, as in a[i*n + k], or a block of columns, as in
  // qkv[t*3*C + C + h*hs + i]: only the sizes at run time can tell.
  std::vector<Term> as_columns = terms;
  std::vector<Term> as_blocks = terms;
  bool is_ambiguous = false;
  for (const Term& shift : shifts) {
    Term term = {shift.access, shift.coefficient, {}, {}};
    for (const Monomial& stride : strides) {
      if (stride.size() > term.stride.size() &&
          std::ranges::includes(shift.stride, stride)) {
        term.stride = stride;
      }
    }
    std::ranges::set_difference(shift.stride, term.stride,
                                std::back_inserter(term.index));
    as_columns.push_back(term);
    const bool is_loose = term.stride.empty() && !term.index.empty();
    as_blocks.push_back(is_loose ? shift : term);
    is_ambiguous |= is_loose && strides.size() > 1;
  }
  std::vector<Layout> layouts = {Arrange(region, accesses, as_columns)};
  if (is_ambiguous) layouts.push_back(Arrange(region, accesses, as_blocks));
  return layouts;
}

// `parameter` stands for `sum`, which is it plus others.
struct Renaming {
  int parameter = -1;
  Polynomial sum;
};

// The slope without the factors that all its terms share.
Polynomial WithoutFactors(const Polynomial& slope) {
  Monomial common = slope.terms().begin()->first;
  for (const auto& [monomial, coefficient] : slope.terms()) {
    Monomial both;
    std::ranges::set_intersection(common, monomial, std::back_inserter(both));
    common = std::move(both);
  }
  Polynomial sum;
  for (const auto& [monomial, coefficient] : slope.terms()) {
    Monomial rest;
    std::ranges::set_difference(monomial, common, std::back_inserter(rest));
    sum = sum + Polynomial::Term(rest, coefficient);
  }
  return sum / slope.Content();
}

// Gives a name to a row length that is a sum, such as n + 1 or W - K + 1, if
// that makes the offsets shorter.
std::optional<Renaming> RenameSum(const Region& region, Offsets& offsets) {
  std::set<Polynomial> sums;
  for (const auto& [access, offset] : offsets) {
    for (const int index : offset.Symbols()) {
      const Polynomial slope = offset.Slope(index).value_or(Polynomial());
      if (!region.IsParameter(index) && slope.terms().size() > 1 &&
          region.IsInvariant(slope)) {
        sums.insert({WithoutFactors(slope), WithoutFactors(slope) * -1});
      }
    }
  }
  for (const Polynomial& sum : sums) {
    for (const int parameter : sum.Symbols()) {
      if (sum.Slope(parameter) != Polynomial::Constant(1)) continue;
      Offsets renamed;
      int64_t growth = 0;
      bool is_tractable = true;
      for (const auto& [access, offset] : offsets) {
        renamed[access] =
            offset.Substitute(parameter, Polynomial::Of(parameter) * 2 - sum);
        growth +=
            std::ssize(renamed[access].terms()) - std::ssize(offset.terms());
        is_tractable &= renamed[access].IsTractable();
      }
      if (growth >= 0 || !is_tractable) continue;
      offsets = std::move(renamed);
      return Renaming{parameter, sum};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Layout> FindLayouts(const Region& region,
                                const std::vector<int>& accesses) {
  Offsets offsets;
  for (const int access : accesses)
    offsets[access] = region.accesses[access].offset;
  std::vector<Renaming> renamings;
  while (const auto renaming = RenameSum(region, offsets))
    renamings.push_back(*renaming);
  std::vector<Layout> layouts = ProductLayouts(region, offsets);
  const auto restore = [&](std::vector<Polynomial>& values) {
    for (Polynomial& value : values) {
      for (const Renaming& renaming : std::views::reverse(renamings))
        value = value.Substitute(renaming.parameter, renaming.sum);
    }
  };
  for (Layout& layout : layouts) {
    restore(layout.strides);
    for (auto& [access, subscripts] : layout.subscripts) restore(subscripts);
  }
  return layouts;
}

}  // namespace sluice::analyzer
