// Most of C++'s standard library is inlined from its headers like any helper.
// That would hide what iterators, vectors, std::min and a few algorithms mean
// from the dependence analysis. This recognises them, so that they can be
// lowered as built-in operations.
#ifndef SLUICE_ANALYZER_FRONTEND_CXX_LIBRARY_H_
#define SLUICE_ANALYZER_FRONTEND_CXX_LIBRARY_H_

#include <initializer_list>
#include <optional>

#include "clang/AST/Expr.h"
#include "clang/Basic/OperatorKinds.h"

namespace sluice::analyzer {

// Without parentheses and the nodes that only stand for another expression.
const clang::Expr& Unwrapped(const clang::Expr& expr);

// Empty for an operator, a constructor or null.
llvm::StringRef NameOf(const clang::NamedDecl* declaration);

bool IsStandard(const clang::Decl& declaration);

// `expr` as a call to a free standard function of one of these names, or null.
const clang::CallExpr* AsStandardCall(
    const clang::Expr& expr, std::initializer_list<llvm::StringRef> names);

// The `x` in std::move(x) and the like, or null.
const clang::Expr* Forwarded(const clang::Expr& expr);

// `expr` as std::min, std::max or std::clamp of numbers, or null.
const clang::CallExpr* AsExtremum(const clang::Expr& expr);

// `expr` as std::min_element or std::max_element of adjacent numbers, or null.
const clang::CallExpr* AsSearch(const clang::Expr& expr);

// Whether it calls an algorithm that is one loop which writes its results.
bool IsAlgorithm(const clang::Expr& expr);

// Whether the end of such an object runs any code that does something.
bool HasDestructor(clang::QualType type);

// The pointer that a vector's, string's or span's iterator holds and is lowered
// as. Null for any other type.
clang::QualType IteratedPointer(clang::QualType type);

// An operator on such iterators. OO_None makes one from `left`, or a null one.
struct IteratorOperation {
  clang::OverloadedOperatorKind op = clang::OO_None;
  const clang::Expr* left = nullptr;
  const clang::Expr* right = nullptr;

  bool Assigns() const;
};
std::optional<IteratorOperation> AsIteratorOperation(const clang::Expr& expr);

// The T of a std::vector<T> of numbers that is laid out as the three pointers
// begin, end and end of storage. Null for any other type.
clang::QualType VectorElement(clang::QualType type);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_CXX_LIBRARY_H_
