// The C function that runs a box of an op's iterations.
#ifndef SLUICE_ANALYZER_CODEGEN_KERNEL_H_
#define SLUICE_ANALYZER_CODEGEN_KERNEL_H_

#include <map>
#include <set>
#include <string>

#include "analyzer/codegen/c_text.h"
#include "analyzer/codegen/target.h"
#include "analyzer/schedule/fixed.h"
#include "analyzer/schedule/plan.h"
#include "analyzer/schedule/tiler.h"

namespace sluice::analyzer {

class KernelWriter {
 public:
  KernelWriter(const Plan& plan, const Op& op, const Target& target,
               Program& program, CodeWriter& out);

  // Writes `name`, which takes a sluice_kernel's arguments and then `skip`. The
  // first is a `struct args_name` with a member for each parameter that the op
  // reads. Gives the values of `skip`, besides 0, that select other code.
  std::set<int> Write(const std::string& name, const std::string& args_name);

  // A C test of `skip`, for code that is left out from this level on.
  std::string IsWanted(int level);

  // The rest serves the code for tiles.

  // Defines those that are not state, from `args`.
  void WriteParameters(const VariableSet& parameters);
  void Declare(const VariableSet& variables);
  // Writes the statements as they stand. `spell` may rename variables.
  void WritePlain(StmtSpan stmts, const Speller& spell);
  // Makes the loads now, and gives `spell` with their variables in their place.
  Speller WriteFixed(const Loads& loads, const Speller& spell);
  std::string Text(const ExprPtr& expr, const Speller& spell = nullptr) const;
  // The first iteration that this task runs, and the one after its last.
  std::string Begin(const Stmt& loop, const Speller& spell = nullptr) const;
  std::string End(const Stmt& loop, const Speller& spell = nullptr) const;
  // `hint` is a macro of vectors.inc and a space, or nothing.
  void OpenLoop(const Stmt& loop, const Speller& spell = nullptr,
                const char* hint = "");
  // Whether a loop of these statements may be marked SL_INDEPENDENT, given that
  // its iterations are independent.
  bool SuitsLanes(StmtSpan stmts) const;

  CodeWriter& out() const { return out_; }
  const Target& target() const { return target_; }
  const Region& region() const { return plan_.analysis->region; }

 private:
  enum class Freedom : uint8_t { kNone, kTiles, kPackedTiles };

  void WriteStmts(StmtSpan stmts, Freedom freedom, const Speller& spell);
  void WriteStmt(const Stmt& stmt, Freedom freedom, const Speller& spell);
  void WriteFor(const Stmt& loop, Freedom freedom, const Speller& spell);
  void WriteInnermost(const Stmt& loop, Freedom freedom, const Speller& spell);
  bool HoldsOnlyShortLoops(const Stmt& loop) const;
  // `held` are the stores whose places stand in variables during the loop.
  bool MayRunInLanes(const Stmt& loop,
                     const std::vector<const Stmt*>& held) const;
  void WritePartialSums(const Stmt& loop, const VariableSet& sums,
                        const Speller& spell);
  void WritePrefetches(const Stmt& loop, int block, const Speller& spell);
  std::string Place(Type type, const std::string& address, int access) const;
  void WriteCall(const Stmt& call, const Speller& spell);
  void WriteInOrder(Freedom freedom);
  void LoadState();
  void StoreState();
  bool IsInStrips(int loop) const;
  const std::string* HeldName(int access) const;

  const Plan& plan_;
  const Op& op_;
  const Target target_;
  CodeWriter& out_;
  Tiler tiler_;
  std::set<int> levels_;
  std::string args_name_;
  // The counter that stands for a place in a list, inside a sparse kernel.
  const Variable* listed_ = nullptr;
  // By base, the C variables that stand for memory in the current loop.
  std::map<int, std::string> held_;
  // Set inside a loop that runs in lanes.
  bool is_unrolling_ = false;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_KERNEL_H_
