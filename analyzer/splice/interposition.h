// A shared library's call to one of its own functions may reach another
// definition: the program's, or a preloaded one. Kernels hold copies of such
// functions, so ops run only if the loader has bound them all to this library.
#ifndef SLUICE_ANALYZER_SPLICE_INTERPOSITION_H_
#define SLUICE_ANALYZER_SPLICE_INTERPOSITION_H_

#include <map>
#include <set>
#include <string>

#include "analyzer/splice/unit_code.h"

namespace sluice::analyzer {

class Interposition {
 public:
  Interposition(const Program& program, ProgramCode& code);

  // What must precede the test of each op in the unit: a C condition and "&&",
  // or nothing.
  const std::string& Condition(int unit);

 private:
  ProgramCode& code_;
  // The functions that are called, may be inlined and may be replaced.
  std::set<std::string> symbols_;
  std::map<int, std::string> conditions_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPLICE_INTERPOSITION_H_
