// Speculation rewrites ordinary code so that it can run ahead of its turn, and
// be thrown away if it was wrong. These are the passes that do it, in the order
// in which they run. The first two run on each unit, and the rest at the link.
#ifndef SLUICE_ANALYZER_SPECULATION_PASSES_H_
#define SLUICE_ANALYZER_SPECULATION_PASSES_H_

#include <cstdint>
#include <span>

#include "analyzer/ir/program.h"
#include "analyzer/speculation/check_calls.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace sluice::analyzer {

// A task runs single iterations of a loop, so it needs the loop's body as a
// function: the step. This clones the blocks between the front end's markers,
// and passes the variables from outside the loop in an array of cells.
//
// Adds each loop's step, as sluice_loop in the runtime's ABI describes it, and
// takes the loops' markers out. The module must be as Clang wrote it, but for
// exceptions.
void AddSteps(llvm::Module& module, std::span<const SpeculativeLoop> loops);

// A task that runs ahead must not print, since its output would come out of
// order, or from an iteration that is later discarded. This turns calls to
// printf and to ostream's inserters into requests, which the runtime carries
// out in order once the task has committed.
//
// Whatever could tell that the output is late becomes an obstacle.
void LowerOutputCalls(llvm::Module& module);

// Hashes and random generators often let a signed product overflow. That is
// undefined, but the host compiler's code nearly always wraps, and a task must
// agree with it. This drops LLVM's no-wrap flags from such products. Other
// arithmetic keeps them, since LLVM needs them to analyse indices.
//
// Its locals must be in registers.
void LetHashesWrap(llvm::Function& function);

// C and C++ let the compiler choose the order of most operands, and GCC and
// Clang choose differently. The choice cannot matter for a call that changes
// nothing but its result and the blocks that it allocates. This finds such
// functions.
//
// Replaces each kArePure marker by its answer. All calls must be direct, and
// plain locals in registers.
void AnswerPurity(llvm::Module& module);

// Most loops write only numbers of one or two types to the program's memory.
// Their tasks can read the other types, such as pointers and indices, with no
// check: those are either constant while the loop runs, or the task's own.
//
// Gives such loads kIsUnwritten. Loops that differ in what they write get
// different copies of a function, up to a limit.
void MarkUnwrittenLoads(llvm::Module& module);

// Tasks run ahead of their turn, so none may write the program's memory, or
// read it unrecorded. This pass puts a call to the runtime before each load and
// store that needs one. The call logs the access, and gives the address at
// which the task finds those bytes.
//
// Loops must be in LLVM's simple and closed forms. Gives the number of accesses
// that the runtime must keep a cache for.
uint32_t AddChecks(llvm::Module& module);
// Whether a load or a store is safe as it stands, whatever values the task has.
bool NeedsNoCheck(const llvm::Instruction& access);

using CheckedAccesses = llvm::SmallPtrSet<const llvm::Instruction*, 32>;

// A check on every access would cost an inner loop more than a second core
// gains. So where a loop moves through memory at a fixed stride, one check
// before it covers the whole range, and the loop can still be vectorised. If
// the runtime may decline that check, a second copy of the loop checks each
// access.
//
// Also has every loop spend fuel. Gives the loads and stores that it has
// covered.
CheckedAccesses CheckLoopRanges(llvm::Function& function,
                                CheckBuilder& builder);

// A task may run on wrong values, and so index a local array out of bounds.
// That must not reach a return address. So the locals whose addresses are used,
// and large ones, move from the machine's stack to one that the runtime owns.
//
// Follows the checks, since a local that one of them names must move.
void MoveLocals(llvm::Function& function, CheckBuilder& builder);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_PASSES_H_
