// Clang checks more of a template than GCC does before it is instantiated, and
// so rejects slips that old libraries have long had.
#ifndef SLUICE_ANALYZER_FRONTEND_UNUSED_ERRORS_H_
#define SLUICE_ANALYZER_FRONTEND_UNUSED_ERRORS_H_

#include <vector>

#include "clang/AST/ASTContext.h"

namespace sluice::analyzer {

// Whether each error lies in the body of a template that nothing instantiates,
// and so can have changed the meaning of no code that runs.
bool AreInUnusedTemplates(const clang::ASTContext& context,
                          const std::vector<clang::SourceLocation>& errors);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_UNUSED_ERRORS_H_
