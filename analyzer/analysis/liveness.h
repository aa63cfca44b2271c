// A variable ties iterations or statements together only if it carries a value
// between them. This finds the register variables that do.
#ifndef SLUICE_ANALYZER_ANALYSIS_LIVENESS_H_
#define SLUICE_ANALYZER_ANALYSIS_LIVENESS_H_

#include <map>

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Those that the statements may assign or declare, local objects included.
VariableSet Assigned(StmtSpan stmts);

// Those that the statements read, and the objects whose address they take.
VariableSet Mentioned(StmtSpan stmts);
VariableSet Mentioned(const ExprPtr& expr);

// Those whose value from before the statements may be read in them.
VariableSet Exposed(StmtSpan stmts);

// Those that the statements assign on every path.
VariableSet AlwaysAssigned(StmtSpan stmts);

// For each loop, by Stmt::loop: those that it or its first clause assigns, and
// that may be read after it.
std::map<int, VariableSet> LiveAfterLoops(const Function& function);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_LIVENESS_H_
