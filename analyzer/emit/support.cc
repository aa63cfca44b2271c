#include "analyzer/emit/support.h"

#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/emit/c_text.h"
#include "analyzer/emit/support_texts.h"

namespace sluice::analyzer {

using absl::StrAppend;
using absl::StrCat;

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
  for (const int bytes : needs.transposes) {
    text +=
        ForVariant({.vector_bytes = bytes, .has_variants = target.has_variants},
                   kTransposesText);
  }
  for (const auto& [bytes, name] : needs.vector_math) {
    Target variant = target;
    variant.vector_bytes = bytes;
    const bool is_double = !name.ends_with('f') || name == "erf";
    text += ForVariant(
        variant,
        StrCat("SL_VECTOR_MATH(", name, ", sl_", name, "_", bytes,
               is_double ? ", double, f64, " : ", float, f32, ",
               bytes / (is_double ? 8 : 4), bytes == 64 ? ", e)\n" : ", d)\n"));
  }
  return text;
}

}  // namespace sluice::analyzer
