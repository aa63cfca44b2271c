// A seeded program of random ops, host reads, host writes and errno values,
// which runs through the ABI beside a serial copy of itself.
#ifndef SLUICE_TESTS_RUNTIME_ABI_RANDOM_PROGRAM_H_
#define SLUICE_TESTS_RUNTIME_ABI_RANDOM_PROGRAM_H_

#include <cstdint>

namespace sluice::runtime {

inline std::uintptr_t Address(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

// Whether every read, errno at every drain, and the final memory are the serial
// ones. Ops have 0 to 3 split dimensions and up to 30 spans, whose steps may be
// negative or zero, and whose iterations may overlap as columns do.
bool MatchesSerial(unsigned seed, int steps = 400);

}  // namespace sluice::runtime

#endif  // SLUICE_TESTS_RUNTIME_ABI_RANDOM_PROGRAM_H_
