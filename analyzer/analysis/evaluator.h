// Dependence tests need addresses and bounds as polynomials, but the source
// computes them through variables. This evaluates expressions symbolically, at
// one point of a region.
#ifndef SLUICE_ANALYZER_ANALYSIS_EVALUATOR_H_
#define SLUICE_ANALYZER_ANALYSIS_EVALUATOR_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "analyzer/analysis/region.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// An integer or pointer. If the obligations hold, it is congruent to
// `polynomial` modulo its type's size, and equal to it if `is_exact`.
struct Value {
  Polynomial polynomial;
  bool is_exact = true;
  Obligations obligations;

  friend bool operator==(const Value&, const Value&) = default;
};

// What is known at one point. A variable that `values` lacks still has its
// value from the region's entry; one that maps to nothing has an unknown value.
struct Point {
  std::map<const Variable*, std::optional<Value>, ById> values;
  std::vector<int> loops;
  std::vector<Polynomial> conditions;
  // The invariant conditions of the branches around it, rewritten.
  std::vector<ExprPtr> path;
  // Whether this point is reached in every iteration of `loops`.
  bool is_certain = true;
  // The limits of `loops`.
  std::vector<Polynomial> needs;
  // Takes the statements that hold unknown values in temporaries. Null inside
  // an operand that is evaluated only sometimes.
  Stmts* out = nullptr;
};

// What is written through each base, by the base's key.
using Writes = std::map<std::string, std::set<Comb>>;

class Evaluator {
 public:
  // Loads through the bases that are `written` never become parameters.
  Evaluator(Program& program, Region& region, bool signed_wraps,
            const Writes& written);

  Point point;

  // Takes the parameters with these keys to have their expected values, which
  // adds to Region::assumptions.
  void Expect(std::set<std::string> keys) { assumed_ = std::move(keys); }
  // The keys of the other parameters that have an expected value, and that
  // loops' counts or strides depend on. An offset stays a symbol, since rows
  // are told apart by those.
  std::set<std::string> ExpectedSizes() const;

  // The expression in the region's terms. Each load in it is a new access.
  ExprPtr Rewrite(const ExprPtr& expr);
  Value Evaluate(const ExprPtr& expr);
  // With the obligation that makes it exact, if it needs one.
  Value Exact(const ExprPtr& expr);
  // A symbol for a rewritten expression: a parameter if it is invariant.
  Value Atom(const ExprPtr& rewritten);

  // Gives a variable whose value is unknown a symbol from here on. It has one
  // of the candidates' values, or one that lies between them.
  void Merge(const Variable* variable,
             const std::vector<std::optional<Value>>& candidates);

  // `test ? a : b` as one polynomial, whose strides the test chooses. Absent
  // unless the test, which has been rewritten, is invariant.
  std::optional<Value> Choose(const ExprPtr& test, const Value& a,
                              const Value& b);

  // a % b, where a is memory-invariant and b is invariant.
  Value Remainder(const Value& a, const Value& b);

  // Records an access, and gives its index and its rewritten address.
  std::pair<int, ExprPtr> AddAccess(const ExprPtr& address, const Value& size,
                                    Type type, bool writes, Location location);

  // Enters the branch in which `condition` is `truth`. Gives whether the
  // conditions that this adds to the point say all that it does.
  bool Assume(const ExprPtr& condition, bool truth);

  // Adds checks that make `condition` `truth` here. False if there are none.
  bool Require(const ExprPtr& condition, bool truth);

  void DeclarePrivate(const Variable* object);
  int AddSymbol(Symbol symbol);
  std::string KeyOfBase(int base) const;
  // Whether the region may change what the access reads.
  bool IsPinned(const Access& access) const;
  bool IsInvariant(const ExprPtr& rewritten) const;
  bool IsOverBudget() const;

 private:
  ExprPtr RewriteLoad(const Expr& load);
  ExprPtr RewriteLazily(const ExprPtr& expr, const ExprPtr& condition,
                        bool truth);
  std::optional<Value> EvaluateCast(const Expr& cast);
  std::optional<Value> EvaluateBinary(const Expr& binary);
  std::optional<Value> EvaluateDivision(const Expr& binary);
  Value EvaluateField(const Expr& field);
  Value EvaluateSelect(const ExprPtr& select);
  Value Divide(const Value& a, const Value& b, Type type, bool is_quotient);

  // In evaluator_windows.cc.
  std::optional<int> SignedQuotient(const Value& a, const Value& b, Type type);
  std::optional<Value> EvaluateExactShift(const Expr& shift);
  std::optional<int> QuotientBehind(const ExprPtr& remainder);
  bool AssumeMultiple(const ExprPtr& condition, bool truth);
  std::vector<Polynomial> ConditionsFor(const Polynomial& offset);

  int Parameter(const ExprPtr& definition);
  // A parameter's value: the expected one, if there is one to assume.
  ExprPtr Setting(const ExprPtr& definition, std::optional<int8_t> expected);
  Value InvariantLoad(const ExprPtr& load);
  int RowsOf(const Access& source, const Symbol& row);

  bool IsSurelyReached() const;
  Value ValueOf(int symbol) const;
  ExprPtr ToExpr(const Polynomial& value, Type type) const;
  // The pointer that a polynomial is an offset from, or -1.
  int BaseOf(const Polynomial& address) const;

  Program& program_;
  Region& region_;
  const bool signed_wraps_;
  const Writes& written_;
  std::map<std::string, int> parameters_;
  std::map<int, std::string> keys_;
  std::map<std::tuple<Polynomial, Polynomial, Type>, int> quotients_;
  std::map<std::tuple<Polynomial, Polynomial, Type>, int> signed_quotients_;
  // By the base or row, the offset and the type.
  std::map<std::tuple<int, Polynomial, Type>, int> invariant_loads_;
  std::map<std::pair<int, int64_t>, int> rows_;
  std::map<const Variable*, int> privates_;
  std::set<std::string> assumed_;
  std::set<int> expected_;
  int steps_ = 0;
};

// The integers that the statements' addresses are computed from.
VariableSet SubscriptVariables(StmtSpan stmts);

// Obliges `value` to lie in [least, most], unless that is plain from its form.
void Oblige(const Region& region, const Polynomial& value, int64_t least,
            int64_t most, Obligations& obligations);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_EVALUATOR_H_
