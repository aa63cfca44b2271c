// In `c = a * b + d`, each operator of a C++ matrix class would wait for its
// own ops before it returned, so they could not overlap or fuse. This finds
// such operators, and the statements in which one's result goes straight to the
// next. There the waits can be left to the last.
#ifndef SLUICE_ANALYZER_FRONTEND_OPERATORS_H_
#define SLUICE_ANALYZER_FRONTEND_OPERATORS_H_

#include <vector>

#include "clang/AST/Decl.h"
#include "clang/AST/Stmt.h"

namespace sluice::analyzer {

// The local that the function's last statement, its only return, gives back.
// Null unless moving it only passes on its vectors of numbers.
const clang::VarDecl* ResultVariableOf(const clang::FunctionDecl& definition);

// Whether a definition has such a result, or is an operator such as `+=` on
// such a class; and whether an attribute can keep all calls to it out of line.
bool IsMatrixOperator(const clang::FunctionDecl& definition);

// The callees of a Chain, in its order. Empty if the statement is none.
std::vector<const clang::FunctionDecl*> FindChain(const clang::Stmt& stmt);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_OPERATORS_H_
