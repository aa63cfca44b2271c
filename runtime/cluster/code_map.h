// Ranks load the same code at different addresses, so they name a kernel by its
// shared object and its offset. This translates those names, and hashes the
// code, so that ranks which would compute other bits can be refused.
#ifndef SLUICE_RUNTIME_CLUSTER_CODE_MAP_H_
#define SLUICE_RUNTIME_CLUSTER_CODE_MAP_H_

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/call/footprint.h"
#include "runtime/include/abi.h"

namespace sluice::runtime {

// The same on every rank. 0 stands for no kernel.
using CodeName = std::uint64_t;

class CodeMap {
 public:
  // One for each math function that a kernel may call.
  using MathHashes = std::vector<std::uint64_t>;

  CodeMap();

  // Whether the program, or a library of its, calls MPI_Init.
  bool starts_mpi() const { return starts_mpi_; }
  // Of the code and constants of the runtime and of all that calls it.
  std::uint64_t Hash() const;

  // Each is of a function's library, and of which of its variants this CPU
  // runs. Those differ in a few results in a billion, which no sample finds.
  static MathHashes HashMath();
  static std::string MathName(std::size_t index);

  // 0 for a kernel in a library that was loaded later.
  CodeName NameOf(sluice_kernel kernel) const;
  sluice_kernel Find(CodeName name) const;

 private:
  struct Object {
    std::uintptr_t base;
    // Those that are not written.
    std::vector<Interval> segments;
  };

  static std::uint64_t Hash(const Object& object);

  std::vector<Object> objects_;
  bool starts_mpi_ = false;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_CODE_MAP_H_
