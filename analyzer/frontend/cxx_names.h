// Generated code goes after the user's file, and must name the types and
// globals that its ops use. Clang's printer gives names that may not compile
// there. These functions give one that does, or nothing.
#ifndef SLUICE_ANALYZER_FRONTEND_CXX_NAMES_H_
#define SLUICE_ANALYZER_FRONTEND_CXX_NAMES_H_

#include <optional>
#include <string>
#include <vector>

#include "analyzer/frontend/source_map.h"
#include "clang/AST/Decl.h"
#include "clang/AST/GlobalDecl.h"

namespace sluice::analyzer {

// Each is absent for what only a function's inside can name, or a macro may
// hide. Neither looks at access.
std::optional<std::string> SpellType(clang::QualType type,
                                     const SourceMap& sources);
std::optional<std::string> SpellName(const clang::NamedDecl& declaration,
                                     const SourceMap& sources);

// An lvalue for a global variable or function, if text after the user's file
// can have one.
std::optional<std::string> SpellObject(const clang::ValueDecl& declaration,
                                       const SourceMap& sources);

// Whether code outside all classes may name it.
bool IsPublic(const clang::Decl& declaration);

// What has a symbol: the function, or the forms of a constructor or destructor.
// That for a complete object comes first.
std::vector<clang::GlobalDecl> VariantsOf(const clang::FunctionDecl& function);

// For reports, as in `Matrix<float>::apply` or `main::(lambda)`.
std::string DisplayName(const clang::FunctionDecl& function);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_CXX_NAMES_H_
