// The runtime calls an op through plain C functions of one shape. This lowers
// an op's kernels, and writes them with what that takes: reading their
// arguments, combining their reductions, and choosing the variant for this
// machine.
#ifndef SLUICE_ANALYZER_EMIT_OP_KERNELS_H_
#define SLUICE_ANALYZER_EMIT_OP_KERNELS_H_

#include <string>
#include <vector>

#include "analyzer/emit/c_text.h"
#include "analyzer/emit/shared_kernels.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// The struct `name` of the arguments of all the plan's kernels: `parameters`,
// and a cell for each variable of the state.
std::string ArgumentsStruct(const Plan& plan, const VariableSet& parameters,
                            const std::string& name);

// Defines those that are not state, from `args`.
void WriteParameters(const Plan& plan, const VariableSet& parameters,
                     CodeWriter& out);

// What the kernels of one entry have in common.
struct KernelFile {
  const Plan& plan;
  const VariableSet& parameters;
  // The entry's struct of arguments.
  std::string args_name;
  SharedKernels& shared;
  SupportNeeds& needs;
  Program& program;
  CodeWriter& out;
};

// Defines the sluice_kernel `name`, and gives the names of those for the op's
// further levels.
std::vector<std::string> WriteKernels(const Op& op, const std::string& name,
                                      const KernelFile& file);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_EMIT_OP_KERNELS_H_
