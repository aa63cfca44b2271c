// Makes the vector code for several neighbouring iterations of one loop. The
// host compiler's vectoriser is never trusted with this, since exactness rests
// on it.
//
// Every lane makes the operations of its own iteration, in order. Branches
// become masks. A lane that the source would keep out of an arm computes it on
// zeros, and divides by one, so it raises no flag; and it touches no memory
// there. What vectors have no instruction for is done one lane at a time, so
// nothing is ever refused.
#ifndef SLUICE_ANALYZER_LOWER_WIDENER_H_
#define SLUICE_ANALYZER_LOWER_WIDENER_H_

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "analyzer/ir/build.h"
#include "analyzer/ir/kernel.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// By the type and lanes of square roots: the masks that gather their domain
// errors throughout a kernel.
using DomainErrors = std::map<std::pair<Type, int>, const Variable*>;

struct Widening {
  Kernel& kernel;
  Program& program;
  DomainErrors errors;
};

class Widener {
 public:
  // The lanes are the iterations of `loop` from `first` + `offset` on. The
  // loops in it have the same bounds in every lane.
  Widener(const Stmt& loop, const ExprPtr& first, int offset, int lanes,
          Widening& shared);

  Stmts Run();
  // The same for only the lanes before `end`, of which there is at least one.
  // Their mask has lanes of `mask_bytes`. The kernel's own arrays must have
  // room for all lanes.
  Stmts RunUntil(const ExprPtr& end, int mask_bytes);

  // What stands for a variable that differs from lane to lane. A reduction's
  // may have fewer lanes.
  const Variable* VectorOf(const Variable* scalar, int lanes = 0);
  // The scalar operations that each lane still makes alone.
  double scalar_work() const { return scalar_work_; }

 private:
  // Gives scalar code for the lane with this number.
  template <typename Code>
  using ForLane = std::function<Code(const ExprPtr& lane)>;
  // Arrays with the lanes of variables.
  using Spills = std::map<const Variable*, const Variable*>;

  // Pointers are held as integers.
  static Type LaneType(Type type) {
    return type == Type::kPointer ? Type::kU64 : type;
  }

  // In widen_control.cc. A null mask stands for all lanes, and a result's lanes
  // outside the mask may hold anything.
  bool FindVarying(const Stmts& stmts, bool is_masked);
  bool Varies(const ExprPtr& expr) const { return Reads(expr, varying_); }
  void Emit(Stmt stmt) { out_.push_back(std::move(stmt)); }
  ExprPtr Hold(const ExprPtr& value, const char* name = "t");
  // What `write` emits, for code that may not run.
  Stmts Nested(const std::function<void()>& write);
  void Widen(const Stmts& stmts, const ExprPtr& mask);
  void Widen(const Stmt& stmt, const ExprPtr& mask);
  void WidenAssign(const Stmt& stmt, const ExprPtr& mask);
  void WidenBranch(const Stmt& branch, const ExprPtr& mask);
  void WidenArm(const Stmts& arm, const ExprPtr& mask);
  ExprPtr WidenSelect(const Expr& select, const ExprPtr& mask);
  // The mask of the lanes in which a condition holds.
  ExprPtr Test(const ExprPtr& test, const ExprPtr& mask);
  // Null unless it compares an SL_INDEX with zero.
  ExprPtr TestIndexes(const Expr& test, const ExprPtr& mask);
  ExprPtr Both(const ExprPtr& mask, const ExprPtr& other) const;
  ExprPtr Blend(const ExprPtr& mask, const ExprPtr& a, const ExprPtr& b) const;
  ExprPtr AnyLane(const ExprPtr& mask) const;
  // A value that is the same in all lanes, computed only if one needs it.
  ExprPtr Uniform(const ExprPtr& expr, const ExprPtr& mask) const;

  // In widen_arithmetic.cc.
  ExprPtr Vector(const ExprPtr& expr, const ExprPtr& mask);
  // The same with `filler` outside the mask.
  ExprPtr Filled(const ExprPtr& expr, const ExprPtr& mask, int filler = 0);
  ExprPtr Splat(Type type, int64_t value) const;
  ExprPtr Convert(ExprPtr vector, Type to) const;
  ExprPtr WidenCast(const Expr& cast, const ExprPtr& mask);
  // These give null if vectors have no such operation.
  ExprPtr WidenOperator(const Expr& expr, const ExprPtr& mask);
  ExprPtr WidenCall(const Expr& call, const ExprPtr& mask);
  ExprPtr WidenLibraryCall(const Expr& call, const ExprPtr& mask);
  ExprPtr WidenExtreme(const Expr& call, const ExprPtr& mask);
  // Sums of neighbouring lanes of a narrow integer term.
  ExprPtr Condense(const ExprPtr& term);
  ExprPtr OperateByLane(const Expr& expr, const ExprPtr& mask);

  // In widen_memory.cc.
  ExprPtr WidenLoad(const ExprPtr& load, ExprPtr mask);
  ExprPtr ContiguousLoad(const Expr& load, const ExprPtr& address);
  ExprPtr InterleavedLoad(const Expr& load, int period, const ExprPtr& mask);
  ExprPtr RepeatingLoad(const ExprPtr& load);
  ExprPtr Gather(const ExprPtr& load, const ExprPtr& mask, bool is_rare);
  void WidenStore(const Stmt& store, const ExprPtr& mask);
  bool WidenStorePair(const Stmt& even, const Stmt& odd);
  bool CanMask(Type type) const;
  const Variable* Spill(const ExprPtr& vector);
  ExprPtr InLane(const ExprPtr& expr, const ExprPtr& lane, Spills& spills);
  ExprPtr InLane(const ExprPtr& affine, int lane) const;
  void EachLane(const ExprPtr& mask, LoopKind kind, const ForLane<Stmt>& code);
  ExprPtr ByLane(Type type, const ExprPtr& mask, const ForLane<ExprPtr>& value);
  void AddScalarWork(double operations) { scalar_work_ += operations * times_; }

  const Stmt& loop_;
  const ExprPtr first_;
  const int offset_;
  const int lanes_;
  Kernel& kernel_;
  Program& program_;
  DomainErrors& errors_;
  VariableSet varying_;
  std::map<const Variable*, const Variable*> vectors_;
  // How often the body assigns, and names at all, each variable.
  std::map<const Variable*, int> assignments_;
  std::map<const Variable*, int> mentions_;
  // For a variable that only one arm uses, that arm's mask.
  std::map<const Variable*, ExprPtr> confined_;
  // The mask of the lanes that run at all.
  ExprPtr base_mask_;
  // A mask that is known to have a lane.
  ExprPtr live_mask_;
  // The keys of loads that every lane has made.
  std::set<std::string> loaded_;
  Stmts out_;
  // How often the current statement runs in an iteration.
  double times_ = 1;
  // The loops around it, within this one.
  int depth_ = 0;
  double scalar_work_ = 0;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_WIDENER_H_
