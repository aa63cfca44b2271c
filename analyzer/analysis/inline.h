// Turns source statements into the form that the analysis reads: helpers are
// inlined, and there are no blocks and no `continue`.
#ifndef SLUICE_ANALYZER_ANALYSIS_INLINE_H_
#define SLUICE_ANALYZER_ANALYSIS_INLINE_H_

#include <map>
#include <optional>

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// A helper with more statements than this, its own helpers included, is opaque.
inline constexpr int kMaxInlinedStatements = 1500;

// A call through a pointer that may reach more functions than this is opaque.
inline constexpr int kMaxCallTargets = 8;

class Inliner {
 public:
  explicit Inliner(Program& program) : program_(program) {}

  // A call that cannot be inlined becomes an opaque statement that says why.
  // Jumps out of `stmts` stay. What they declare is taken to end with them.
  Stmts Expand(StmtSpan stmts);

 private:
  // A helper's effect, worked out once: either its body, which returns only in
  // its last statement, or the reason that it has none.
  struct Summary {
    Stmts body;
    int size = 0;
    bool reads_memory = false;
    bool writes_memory = false;
    std::optional<std::string> obstacle;
  };

  Stmts Unfold(StmtSpan stmts);
  // In a program with C++, takes out the layers that inlining leaves.
  void Tidy(Stmts& stmts);
  const Summary& Summarise(const Function& function);
  void ExpandCall(const Stmt& call, Stmts& out);
  void ExpandIndirectCall(const Stmt& call, Stmts& out);
  // Rewrites `stmts` so that each `jump` in them only skips the rest.
  Stmts RemoveJumps(Stmts stmts, Stmt::Kind jump);

  Program& program_;
  std::map<const Function*, Summary> summaries_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_INLINE_H_
