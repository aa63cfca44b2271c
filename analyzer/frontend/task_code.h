// A speculative task may run any code, not only what Sluice's IR can express,
// so tasks are compiled from Clang's LLVM IR. This adds the markers and tests
// that tasks need to Clang's tree, and generates that IR. It follows lowering,
// which needs the tree unchanged.
#ifndef SLUICE_ANALYZER_FRONTEND_TASK_CODE_H_
#define SLUICE_ANALYZER_FRONTEND_TASK_CODE_H_

#include <functional>
#include <vector>

#include "analyzer/frontend/clang_errors.h"
#include "analyzer/frontend/host_facts.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/Frontend/CompilerInstance.h"

namespace sluice::analyzer {

// Keeps what the parser tells a code generator, to tell one later.
class ParseRecord : public clang::ASTConsumer {
 public:
  // `skipped` has the places of the functions whose bodies are not to be read.
  explicit ParseRecord(const std::set<std::string>& skipped)
      : skipped_(skipped) {}

  bool shouldSkipFunctionBody(clang::Decl* function) override {
    return skipped_.contains(PlaceOf(*function));
  }

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    Keep(&ASTConsumer::HandleTopLevelDecl, group);
    return true;
  }
  void HandleInlineFunctionDefinition(clang::FunctionDecl* function) override {
    Keep(&ASTConsumer::HandleInlineFunctionDefinition, function);
  }
  void HandleTagDeclDefinition(clang::TagDecl* tag) override {
    Keep(&ASTConsumer::HandleTagDeclDefinition, tag);
  }
  void HandleCXXStaticMemberVarInstantiation(
      clang::VarDecl* variable) override {
    Keep(&ASTConsumer::HandleCXXStaticMemberVarInstantiation, variable);
  }
  void CompleteTentativeDefinition(clang::VarDecl* variable) override {
    Keep(&ASTConsumer::CompleteTentativeDefinition, variable);
  }
  void HandleVTable(clang::CXXRecordDecl* record) override {
    Keep(&ASTConsumer::HandleVTable, record);
  }

  void Replay(clang::ASTConsumer& listener) const {
    for (const auto& event : events_) event(listener);
  }

 private:
  template <typename Method, typename Argument>
  void Keep(Method method, Argument argument) {
    events_.push_back(
        [=](ASTConsumer& listener) { (listener.*method)(argument); });
  }

  const std::set<std::string>& skipped_;
  std::vector<std::function<void(clang::ASTConsumer&)>> events_;
};

struct LoweredUnit {
  const SourceMap& sources;
  HostFacts& host;
  // The user's, in the order of the program's last functions.
  std::vector<const clang::FunctionDecl*> definitions;
  // Whether the host compiler lays out a closure as Clang does.
  std::function<bool(const clang::CXXRecordDecl&)> has_known_layout;
};

// Gives the last unit of `program` its bitcode and its speculative loops.
void AddTaskCode(clang::CompilerInstance& compiler, const ParseRecord& record,
                 const LoweredUnit& unit, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_TASK_CODE_H_
