#include "analyzer/frontend/attributes.h"

#include <array>
#include <utility>

#include "absl/strings/str_replace.h"
#include "clang/Basic/Attributes.h"

namespace sluice::analyzer {
namespace {

// GCC's attributes that change neither a type's bytes nor what code computes.
constexpr std::array kHarmlessAttributes = {"access",
                                            "assume",
                                            "counted_by",
                                            "designated_init",
                                            "error",
                                            "expected_throw",
                                            "externally_visible",
                                            "fd_arg",
                                            "fd_arg_read",
                                            "fd_arg_write",
                                            "flag_enum",
                                            "function_return",
                                            "indirect_branch",
                                            "indirect_return",
                                            "no_address_safety_analysis",
                                            "no_dangling",
                                            "no_icf",
                                            "no_profile_instrument_function",
                                            "no_reorder",
                                            "no_sanitize_coverage",
                                            "no_sanitize_undefined",
                                            "no_stack_limit",
                                            "noclone",
                                            "noinit",
                                            "noipa",
                                            "nonnull_if_nonzero",
                                            "nonstring",
                                            "noplt",
                                            "null_terminated_string_arg",
                                            "optimize",
                                            "persistent",
                                            "reproducible",
                                            "simd",
                                            "stack_protect",
                                            "strict_flex_array",
                                            "symver",
                                            "tainted_args",
                                            "unsequenced",
                                            "warn_if_not_aligned",
                                            "warning"};

llvm::StringRef BareName(const clang::Token& token) {
  llvm::StringRef name = token.getIdentifierInfo()->getName();
  if (name.starts_with("__") && name.ends_with("__") && name.size() > 4)
    name = name.drop_front(2).drop_back(2);
  return name;
}

}  // namespace

bool ChangesArithmetic(llvm::StringRef text) {
  // These only turn off what is off already.
  const std::string rest =
      absl::StrReplaceAll(text.str(), {{"no-unsafe", ""},
                                       {"no-fast", ""},
                                       {"no-associative", ""},
                                       {"no-reciprocal", ""},
                                       {"no-finite", ""}});
  const llvm::StringRef options = rest;
  return llvm::any_of(
      std::array{"fast", "unsafe", "associative", "reciprocal", "finite",
                 "signed-zeros", "contract=on", "single-precision", "errno",
                 "rounding", "wrapv", "trapv", "pack-struct", "short-enums"},
      [&](const char* word) { return options.contains(word); });
}

bool AttributeWatcher::IsFollowed(const clang::Token& name) {
  is_in_options_ = BareName(name) == "optimize";
  sets_optimisation_ |=
      is_in_options_ &&
      !preprocessor_.getSourceManager().isInSystemHeader(name.getLocation());
  return llvm::is_contained(kHarmlessAttributes, BareName(name)) ||
         clang::hasAttribute(clang::AttributeCommonInfo::AS_GNU, nullptr,
                             name.getIdentifierInfo(),
                             preprocessor_.getTargetInfo(),
                             preprocessor_.getLangOpts()) != 0;
}

std::optional<std::string> AttributeWatcher::Take(const clang::Token& token) {
  namespace tok = clang::tok;
  const tok::TokenKind previous = std::exchange(previous_, token.getKind());
  if (token.is(tok::string_literal) && is_in_options_ && sets_optimisation_ &&
      ChangesArithmetic(preprocessor_.getSpelling(token))) {
    return "optimize";
  }
  if (token.is(tok::kw___attribute)) depth_ = 0;
  if (token.is(tok::l_paren) && depth_ >= 0) ++depth_;
  if (token.is(tok::r_paren)) {
    is_in_options_ = false;
    if (depth_ > 0) depth_ = depth_ == 1 ? -1 : depth_ - 1;
  }
  if (!token.is(tok::identifier)) {
    follows_gnu_ &= token.isOneOf(tok::coloncolon, tok::colon);
    return std::nullopt;
  }
  const bool is_name = depth_ == 2 || follows_gnu_;
  // As in [[gnu::name]].
  follows_gnu_ = BareName(token) == "gnu" &&
                 (previous == tok::l_square || previous == tok::comma);
  if (!is_name || IsFollowed(token)) return std::nullopt;
  return BareName(token).str();
}

}  // namespace sluice::analyzer
