// C++ reaches its data through small functions, whose temporaries hide the
// addresses. This substitutes the temporaries' values where they are used, so
// that such code reads like C.
#ifndef SLUICE_ANALYZER_ANALYSIS_FORWARD_H_
#define SLUICE_ANALYZER_ANALYSIS_FORWARD_H_

#include <cstdint>

#include "analyzer/ir/stmt.h"

namespace sluice::analyzer {

// Also drops the branches that constants rule out, and assignments that nothing
// reads any more. `stmts` are expanded. No code after them reads a nameless or
// transient variable, or one that they declare.
void Forward(Stmts& stmts);

// Moves the floating-point constants that are set just before a region's loop
// into it, such as the value that std::fill writes.
void SinkIntoLoop(Stmts& stmts, const VariableSet& live_after);

// An address as a pointer plus a constant number of bytes.
struct Displacement {
  const Expr* base = nullptr;
  int64_t offset = 0;
};
Displacement Displace(const Expr& address);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_FORWARD_H_
