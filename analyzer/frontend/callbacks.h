// Tasks need run-time tests wherever the order of operands could matter
// (operand_order.h). In library code that is only where the operands call back
// into the user's code, or draw random numbers. This finds those few functions,
// so that the rest of a library needs no tests.
#ifndef SLUICE_ANALYZER_FRONTEND_CALLBACKS_H_
#define SLUICE_ANALYZER_FRONTEND_CALLBACKS_H_

#include <map>
#include <vector>

#include "clang/AST/Decl.h"

namespace sluice::analyzer {

class Callbacks {
 public:
  // Follows the calls from the user's `definitions`.
  explicit Callbacks(
      const std::vector<const clang::FunctionDecl*>& definitions);

  bool MayCallBack(const clang::FunctionDecl& function) const;
  // The definitions, other than the user's, that may.
  const std::vector<const clang::FunctionDecl*>& callers() const {
    return callers_;
  }

 private:
  bool Study(const clang::FunctionDecl& function);
  bool StudyCallees(const clang::FunctionDecl& definition);

  // By canonical declaration.
  std::map<const clang::FunctionDecl*, bool> calls_back_;
  std::vector<const clang::FunctionDecl*> callers_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_CALLBACKS_H_
