// Writes what a sparse loop has besides its kernel: the inspector, the code
// that adds its terms in order, the prefetching, and the guard that numbers its
// cells.
#ifndef SLUICE_ANALYZER_CODEGEN_SPARSE_H_
#define SLUICE_ANALYZER_CODEGEN_SPARSE_H_

#include <string>

#include "analyzer/codegen/guard.h"
#include "analyzer/codegen/kernel.h"
#include "analyzer/codegen/ranges.h"

namespace sluice::analyzer {

// The parameters that this code reads.
VariableSet SparseParameters(const Plan& plan);

// Defines the sluice_sparse `name`_sparse, and the functions that the kernel
// calls. The struct `name`_args starts with `list`, and has `biases`.
void WriteSparseCode(const Plan& plan, const std::string& name,
                     Program& program, CodeWriter& out);

// Defines `cells`, their number, and `biases`, which turn keys into them.
void WriteCells(const Sparse& sparse, RangeWriter& ranges, CodeWriter& guard);

// Defines the sluice_sparse_call `sparse` in `out`, and adds to the guard what
// the copies rest on. `reaches` is from WriteReaches.
void WriteCopies(const Sparse& sparse, const std::string& name,
                 const std::string& reaches, const Footprints& footprints,
                 RangeWriter& ranges, CodeWriter& guard, CodeWriter& out);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_SPARSE_H_
