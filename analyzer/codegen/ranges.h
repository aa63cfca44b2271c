// Writes the part of a guard that computes a region's parameters, and bounds on
// its polynomials. Each is computed once, where it is first asked for, so all
// calls must be made at one level of braces.
#ifndef SLUICE_ANALYZER_CODEGEN_RANGES_H_
#define SLUICE_ANALYZER_CODEGEN_RANGES_H_

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/analysis/region.h"
#include "analyzer/codegen/c_text.h"

namespace sluice::analyzer {

// Spells the address of a global object.
using GlobalNamer = std::function<std::string(const Variable*)>;

class RangeWriter {
 public:
  RangeWriter(const Region& region, GlobalNamer globals, CodeWriter& out);

  // An expression of parameters.
  std::string Text(const ExprPtr& expr);
  // An invariant polynomial, as a `long`.
  std::string Value(const Polynomial& value);
  // A bounded polynomial, as an sl_range.
  std::string Range(const Polynomial& value);
  // The addresses that the access reaches if its offset is `offset`.
  std::string Bytes(const Access& access, const Polynomial& offset);
  std::string Hull(const std::vector<std::string>& ranges);

  // These fail the guard unless the obligation, or the first checks, hold.
  void WriteTest(const Obligation& obligation);
  void WriteChecks(size_t count);

  // The source variables and local objects that were read.
  const VariableSet& captures() const { return captures_; }
  // The memory that was read, as sl_ranges.
  const std::vector<std::string>& inputs() const { return inputs_; }

 private:
  std::string Define(const char* type, const std::string& text);
  void WriteParameter(int index);
  std::string BoxRange(const Polynomial& value);
  std::string EndRange(const Polynomial& value, int depth);
  std::string SymbolRange(int index);
  std::string Scan(const Symbol& symbol);
  std::string AllPositive(const std::vector<Polynomial>& values);

  const Region& region_;
  const GlobalNamer globals_;
  CodeWriter& out_;
  const bool writes_pointers_;
  size_t checks_written_ = 0;
  std::set<int> parameters_;
  std::map<std::string, std::string> defined_;
  std::map<int, std::string> symbol_ranges_;
  VariableSet captures_;
  std::vector<std::string> inputs_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_RANGES_H_
