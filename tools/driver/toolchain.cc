#include "tools/driver/toolchain.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tools/driver/command_line.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

#if defined(__x86_64__)
constexpr char kOwnArchitecture[] = "__x86_64__";
#elif defined(__aarch64__)
constexpr char kOwnArchitecture[] = "__aarch64__";
#else
constexpr char kOwnArchitecture[] = "__linux__";
#endif

bool IsSluice(const std::string& word) {
  std::error_code ignored;
  const Path name = std::filesystem::weakly_canonical(
                        FindProgram(word).value_or(word), ignored)
                        .filename();
  return name == "sluice-cc" || name == "sluice-c++";
}

}  // namespace

Installation Installation::Find() {
  const Path root = InstallRoot();
  const Path analyzer = Environment("SLUICE_ANALYZER");
  return {analyzer.empty() ? root / "libexec/sluice-analyzer" : analyzer,
          root / "include/sluice/abi.h",
          root / "lib/libsluice.so",
          root / "lib/libsluice_serial.a",
          root / "lib/libsluice_recorder.so",
          root / "lib/sluice"};
}

absl::StatusOr<Words> FindCompiler(bool cxx) {
  const char* variable = cxx ? "SLUICE_CXX" : "SLUICE_CC";
  for (const std::string& setting :
       {Environment(variable), Environment(cxx ? "CXX" : "CC"),
        std::string(cxx ? "c++" : "cc"), std::string(cxx ? "g++" : "gcc")}) {
    Words words = FindProgram(setting) ? Words{setting} : SplitWords(setting);
    if (words.empty() || std::ranges::any_of(words, IsSluice)) continue;
    if (FindProgram(words[0])) return words;
    return absl::NotFoundError(absl::StrCat(
        "cannot find the compiler '", words[0],
        "': install it (Debian: build-essential), or name one in ", variable));
  }
  return absl::NotFoundError(absl::StrCat(
      "every compiler found is Sluice itself: name a real one in ", variable));
}

Target TargetFromMacros(const std::string& macros) {
  const auto has = [&](const char* name) {
    return absl::StrContains(macros, absl::StrCat("#define ", name, " "));
  };
  Target target;
  if (has("__AVX512F__") && has("__AVX512VL__") && has("__AVX512BW__") &&
      has("__AVX512DQ__")) {
    target.vector = "avx512";
  } else if (has("__AVX2__")) {
    target.vector = "avx2";
  } else {
    target.vector = has("__ARM_NEON") ? "neon" : "sse2";
  }
  target.is_gcc = has("__GNUC__") && !has("__clang__");
  target.has_runtime =
      has(kOwnArchitecture) && has("__LP64__") && has("__linux__");
  return target;
}

absl::StatusOr<Target> QueryTarget(const Words& compiler, const Words& flags) {
  SLUICE_ASSIGN(
      const auto outcome,
      Run({Join({compiler, flags, {"-E", "-dM", "-x", "c", "/dev/null"}})}));
  return TargetFromMacros(outcome.ok() ? outcome.out : "");
}

Words MachineFlags(const Words& flags) {
  return SelectFlags(flags, [](const std::string& flag) {
    return flag == "-target" ||
           HasFlag({flag}, {"-m", "--target=", "--sysroot", "-B"});
  });
}

Words StrictFlags(const Words& flags) {
  Words off = {"-ffp-contract=off", "-fno-tree-vectorize",
               "-fno-tree-slp-vectorize"};
  // In gcc the general flag does not undo these, and clang knows neither.
  if (std::ranges::count(flags, "-ftree-loop-vectorize")) {
    off.emplace_back("-fno-tree-loop-vectorize");
  }
  if (HasFlag(flags, {"-ftree-parallelize-loops"}))
    off.emplace_back("-ftree-parallelize-loops=1");
  return off;
}

}  // namespace sluice::tools
