// What the reference build makes of each call to an approximate math function.
//
// A compiler that knows a call's arguments computes the result itself, and
// libm's may differ from it in the last bit. It also replaces some calls, as
// pow(x, 2) by x * x. Most calls have no constant for which that matters. Of
// the rest, a literal argument gives the same outcome wherever it is inlined.
// Any other call is a Doubt, which only the reference's object code settles.
#ifndef SLUICE_ANALYZER_FRONTEND_FOLDING_H_
#define SLUICE_ANALYZER_FRONTEND_FOLDING_H_

#include <map>
#include <optional>
#include <vector>

#include "analyzer/frontend/constants.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/frontend/source_map.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {

class Folding {
 public:
  struct Outcome {
    enum class Kind : uint8_t {
      kCall,
      kConstant,    // `value`
      kSquare,      // Of the first argument.
      kReciprocal,  // Likewise.
      kPaired,      // It is half of a call to sincos.
      kUnknown,
    };
    Kind kind = Kind::kCall;
    double value = 0;
  };

  // `host` may be null, which stands for an optimising GCC.
  Folding(const clang::ASTContext& context, const SourceMap& sources,
          const UnitSource& source, const HostView* host, bool has_hidden_code);

  // Call once, with all the user's functions that will be lowered. Gives the
  // doubts, of which those that the source does not list count as calls.
  std::vector<Doubt> Study(
      const std::vector<const clang::FunctionDecl*>& definitions);

  Outcome Of(const clang::CallExpr& call) const;

 private:
  // The value of an argument that the compiler knows without inlining the
  // function around it.
  std::optional<double> Literal(const clang::Expr& expr) const;
  // Absent unless the call's literals decide it.
  std::optional<Outcome> ByLiterals(const clang::CallExpr& call,
                                    const MathFunction& function) const;
  // Whether the compiler would compute these arguments otherwise than libm.
  bool Differs(const MathFunction& function, double a, double b) const;
  struct Risk {
    // Absent if no constant makes a difference.
    std::optional<Doubt::Kind> kind;
    // One does on only some paths, where a call that survives shows nothing.
    bool is_partial = false;
  };
  Risk RiskOf(const clang::CallExpr& call, const MathFunction& function);

  const clang::ASTContext& context_;
  const SourceMap& sources_;
  const UnitSource& source_;
  const bool is_clang_;
  const bool optimises_;
  const bool inlines_;
  const bool has_hidden_code_;
  ConstantFinder constants_;
  std::map<const clang::CallExpr*, Outcome> outcomes_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_FOLDING_H_
