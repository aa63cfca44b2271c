// Some shortcuts are exact only if no code in the process could notice them, as
// by reading errno. These functions find that out from the import tables of the
// executable and its libraries.
#ifndef SLUICE_RUNTIME_BASE_LOADED_OBJECTS_H_
#define SLUICE_RUNTIME_BASE_LOADED_OBJECTS_H_

#include <link.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace sluice::runtime {

// Visits the executable, and then each library.
template <typename Visit>
void ForEachObject(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* function) {
        (*static_cast<Visit*>(function))(*object);
        return 0;
      },
      &visit);
}

dl_phdr_info ProgramObject();

inline std::span<const ElfW(Phdr)> HeadersOf(const dl_phdr_info& object) {
  return {object.dlpi_phdr, object.dlpi_phnum};
}

// The dynamic string table, which holds the name of all that an object calls.
std::string_view DynamicNames(const dl_phdr_info& object);

// Visits each function that the object calls in another, with the slot that the
// loader puts its address in.
void ForEachImport(
    const dl_phdr_info& object,
    const std::function<void(std::string_view name, void** slot)>& visit);

// Visits the address that each of the object's own indirect functions has
// chosen for this CPU.
void ForEachVariant(const dl_phdr_info& object,
                    absl::FunctionRef<void(std::uintptr_t address)> visit);

// How many objects the process has ever loaded.
inline std::uint64_t CountLoads() { return ProgramObject().dlpi_adds; }

// Whether the program, or a library that it has loaded, calls a function that
// reads the floating-point flags. Devices keep none.
bool ReadsFloatFlags();

// The same for errno. The system's libraries are left out, since they read it
// only after a call of their own has failed.
bool ReadsErrno();

// Whether the address lies in the object that holds the runtime.
bool IsInRuntime(const void* address);

// Whether the function lies in the C++ library, or in the runtime's, a
// sanitizer's or `verify`'s stand-in for it.
bool IsInCxxLibrary(const void* function);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_LOADED_OBJECTS_H_
