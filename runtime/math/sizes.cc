// Chooses among the sizes of vector that routines.cc is compiled for.
#include "runtime/math/routines.h"

namespace sluice::runtime::math {

std::span<const Routine> RoutinesFor(int vector_bytes) {
#ifdef __x86_64__
  if (vector_bytes > sluice_widest_vector()) return {};
  if (vector_bytes == 64) return CompiledRoutines<64>();
  if (vector_bytes == 32) return CompiledRoutines<32>();
#else
  if (vector_bytes == 16) return CompiledRoutines<16>();
#endif
  return {};
}

}  // namespace sluice::runtime::math
