// Ops are spliced into source text, but in C++ the text alone does not fix the
// code. A template's instantiations share their text, so each one's ops stand
// behind a test of the template's arguments. Compilers order a lambda's
// implicit captures as they like, so these are written out in Clang's order.
#ifndef SLUICE_ANALYZER_FRONTEND_CXX_TEXT_H_
#define SLUICE_ANALYZER_FRONTEND_CXX_TEXT_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/frontend/source_map.h"
#include "clang/AST/ExprCXX.h"

namespace sluice::analyzer {

class CxxText {
 public:
  // `is_sole` is as in UnitSource.
  CxxText(const SourceMap& sources, bool is_sole)
      : sources_(sources), is_sole_(is_sole) {}

  // Call these for everything in the unit before asking anything.
  void Add(const clang::FunctionDecl& definition);
  void Add(const clang::LambdaExpr& lambda);

  // False for a closure whose captures the host compiler may lay out otherwise.
  bool HasKnownLayout(const clang::CXXRecordDecl& record) const;
  bool HasInstances(clang::SourceLocation body) const;

  // Sets the fields of `function` that say what its text allows.
  void Describe(const clang::FunctionDecl& definition, Function& function);

  // Adds the text that the answers so far rely on to the last unit.
  void Finish(Program& program) const;

 private:
  struct Lambda {
    std::optional<TextRange> whole;
    std::optional<TextRange> introducer;
    // The captures to write after the explicit ones. Absent if that cannot be.
    std::optional<std::string> implicit;
    bool has_default = false;
    bool has_only_one_layout = true;
    // Whether passing it through sluice_mark changes nothing.
    bool can_be_marked = true;
    int number = 0;
  };
  // By the expression that is tested: its value in one instantiation.
  using Tests = std::map<std::string, int64_t>;

  Tests TestsOf(const clang::FunctionDecl& definition, bool is_alone);
  // The type's number in sluice_type, or 0 if it can have none.
  int Number(clang::QualType type);

  const SourceMap& sources_;
  const bool is_sole_;
  // Both by where their text starts.
  std::map<clang::SourceLocation, std::vector<const clang::FunctionDecl*>>
      instances_;
  std::map<clang::SourceLocation, Lambda> lambdas_;
  std::map<std::string, int> named_types_;
  int numbers_ = 0;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_CXX_TEXT_H_
