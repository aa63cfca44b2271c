// Where the running executable is mapped, for the libraries that are linked
// into a program in order to watch it. They tell its code from that of
// libraries.
#ifndef SLUICE_TOOLS_INSPECT_EXECUTABLE_H_
#define SLUICE_TOOLS_INSPECT_EXECUTABLE_H_

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace sluice::tools {

struct Executable {
  static Executable Find() {
    Executable found;
    // The first object listed is the executable.
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t /*size*/, void* data) {
          auto& own = *static_cast<Executable*>(data);
          own.base = info->dlpi_addr;
          for (const auto& part :
               std::span(info->dlpi_phdr, info->dlpi_phnum)) {
            if (part.p_type != PT_LOAD) continue;
            own.begin = std::min(own.begin, own.base + part.p_vaddr);
            own.end = std::max(own.end, own.base + part.p_vaddr + part.p_memsz);
          }
          return 1;
        },
        &found);
    return found;
  }

  bool Holds(const void* code) const {
    const auto address = reinterpret_cast<std::uintptr_t>(code);
    return address >= begin && address < end;
  }

  // The offset in the file of the call that returns here. The return address
  // itself may belong to the next line.
  std::uint32_t OffsetOfCall(const void* return_address) const {
    return reinterpret_cast<std::uintptr_t>(return_address) - base - 1;
  }

  // What the loader added to the file's offsets.
  std::uintptr_t base = 0;
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_EXECUTABLE_H_
