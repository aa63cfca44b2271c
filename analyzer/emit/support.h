// Guards and kernels call support code, which is C text that must stand ahead
// of them. Each part costs time to compile, so a file gets only those that it
// needs.
#ifndef SLUICE_ANALYZER_EMIT_SUPPORT_H_
#define SLUICE_ANALYZER_EMIT_SUPPORT_H_

#include <string>

#include "analyzer/ir/kernel.h"

namespace sluice::analyzer {

// `code`, compiled for one of the target's variants.
std::string ForVariant(const Target& variant, const std::string& code);

std::string SupportFor(const Target& target, const SupportNeeds& needs);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_EMIT_SUPPORT_H_
