// Half-width weights are widened by helpers that read a float's bits, or make a
// float from bits, through a union or memcpy. This turns such objects into
// registers, so that the loop can run in lanes.
#ifndef SLUICE_ANALYZER_ANALYSIS_PUNNING_H_
#define SLUICE_ANALYZER_ANALYSIS_PUNNING_H_

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// `body` is a whole function's. It takes the objects of 4 or 8 bytes that are
// only loaded, stored and copied to each other, whole, and as several types.
void PromotePuns(Stmts& body, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_PUNNING_H_
