// A loop's accesses are often in the helpers that it calls. This turns source
// statements into the form that the analysis reads: helpers are inlined, and
// there are no blocks and no `continue`.
#ifndef SLUICE_ANALYZER_ANALYSIS_INLINE_H_
#define SLUICE_ANALYZER_ANALYSIS_INLINE_H_

#include <map>
#include <optional>
#include <set>
#include <string>

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// A helper with more statements than this, its own helpers included, is opaque.
inline constexpr int kMaxInlinedStatements = 1500;

// A call through a pointer that may reach more functions than this is opaque.
inline constexpr int kMaxCallTargets = 8;

class Inliner {
 public:
  // With `is_for_waits`, a helper may hold opaque statements that touch no
  // memory.
  explicit Inliner(Program& program, bool is_for_waits = false)
      : program_(program), is_for_waits_(is_for_waits) {}

  // A call that cannot be inlined becomes an opaque statement that says why.
  // Jumps out of `stmts` stay. What they declare is taken to end with them.
  Stmts Expand(StmtSpan stmts);

  // The link names of the other units' functions that alone keep the code from
  // being understood. Absent if something else does.
  using Missing = std::optional<std::set<std::string>>;
  Missing MissingFrom(StmtSpan stmts);
  Missing MissingFrom(const Function& function);

 private:
  // A helper's effect, worked out once: either its body, which returns only in
  // its last statement, or the reason that it has none.
  struct Summary {
    Stmts body;
    int size = 0;
    bool reads_memory = false;
    bool writes_memory = false;
    std::optional<std::string> obstacle;
    Missing missing;
  };

  Stmts Unfold(StmtSpan stmts);
  // In a program with C++, takes out the layers that inlining leaves.
  void Tidy(Stmts& stmts);
  const Summary& Summarise(const Function& function);
  // Gives a chain of branches. A switch with a label inside another statement
  // stays opaque.
  Stmts ExpandSwitch(const Stmt& choice);
  void ExpandCall(const Stmt& call, Stmts& out);
  void ExpandIndirectCall(const Stmt& call, Stmts& out);
  // Rewrites `stmts` so that each `jump` in them only skips the rest.
  Stmts RemoveJumps(Stmts stmts, Stmt::Kind jump);

  Program& program_;
  const bool is_for_waits_;
  std::map<const Function*, Summary> summaries_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_INLINE_H_
