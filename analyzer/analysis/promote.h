// Inlined C++ keeps its pointers and counters in local objects, where they look
// like memory that every iteration writes. This turns those into registers:
// temporaries that were bound to references, closures, views and other small
// classes.
#ifndef SLUICE_ANALYZER_ANALYSIS_PROMOTE_H_
#define SLUICE_ANALYZER_ANALYSIS_PROMOTE_H_

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Promotes each object that `stmts` declare and reach only by loads and stores
// at fixed offsets, and forwards values in between. Adds an opaque statement if
// a local vector may lose its elements to another.
void Promote(Stmts& stmts, Program& program);

// Half-width weights are widened by helpers that read a float's bits, or make a
// float from bits, through a union or memcpy. Such objects become registers
// too, so that the loop can run in lanes.
//
// `body` is a whole function's. It takes the objects of 4 or 8 bytes that are
// only loaded, stored and copied to each other, whole, and as several types.
void PromotePuns(Stmts& body, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_PROMOTE_H_
