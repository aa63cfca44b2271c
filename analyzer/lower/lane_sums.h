// Quantised weights come in groups, each with a sum of integers and a scale. A
// lane's own row then gives whole vectors of terms, which need no transpose.
// Adding up one such vector takes nearly as long as adding up one for every
// lane, so they are added up together.
#ifndef SLUICE_ANALYZER_LOWER_LANE_SUMS_H_
#define SLUICE_ANALYZER_LOWER_LANE_SUMS_H_

#include "analyzer/lower/widener.h"

namespace sluice::analyzer {

// What takes the place of `loop` in a loop of the kind kLanes. `loop` only adds
// to its results, which are of 32 bits, and nothing else in it differs from
// lane to lane but through the counter of `lanes`. It runs `chunk` iterations
// at a time, at least four, and leaves the rest to a loop of the kind kVector.
Stmts SumInEachLane(const Stmt& lanes, const Stmt& loop, int chunk,
                    Widening& shared);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_LANE_SUMS_H_
