// Sluice writes out a lambda's implicit captures, to know their order. In a
// header's inline function that would change a type which other objects share.
// So the lambda is first nested in another, whose signature is the unit's own:
//
//   [&](char (*sluice_own)[8271]) { return [&](int i) { ... }; }(0)
//
// The inner closure, and all that is instantiated with it, then have names that
// no other object has.
#ifndef SLUICE_ANALYZER_FRONTEND_OWN_LAMBDAS_H_
#define SLUICE_ANALYZER_FRONTEND_OWN_LAMBDAS_H_

#include <map>
#include <span>
#include <string>

#include "analyzer/frontend/cxx_text.h"
#include "analyzer/frontend/task_code.h"

namespace sluice::analyzer {

// Whether a template that is given a lambda has a static variable, which other
// objects must share. No lambda of such a unit may be nested.
bool HasStateForEachLambda(const ParseRecord& record,
                           clang::ASTContext& context);

// By name, the texts of the files whose lambdas gain by being nested.
std::map<std::string, std::string> WithOwnLambdas(
    std::span<const clang::FunctionDecl* const> definitions,
    const CxxText& text, const SourceMap& sources, const Program& program);

// Whether it is such an outer lambda, or stands in one.
bool IsOwnLambda(const clang::CXXRecordDecl& closure);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_OWN_LAMBDAS_H_
