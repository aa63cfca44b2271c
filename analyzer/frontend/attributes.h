// Clang skips an attribute that it does not know, while the host compiler may
// obey it, and the two would then compile different programs. This finds such
// attributes among a unit's tokens, so that the unit can be left as written.
#ifndef SLUICE_ANALYZER_FRONTEND_ATTRIBUTES_H_
#define SLUICE_ANALYZER_FRONTEND_ATTRIBUTES_H_

#include <optional>
#include <string>

#include "clang/Lex/Preprocessor.h"

namespace sluice::analyzer {

// Whether the options of an `optimize` pragma or attribute change arithmetic.
bool ChangesArithmetic(llvm::StringRef options);

class AttributeWatcher {
 public:
  explicit AttributeWatcher(const clang::Preprocessor& preprocessor)
      : preprocessor_(preprocessor) {}

  // Takes each token after expansion. Gives the name of an attribute that
  // kernels would not follow.
  std::optional<std::string> Take(const clang::Token& token);

  // Whether some function has optimisation options of its own.
  bool sets_optimisation() const { return sets_optimisation_; }

 private:
  bool IsFollowed(const clang::Token& name);

  const clang::Preprocessor& preprocessor_;
  clang::tok::TokenKind previous_ = clang::tok::unknown;
  bool follows_gnu_ = false;
  // The parentheses that are open in __attribute__((...)), or -1 outside.
  int depth_ = -1;
  bool is_in_options_ = false;
  bool sets_optimisation_ = false;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_ATTRIBUTES_H_
