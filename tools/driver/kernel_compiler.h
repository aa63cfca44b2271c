// Compiles the C file of guards and kernels.
#ifndef SLUICE_TOOLS_DRIVER_KERNEL_COMPILER_H_
#define SLUICE_TOOLS_DRIVER_KERNEL_COMPILER_H_

#include <string>

#include "absl/status/statusor.h"
#include "tools/driver/toolchain.h"

namespace sluice::tools {

// The flags for a kernel file, given the user's. The compiler's vectorisers
// and contraction are off: kernels spell out their own vector code.
Words KernelFlags(const Words& flags);

class KernelCompiler {
 public:
  // `host` is what the compiler builds for under the user's `flags`. If
  // `native`, kernels are for the machine at hand instead.
  static absl::StatusOr<KernelCompiler> Create(const Words& compiler,
                                               const Words& flags,
                                               const Target& host, bool native);

  // The analyzer's name for the vectors to write kernels for.
  const std::string& vector() const { return target_.vector; }

  // Compiles the source's parts side by side, into files that start with
  // `stem`, or takes them from the cache. Gives the objects.
  absl::StatusOr<Words> Build(const Path& source, const Path& stem) const;

 private:
  Words compiler_;
  Words flags_;
  Target target_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_KERNEL_COMPILER_H_
