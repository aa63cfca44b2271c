// Layers of a model are often the same nest over other arrays, and compiling a
// kernel is most of a build. So a kernel is named after its text, apart from
// its variables' names, and stands in a part of the file that the driver can
// compile, and cache, alone.
#ifndef SLUICE_ANALYZER_EMIT_SHARED_KERNELS_H_
#define SLUICE_ANALYZER_EMIT_SHARED_KERNELS_H_

#include <map>
#include <string>

#include "absl/strings/string_view.h"

namespace sluice::analyzer {

// Numbers the variables, which CName calls NAME_vNUMBER, as they appear.
std::string Renumbered(absl::string_view text, bool keeps_names);

// For one unit.
class SharedKernels {
 public:
  // What a kernel's text calls itself, and the struct of its arguments.
  static constexpr const char* kKernel = "sl_this_kernel";
  static constexpr const char* kArguments = "sl_these_args";

  // `text` defines both, and needs nothing else but the support code. Gives the
  // kernel's name.
  std::string Add(const std::string& text);

  // To follow the support code. It ends by declaring the kernels, in a last
  // part.
  std::string Text() const;

 private:
  std::map<std::string, std::string> names_;
  std::string parts_;
  std::string declarations_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_EMIT_SHARED_KERNELS_H_
