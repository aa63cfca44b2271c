#include "analyzer/ir/library.h"

#include <algorithm>
#include <initializer_list>
#include <map>

namespace sluice::analyzer {
namespace {

using Names = std::initializer_list<std::string_view>;
using MathTable = std::map<std::string, MathFunction, std::less<>>;

MathTable BuildMathTable() {
  MathTable table;
  bool is_approximate = false;
  const auto add = [&](Names names, Names suffixes, int cost, unsigned errors) {
    for (const std::string_view name : names) {
      for (const std::string_view suffix : suffixes) {
        const std::string full = std::string(name).append(suffix);
        table[full] = {full, cost, errors, is_approximate};
      }
    }
  };
  const Names both = {"", "f"};
  add({"fabs", "copysign", "floor", "ceil", "trunc", "rint", "nearbyint"}, both,
      1, 0);
  add({"fmin", "fmax", "round", "lrint", "lround", "llrint", "llround", "fma"},
      both, 8, 0);
  add({"sqrt"}, both, 6, kDomainError);
  add({"ldexp", "scalbn", "fdim"}, both, 30, kRangeError);
  add({"fmod", "remainder"}, both, 40, kDomainError);
  add({"abs", "labs", "llabs", "isnan", "isinf", "isinf_sign", "isfinite",
       "isnormal", "signbit", "signbitf", "isgreater", "isgreaterequal",
       "isless", "islessequal", "islessgreater", "isunordered", "popcount",
       "popcountl", "popcountll"},
      {""}, 1, 0);
  is_approximate = true;
  add({"tanh", "atan", "asinh", "erf", "cbrt"}, both, 60, 0);
  add({"exp", "exp2", "expm1", "sinh", "cosh", "erfc", "hypot", "atan2"}, both,
      30, kRangeError);
  add({"sin", "cos", "tan", "asin", "acos", "acosh", "sl_paired_sin",
       "sl_paired_cos"},
      both, 40, kDomainError);
  add({"log", "log2", "log10", "log1p", "pow", "atanh", "tgamma"}, both, 40,
      kDomainError | kRangeError);
  return table;
}

}  // namespace

const MathFunction* FindMathFunction(std::string_view name) {
  static const MathTable table = BuildMathTable();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

const MathFunction* PairedForm(const MathFunction& function) {
  return FindMathFunction("sl_paired_" + function.name);
}

ExprPtr Reinterpret(Type type, ExprPtr value) {
  // Generated code defines each with `__builtin_` before its name.
  static const std::map<Type, MathFunction> functions = {
      {Type::kU32, {"sl_as_u32"}},
      {Type::kU64, {"sl_as_u64"}},
      {Type::kF32, {"sl_as_f32"}},
      {Type::kF64, {"sl_as_f64"}}};
  if (IsFloat(type) == IsFloat(value->type))
    return Cast(type, std::move(value));
  const Type bits = SizeOf(type) == 4 ? Type::kU32 : Type::kU64;
  const Type result = IsFloat(type) ? type : bits;
  return Cast(type, WithArgs({.kind = Expr::Kind::kMath,
                              .type = result,
                              .lanes = value->lanes,
                              .function = &functions.at(result)},
                             {IsFloat(type) ? Cast(bits, value) : value}));
}

bool IsReinterpretation(const Expr& expr) {
  return expr.function != nullptr && expr.function->name.starts_with("sl_as_");
}

bool Calls(const Expr& expr, std::string_view stem) {
  if (expr.function == nullptr) return false;
  const std::string_view name = expr.function->name;
  return name.starts_with(stem) &&
         (name == stem || name.substr(stem.size()) == "f");
}

bool HasRoutine(const Expr& expr) {
  return std::ranges::any_of(
      Names{"exp", "exp2", "expm1", "log", "log2", "log1p", "pow", "tanh",
            "erf", "sin", "cos", "sl_paired_sin", "sl_paired_cos"},
      [&](std::string_view stem) { return Calls(expr, stem); });
}

bool IsExtreme(const Expr& expr) {
  return Calls(expr, "fmin") || Calls(expr, "fmax");
}

ExprPtr BlockSize(ExprPtr block) {
  static const MathFunction function = {"sl_block_size"};
  return WithArgs(
      {.kind = Expr::Kind::kMath, .type = Type::kI64, .function = &function},
      {std::move(block)});
}

Effect EffectOf(std::string_view name) {
  const auto among = [&](Names names) {
    return std::ranges::find(names, name) != names.end();
  };
  if (among({"memcpy", "memmove"})) return Effect::kCopy;
  if (name == "memset") return Effect::kFill;
  if (among({"rand", "random", "drand48", "lrand48", "mrand48"})) {
    return Effect::kRandom;
  }
  if (among({"__errno_location", "perror", "err", "warn", "verr", "vwarn"})) {
    return Effect::kReadsErrno;
  }
  if (among({"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "vfork",
             "getcontext", "swapcontext"})) {
    return Effect::kReturnsTwice;
  }
  if (name == "alloca" || name.starts_with("alloca_"))
    return Effect::kStackAllocation;
  return Effect::kUnknown;
}

}  // namespace sluice::analyzer
