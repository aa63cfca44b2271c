// Finds the differences between two runs of a program.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_COMPARE_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_COMPARE_H_

#include <set>

#include "tools/inspect/verify/observation.h"

namespace sluice::tools {

// The runs to compare.
struct Runs {
  const Observation& reference;
  const Observation& sluice;
  // If given, a second run of the reference. Words of text or of a file, and
  // whole blocks of memory, in which it differs from the first are left out.
  const Observation* again = nullptr;
  // If given, a private run of the Sluice build. It tells whether
  // the contested files differ by that build's doing.
  const Observation* private_sluice = nullptr;
};

struct Comparison {
  // Of each kind: output, exit status, files, static arrays and heap blocks.
  Words differences;
  // What was left out because two runs of the reference differ in it.
  Words ignored;
  // Files whose difference another process may have made, by adding to them.
  std::set<Path> contested;
  // Whether there is no other difference.
  bool is_all_contested = false;
  // How many static arrays both builds have.
  int static_arrays = 0;
};

// The sign of a NaN is no difference, nor is a word that is an address in both
// runs.
Comparison Compare(const Runs& runs);

// The parts of Compare, each of which adds to the result.
void CompareFiles(const Runs& runs, Comparison& result);
void CompareStatics(const Runs& runs, Comparison& result);
void CompareHeaps(const Runs& runs, Comparison& result);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_COMPARE_H_
