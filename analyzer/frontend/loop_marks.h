// A speculative task runs one iteration of a loop, cut out of Clang's LLVM IR,
// where loops and variable names are no longer visible. This finds the
// candidate loops in Clang's tree, and inserts marker calls at their edges and
// at each use of an outer variable (a cell).
#ifndef SLUICE_ANALYZER_FRONTEND_LOOP_MARKS_H_
#define SLUICE_ANALYZER_FRONTEND_LOOP_MARKS_H_

#include <vector>

#include "analyzer/frontend/source_map.h"
#include "analyzer/frontend/tree_editor.h"
#include "analyzer/frontend/usage.h"

namespace sluice::analyzer {

struct LoopCandidate {
  const clang::Stmt* source;
  // All but its symbol, its file and its function are set.
  SpeculativeLoop loop;
  // For each cell. Null stands for `this`.
  std::vector<const clang::ValueDecl*> variables;
};

// Call it before anything edits the function.
std::vector<LoopCandidate> FindCandidates(const clang::FunctionDecl& function,
                                          const Usage& usage,
                                          const SourceMap& sources);

// `body` is the function's.
void MarkLoop(const LoopCandidate& candidate, clang::Stmt*& body,
              TreeEditor& editor, clang::ASTContext& context);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_LOOP_MARKS_H_
