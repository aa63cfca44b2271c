// Two passes must know what a call may write: one to prove it pure, and one to
// find the types that a loop never writes. This is a points-to analysis that
// answers that for each function. It ignores order and fields, and needs all
// calls to be direct and plain locals to be in registers.
#ifndef SLUICE_ANALYZER_SPECULATION_WRITE_SUMMARIES_H_
#define SLUICE_ANALYZER_SPECULATION_WRITE_SUMMARIES_H_

#include <map>
#include <set>

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SparseBitVector.h"
#include "llvm/IR/Function.h"

namespace sluice::analyzer {

// A function's objects are numbered: all other memory, what it has allocated,
// and two for each parameter.
using Objects = llvm::SparseBitVector<>;
inline constexpr unsigned kElsewhere = 0;
inline constexpr unsigned kAllocated = 1;
// What the parameter points to. The next is all that can be reached from there.
constexpr unsigned ObjectOf(unsigned parameter) { return 2 + (2 * parameter); }

// LLVM's tags for the types of accesses. Null stands for any type.
using TypeTags = std::set<llvm::MDNode*>;

struct Summary {
  // Without what it has allocated itself.
  std::map<unsigned, TypeTags> written;
  Objects result;
  // The pointers that it stores in each object.
  std::map<unsigned, Objects> stored;
  bool operator==(const Summary&) const = default;
};
using Summaries = std::map<const llvm::Function*, Summary>;

// For these definitions, and all that they call.
Summaries Summarise(llvm::SetVector<const llvm::Function*> pending);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_WRITE_SUMMARIES_H_
