#include "analyzer/emit/support.h"

#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "analyzer/emit/c_text.h"
#include "analyzer/emit/support_texts.h"

namespace sluice::analyzer {

using absl::StrAppend;
using absl::StrCat;

namespace {

std::string DefineRoutine(const RoutineUse& use) {
  absl::string_view name = use.function;
  const bool is_paired = absl::ConsumePrefix(&name, "sl_");
  const char* const suffix = use.type == Type::kF32 ? "f" : "";
  const std::string scalar = "sl_libm_" + use.function;
  const std::string shape =
      StrCat(8 * SizeOf(use.type), "x", use.bytes / SizeOf(use.type));
  return StrCat("SL_DEFINE_ROUTINE(", use.Name(), ", \"", name, "\", ",
                use.is_inexact ? 1 : 0, ", ", CType(use.type), ", sl_f", shape,
                ", sl_i", shape, ", ",
                is_paired ? StrCat("sl_libm_sincos", suffix) : scalar, ", ",
                scalar, absl::StartsWith(name, "pow") ? "(x, y), " : "(x), ",
                is_paired ? "SL_EACH_PAIR, " : "SL_EACH_LANE, ", suffix, ", ",
                absl::StrContains(name, "cos") ? 1 : 0, ")\n");
}

}  // namespace

std::string ForVariant(const Target& variant, const std::string& code) {
  std::string text = StrCat("#define SL_BYTES ", variant.vector_bytes, "\n",
                            code, "#undef SL_BYTES\n");
  if (!variant.has_variants || variant.vector_bytes == 16) return text;
  return StrCat(
      "SL_BEGIN_TARGET(\"",
      variant.vector_bytes == 64 ? "avx512f,avx512vl,avx512bw,avx512dq"
                                 : "avx2",
      variant.is_fast ? ",fma" : "", "\")\n", text, "SL_END_TARGET\n");
}

std::string SupportFor(const Target& target, const SupportNeeds& needs) {
  std::string text =
      StrCat("#define SL_IS_INEXACT ", target.is_fast ? 1 : 0, "\n",
             kGuardsText, "\n", kVectorsText, "\n", kLibmText);
  StrAppend(&text, target.is_fast ? kFastMathText : "",
            needs.has_sparse ? kSparseText : "",
            needs.has_waves ? kWavesText : "",
            needs.extremes.empty() ? "" : kExtremesText);
  for (const std::string& name : needs.extremes)
    StrAppend(&text, "SL_EXTREME_", name, "\n");
  for (const auto& [name, types] : needs.errno_forms) {
    StrAppend(&text, "extern ", CType(types[0]), " sl_errno_", name, "(",
              absl::StrJoin(
                  std::span(types).subspan(1), ", ",
                  [](std::string* to, Type type) { to->append(CType(type)); }),
              ") __asm__(\"", name, "\");\n");
  }
  // Without FMA, since an inexact build has exact kernels too.
  const auto add_each = [&](const std::set<int>& sizes, const char* code) {
    for (const int bytes : sizes) {
      text += ForVariant(
          {.vector_bytes = bytes, .has_variants = target.has_variants}, code);
    }
  };
  add_each(needs.transposes, kTransposesText);
  add_each(needs.sums, kSumsText);
  for (const int bytes : needs.winograd) {
    Target variant = target;
    variant.vector_bytes = bytes;
    text += ForVariant(variant, kWinogradText);
  }
  for (const auto& [bytes, name] : needs.vector_math) {
    Target variant = target;
    variant.vector_bytes = bytes;
    const bool is_double = !name.ends_with('f') || name == "erf";
    const int lanes = bytes / (is_double ? 8 : 4);
    text += ForVariant(
        variant, StrCat("SL_VECTOR_MATH(", name, ", sl_", name, "_", bytes,
                        is_double ? ", sl_f64x" : ", sl_f32x", lanes, ", ",
                        lanes, bytes == 64 ? ", e)\n" : ", d)\n"));
  }
  if (!needs.routines.empty()) text += kRoutinesText;
  for (const RoutineUse& use : needs.routines) {
    text += ForVariant(
        {.vector_bytes = use.bytes, .has_variants = target.has_variants},
        DefineRoutine(use));
  }
  return text;
}

}  // namespace sluice::analyzer
