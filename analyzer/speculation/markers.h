// Speculation has three stages: the front end, the end of each unit, and the
// link. They pass facts to each other in LLVM IR, as calls, attributes and
// metadata with the names below. Object files store these names. LLVM gives
// them no meaning, and none is left in the final code.
#ifndef SLUICE_ANALYZER_SPECULATION_MARKERS_H_
#define SLUICE_ANALYZER_SPECULATION_MARKERS_H_

#include "llvm/ADT/StringRef.h"

namespace sluice::analyzer {

// Functions that the front end calls. Each name goes on as its comment says.

// With a reason: the task must end, and the iteration run as written.
inline constexpr llvm::StringLiteral kObstacle = "sluice.obstacle.";
// With a loop's symbol: before its condition, and after the loop.
inline constexpr llvm::StringLiteral kLoopTop = "sluice.top.";
inline constexpr llvm::StringLiteral kLoopExit = "sluice.exit.";
// Likewise: (cell, address) gives the address of a variable from outside it.
inline constexpr llvm::StringLiteral kOuterVariable = "sluice.outer.";
// With a library function's name: that very function, which LLVM must not know.
inline constexpr llvm::StringLiteral kLibraryFunction = "sluice.real.";
// With a type: x * x, and 1 / x.
inline constexpr llvm::StringLiteral kSquare = "sluice.square.";
inline constexpr llvm::StringLiteral kReciprocal = "sluice.reciprocal.";
// With sin, cos, sinf or cosf: that half of sincos.
inline constexpr llvm::StringLiteral kPaired = "sluice.paired.";
// With a number: whether the functions in the call's kCallees change nothing
// that was there before them.
inline constexpr llvm::StringLiteral kArePure = "sluice.pure.";
// With a number: (before, value, after) gives the value if the others are
// equal.
inline constexpr llvm::StringLiteral kUnchanged = "sluice.unchanged.";
// An obstacle unless its argument is true.
inline constexpr llvm::StringLiteral kRequire = "sluice.require";
// (engine, kind) precedes each draw from an engine of <random>.
inline constexpr llvm::StringLiteral kDraw = "sluice.draw";

// Reasons for obstacles that several passes give.
inline constexpr char kOrderMatters[] = "the order of its operands matters";
inline constexpr char kEndsProgram[] = "it throws, or ends the program";

// Prefixes of other symbols.

// With a loop's symbol: the function that runs one iteration.
inline constexpr llvm::StringLiteral kStep = "sluice.step.";
// With a symbol of the host compiler's objects.
inline constexpr llvm::StringLiteral kHostSymbol = "sluice.host.";
// With a library function's name: what a task runs in its place.
inline constexpr llvm::StringLiteral kStandIn = "sluice.own.";

// Facts for the link.

// Some unit reads one type of number as another.
inline constexpr llvm::StringLiteral kPunsNumbers = "sluice.fact.puns";
// Some unit sorts or hashes by address, so results depend on the heap's order.
inline constexpr llvm::StringLiteral kOrdersAddresses = "sluice.fact.addresses";

// Attributes of functions and variables.

// Its value is the reason why no task may run the function.
inline constexpr llvm::StringLiteral kRefusal = "sluice-refusal";
// A system header declares it.
inline constexpr llvm::StringLiteral kFromSystemHeader = "sluice-system";
// Its first parameter is an object that it brings to life.
inline constexpr llvm::StringLiteral kConstructs = "sluice-constructs";
// What it moves with memmove, or with memcpy of a variable size, is no pointer.
inline constexpr llvm::StringLiteral kCopiesNumbers = "sluice-copies-numbers";
// Some of its math calls are not simply libm's.
inline constexpr llvm::StringLiteral kHasDoubts = "sluice-doubts";
// A unit's table of the addresses that only its own text can name.
inline constexpr llvm::StringLiteral kIsTable = "sluice-table";

// Metadata.

inline constexpr llvm::StringLiteral kCallees = "sluice.callees";
// On a virtual call: its place in the table.
inline constexpr llvm::StringLiteral kVirtualSlot = "sluice.slot";
// On a memcpy or a memmove.
inline constexpr llvm::StringLiteral kHasNoPointers = "sluice.numbers";
// On a load: no task of the loop writes shared memory of its type.
inline constexpr llvm::StringLiteral kIsUnwritten = "sluice.unwritten";
// On a step: its file, function, line and counters' sizes.
inline constexpr llvm::StringLiteral kLoopFacts = "sluice.loop";

// An array of what pointers may call: the function, the host's address of it or
// the table entry that has that, and its virtual slot or -1.
inline constexpr llvm::StringLiteral kTargets = "sluice.targets";

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_MARKERS_H_
