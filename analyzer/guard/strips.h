// An expansion's copies for all iterations may not fit in the arena. This
// writes the part of an entry that lays out its slices there, and runs the loop
// in strips. Without slices there is only one strip, unless a signal's handler
// would have to wait long for its end.
#ifndef SLUICE_ANALYZER_GUARD_STRIPS_H_
#define SLUICE_ANALYZER_GUARD_STRIPS_H_

#include <map>
#include <string>

#include "analyzer/guard/ranges.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// The generated code calls the loop's count `total`. A strip is `count`
// iterations from `first`. `cores` of them take turns at strips, and this one
// is for `core`.
class StripWriter {
 public:
  // Adds to the guard: the slices' sizes, the claims about scratch buffers, and
  // `strip`, the most iterations in a strip, which is 0 if too few fit.
  // `longest` is a C expression that limits it further.
  StripWriter(const Plan& plan, const std::string& longest, RangeWriter& ranges,
              CodeWriter& guard);

  // Opens the loop over strips, and gives each slice's base its value.
  void Open(CodeWriter& out) const;
  // Leaves the strip's last values in the scratch buffers, as the source does.
  void CopyBack(CodeWriter& out) const;

  // The sl_range of the strip's first copy of a slice, and the copies' stride.
  std::string FirstCopy(int base) const;
  const std::string& Stride(int base) const { return places_.at(base).stride; }

 private:
  struct Place {
    std::string start;
    std::string stride;
    // For a scratch buffer: its address, and the offsets that are copied.
    std::string original;
    std::string offsets;
  };

  RangeWriter& ranges_;
  std::map<int, Place> places_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_GUARD_STRIPS_H_
