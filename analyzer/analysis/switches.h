// The analysis has one kind of branch. This turns a switch into a chain of
// those.
#ifndef SLUICE_ANALYZER_ANALYSIS_SWITCHES_H_
#define SLUICE_ANALYZER_ANALYSIS_SWITCHES_H_

#include <functional>

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// `expand` expands statements, and `remove_breaks` makes a `break` skip to the
// end of those that it is given. A switch with a label inside another statement
// stays opaque.
Stmts ExpandSwitch(const Stmt& choice,
                   const std::function<Stmts(StmtSpan)>& expand,
                   const std::function<Stmts(Stmts)>& remove_breaks,
                   Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_SWITCHES_H_
