#include "runtime/base/loaded_objects.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <utility>

namespace sluice::runtime {
namespace {

// Or 0, if the dynamic section has no such entry.
std::uintptr_t DynamicValue(const dl_phdr_info& object, int tag) {
  for (const ElfW(Phdr) & header : HeadersOf(object)) {
    if (header.p_type != PT_DYNAMIC) continue;
    for (const auto* entry =
             std::bit_cast<const ElfW(Dyn)*>(object.dlpi_addr + header.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

template <typename T>
const T* DynamicTable(const dl_phdr_info& object, int tag) {
  const std::uintptr_t table = DynamicValue(object, tag);
  // The loader relocates the entry only where it can write to it.
  return std::bit_cast<const T*>(
      table < object.dlpi_addr ? table + object.dlpi_addr : table);
}

void ForEachRelocation(const dl_phdr_info& object, const auto& visit) {
  for (const auto& [table, bytes] :
       {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
    for (const ElfW(Rela) & relocation :
         std::span(DynamicTable<ElfW(Rela)>(object, table),
                   DynamicValue(object, bytes) / sizeof(ElfW(Rela)))) {
      visit(static_cast<int>(ELF64_R_TYPE(relocation.r_info)), relocation);
    }
  }
}

// The runtime and the drivers that it loads never report the program's state.
bool ServesRuntime(std::string_view path) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"libsluice", "libcuda.", "libnvrtc", "libnvidia-", "libOpenCL."});
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(
      kNames, [&](std::string_view name) { return file.starts_with(name); });
}

// Whether an object whose path `counts` calls one of the functions.
bool IsImported(std::span<const std::string_view> functions,
                bool (*counts)(std::string_view path)) {
  bool is_imported = false;
  ForEachObject([&](const dl_phdr_info& object) {
    if (ServesRuntime(object.dlpi_name) || !counts(object.dlpi_name)) return;
    ForEachImport(object, [&](std::string_view name, void** /*slot*/) {
      is_imported |= std::ranges::find(functions, name) != functions.end();
    });
  });
  return is_imported;
}

}  // namespace

dl_phdr_info ProgramObject() {
  dl_phdr_info program = {};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* first) {
        *static_cast<dl_phdr_info*>(first) = *object;
        return 1;
      },
      &program);
  return program;
}

std::string_view DynamicNames(const dl_phdr_info& object) {
  return {DynamicTable<char>(object, DT_STRTAB),
          DynamicValue(object, DT_STRSZ)};
}

void ForEachImport(
    const dl_phdr_info& object,
    const std::function<void(std::string_view name, void** slot)>& visit) {
  constexpr std::array kSlotTypes = {R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT,
                                     R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT};
  const char* const names = DynamicTable<char>(object, DT_STRTAB);
  const auto* const symbols = DynamicTable<ElfW(Sym)>(object, DT_SYMTAB);
  ForEachRelocation(object, [&](int type, const ElfW(Rela) & relocation) {
    if (std::ranges::find(kSlotTypes, type) == kSlotTypes.end()) return;
    const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
    if (symbol.st_shndx != SHN_UNDEF) return;
    visit(names + symbol.st_name,
          std::bit_cast<void**>(object.dlpi_addr + relocation.r_offset));
  });
}

void ForEachVariant(const dl_phdr_info& object,
                    absl::FunctionRef<void(std::uintptr_t address)> visit) {
  ForEachRelocation(object, [&](int type, const ElfW(Rela) & relocation) {
    if (type != R_X86_64_IRELATIVE && type != R_AARCH64_IRELATIVE) return;
    visit(*std::bit_cast<const std::uintptr_t*>(object.dlpi_addr +
                                                relocation.r_offset));
  });
}

bool ReadsFloatFlags() {
  constexpr auto kReaders = std::to_array<std::string_view>(
      {"fetestexcept", "fegetexceptflag", "fegetenv", "feholdexcept",
       "feupdateenv"});
  return IsImported(kReaders, [](std::string_view path) {
    return !path.substr(path.rfind('/') + 1).starts_with("libm.");
  });
}

bool ReadsErrno() {
  constexpr auto kReaders = std::to_array<std::string_view>(
      {"__errno_location", "perror", "err", "warn", "verr", "vwarn"});
  // The count of loads at the last search, doubled, plus its answer.
  static std::atomic<std::uint64_t> known = 0;
  const std::uint64_t loads = CountLoads();
  if (const std::uint64_t last = known; last / 2 == loads) return last % 2 != 0;
  const bool reads = IsImported(kReaders, [](std::string_view path) {
    return !path.starts_with("/lib") && !path.starts_with("/usr/lib");
  });
  known = (loads * 2) + (reads ? 1 : 0);
  return reads;
}

bool IsInRuntime(const void* address) {
  static const char kOwn = 0;
  Dl_info found = {};
  Dl_info own = {};
  return dladdr(address, &found) != 0 && dladdr(&kOwn, &own) != 0 &&
         found.dli_fbase == own.dli_fbase;
}

bool IsInCxxLibrary(const void* function) {
  Dl_info object = {};
  if (dladdr(function, &object) == 0) return false;
  const std::string_view path = object.dli_fname;
  return std::ranges::any_of(
      std::array{"libstdc++.", "libc++.", "libc++abi.", "libasan.", "libtsan.",
                 "libsluice.", "libsluice_recorder."},
      [&](const char* name) {
        return path.substr(path.rfind('/') + 1).starts_with(name);
      });
}

}  // namespace sluice::runtime
