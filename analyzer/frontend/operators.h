// Finds the C++ functions that make a matrix from others, and the statements
// that pass the results of some to the next. The ops of such a statement can
// fuse, if no function in it waits for its own.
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
