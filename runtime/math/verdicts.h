// A routine may stand in for a function only where a check has found that the
// two agree. A verdict records that, as a line of text: the function, the
// method, the size of the vectors, and a hash of those with libm's code and the
// variants that it has chosen. So a damaged line matches nothing.
//
// Some verdicts are built in, and `sluice doctor` stores others in a file for
// each libm. Thread-safe. Nothing here allocates.
#ifndef SLUICE_RUNTIME_MATH_VERDICTS_H_
#define SLUICE_RUNTIME_MATH_VERDICTS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/base/cache_folder.h"
#include "runtime/math/routines.h"

namespace sluice::runtime::math {

// The first line of a file of verdicts.
inline constexpr std::string_view kVerdictsHeader = "sluice-math 1";

// The rest of a file, or nothing if it is not of this version.
std::string_view VerdictsIn(std::string_view file);

class LibmFunction {
 public:
  // Nothing if the address is not in libm, as when another library or the
  // program has a function of the same name.
  static std::optional<LibmFunction> At(sluice_function address);

  // The routine of that name and size that is known to agree, or null.
  const Routine* FindRoutine(std::string_view name, int vector_bytes) const;

  // It ends at its first zero.
  std::array<char, 80> Verdict(const Routine& routine) const;
  // Empty if the user has no folder for caches.
  FixedPath FileOfVerdicts() const;

 private:
  LibmFunction(std::uint64_t libm, std::uintptr_t offset)
      : libm_(libm), offset_(offset) {}

  std::uint64_t libm_;
  std::uintptr_t offset_;
};

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_VERDICTS_H_
