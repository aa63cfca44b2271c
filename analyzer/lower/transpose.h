// Where each lane reads along a row of its own, as in a matrix-vector product,
// one load for each lane and iteration would cost more than the arithmetic. So
// a block of every row is loaded at once, and transposed in registers.
#ifndef SLUICE_ANALYZER_LOWER_TRANSPOSE_H_
#define SLUICE_ANALYZER_LOWER_TRANSPOSE_H_

#include "analyzer/ir/kernel.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Does that for the transposed loads in a loop of the kind kLanes.
void TransposeRows(Stmt& lanes, Kernel& kernel, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_TRANSPOSE_H_
