// Takes the divisions out of a recurrence, such as a running total that is
// stored, so that a block of them can run in lanes ahead of it.
#ifndef SLUICE_ANALYZER_CODEGEN_STAGED_H_
#define SLUICE_ANALYZER_CODEGEN_STAGED_H_

#include "analyzer/codegen/kernel.h"

namespace sluice::analyzer {

// `loop` is innermost. False, with nothing written, if it has no such division.
bool WriteStaged(const Stmt& loop, const Speller& spell, KernelWriter& kernel);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_STAGED_H_
