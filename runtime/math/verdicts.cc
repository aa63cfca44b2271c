#include "runtime/math/verdicts.h"

#include <fcntl.h>

#include <atomic>
#include <cinttypes>
#include <cstdio>

#include "runtime/base/code_hash.h"
#include "runtime/base/system.h"
#include "runtime/base/thread_state.h"

namespace sluice::runtime::math {
namespace {

constexpr std::string_view kBuiltIn =
#include "runtime/math/verdicts.inc"
    ;

// Twice what the verdicts for all routines take.
constexpr std::size_t kMostFileBytes = 8192;

// It takes no lock, which a fork or a signal's handler could find held.
std::uint64_t HashOnce(const dl_phdr_info& libm) {
  static std::atomic<std::uintptr_t> first = 0;
  static std::atomic<std::uint64_t> known = 0;
  std::uintptr_t owner = 0;
  if (!first.compare_exchange_strong(owner, libm.dlpi_addr) &&
      owner != libm.dlpi_addr)
    return HashCode(libm);
  if (known == 0) known = HashCode(libm);
  return known;
}

}  // namespace

std::string_view VerdictsIn(std::string_view file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (file.starts_with(kByteOrderMark))
    file.remove_prefix(kByteOrderMark.size());
  if (!file.starts_with(kVerdictsHeader)) return "";
  file.remove_prefix(kVerdictsHeader.size());
  return file.find_first_of(" \r\n") == 0 ? file : "";
}

std::optional<LibmFunction> LibmFunction::At(sluice_function address) {
  const auto object = ObjectAt(reinterpret_cast<const void*>(address));
  if (!object || !std::string_view(object->dlpi_name).ends_with("/libm.so.6"))
    return std::nullopt;
  return LibmFunction(
      HashOnce(*object),
      reinterpret_cast<std::uintptr_t>(address) - object->dlpi_addr);
}

const Routine* LibmFunction::FindRoutine(std::string_view name,
                                         int vector_bytes) const {
  const KeptErrno kept_errno;
  const auto among = [&](std::string_view verdicts) -> const Routine* {
    for (const Routine& routine : RoutinesFor(vector_bytes)) {
      if (routine.function == name &&
          verdicts.find(Verdict(routine).data()) != std::string_view::npos)
        return &routine;
    }
    return nullptr;
  };
  if (const Routine* routine = among(kBuiltIn)) return routine;
  std::array<char, kMostFileBytes> room;
  return among(
      VerdictsIn(KeptFile::Open(FileOfVerdicts().data(), O_RDONLY | O_NONBLOCK)
                     .Read(room)));
}

std::array<char, 80> LibmFunction::Verdict(const Routine& routine) const {
  std::array<char, 80> line = {};
  const int size =
      std::snprintf(line.data(), line.size(), "%s %s %d ", routine.function,
                    routine.method, routine.vector_bytes);
  std::snprintf(&line[size], line.size() - size, "%016" PRIx64,
                HashBytes(line.data(), libm_ + offset_));
  return line;
}

FixedPath LibmFunction::FileOfVerdicts() const {
  std::array<char, 32> name = {};
  std::snprintf(name.data(), name.size(), "/sluice-math/%016" PRIx64, libm_);
  return InCacheFolder(name.data());
}

}  // namespace sluice::runtime::math
