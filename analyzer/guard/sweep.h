// Some bounds depend on index data or tables of pointers, which a guard must
// read ahead of the region. This writes those loops. Inside them, whatever
// changes only with their counters has one value.
#ifndef SLUICE_ANALYZER_GUARD_SWEEP_H_
#define SLUICE_ANALYZER_GUARD_SWEEP_H_

#include <map>
#include <set>
#include <string>

#include "analyzer/guard/ranges.h"

namespace sluice::analyzer {

class Sweep final : public RangeWriter {
 public:
  // The iterations of `loops` in which `conditions` hold.
  struct Domain {
    std::set<int> loops;
    std::set<Polynomial> conditions;

    friend auto operator<=>(const Domain&, const Domain&) = default;
  };

  // Where the source computes `value`, which is memory-invariant. It does so
  // only under `conditions`.
  static Domain DomainOf(const Region& region, const Polynomial& value,
                         Conditions conditions = {});

  // Opens the loops in `lines`. An iteration costs about `operations`. What is
  // the same in all of them goes to `whole`, ahead of the loops. None runs
  // where the C condition `is_needless` holds.
  Sweep(RangeWriter& whole, const Domain& domain, int operations,
        CodeWriter& lines, const std::string& is_needless = "0");

  // Closes the loops, and adds them to the guard.
  void Finish();

  std::string Text(const ExprPtr& expr) override;
  std::string RangeWhere(const Polynomial& value,
                         const Conditions& conditions) override;

 private:
  bool IsFixed(int symbol) const override;
  std::string SymbolRange(int index) override;
  std::string Inspect(const Polynomial& value) override;

  // Whether knowing the counters narrows the value.
  bool Narrows(const Polynomial& value) const;
  std::string Loaded(int index);
  std::string IsSureToBeRead(int index);

  RangeWriter& whole_;
  std::set<int> open_;
  size_t depth_ = 0;
  std::map<int, std::string> loaded_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_GUARD_SWEEP_H_
