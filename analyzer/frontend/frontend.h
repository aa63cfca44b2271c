// The front end turns a C or C++ file into Sluice's IR, and into LLVM bitcode
// for speculative tasks. The program itself is built by the host compiler, so
// the front end also proves that Clang has read the same program. Only this
// folder includes Clang's headers, and this header does not.
#ifndef SLUICE_ANALYZER_FRONTEND_FRONTEND_H_
#define SLUICE_ANALYZER_FRONTEND_FRONTEND_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "analyzer/frontend/signature.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

struct UnitSource {
  std::string path;
  // As the host compiler gets them.
  std::vector<std::string> flags;
  // The host compiler's own headers, such as omp.h. May be empty.
  std::string include_dir;
  // A file with the host compiler's `-E -dD` output. Without one, nothing
  // checks that Clang sees the same program, which is enough only for a report.
  std::string preprocessed;
  bool is_cxx = false;
  // No other object of the program has C++ in it, so the linker keeps this
  // unit's copies of inline functions. For C, the program has no other object.
  bool is_sole = false;
  bool is_inexact = false;
  // Nothing will be made of the unit unless the host compiler accepts it, so
  // the functions that Clang rejects may be passed over.
  bool is_accepted = false;
  // Whether macros that give loops are read as if they were written out, and
  // headers' lambdas as the unit's own. The files' texts are then not those on
  // disk.
  bool may_edit_text = true;
  // The literal exponents for which the compiler makes no call to pow.
  std::set<double> replaced_powers = {2, -1};
  // The doubts that the reference's object code has settled: calls that do not
  // all reach libm, and those that have become calls to sincos.
  std::set<CallSite> changed_calls;
  std::set<CallSite> paired_calls;
  // The names of the types that the host compiler lays out otherwise.
  std::set<std::string> mislaid_types;
  // By canonical path, the lines of the OpenMP directives that stay in force.
  std::map<std::string, std::set<int>> directives;
  // The folder with the runtime's bitcode. Without one, no loop is speculative.
  std::string task_support;
};

// The text with the folders that -ffile-prefix-map and its like rename.
std::string MappedPath(const std::string& text, const UnitSource& source);

// Adds one unit to `program`, with its functions if it succeeds. Fails with
// InvalidArgument and Clang's diagnostics if the file does not parse, and with
// FailedPrecondition if the host compiler may read it differently. Unless it
// does not parse, adds to `signatures` the functions that it defines of
// `names`.
absl::Status ParseUnit(const UnitSource& source, Program& program,
                       const std::vector<std::string>& names = {},
                       std::vector<Signature>* signatures = nullptr);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_FRONTEND_H_
