#include "analyzer/emit/device_code.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/emit/printer.h"
#include "analyzer/lower/passes.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

void WriteHead(const Plan& plan, const Op& op, const VariableSet& parameters,
               CodeWriter& out) {
  std::vector<std::string> slots;
  for (const Variable* parameter : parameters) {
    const std::string name = CName(parameter);
    if (parameter->type == Type::kPointer)
      slots.push_back(StrCat("SL_GLOBAL char *", name, "_buffer"));
    slots.push_back(StrCat("long ", name, "_bits"));
  }
  if (plan.has_strips) slots.emplace_back("long first, long count");
  out.Open("SL_KERNEL(", absl::StrJoin(slots, ", "), ")");
  for (const Variable* parameter : parameters) {
    const std::string name = CName(parameter);
    if (parameter->type == Type::kPointer) {
      out.Line("SL_POINTER(", name, ");");
    } else {
      out.Line("const ", CType(parameter->type), " ", name, " = ",
               IsFloat(parameter->type)
                   ? StrCat("sl_to_", TypeTag(parameter->type))
                   : "",
               "(", name, "_bits);");
    }
  }
  if (plan.has_strips) out.Line("const long end = first + count;");
  const int root = plan.analysis->region.body.back().loop;
  for (size_t d = 0; d < op.dimensions.size(); ++d) {
    if (plan.has_strips && op.dimensions[d].loop == root)
      out.Line("lo", d, " += first, hi", d, " += first;");
  }
  out.Line("int sl_domain = 0;");
}

// Those that follow the source.
void WriteMembers(const Plan& plan, const Op& op, const DeviceNeeds& needs,
                  const std::string& args_name,
                  const std::vector<const Variable*>& span_bases, bool is_tiled,
                  const std::vector<int>& axes, CodeWriter& out) {
  const VariableSet parameters = Exposed(Only(op.nest));
  std::vector<std::string> slots;
  const auto add = [&](const std::string& member, int size, int alignment) {
    slots.push_back(StrCat("{__builtin_offsetof(struct ", args_name, ", ",
                           member, "), ", size, ", ", alignment, "}"));
  };
  for (const Variable* parameter : parameters) {
    const auto pointer = needs.alignments.find(parameter);
    add(CName(parameter), SizeOf(parameter->type),
        pointer == needs.alignments.end() ? 0 : pointer->second);
  }
  if (plan.has_strips) {
    for (const char* member : {"first", "count"}) add(member, 8, 0);
  }
  std::string owners;
  for (const Variable* base : span_bases) {
    absl::StrAppend(&owners,
                    std::distance(parameters.begin(), parameters.find(base)),
                    ", ");
  }

  out.Line(", 0", needs.has_doubles ? " | SLUICE_NEEDS_DOUBLES" : "",
           needs.divides ? " | SLUICE_NEEDS_DIVISION" : "",
           needs.sets_errno ? " | SLUICE_SETS_ERRNO" : "",
           needs.differs ? " | SLUICE_DIFFERS" : "",
           plan.is_inexact ? " | SLUICE_IS_INEXACT" : "",
           is_tiled ? " | SLUICE_IS_TILED" : "", ", ", needs.store_size, ", {",
           absl::StrJoin(axes, ", "), "}, ", slots.size(), ",");
  out.Line("(const sluice_parameter[]){", absl::StrJoin(slots, ", "), "},");
  out.Line("(const unsigned char[]){", owners, "0}");
}

}  // namespace

void WriteDeviceCode(const Plan& plan, const Op& op, const Op::OnDevice& device,
                     const std::string& name, const std::string& args_name,
                     const std::vector<const Variable*>& span_bases,
                     Program& program, CodeWriter& out) {
  const VariableSet parameters = Exposed(Only(op.nest));
  CodeWriter source;
  WriteHead(plan, op, parameters, source);
  const Kernel kernel = Lower(device.kernel, program);
  DevicePrinter printer(source);
  printer.Declare(kernel.body, parameters);
  printer.Write(kernel.body);
  if (device.needs.sets_errno) source.Line("if (sl_domain) *status = 1;");
  source.Close();

  out.Open("static const sluice_device_code ", name, " =");
  for (const auto line : absl::StrSplit(source.text(), '\n', absl::SkipEmpty()))
    out.Line(CString(StrCat(line, "\n")));
  WriteMembers(plan, op, device.needs, args_name, span_bases, device.is_tiled,
               device.axes, out);
  out.Close(";\n");
}

void WriteLayout(const Plan& plan, const Op& op, const DeviceNeeds& needs,
                 const std::string& name, const std::string& args_name,
                 const std::vector<const Variable*>& span_bases,
                 CodeWriter& out) {
  out.Open("static const sluice_device_code ", name, " =");
  out.Line("0");
  WriteMembers(plan, op, needs, args_name, span_bases, false, {0}, out);
  out.Close(";\n");
}

}  // namespace sluice::analyzer
