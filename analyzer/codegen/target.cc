#include "analyzer/codegen/target.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "analyzer/codegen/support_texts.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

// In glibc's libmvec from 2.35, for floats and for doubles.
constexpr std::array kVectorFunctions = {
    "exp", "exp2", "expm1", "log",  "log2", "log10", "log1p", "sin", "cos",
    "tan", "sinh", "cosh",  "tanh", "atan", "erf",   "erfc",  "cbrt"};

}  // namespace

std::vector<Target> VariantsOf(const Target& target) {
  if (!target.has_variants) return {target};
  return {
      {64, 32, true, target.is_fast}, {32, 16, true, target.is_fast}, target};
}

std::string ForVariant(const Target& variant, const std::string& code) {
  if (!variant.has_variants || variant.vector_bytes == 16) return code;
  return StrCat(
      "SL_BEGIN_TARGET(\"",
      variant.vector_bytes == 64 ? "avx512f,avx512vl,avx512bw,avx512dq"
                                 : "avx2",
      variant.is_fast ? ",fma" : "", "\")\n", code, "SL_END_TARGET\n");
}

std::string VectorMathName(const Target& variant, const std::string& function) {
  const bool is_listed =
      std::ranges::any_of(kVectorFunctions, [&](const std::string& name) {
        return function == name || function == name + "f";
      });
  return variant.is_fast && variant.vector_bytes > 16 && is_listed
             ? StrCat("sl_", function, "_", variant.vector_bytes)
             : "";
}

std::string SupportFor(const Target& target, const std::string& code) {
  std::string text = StrCat("#define SL_IS_INEXACT ", target.is_fast ? 1 : 0,
                            "\n", kGuardsText, "\n", kVectorsText, "\n",
                            kLibmText, target.is_fast ? kFastMathText : "");
  if (absl::StrContains(code, "SL_INSPECT(")) text += kSparseText;
  if (absl::StrContains(code, "sl_waves ")) text += kWavesText;
  std::string extremes;
  for (const char* name : {"fminf", "fmaxf", "fmin", "fmax"}) {
    if (absl::StrContains(code, StrCat("sl_pair_", name, "(")) ||
        absl::StrContains(code, StrCat("sl_clip_", name, "(")))
      absl::StrAppend(&extremes, "SL_EXTREME_", name, "\n");
  }
  if (!extremes.empty()) text += kExtremesText + extremes;
  for (const Target& variant : VariantsOf(target)) {
    const std::string bytes = StrCat(variant.vector_bytes);
    std::string own;
    if (absl::StrContains(code, "_transpose_" + bytes))
      own = absl::StrReplaceAll(kTransposesText, {{"SL_BYTES", bytes}});
    // Half tiles use these, and a variant of their size would bring its own.
    if (variant.vector_bytes == 64 && !target.has_variants &&
        absl::StrContains(code, "_transpose_32")) {
      own += absl::StrReplaceAll(kTransposesText, {{"SL_BYTES", "32"}});
    }
    // Without FMA, since an inexact build has exact kernels too.
    Target exact = variant;
    exact.is_fast = false;
    if (!own.empty()) text += ForVariant(exact, std::exchange(own, ""));
    for (const std::string function : kVectorFunctions) {
      for (const char* suffix : {"f", ""}) {
        const std::string name = VectorMathName(variant, function + suffix);
        if (name.empty() || !absl::StrContains(code, name + "(")) continue;
        absl::StrAppend(&own,
                        *suffix == 'f' ? "SL_FLOAT_MATH_" : "SL_DOUBLE_MATH_",
                        bytes, "(", function, suffix, ", ", name, ")\n");
      }
    }
    if (!own.empty()) text += ForVariant(variant, own);
  }
  return text;
}

}  // namespace sluice::analyzer
