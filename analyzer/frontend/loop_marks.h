// Marks, in Clang's tree, the loops whose iterations might run as tasks, and
// each use that they make of a variable from outside.
#ifndef SLUICE_ANALYZER_FRONTEND_LOOP_MARKS_H_
#define SLUICE_ANALYZER_FRONTEND_LOOP_MARKS_H_

#include <map>
#include <optional>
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
