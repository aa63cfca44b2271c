// Tasks must give the reference's bits, and their checks must go in between
// optimisations, so LLVM's standard pipeline does not fit. These are the
// pipelines that they use instead. None reorders or fuses floating-point
// operations, since no instruction has fast-math flags.
#ifndef SLUICE_ANALYZER_SPECULATION_BACKEND_H_
#define SLUICE_ANALYZER_SPECULATION_BACKEND_H_

#include <memory>
#include <string>

#include "llvm/IR/Module.h"

namespace llvm {
class TargetMachine;
}  // namespace llvm

namespace sluice::analyzer {

// Its functions are in the order of use, and throw if the module is not valid.
class Backend {
 public:
  Backend(llvm::Module& module, bool is_native);
  ~Backend();

  void PromoteLocals();
  void FoldAnswers();
  // Inlines, and moves what is invariant out of loops. It leaves each addition
  // to memory as it is, and makes no access wider.
  void Simplify();
  void CloseLoops();
  // For code that has its checks.
  void Optimise();
  void Write(const std::string& path);

 private:
  void Run(const std::string& passes);

  llvm::Module& module_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_BACKEND_H_
