// What a walk through a function knows of its integers and pointers without
// running it. It serves reports alone: it trusts names, and takes memory that
// it has not seen written to stay the same.
#ifndef SLUICE_ANALYZER_REPORT_SYMBOLIC_STATE_H_
#define SLUICE_ANALYZER_REPORT_SYMBOLIC_STATE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "analyzer/ir/expr.h"

namespace sluice::analyzer {

struct Knowledge {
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

  friend bool operator==(const Knowledge&, const Knowledge&) = default;
};

// What is known of a value that is one of the two.
Knowledge Either(Knowledge a, const Knowledge& b);

class SymbolicState {
 public:
  // Without `counts`, an array's elements share one name.
  SymbolicState(const std::map<std::string, int64_t>& bindings, bool counts)
      : bindings_(bindings), counts_(counts) {}

  Knowledge Evaluate(const ExprPtr& expr);

  // A variable of the outermost function takes its binding whatever it is
  // given.
  void Assign(const Variable* variable, Knowledge value, bool is_outermost);
  void Set(const Variable* variable, Knowledge value);
  // Keeps only what a pointer points into.
  void Blur(const Variable* variable);
  // Names a local object of an inner function.
  void Declare(const Variable* object, const std::string& name);

  void Store(const Knowledge& address, const Knowledge& value);
  // Drops what is known of the memory at the address, and of what that leads
  // to.
  void Overwrite(const Knowledge& address);

  const std::set<std::string>& used_bindings() const { return used_; }

 private:
  Knowledge Named(const std::string& name, Type type);
  Knowledge Compute(const Expr& expr);
  std::string PlaceOf(const std::string& buffer,
                      const Knowledge& address) const;

  const std::map<std::string, int64_t>& bindings_;
  const bool counts_;
  std::set<std::string> used_;
  std::map<const Variable*, Knowledge> variables_;
  std::map<const Variable*, std::string> objects_;
  std::map<std::string, Knowledge> memory_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_SYMBOLIC_STATE_H_
