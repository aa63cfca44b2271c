#include "runtime/cluster/code_map.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <string_view>

#include "runtime/base/code_hash.h"
#include "runtime/base/loaded_objects.h"

namespace sluice::runtime {
namespace {

constexpr int kOffsetBits = 48;

// Those whose results IEEE 754 leaves open. Each also has a form for floats.
constexpr auto kMath = std::to_array<const char*>(
    {"exp",   "exp2",   "expm1", "log",   "log2",  "log10", "log1p", "pow",
     "sin",   "cos",    "tan",   "asin",  "acos",  "atan",  "atan2", "sinh",
     "cosh",  "tanh",   "asinh", "acosh", "atanh", "erf",   "erfc",  "cbrt",
     "hypot", "tgamma", "fmin",  "fmax",  "sincos"});

std::uint64_t Mix(std::uint64_t hash, std::uint64_t value) {
  return (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15;
}

std::vector<Interval> SegmentsOf(const dl_phdr_info& object) {
  std::vector<Interval> segments;
  for (const ElfW(Phdr) & header : HeadersOf(object)) {
    const std::uintptr_t begin = object.dlpi_addr + header.p_vaddr;
    if (header.p_type == PT_LOAD && (header.p_flags & (PF_R | PF_W)) == PF_R)
      segments.push_back({begin, begin + header.p_filesz});
  }
  return segments;
}

bool Holds(const std::vector<Interval>& segments, std::uintptr_t address) {
  return std::ranges::any_of(segments, [&](const Interval& segment) {
    return segment.Contains({address, address + 1});
  });
}

}  // namespace

CodeMap::CodeMap() {
  ForEachObject([&](const dl_phdr_info& object) {
    const std::string_view names = DynamicNames(object);
    const auto has = [&](std::string_view name) {
      return names.find(name) != names.npos;
    };
    starts_mpi_ |= has("MPI_Init") || has("mpi_init_");
    if (has("sluice_submit") || has("sluice_run_sparse"))
      objects_.push_back({object.dlpi_addr, SegmentsOf(object)});
  });
}

std::uint64_t CodeMap::Hash(const Object& object) {
  std::uint64_t hash = 0;
  for (const auto& [begin, end] : object.segments) {
    hash = Mix(hash, std::hash<std::string_view>()(
                         {std::bit_cast<const char*>(begin), end - begin}));
  }
  return hash;
}

std::uint64_t CodeMap::Hash() const {
  std::uint64_t hash = 0;
  for (const Object& object : objects_) hash = Mix(hash, Hash(object));
  return hash;
}

std::string CodeMap::MathName(std::size_t index) {
  return std::string(kMath[index / 2]) + (index % 2 == 0 ? "f" : "");
}

CodeMap::MathHashes CodeMap::HashMath() {
  std::map<std::uintptr_t, std::uint64_t> known;
  MathHashes hashes(2 * kMath.size());
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    const void* const address = dlsym(RTLD_DEFAULT, MathName(i).c_str());
    const auto object = ObjectAt(address);
    if (!object) continue;
    const std::uintptr_t base = object->dlpi_addr;
    if (!known.contains(base)) known[base] = HashCode(*object);
    hashes[i] = Mix(known[base], std::bit_cast<std::uintptr_t>(address) - base);
  }
  dlerror();
  return hashes;
}

CodeName CodeMap::NameOf(sluice_kernel kernel) const {
  const auto address = reinterpret_cast<std::uintptr_t>(kernel);
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    if (Holds(objects_[i].segments, address))
      return ((i + 1) << kOffsetBits) + (address - objects_[i].base);
  }
  return 0;
}

sluice_kernel CodeMap::Find(CodeName name) const {
  if (name == 0) return nullptr;
  const std::size_t index = name >> kOffsetBits;
  return reinterpret_cast<sluice_kernel>(objects_[index - 1].base + name -
                                         (index << kOffsetBits));
}

}  // namespace sluice::runtime
