// The runtime needs more than a kernel to run a sparse loop. This writes the
// rest: the inspector, the code that adds its terms in order, the prefetching,
// and the guard that numbers its cells.
#ifndef SLUICE_ANALYZER_SPARSE_SPARSE_CODE_H_
#define SLUICE_ANALYZER_SPARSE_SPARSE_CODE_H_

#include <string>

#include "analyzer/emit/op_kernels.h"
#include "analyzer/guard/guard.h"
#include "analyzer/guard/ranges.h"

namespace sluice::analyzer {

// The parameters that this code reads.
VariableSet SparseParameters(const Plan& plan);

// Defines the sluice_sparse `name`_sparse, and the functions that the kernel
// calls. The struct `name`_args starts with `list`, and has `biases`.
void WriteSparseCode(const std::string& name, const KernelFile& file);

// Defines `cells`, their number, and `biases`, which turn keys into them.
void WriteCells(const Sparse& sparse, RangeWriter& ranges, CodeWriter& guard);

// Follows WriteCells. Defines the sluice_sparse_call `sparse` in `out`, and
// adds to the guard what the copies rest on. `parameters` are those of the
// struct `name`_args.
void WriteSparseCall(const Plan& plan, const std::string& name,
                     const VariableSet& parameters,
                     const Footprints& footprints, RangeWriter& ranges,
                     CodeWriter& guard, CodeWriter& out);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPARSE_SPARSE_CODE_H_
