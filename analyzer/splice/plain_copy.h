// Some code is better run with nothing spliced in. This makes such copies of
// the program's own text.
//
// Size tests and waits add a fifth to code made of tiny loops. So a loop whose
// iterations submit nothing runs most of them from a plain copy of its body,
// which calls plain copies of its helpers. Either version is right, given an
// empty window, and what runs only sometimes is never copied, since a quiet
// iteration says nothing of its size.
#ifndef SLUICE_ANALYZER_SPLICE_PLAIN_COPY_H_
#define SLUICE_ANALYZER_SPLICE_PLAIN_COPY_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "analyzer/splice/unit_code.h"

namespace sluice::analyzer {

// Whether the preprocessor would treat a second copy of the text like the
// first.
bool ExpandsAlike(const Program& program, const TextRange& range);

// A copy that keeps its line numbers, and says which line follows it.
std::string CopyOfText(const Program& program, const TextRange& range,
                       const TextEdits& edits, unsigned next_offset);

class PlainCopier {
 public:
  // `is_op` knows the statements that are ops, and `reaching` the functions
  // that may submit one.
  PlainCopier(const Program& program, std::function<bool(const Stmt&)> is_op,
              const std::set<const Function*>& reaching, ProgramCode& code)
      : program_(program),
        is_op_(std::move(is_op)),
        reaching_(reaching),
        code_(code) {}

  // A statement to stand just before `body`, a statement of `caller`, and do
  // the same. Absent if it cannot be copied or would gain nothing.
  std::optional<std::string> Copy(const Stmt& body, const Function& caller);

  // Adds the helpers' copies. Call once, after all other splicing.
  void Finish();

 private:
  bool CanCopy(const Stmt& body, const TextRange& text) const;
  void FindRenames(StmtSpan stmts, const Function& caller, TextEdits& renames);

  const Program& program_;
  const std::function<bool(const Stmt&)> is_op_;
  const std::set<const Function*>& reaching_;
  ProgramCode& code_;
  // Each helper's copy, and the copies that each function must see declared.
  std::map<const Function*, std::string> copies_;
  std::map<const Function*, std::set<std::string>> callees_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPLICE_PLAIN_COPY_H_
