// Vector loads and stores pay only where neighbouring iterations touch
// neighbouring elements. These tell how a region's accesses move along a loop.
#ifndef SLUICE_ANALYZER_ANALYSIS_STRIDES_H_
#define SLUICE_ANALYZER_ANALYSIS_STRIDES_H_

#include "analyzer/analysis/region.h"

namespace sluice::analyzer {

// Whether the access moves by exactly its own size with each iteration.
bool IsContiguous(const Region& region, const Access& access, int loop);
// Whether every access in the statements is fixed or contiguous along `loop`.
bool Streams(const Region& region, StmtSpan stmts, int loop);
// The same, but a load may also move by up to `most` elements.
bool MovesInSmallSteps(const Region& region, StmtSpan stmts, int loop,
                       int most);
// Whether each iteration of the loop writes only to places that data chooses,
// as it does over the features of a histogram.
bool Scatters(const Region& region, const Stmt& loop);
// Whether they write memory, and only contiguously along `loop`.
bool StoresAlong(const Region& region, StmtSpan stmts, int loop);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_STRIDES_H_
