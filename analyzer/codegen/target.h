// The machines that kernels are written for, and the C that they build on.
#ifndef SLUICE_ANALYZER_CODEGEN_TARGET_H_
#define SLUICE_ANALYZER_CODEGEN_TARGET_H_

#include <string>
#include <vector>

namespace sluice::analyzer {

struct Target {
  int vector_bytes = 16;
  int vector_registers = 16;
  // Whether this is any x86-64 machine, so that kernels come in several
  // variants and choose one when they run.
  bool has_variants = false;
  // Whether arithmetic may be fused and reordered.
  bool is_fast = false;
  bool is_device = false;

  bool HasFma() const { return vector_bytes > 16 || vector_registers > 16; }
};

// OpenCL and CUDA, whose threads are scalar and have FMA.
inline constexpr Target kDeviceTarget = {.vector_registers = 32,
                                         .is_device = true};

// The widest first. The last runs on every machine of the target.
std::vector<Target> VariantsOf(const Target& target);

// `code`, compiled for one of the target's variants.
std::string ForVariant(const Target& variant, const std::string& code);

// What must stand ahead of `code`, which is guards and kernels.
std::string SupportFor(const Target& target, const std::string& code);

// The name under which a variant has a vector form of a libm function, if it
// does.
std::string VectorMathName(const Target& variant, const std::string& function);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_TARGET_H_
