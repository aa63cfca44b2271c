// A loop over three coordinates, or over a window of two, runs many times
// faster once its count is known. Programs keep such sizes in variables,
// parameters and members, and often give each only one value. This finds those.
//
// The answers are expectations and no proofs, so guards must test them.
#ifndef SLUICE_ANALYZER_FRONTEND_FIXED_SIZES_H_
#define SLUICE_ANALYZER_FRONTEND_FIXED_SIZES_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "clang/AST/Decl.h"

namespace sluice::analyzer {

class FixedSizes {
 public:
  FixedSizes() = default;
  // `definitions` are all the user's functions in one unit. `is_sole` is as in
  // UnitSource.
  FixedSizes(std::span<const clang::FunctionDecl* const> definitions,
             bool is_sole);

  // The small integer that a variable, parameter or member always holds.
  std::optional<int8_t> Of(const clang::ValueDecl& declaration) const;

 private:
  std::map<const clang::Decl*, int8_t> values_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_FIXED_SIZES_H_
