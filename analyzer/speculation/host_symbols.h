// A task's code is a second copy of the program's functions. It must still see
// the program's one copy of each variable, and the same address for each
// function. This binds a task's symbols to the host compiler's, and turns calls
// through pointers into direct calls to the copies.
#ifndef SLUICE_ANALYZER_SPECULATION_HOST_SYMBOLS_H_
#define SLUICE_ANALYZER_SPECULATION_HOST_SYMBOLS_H_

#include <functional>
#include <optional>
#include <string>

#include "llvm/IR/Module.h"

namespace sluice::analyzer {

struct AddressTable {
  std::string symbol;
  // Has the unit's text put the address of this symbol in the table, and gives
  // its index. Absent if the text cannot name it.
  std::function<std::optional<int>(const std::string&)> offer;
};

// These two need the whole unit to see, and the first its handlers too.
void FindUnchangingVariables(llvm::Module& module);
void FindCallTargets(llvm::Module& module);
// For one unit, after code is cut from it.
void BindToHost(llvm::Module& module, const AddressTable& table);

// For the linked units: makes each call through a pointer a choice among direct
// calls.
void ExpandIndirectCalls(llvm::Module& module);

// Last of all: gives the host's and the libraries' symbols their own names.
void RestoreNames(llvm::Module& module);

// The host's address of a function or variable of that name, which is null if
// the link has none.
llvm::Constant* HostSymbol(llvm::Module& module, const llvm::Twine& name);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_HOST_SYMBOLS_H_
