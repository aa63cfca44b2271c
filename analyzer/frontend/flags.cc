#include "analyzer/frontend/flags.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace sluice::analyzer {
namespace {

using Names = std::initializer_list<std::string_view>;

bool IsOneOf(std::string_view flag, Names names) {
  return std::ranges::find(names, flag) != names.end();
}

bool StartsWithOneOf(std::string_view flag, Names prefixes) {
  return std::ranges::any_of(
      prefixes, [&](auto prefix) { return flag.starts_with(prefix); });
}

bool IsUnsupported(std::string_view flag) {
  return IsOneOf(flag, {"-m32", "-mx32", "-m16", "-mms-bitfields", "-ftrapv",
                        "-fsingle-precision-constant", "-fsignaling-nans",
                        "-fnon-call-exceptions", "-ffreestanding", "-nostdlib",
                        "-traditional", "-traditional-cpp", "-I-",
                        "-mbig-endian", "-mgeneral-regs-only", "-mno-sse",
                        "-mno-sse2", "-msoft-float", "-fno-builtin"}) ||
         (flag.starts_with("-mfpmath=") && flag != "-mfpmath=sse") ||
         StartsWithOneOf(
             flag, {"-fpack-struct", "-fsso-struct", "-mabi=", "-mlong-double",
                    "-fexec-charset", "-fwide-exec-charset", "-finput-charset",
                    "-finstrument-functions", "-fno-builtin-", "-fabi-version",
                    "-fno-elide-constructors"});
}

bool IsKept(std::string_view flag) {
  return IsOneOf(flag, {"-ansi",
                        "-pthread",
                        "-nostdinc",
                        "-undef",
                        "-trigraphs",
                        "-fwrapv",
                        "-fno-wrapv",
                        "-fno-strict-overflow",
                        "-fsigned-char",
                        "-funsigned-char",
                        "-fno-signed-char",
                        "-fno-unsigned-char",
                        "-fshort-enums",
                        "-fno-short-enums",
                        "-fshort-wchar",
                        "-fms-extensions",
                        "-fgnu89-inline",
                        "-fpic",
                        "-fPIC",
                        "-fpie",
                        "-fPIE",
                        "-fno-pic",
                        "-fno-pie",
                        "-fno-math-errno",
                        "-mfma",
                        "-mf16c",
                        "-mpopcnt",
                        "-fexceptions",
                        "-fno-exceptions",
                        "-frtti",
                        "-fno-rtti",
                        "-fchar8_t",
                        "-fno-char8_t",
                        "-nostdinc++",
                        "-fno-operator-names",
                        "-fno-access-control"}) ||
         StartsWithOneOf(flag, {"-D",
                                "-U",
                                "-I",
                                "-O",
                                "-std=",
                                "--std=",
                                "-isystem",
                                "-iquote",
                                "-idirafter",
                                "-include",
                                "-imacros",
                                "-isysroot",
                                "--sysroot",
                                "-march=",
                                "-msse",
                                "-mssse",
                                "-mavx",
                                "-mno-avx",
                                "-mbmi",
                                "-stdlib=",
                                "-ftemplate-depth",
                                "-fconstexpr-depth"});
}

}  // namespace

absl::StatusOr<std::vector<std::string>> FlagsForClang(
    const std::vector<std::string>& flags, bool is_cxx) {
  std::vector<std::string> plain;
  for (const std::string& flag : flags) {
    if (flag.starts_with("-Wp,")) {
      for (const auto part : absl::StrSplit(flag.substr(4), ',')) {
        plain.emplace_back(part);
      }
    } else if (flag != "-Xpreprocessor" && flag != "-Xclang") {
      plain.push_back(flag);
    }
  }
  std::vector<std::string> kept;
  for (size_t i = 0; i < plain.size(); ++i) {
    const std::string& flag = plain[i];
    if (IsUnsupported(flag)) {
      return absl::FailedPreconditionError(
          absl::StrCat("kernels cannot follow the flag ", flag));
    }
    // Another compiler's precompiled header. CMake names its source too.
    if (flag == "-include-pch") {
      ++i;
      continue;
    }
    // Clang reads no directives, but it must take the same branches.
    if (flag == "-fopenmp" || flag.starts_with("-fopenmp="))
      kept.insert(kept.end(), {"-D_OPENMP=201511", "-pthread"});
    // One command line may serve both languages.
    const bool is_dialect = StartsWithOneOf(flag, {"-std=", "--std="});
    if (!IsKept(flag) ||
        (is_dialect && is_cxx != (flag.find("++") != std::string::npos))) {
      continue;
    }
    kept.push_back(flag);
    if (i + 1 < plain.size() &&
        IsOneOf(flag, {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter",
                       "-include", "-imacros", "-isysroot", "--sysroot"})) {
      kept.push_back(plain[++i]);
    }
  }
  return kept;
}

}  // namespace sluice::analyzer
