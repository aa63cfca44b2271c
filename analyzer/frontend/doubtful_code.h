// A task is compiled by Clang, and the reference build perhaps by GCC. Besides
// the order of operands, a few things differ between them: folded math calls,
// copy elision, type punning and wide bit-fields. This makes a task follow the
// reference where that is known, and otherwise run the iteration as written.
#ifndef SLUICE_ANALYZER_FRONTEND_DOUBTFUL_CODE_H_
#define SLUICE_ANALYZER_FRONTEND_DOUBTFUL_CODE_H_

#include "analyzer/frontend/folding.h"
#include "analyzer/frontend/tree_editor.h"

namespace sluice::analyzer {

// Replaces math calls by what the reference makes of them, and obstructs the
// texts that a compiler invents. Gives whether a math call is not simply
// libm's.
bool SettleDoubtfulCode(clang::Stmt*& code, const Folding& folding,
                        TreeEditor& editor, const clang::ASTContext& context);

// Whether one compiler may build the function's result in place while another
// copies it, with a constructor of the user's that could tell.
bool MayElideDifferently(const clang::FunctionDecl& function);

// Whether it casts a pointer so as to read one type as another. That is
// undefined, but common, and works with most compilers.
enum class Punning : std::uint8_t { kNone, kOther, kNumbers };
Punning PunningIn(const clang::FunctionDecl& function);

// In C, GCC computes in the width of such a field, and Clang in its type's.
bool HasWideBitField(const clang::FunctionDecl& function);

// Whether all that it gives to memmove and memcpy are numbers.
bool CopiesOnlyNumbers(const clang::FunctionDecl& function);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_DOUBTFUL_CODE_H_
