#include "analyzer/emit/op_kernels.h"

#include <algorithm>

#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/reductions.h"
#include "analyzer/emit/printer.h"
#include "analyzer/emit/support.h"
#include "analyzer/lower/passes.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

constexpr char kKernelParameters[] =
    "(const void *raw, const long *lo, const long *hi)";

std::string CellOf(const Variable* variable) {
  return StrCat("args->", CName(variable), "->value.", TypeTag(variable->type));
}

// Defines the kernel's inputs.
void WriteInputs(const Plan& plan, const Op& op, const std::string& args_name,
                 CodeWriter& out) {
  out.Line("const struct ", args_name, " *args = raw;");
  WriteParameters(plan, Exposed(Only(op.nest)), out);
  if (plan.sparse) {
    out.Line("const char *const order = (const char *)args->list.order;");
    out.Line("void *const terms = args->list.terms;");
  }
  if (op.wavefront) out.Line("const sl_waves waves = args->waves;");
  if (op.RangedSymbol() >= 0) {
    for (const char* name : {"first_key", "keys", "indexed_bytes"})
      out.Line("const long ", name, " = args->", name, ";");
  }
  if (plan.has_strips)
    out.Line("const long first = args->first, end = first + args->count;");
  const int root = plan.analysis->region.body.back().loop;
  for (size_t d = 0; d < op.dimensions.size(); ++d) {
    const char* from =
        plan.has_strips && op.dimensions[d].loop == root ? "first + " : "";
    out.Line("const long lo", d, " = ", from, "lo[", d, "], hi", d, " = ", from,
             "hi[", d, "];");
  }
  out.Line("int sl_domain = 0;");
}

// A task of a split op reduces its own terms, and then adds them to the cell.
bool ReducesAlone(const Plan& plan, const Op& op) {
  return !op.dimensions.empty() && !plan.sparse;
}

void WriteResults(const Plan& plan, const Op& op, const std::string& args_name,
                  CodeWriter& out) {
  for (const Variable* variable : StateOf(op, plan)) {
    const std::string name = CName(variable);
    if (ReducesAlone(plan, op)) {
      const Operator combine = plan.reductions.at(variable);
      out.Line(IsComparison(combine) ? "SL_KEEP_EXTREME" : "SL_COMBINE",
               "(args->", name, ", ", TypeTag(variable->type), ", ",
               COperator(combine), ", ", name, ");");
    } else if (!plan.sparse || std::ranges::count(plan.sparse->copies, variable,
                                                  &Copied::variable) > 0) {
      out.Line(CellOf(variable), " = ", name, ";");
    }
  }
  if (plan.sparse) {
    for (const auto& [variable, address] :
         plan.sparse->precomputed.generators) {
      out.Line("if (args->list.after) ((struct ", args_name,
               "_seeds *)args->list.after)->", CName(variable), " = ",
               CName(variable), ";");
    }
  }
  out.Line("if (sl_domain) *sluice_errno() = SL_EDOM;");
}

// It takes a sluice_kernel's arguments, and then `skip`.
std::string KernelText(const Op& op, const Kernel& scheduled,
                       const std::string& name, const std::string& args_name,
                       const KernelFile& file) {
  const Plan& plan = file.plan;
  const Kernel kernel = Lower(scheduled, file.program);
  file.needs.Add(kernel.needs);
  CodeWriter out;
  out.Open("SL_KERNEL void ", name,
           "(const void *raw, const long *lo, const long *hi, int skip)");
  WriteInputs(plan, op, args_name, out);
  if (!kernel.needs.routines.empty()) out.Line("SL_START_ROUTINES;");
  for (const RoutineUse& use : kernel.needs.routines)
    out.Line("SL_START_ROUTINE(", use.Name(), ");");
  VariableSet defined = Exposed(Only(op.nest));
  for (const Variable* variable : StateOf(op, plan)) {
    defined.insert(variable);
    out.Line(CType(variable->type), " ", CName(variable), " = ",
             ReducesAlone(plan, op)
                 ? CExpr(Identity(plan.reductions.at(variable), variable->type))
                 : CellOf(variable),
             ";");
  }
  VectorPrinter printer(out);
  printer.Declare(kernel.body, defined);
  printer.Write(kernel.body);
  WriteResults(plan, op, args_name, out);
  out.Close();
  return ForVariant(kernel.target, out.text());
}

// Writes the op's variants, and gives a C expression for the widest that fits
// vectors of `bytes`.
std::string WriteVariants(const Op& op, const std::string& name,
                          const KernelFile& file) {
  std::string choice;
  for (const Kernel& kernel : op.kernels) {
    const int bytes = kernel.target.vector_bytes;
    std::string own = StrCat(name, "_", bytes);
    // A sparse loop's kernels use its other code.
    if (file.plan.sparse) {
      file.out.Line(KernelText(op, kernel, own, file.args_name, file));
    } else {
      own = file.shared.Add(ArgumentsStruct(file.plan, file.parameters,
                                            SharedKernels::kArguments) +
                            KernelText(op, kernel, SharedKernels::kKernel,
                                       SharedKernels::kArguments, file));
    }
    choice += &kernel == &op.kernels.back()
                  ? own
                  : StrCat("bytes >= ", bytes, " ? ", own, " : ");
  }
  return choice;
}

}  // namespace

std::string ArgumentsStruct(const Plan& plan, const VariableSet& parameters,
                            const std::string& name) {
  CodeWriter out;
  out.Open("struct ", name);
  if (plan.sparse) out.Line("sluice_list list;\n  const long *biases;");
  for (const Variable* parameter : parameters)
    out.Line(CType(parameter->type), " ", CName(parameter), ";");
  for (const auto& [variable, first] : plan.state)
    out.Line("sl_cell *", CName(variable), ";");
  if (plan.has_strips) out.Line("long first, count;");
  if (HasWaves(plan)) out.Line("sl_waves waves;");
  if (std::ranges::any_of(plan.ops,
                          [](const Op& op) { return op.RangedSymbol() >= 0; }))
    out.Line("long first_key, keys, indexed_bytes;");
  out.Close(";");
  return out.text();
}

void WriteParameters(const Plan& plan, const VariableSet& parameters,
                     CodeWriter& out) {
  for (const Variable* parameter : parameters) {
    if (plan.state.contains(parameter)) continue;
    out.Line(CType(parameter->type), " const ", CName(parameter), " = args->",
             CName(parameter), ";");
  }
}

std::vector<std::string> WriteKernels(const Op& op, const std::string& name,
                                      const KernelFile& file) {
  const std::string choice = WriteVariants(op, name, file);
  const Target& target = op.kernels.front().target;
  const Variable* failure = file.plan.analysis->region.failure;
  CodeWriter& out = file.out;
  std::vector<std::string> others;
  for (const int skip : op.levels) {
    if (skip > 0) others.push_back(StrCat(name, "_skip", skip));
    const std::string own = skip > 0 ? others.back() : name;
    out.Open("static void ", own, failure != nullptr ? "_tried" : "",
             kKernelParameters);
    if (target.has_variants) {
      out.Line("const int bytes = ", target.is_fast ? "sluice_widest_vector();"
                                                    : "sluice_vector_bytes();");
    }
    out.Line("(", choice, ")(raw, lo, hi, ", skip, ");");
    out.Close();
    if (failure == nullptr) continue;
    out.Open("static void ", own, kKernelParameters);
    out.Line("sl_try(((const struct ", file.args_name, " *)raw)->",
             CName(failure), ", ", own, "_tried, raw, lo, hi);");
    out.Close();
  }
  return others;
}

}  // namespace sluice::analyzer
