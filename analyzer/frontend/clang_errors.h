// Clang rejects some code that GCC accepts: slips in templates that nothing
// instantiates, nested functions, a variable-length array's initialiser. Such
// an error should cost the function that has it, and not the file.
#ifndef SLUICE_ANALYZER_FRONTEND_CLANG_ERRORS_H_
#define SLUICE_ANALYZER_FRONTEND_CLANG_ERRORS_H_

#include <set>
#include <string>
#include <vector>

#include "clang/AST/ASTContext.h"

namespace sluice::analyzer {

// Whether each error lies in the body of a template that nothing instantiates,
// and so can have changed the meaning of no code that runs.
bool AreInUnusedTemplates(const clang::ASTContext& context,
                          const std::vector<clang::SourceLocation>& errors);

// A function's name and place, which are the same in every parse of the unit.
std::string PlaceOf(const clang::Decl& function);

// The places of the functions that hold the errors. Clang drops what it cannot
// understand, so the unit must be parsed again without their bodies.
std::set<std::string> FunctionsWith(
    const clang::ASTContext& context,
    const std::vector<clang::SourceLocation>& errors);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_CLANG_ERRORS_H_
