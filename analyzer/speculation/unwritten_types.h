// Most loops write only numbers of one or two types to the program's memory.
// Their tasks can read the other types, such as pointers and indices, with no
// check: those are either constant while the loop runs, or the task's own.
#ifndef SLUICE_ANALYZER_SPECULATION_UNWRITTEN_TYPES_H_
#define SLUICE_ANALYZER_SPECULATION_UNWRITTEN_TYPES_H_

#include "llvm/IR/Module.h"

namespace sluice::analyzer {

// Gives such loads kIsUnwritten. Loops that differ in what they write get
// different copies of a function, up to a limit.
void MarkUnwrittenLoads(llvm::Module& module);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_UNWRITTEN_TYPES_H_
