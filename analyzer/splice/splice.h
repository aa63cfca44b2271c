// The host compiler must still build the user's own file, with its line
// numbers. So this inserts the calls of ops, and the waits that they make
// necessary, into that text.
//
// Code that is not instrumented only ever runs with an empty window. A function
// that reaches ops is instrumented statement by statement, and may return with
// ops pending if its caller announced the call. Where that cannot be done, each
// op is followed by a drain. A recursive function stays as it is.
#ifndef SLUICE_ANALYZER_SPLICE_SPLICE_H_
#define SLUICE_ANALYZER_SPLICE_SPLICE_H_

#include <map>
#include <string>

#include "analyzer/analysis/recursion.h"
#include "analyzer/splice/unit_code.h"
#include "analyzer/splice/visits.h"

namespace sluice::analyzer {

// What replaces one source loop.
struct OpCall {
  std::string size_test;
  Entry entry;
  // The variables that take the entry's results.
  VariableSet results;
  // If so, nothing but its sizes may decide whether the loop runs as written.
  bool is_inexact = false;
  bool has_several_ops = false;
};

// `calls` is by the loops' indexes in Program::loops.
void Splice(const std::map<int, OpCall>& calls,
            std::span<const LoopVisit> visits, const Recursion& recursion,
            Program& program, ProgramCode& code);

// Whether the source can name them all.
bool CanSpell(const VariableSet& variables);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPLICE_SPLICE_H_
