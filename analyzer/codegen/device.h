// Writes an op's sluice_device_code: one source for OpenCL and for CUDA, in the
// words that runtime/devices/prelude.inc defines for each.
#ifndef SLUICE_ANALYZER_CODEGEN_DEVICE_H_
#define SLUICE_ANALYZER_CODEGEN_DEVICE_H_

#include <string>
#include <vector>

#include "analyzer/codegen/c_text.h"
#include "analyzer/schedule/device_needs.h"

namespace sluice::analyzer {

// Defines `name`. `span_bases` has the pointer of each of the call's spans.
void WriteDeviceCode(const Plan& plan, const Op& op, const DeviceNeeds& needs,
                     const std::string& name, const std::string& args_name,
                     const std::vector<const Variable*>& span_bases,
                     Program& program, CodeWriter& out);

// The same without a source, for an op that only another rank can take.
void WriteLayout(const Plan& plan, const Op& op, const DeviceNeeds& needs,
                 const std::string& name, const std::string& args_name,
                 const std::vector<const Variable*>& span_bases,
                 CodeWriter& out);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_DEVICE_H_
