// Clang parses a unit, but the host compiler builds it. Lowering must follow
// the host compiler wherever the two may differ. This is all that it knows of
// those differences.
#ifndef SLUICE_ANALYZER_FRONTEND_HOST_FACTS_H_
#define SLUICE_ANALYZER_FRONTEND_HOST_FACTS_H_

#include "analyzer/frontend/fixed_sizes.h"
#include "analyzer/frontend/folding.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/frontend/layouts.h"

namespace sluice::analyzer {

struct HostFacts {
  const UnitSource& source;
  // It obeys pragmas that allow contraction.
  bool fuses = false;
  // It builds a shared library whose exported functions may be replaced.
  bool allows_interposition = false;
  // It compiles functions that Clang has passed over. They may assign to any
  // variable of the unit's, pass any constant, and instantiate any template.
  bool has_hidden_code = false;
  // Assembly at file scope may make any function weak.
  bool has_weak_directive = false;
  Folding folding;
  Layouts layouts;
  FixedSizes sizes;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_HOST_FACTS_H_
