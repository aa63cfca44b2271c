// To name the buffers that a loop touches, a report must follow pointers and
// sizes through assignments and calls. This is the abstract state of that walk
// (walk.h). It is not sound, so only reports may use it: it takes different
// names for different memory, and memory that it has not seen written as
// unchanged.
#ifndef SLUICE_ANALYZER_REPORT_SYMBOLIC_STATE_H_
#define SLUICE_ANALYZER_REPORT_SYMBOLIC_STATE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "analyzer/ir/expr.h"

namespace sluice::analyzer {

struct AbstractValue {
  // An integer's value, or a pointer's offset.
  std::optional<int64_t> number;
  // What a pointer may point into, as the source reaches it: `model->acts.ln1`.
  std::set<std::string> buffers;
  // Whether that is the name of the memory itself, and not of a pointer to it.
  bool is_object = false;
  // The names whose values would give `number`.
  std::set<std::string> missing;
  // Whether it is just the one value that is missing.
  bool is_copy = false;

  friend bool operator==(const AbstractValue&, const AbstractValue&) = default;
};

// What is known of a value that is one of the two.
AbstractValue Join(AbstractValue a, const AbstractValue& b);

class SymbolicState {
 public:
  // Without `counts`, an array's elements share one name.
  SymbolicState(const std::map<std::string, int64_t>& bindings, bool counts,
                bool is_cxx)
      : bindings_(bindings), counts_(counts), is_cxx_(is_cxx) {}

  AbstractValue Evaluate(const ExprPtr& expr);

  // `scope` goes before the names of an inner function's own memory. It is
  // empty for the outermost, whose variables take their bindings whatever they
  // are given.
  void Assign(const Variable* variable, AbstractValue value,
              const std::string& scope);
  void Set(const Variable* variable, AbstractValue value);
  // Keeps only what a pointer points into.
  void Forget(const Variable* variable);
  // Names a local object of an inner function.
  void Declare(const Variable* object, const std::string& name);

  void Store(const AbstractValue& address, AbstractValue value, bool is_sure);
  // Drops what is known of the memory at the address, and of what that leads
  // to.
  void Overwrite(const AbstractValue& address);

  // Whether a pointer leads only to memory that has a name already.
  bool IsNamed(const AbstractValue& pointer) const;
  // Memory that a helper allocates is named only once it is handed out, so this
  // is to be called last.
  std::string FinalName(std::string buffer) const;

  const std::set<std::string>& used_bindings() const { return used_; }

 private:
  AbstractValue Named(const std::string& name, Type type);
  AbstractValue Compute(const Expr& expr);
  void NameBlock(const AbstractValue& pointer, const std::string& name);
  std::string PlaceOf(const std::string& buffer,
                      const AbstractValue& address) const;

  const std::map<std::string, int64_t>& bindings_;
  const bool counts_;
  const bool is_cxx_;
  std::set<std::string> used_;
  std::unordered_map<const Variable*, AbstractValue> variables_;
  std::map<const Variable*, std::string> objects_;
  std::map<std::string, AbstractValue> memory_;
  // By a stand-in for each block that a helper allocates: its name so far.
  std::map<std::string, std::string> blocks_;
  std::set<std::string> unnamed_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_SYMBOLIC_STATE_H_
