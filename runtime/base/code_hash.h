// Whether two processes compute alike depends on the code that they have
// loaded. A name or a version does not say that, and a build id changes with
// updates that leave the code as it was.
#ifndef SLUICE_RUNTIME_BASE_CODE_HASH_H_
#define SLUICE_RUNTIME_BASE_CODE_HASH_H_

#include <link.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace sluice::runtime {

// It is the same on every machine, and in every release.
std::uint64_t HashBytes(std::string_view bytes, std::uint64_t seed);

// The object that holds the address. It does not take the loader's lock.
std::optional<dl_phdr_info> ObjectAt(const void* address);

// Of its code and constants, without headers and notes, and of the variants
// that its functions have chosen for this CPU. It allocates nothing.
std::uint64_t HashCode(const dl_phdr_info& object);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_CODE_HASH_H_
