// A guard's tests compare bounds on a region's polynomials, and must not
// overflow on the way. This writes the part that computes the parameters and
// those bounds. Each is computed once, where it is first asked for, so all
// calls must be made at one level of braces.
#ifndef SLUICE_ANALYZER_GUARD_RANGES_H_
#define SLUICE_ANALYZER_GUARD_RANGES_H_

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/analysis/region.h"
#include "analyzer/emit/c_text.h"

namespace sluice::analyzer {

// Spells the address of a global object.
using GlobalNamer = std::function<std::string(const Variable*)>;

// Values that are at least zero.
using Conditions = std::vector<Polynomial>;

// A statement that fails the guard. `values` are two C expressions, for which
// "{0}" and "{1}" stand in `test`.
std::string FailIf(const std::string& condition, const std::string& test,
                   const std::string& values = "0, 0");

class RangeWriter {
 public:
  // `give_up` is a statement that leaves the guard, for when reading index data
  // would cost more than the region's work.
  RangeWriter(const Region& region, GlobalNamer globals, std::string give_up,
              CodeWriter& out);
  RangeWriter(const RangeWriter&) = delete;
  RangeWriter& operator=(const RangeWriter&) = delete;
  virtual ~RangeWriter() = default;

  // An expression of parameters.
  virtual std::string Text(const ExprPtr& expr);
  // An invariant polynomial, as a `long`.
  std::string Value(const Polynomial& value);
  // A bounded polynomial, as an sl_range.
  std::string Range(const Polynomial& value) { return RangeWhere(value, {}); }
  virtual std::string RangeWhere(const Polynomial& value,
                                 const Conditions& conditions);
  // The offsets, or addresses, of the bytes that the access reaches if its own
  // offset is `offset`.
  std::string Offsets(const Access& access, const Polynomial& offset);
  std::string Bytes(const Access& access, const Polynomial& offset);
  std::string Hull(const std::vector<std::string>& ranges);
  std::string Define(const char* type, const std::string& text);

  // Gives a parameter that has no definition its value.
  void Provide(int parameter, const std::string& text);
  // Gives a surveyed symbol its range.
  void ProvideRange(int symbol, const std::string& range) {
    symbol_ranges_[symbol] = range;
  }

  // These fail the guard unless the obligation, or the first checks, hold.
  void WriteTest(const Obligation& obligation);
  void WriteChecks(size_t count);

  const Region& region() const { return region_; }
  // The source variables and local objects that were read.
  const VariableSet& captures() const { return captures_; }
  // The memory that parameters were read from, as sl_ranges.
  const std::vector<std::string>& inputs() const { return inputs_; }

 private:
  friend class Sweep;

  // Whether the symbol has one value where the code stands.
  virtual bool IsFixed(int symbol) const;
  virtual std::string SymbolRange(int index);
  // The range of a value that is read from memory, by going through them all.
  virtual std::string Inspect(const Polynomial& value);

  void WriteParameter(int index);
  // A C condition under which the value is each element of one run of memory,
  // or one member of each struct there, all of which the source reads. It is
  // "0" if that is never sure.
  std::string IsDenseArray(const Polynomial& value);
  std::string BoxRange(const Polynomial& value);
  std::string EndRange(const Polynomial& value, int depth);
  // The terms that are row pointers, of which only differences are small.
  Polynomial PointersIn(const Polynomial& value) const;
  std::string AllPositive(const std::vector<Polynomial>& values);

  const Region& region_;
  const GlobalNamer globals_;
  const std::string give_up_;
  CodeWriter& out_;
  const bool writes_pointers_;
  std::string prefix_ = "g";
  size_t checks_written_ = 0;
  // How many parameters wait for the checks that are being written.
  int parameters_waiting_ = 0;
  std::set<int> parameters_;
  Obligations tested_;
  std::map<std::string, std::string> defined_;
  std::map<int, std::string> symbol_ranges_;
  std::map<Polynomial, std::string> inspected_;
  int sweeps_ = 0;
  VariableSet captures_;
  std::vector<std::string> inputs_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_GUARD_RANGES_H_
