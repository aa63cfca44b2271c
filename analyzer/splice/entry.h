// What is spliced into the program's own text must stay small. So each loop
// with ops gets an entry: a C function, beside the kernels, that tests the
// guard and submits the ops.
#ifndef SLUICE_ANALYZER_SPLICE_ENTRY_H_
#define SLUICE_ANALYZER_SPLICE_ENTRY_H_

#include <string>

#include "analyzer/emit/shared_kernels.h"
#include "analyzer/guard/ranges.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

struct Entry {
  std::string name;
  // Its C declaration, and its definition with all that that needs.
  std::string prototype;
  std::string code;
  // The variables, and the local objects' addresses, that it takes.
  VariableSet captures;
  SupportNeeds needs;
};

struct OpOrigin {
  std::string file;
  std::string function;
  int line = 0;
};

// `last` is a further parameter, or null.
std::string Prototype(const char* result, const std::string& name,
                      const VariableSet& captures, const char* last);

// The variables that an op's entry gives back, in order.
VariableSet ResultsOf(const Region& region);

// `int name(captures..., long *results)` gives 1 if it submitted the ops, with
// the region's results: an integer's value, or a float's bytes. Otherwise it
// drains the window.
Entry WriteOpEntry(const Plan& plan, const std::string& name,
                   const OpOrigin& origin, const Target& target,
                   const GlobalNamer& globals, SharedKernels& shared,
                   Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPLICE_ENTRY_H_
