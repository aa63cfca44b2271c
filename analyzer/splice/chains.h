// If each C++ operator drained before it returned, the ops of one statement
// could not fuse. So an operator returns with its ops pending if they write
// nothing but its result, and if its caller has said that another operator,
// which waits for what it touches, comes next.
//
// The caller cannot know what the linker will bind its calls to. So an operator
// is never inlined or cloned, and sets a marker whenever it runs: a statement
// whose callees have all set theirs is sure to reach the same ones again.
#ifndef SLUICE_ANALYZER_SPLICE_CHAINS_H_
#define SLUICE_ANALYZER_SPLICE_CHAINS_H_

#include <set>
#include <string>
#include <utility>

#include "analyzer/analysis/inline.h"
#include "analyzer/splice/unit_code.h"

namespace sluice::analyzer {

class ChainSplicer {
 public:
  ChainSplicer(Program& program, ProgramCode& code)
      : program_(program),
        inliner_(program, /*is_for_waits=*/true),
        code_(code) {}

  // For an instrumented function. Gives the text that must follow sluice_enter,
  // and whether its return statement must call sluice_hand_over.
  std::pair<std::string, bool> Mark(const Function& function);

  // Adds the callers' parts. It follows all other splicing.
  void Finish(const std::set<const Function*>& recursive);

 private:
  bool WritesOnlyResult(const Function& function);
  void Announce(const Site& site, int unit);
  void DeclareMarker(int unit, const std::string& marker);

  Program& program_;
  Inliner inliner_;
  ProgramCode& code_;
  std::set<const Function*> marked_;
  std::set<std::pair<int, std::string>> declared_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPLICE_CHAINS_H_
