// Dependence tests, guards and kernels must agree on what a stretch of code
// does, so all work from this form. Loops count from zero, and every address is
// a base pointer plus a polynomial in loop counters and in parameters that are
// known on entry.
//
// A region is true to its source if its obligations hold, and if no memory that
// it writes is reached through two bases or two rows, or holds a parameter.
// Guards test both.
#ifndef SLUICE_ANALYZER_ANALYSIS_REGION_H_
#define SLUICE_ANALYZER_ANALYSIS_REGION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/analysis/polynomial.h"
#include "analyzer/ir/stmt.h"

namespace sluice::analyzer {

// least <= value <= most, wherever the value is used.
struct Obligation {
  Polynomial value;
  int64_t least = 0;
  int64_t most = 0;

  friend auto operator<=>(const Obligation&, const Obligation&) = default;
};
using Obligations = std::set<Obligation>;

struct Symbol {
  enum class Kind : uint8_t {
    kParameter,  // Computed once, on entry, by `definition`.
    kCounter,
    // The address of an object that is declared in the region, of `a` bytes.
    kPrivate,
    // A base for all the rows that one table of pointers leads to.
    kRows,
    // The address of copies that each iteration of the outermost loop has.
    kSlice,
    // The rest are functions of `a` and `b`.
    kQuotient,
    kRemainder,
    kMinimum,
    kMaximum,
    kEither,
    kLoaded,  // What the access `source` read.
    kUnknown,
  };

  Kind kind = Kind::kUnknown;
  // How the region's code gets the value.
  ExprPtr expr;
  std::string name;
  // The loops in which it changes.
  std::set<int> loops;
  // Whether `expr` can be evaluated anywhere inside those loops.
  bool is_pure = false;
  // Whether `expr` gives the same value wherever the source needs it, reading
  // only memory that the region leaves alone. Every pure symbol is.
  bool is_memory_invariant = false;
  // Whether a guard finds its range by running a slice of the region.
  bool is_surveyed = false;

  // Reads variables from outside the region and earlier parameters. A load is
  // only ever the whole definition.
  ExprPtr definition;
  // Whether the source is sure to evaluate it when all of `needs` are positive.
  bool is_certain = false;
  std::vector<Polynomial> needs;
  // That also takes this many of Region::checks to hold.
  size_t checks = 0;

  Polynomial a;
  Polynomial b;
  // Joins a quotient and its remainder where a >= 0 and b > 0 are obliged. A
  // *signed* quotient has none, since only b > 0 is.
  int partner = -1;
  int source = -1;
  // For a memory-invariant pointer that is loaded: the kRows symbol that it is
  // one of.
  int rows = -1;

  // For a pointer: the declared object that it points into, and the size of the
  // array that starts at it. Null and 0 where unknown.
  const Variable* object = nullptr;
  int64_t bytes = 0;

  bool IsSignedQuotient() const {
    return kind == Kind::kQuotient && partner < 0;
  }
  // For the quotient with this index: what is zero if `b` divides `a`.
  Polynomial Residue(int index) const { return a - b * Polynomial::Of(index); }
};

struct Loop {
  int counter = -1;
  // It runs while step * counter < limit, for every limit. A loop that is not
  // counted has none.
  int64_t step = 1;
  std::vector<Polynomial> limits;
  // If it is clamped, it runs only where each of these is at least zero.
  std::vector<Polynomial> clamps;
  // The loops around it, outermost first.
  std::vector<int> outer;
  bool breaks = false;
  // It runs through a list of iterations that are independent, in any order.
  bool is_listed = false;
  // The region that this one was made from shows that its iterations share no
  // memory, whatever the other loops do.
  bool is_known_free = false;
  // False for one that was met only while trying out an outer loop's body.
  bool is_real = true;
  Obligations obligations;
  Location location;
  std::string name;
};

struct Access {
  bool writes = false;
  // The symbol of the base pointer, or -1.
  int base = -1;
  // If the base is kRows, the symbol of the pointer that `offset` counts from.
  int row = -1;
  Polynomial offset;
  Polynomial size;
  // The loops around it, outermost first.
  std::vector<int> loops;
  // Each is at least zero where the access happens.
  std::vector<Polynomial> conditions;
  // Whether it happens in every iteration of its loops.
  bool is_certain = false;
  // That also takes this many of Region::checks to hold.
  size_t checks = 0;
  Type type = Type::kU8;
  Obligations obligations;
  Location location;
  // Whether it reads memory that no write through its base can reach.
  bool is_memory_invariant = false;
  // The memory-invariant symbol that it is the source of, or -1. It then stands
  // for every place where the source reads that value.
  int symbol = -1;
  // The struct's member that it is of, for reports.
  std::string member;
};

// The bytes that an access may reach from its base: `size` of them, at `start`
// plus any multiple of `period`. In an array of structs that is one member.
struct Comb {
  explicit Comb(const Access& access);
  bool Meets(const Comb& other) const;

  int64_t period = 0;
  int64_t start = 0;
  // Zero if it is not a constant.
  int64_t size = 0;

  friend auto operator<=>(const Comb&, const Comb&) = default;
};

// A branch's condition as values that are all at least zero exactly when it is
// true, and likewise when it is false. Each list is empty if there are none.
struct Test {
  std::vector<Polynomial> when_true;
  std::vector<Polynomial> when_false;
};

struct Region {
  std::vector<Symbol> symbols;
  std::vector<Loop> loops;
  // Some belong to code that was dropped: see AccessesIn.
  std::vector<Access> accesses;
  // A kIf of `body` names one of these in Stmt::loop, or none.
  std::vector<Test> tests;
  Stmts body;
  // Updates that were taken out of `body`, and that a guard must still cover.
  Stmts deferred;
  // The variables that are read after the region. Each has its last value in
  // terms of parameters, or else `body` computes it.
  std::map<const Variable*, ExprPtr, ById> results;
  VariableSet computed_results;
  Obligations result_obligations;
  // In source order: what keeps the code off the paths that end the program,
  // and the `assumptions`. Code after each may be sure to run only if it holds.
  std::vector<Obligation> checks;
  // The values that the code takes some of its parameters to have.
  Obligations assumptions;
  // The computed result that a deferred assertion's failure sets, or null.
  const Variable* failure = nullptr;

  // Adds a parameter that the kernel sets itself, and that no guard may need.
  Polynomial AddParameter(const Variable* variable);

  // False for -1.
  bool IsParameter(int symbol) const;
  // Whether it reads nothing but parameters.
  bool IsInvariant(const Polynomial& value) const;
  bool IsInvariant(const ExprPtr& expr) const;
  // The loops in which it changes.
  std::set<int> LoopsOf(const Polynomial& value) const;
  bool Varies(const Polynomial& value, int loop) const;
  // Whether the access's address may differ between iterations of the loop.
  bool Moves(const Access& access, int loop) const;
  bool IsPure(const Polynomial& value) const;
  bool IsMemoryInvariant(const Polynomial& value) const;
  bool HasInvariantLimits(int loop) const;
  // The symbol that a variable of `body` stands for, or -1.
  int SymbolOf(const Variable* variable) const;

  // Whether a guard can bound the value by less than its type's range.
  bool IsBounded(const Polynomial& value) const;
  // Whether the symbol is read from memory, and a guard can go through all its
  // values ahead of the region.
  bool CanInspect(const Symbol& symbol) const;
  bool IsBounded(const Access& access) const;
  bool NeedsSurvey(const Polynomial& value) const;
  bool IsPrivate(const Access& access) const;
  bool IsSlice(const Access& access) const;
  bool IsWritten(int base) const;
  // The offsets, in each table from the outermost, of the pointers that lead to
  // the access's row.
  std::vector<Polynomial> PathOf(const Access& access) const;
  // The value's symbols, and all that their values or bounds come from.
  std::set<int> SymbolsUnder(const Polynomial& value) const;
  // The offsets, limits and obligations that a guard has to bound.
  std::set<Polynomial> GuardedValues() const;
  // Those of `body` in the program's memory, and those that a guard makes.
  std::set<int> GuardedAccesses() const;
  // Those of the accesses of `body`, and of the loops around them.
  Obligations AccessObligations() const;
  bool HasRows() const;
  // Whether any check is no assumption.
  bool HasAssertions() const { return checks.size() > assumptions.size(); }
  void Assume(const Polynomial& parameter, int64_t value);
  // Whether a std::vector's elements have moved to the stack. A guard declines
  // one that is too long for that.
  bool HasLocalVector() const;
  // If so, a pointer that is read ahead of the region may be one that the
  // source never follows.
  bool MayWritePointers() const;

  // As a 64-bit integer, which wraps.
  ExprPtr ToExpr(const Polynomial& value) const;
  // The number of iterations, which may come out negative, as a constant.
  std::optional<int64_t> ConstantCount(int loop) const;
  // For reports.
  std::string Describe(const Polynomial& value) const;
  std::string Describe(const ExprPtr& expr) const;
  std::string NameOf(const Access& access) const;
  // The same, but loads have their subscripts, as in r[order[k]].user.
  std::string Spell(const Polynomial& value) const;

  std::map<const Variable*, int> symbol_of_variable;
  std::set<int> written_bases;
};

// The accesses that the statements make, in no particular order.
std::set<int> AccessesIn(StmtSpan stmts);
std::set<int> AccessesIn(const ExprPtr& expr);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_REGION_H_
