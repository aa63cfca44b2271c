#include "runtime/base/code_hash.h"

#include <dlfcn.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "runtime/base/loaded_objects.h"

namespace sluice::runtime {
namespace {

bool IsConstant(const ElfW(Phdr) & header) {
  return header.p_type == PT_LOAD && (header.p_flags & (PF_R | PF_W)) == PF_R;
}

// Linkers put notes at the start of a segment, after any headers, or at its
// end.
std::string_view WithoutNotes(const dl_phdr_info& object,
                              const ElfW(Phdr) & segment) {
  std::uintptr_t begin = segment.p_vaddr;
  std::uintptr_t end = begin + segment.p_filesz;
  if (segment.p_offset == 0)
    begin += sizeof(ElfW(Ehdr)) + HeadersOf(object).size_bytes();
  for (const ElfW(Phdr) & note : HeadersOf(object)) {
    if (note.p_type != PT_NOTE) continue;
    if (note.p_vaddr - begin < note.p_align) {
      begin = note.p_vaddr + note.p_filesz;
    } else if (note.p_vaddr + note.p_filesz == end) {
      end = note.p_vaddr;
    }
  }
  return {std::bit_cast<const char*>(object.dlpi_addr + begin),
          end - std::min(begin, end)};
}

}  // namespace

std::uint64_t HashBytes(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::optional<dl_phdr_info> ObjectAt(const void* address) {
  dl_find_object found = {};
  if (_dl_find_object(const_cast<void*>(address), &found) != 0)
    return std::nullopt;
  const auto* const start = static_cast<const char*>(found.dlfo_map_start);
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(start);
  if (!std::string_view(start, SELFMAG).starts_with(ELFMAG))
    return std::nullopt;
  dl_phdr_info object = {};
  object.dlpi_addr = found.dlfo_link_map->l_addr;
  object.dlpi_name = found.dlfo_link_map->l_name;
  object.dlpi_phdr =
      reinterpret_cast<const ElfW(Phdr)*>(start + header.e_phoff);
  object.dlpi_phnum = header.e_phnum;
  return object;
}

std::uint64_t HashCode(const dl_phdr_info& object) {
  std::uint64_t hash = 0;
  for (const ElfW(Phdr) & header : HeadersOf(object)) {
    if (IsConstant(header))
      hash = HashBytes(WithoutNotes(object, header), hash);
  }
  ForEachVariant(object, [&](std::uintptr_t address) {
    const std::uintptr_t offset = address - object.dlpi_addr;
    hash = HashBytes({reinterpret_cast<const char*>(&offset), sizeof offset},
                     hash);
  });
  return hash;
}

}  // namespace sluice::runtime
