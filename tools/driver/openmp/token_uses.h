// What a function does with a variable in and after one OpenMP construct, as
// far as its tokens tell. Where they do not, each answer is yes.
#ifndef SLUICE_TOOLS_DRIVER_OPENMP_TOKEN_USES_H_
#define SLUICE_TOOLS_DRIVER_OPENMP_TOKEN_USES_H_

#include <optional>
#include <string>
#include <utility>

#include "tools/driver/openmp/preprocessed.h"

namespace sluice::tools {

class TokenUses {
 public:
  // `function` is a range of tokens, and `directive` starts the construct.
  TokenUses(const Preprocessed& tokens, std::pair<size_t, size_t> function,
            size_t directive)
      : tokens_(tokens),
        function_(std::move(function)),
        begin_(directive),
        end_(tokens.AfterStatement(directive)) {}

  // Whether the construct may change the variable.
  bool MayChange(const std::string& name) const;
  // Whether code after the construct may read what the variable then holds.
  bool IsReadLater(const std::string& name) const;

 private:
  // Absent unless the function declares it before the construct.
  std::optional<size_t> DeclarationOf(const std::string& name) const;
  bool IsNumber(size_t declaration) const;
  bool Changes(size_t at, bool is_pointer) const;
  bool IsAssignment(size_t at) const;
  // Whether the first use in [at, end) reads it. Absent if there is none.
  std::optional<bool> FirstUseReads(const std::string& name, size_t at,
                                    size_t end) const;

  const Preprocessed& tokens_;
  const std::pair<size_t, size_t> function_;
  const size_t begin_;
  const size_t end_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_OPENMP_TOKEN_USES_H_
