// If even one task of an op needs more than a budget, the op runs slowly. This
// tells the user which loop it is, and the least budget that would do.
#ifndef SLUICE_RUNTIME_MEMORY_SHORTFALL_H_
#define SLUICE_RUNTIME_MEMORY_SHORTFALL_H_

#include <cstdint>
#include <string>

#include "runtime/base/system.h"
#include "runtime/include/abi.h"

namespace sluice::runtime {

inline void SayShortfall(const sluice_op& op, const char* option,
                         std::uint64_t needs, const char* outcome) {
  const int shift = needs >= 4 << 20 ? 20 : 10;
  Say(std::string("sluice: ") + op.file + ":" + std::to_string(op.line) +
      ": one task of this loop needs " + option + " " +
      std::to_string(((needs - 1) >> shift) + 1) + (shift == 20 ? "M" : "K") +
      " at the least; until then it " + outcome + "\n");
}

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_SHORTFALL_H_
