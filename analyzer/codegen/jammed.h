// Writes a loop whose iterations run side by side through its inner loops.
#ifndef SLUICE_ANALYZER_CODEGEN_JAMMED_H_
#define SLUICE_ANALYZER_CODEGEN_JAMMED_H_

#include "analyzer/codegen/kernel.h"
#include "analyzer/schedule/jam.h"

namespace sluice::analyzer {

void WriteJammed(const Stmt& loop, const Jam& jam,
                 const Dependences& dependences, KernelWriter& kernel);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_JAMMED_H_
