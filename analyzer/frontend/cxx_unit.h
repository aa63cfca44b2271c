// In C++ one piece of text may be many functions, and a call may lead into the
// standard library. This lists the user's functions, with each instantiation
// and lambda apart, and lowers them and the library functions that they reach.
#ifndef SLUICE_ANALYZER_FRONTEND_CXX_UNIT_H_
#define SLUICE_ANALYZER_FRONTEND_CXX_UNIT_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/frontend/cxx_text.h"
#include "analyzer/frontend/host_facts.h"
#include "clang/AST/Mangle.h"

namespace sluice::analyzer {

class CxxUnit {
 public:
  CxxUnit(clang::ASTContext& context, const SourceMap& sources, HostFacts& host,
          Program& program);

  // Call once.
  void Lower();

  // What a kCall names the function by.
  std::string LinkName(const clang::FunctionDecl& function);
  std::optional<Chain> ChainOf(const clang::Stmt& stmt);
  // The global object that a variable or function is. Null if text after the
  // user's file cannot name it.
  const Variable* Global(const clang::ValueDecl& declaration);
  const CxxText& text() const { return text_; }
  // The user's functions. After Lower, those that it has added to the program,
  // in its order.
  const std::vector<const clang::FunctionDecl*>& definitions() const {
    return definitions_;
  }

 private:
  void Search(const clang::Decl& declaration);
  void SearchCode(const clang::Stmt* code);
  void AddDefinition(const clang::FunctionDecl& function);
  std::string MarkerOf(const clang::FunctionDecl& function);
  Function LowerFunction(const clang::FunctionDecl& definition);
  void LowerCallees(const Function& function);
  void ListUninstantiatedLoops();

  clang::ASTContext& context_;
  const SourceMap& sources_;
  HostFacts& host_;
  Program& program_;
  const std::unique_ptr<clang::MangleContext> mangler_;
  CxxText text_;
  std::set<const clang::Decl*> searched_;
  std::vector<const clang::FunctionDecl*> definitions_;
  std::vector<const clang::FunctionDecl*> patterns_;
  std::vector<const clang::FunctionDecl*> pointed_to_;
  // The functions of which each unit has its own copy, and by link name those
  // of them that are not lowered yet.
  std::map<const clang::FunctionDecl*, std::string> own_names_;
  std::map<std::string, const clang::FunctionDecl*> waiting_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_CXX_UNIT_H_
