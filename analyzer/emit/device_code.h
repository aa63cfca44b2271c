// A device's kernel is compiled at run time, and gets its arguments one by one.
// This writes an op's sluice_device_code: the kernel's source, and where the
// runtime finds each argument.
#ifndef SLUICE_ANALYZER_EMIT_DEVICE_CODE_H_
#define SLUICE_ANALYZER_EMIT_DEVICE_CODE_H_

#include <string>
#include <vector>

#include "analyzer/emit/c_text.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// Defines `name`. `span_bases` has the pointer of each of the call's spans.
void WriteDeviceCode(const Plan& plan, const Op& op, const Op::OnDevice& device,
                     const std::string& name, const std::string& args_name,
                     const std::vector<const Variable*>& span_bases,
                     Program& program, CodeWriter& out);

// The same without a source, for an op that only another rank can take.
void WriteLayout(const Plan& plan, const Op& op, const DeviceNeeds& needs,
                 const std::string& name, const std::string& args_name,
                 const std::vector<const Variable*>& span_bases,
                 CodeWriter& out);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_EMIT_DEVICE_CODE_H_
