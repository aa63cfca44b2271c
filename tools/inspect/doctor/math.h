// Which math functions run in vector lanes depends on the machine's libm.
#ifndef SLUICE_TOOLS_INSPECT_DOCTOR_MATH_H_
#define SLUICE_TOOLS_INSPECT_DOCTOR_MATH_H_

#include <nlohmann/json.hpp>
#include <string>

namespace sluice::tools {

struct MathReport {
  // Whether all of them do.
  bool is_complete = false;
  std::string detail;
  // For each function its routines' method, or null.
  nlohmann::ordered_json methods;
};

MathReport ReportMath();

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_DOCTOR_MATH_H_
