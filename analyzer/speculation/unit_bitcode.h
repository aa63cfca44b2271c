// Tasks are compiled at the link, so each object file must carry what they
// might run. This turns the LLVM module of one unit into that: a step for each
// speculative loop, and the functions that a task of any unit might call.
#ifndef SLUICE_ANALYZER_SPECULATION_UNIT_BITCODE_H_
#define SLUICE_ANALYZER_SPECULATION_UNIT_BITCODE_H_

#include <string>
#include <vector>

#include "analyzer/ir/program.h"
#include "analyzer/speculation/host_symbols.h"

namespace sluice::analyzer {

// Tells the link something that holds for every unit's tasks.
void NoteForLink(llvm::Module& module, llvm::StringRef fact);

// Gives an obstacle to the loops that cannot gain. `support` is the folder with
// the runtime's bitcode. Gives nothing if no task could use the unit.
std::string MakeUnitBitcode(llvm::Module& module, const AddressTable& table,
                            const std::string& support,
                            std::vector<SpeculativeLoop>& loops);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_UNIT_BITCODE_H_
