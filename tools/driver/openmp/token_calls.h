// Who calls whom in a compiler's -E output, by names alone. Overloads and
// methods of one name count as one function.
#ifndef SLUICE_TOOLS_DRIVER_OPENMP_TOKEN_CALLS_H_
#define SLUICE_TOOLS_DRIVER_OPENMP_TOKEN_CALLS_H_

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tools/driver/openmp/preprocessed.h"

namespace sluice::tools {

class TokenCalls {
 public:
  using Names = std::set<std::string, std::less<>>;

  // Each of `regions` goes from its key to its value, and does not count as
  // part of the function around it.
  TokenCalls(const Preprocessed& tokens,
             const std::map<size_t, size_t>& regions);

  // Whether the token names what is being called.
  bool IsCall(size_t at) const;
  // Whether it calls what neither the user's files define nor a system header
  // declares: another file's function, or a callable parameter.
  bool IsUnknownCall(size_t at) const;

  // The first token of the innermost function or lambda that holds `at`, and
  // the token after it.
  std::pair<size_t, size_t> FunctionAround(size_t at) const;

  // Adds to `names` the user's functions that hold a token for which `is_seed`,
  // or that name one of `names`, however indirectly.
  Names Spread(Names names, const std::function<bool(size_t)>& is_seed) const;

 private:
  // The function, class or lambda that the brace at `at` opens, or nothing.
  std::string_view OwnerOf(size_t at) const;

  const Preprocessed& tokens_;
  // The user's tokens outside the regions, by the owners of their braces.
  std::map<std::string_view, std::vector<size_t>> bodies_;
  std::set<std::string_view> system_names_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_OPENMP_TOKEN_CALLS_H_
