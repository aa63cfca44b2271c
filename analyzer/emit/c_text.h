// Guards, kernels and reports all need the IR's scalar expressions as C that
// computes the same bits. This spells them, and indents lines of code.
#ifndef SLUICE_ANALYZER_EMIT_C_TEXT_H_
#define SLUICE_ANALYZER_EMIT_C_TEXT_H_

#include <functional>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "analyzer/ir/expr.h"

namespace sluice::analyzer {

const char* CType(Type type);
// A short name for use in identifiers, such as f32.
const char* TypeTag(Type type);
// An identifier that no other variable has.
std::string CName(const Variable* variable);
std::string CString(const std::string& text);
const char* COperator(Operator op);
// An approximate function has a name that the compiler does not know, so that
// libm computes every result.
std::string CFunction(const MathFunction& function);

// Gives the text for the parts of an expression that it wants to spell itself.
using Speller = std::function<std::optional<std::string>(const Expr&)>;
// Throws std::logic_error at a node that is not scalar C.
std::string CExpr(const ExprPtr& expr, const Speller& spell = nullptr);

// Spells integer division so that it cannot trap, for code that may evaluate
// what the source would not have.
std::optional<std::string> SpellSafeDivision(const Expr& expr,
                                             const Speller& spell);

class CodeWriter {
 public:
  template <typename... Parts>
  void Line(const Parts&... parts) {
    absl::StrAppend(&text_, std::string(2 * depth_, ' '), parts..., "\n");
  }
  template <typename... Parts>
  void Open(const Parts&... parts) {
    Line(parts..., sizeof...(parts) == 0 ? "{" : " {");
    ++depth_;
  }
  void Else() {
    --depth_;
    Open("} else");
  }
  void Close(const char* after = "") {
    --depth_;
    Line("}", after);
  }
  void Add(const CodeWriter& other) { text_ += other.text_; }
  // A writer for lines that will be added inside one more level of braces.
  CodeWriter Nested() const {
    CodeWriter nested;
    nested.depth_ = depth_ + 1;
    return nested;
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_EMIT_C_TEXT_H_
