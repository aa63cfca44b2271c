#include "analyzer/frontend/math_values.h"

#include <dlfcn.h>
#include <mpfr.h>

#include <map>
#include <set>
#include <string>

#include "analyzer/frontend/cxx_library.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

// The function's name for doubles. Only erf ends as a name for floats does.
std::string StemOf(const MathFunction& function) {
  const std::string& name = function.name;
  return name.ends_with('f') && name != "erf" ? name.substr(0, name.size() - 1)
                                              : name;
}

bool IsForFloats(const MathFunction& function) {
  return StemOf(function) != function.name;
}

bool TakesTwo(const std::string& stem) {
  static const std::set<std::string> kStems = {"pow",  "hypot",    "atan2",
                                               "fmin", "fmax",     "fmod",
                                               "fdim", "copysign", "remainder"};
  return kStems.contains(stem);
}

template <typename Number>
double CallLibrary(const std::string& name, bool takes_two, double a,
                   double b) {
  void* const address = dlsym(RTLD_DEFAULT, name.c_str());
  return takes_two ? reinterpret_cast<Number (*)(Number, Number)>(address)(a, b)
                   : reinterpret_cast<Number (*)(Number)>(address)(a);
}

}  // namespace

const MathFunction* MathFunctionOf(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  llvm::StringRef name = NameOf(callee);
  if (name.empty() || call.getNumArgs() == 0) return nullptr;
  const clang::SourceManager& sources =
      callee->getASTContext().getSourceManager();
  const clang::FunctionDecl* definition = callee->getDefinition();
  if (definition != nullptr &&
      !sources.isInSystemHeader(definition->getLocation())) {
    return nullptr;
  }
  if (callee->getBuiltinID() != 0 ||
      (callee->isExternC() &&
       sources.isInSystemHeader(callee->getFirstDecl()->getLocation()))) {
    name.consume_front("__builtin_");
    return FindMathFunction(name);
  }
  const auto is_number = [](const clang::ParmVarDecl* parameter) {
    return parameter->getType()->isBuiltinType();
  };
  // Before C++11, pow has overloads that multiply for an integer exponent.
  const bool multiplies = callee->getPrimaryTemplate() == nullptr &&
                          callee->getNumParams() == 2 &&
                          callee->getParamDecl(1)->getType()->isIntegerType();
  if (!IsStandard(*callee) || multiplies ||
      !llvm::all_of(callee->parameters(), is_number)) {
    return nullptr;
  }
  if (name == "abs") name = "fabs";
  const clang::QualType type = call.getType();
  if (type->isFloat32Type()) return FindMathFunction(name.str() + "f");
  return type->isDoubleType() ? FindMathFunction(name) : nullptr;
}

std::optional<double> NumberOf(const clang::Expr& expr,
                               const clang::ASTContext& context) {
  clang::Expr::EvalResult result;
  if (expr.isValueDependent() || !expr.getType()->isArithmeticType() ||
      !expr.EvaluateAsRValue(result, context) || result.HasSideEffects) {
    return std::nullopt;
  }
  if (result.Val.isInt())
    return result.Val.getInt().roundToDouble(result.Val.getInt().isSigned());
  if (!result.Val.isFloat()) return std::nullopt;
  llvm::APFloat number = result.Val.getFloat();
  bool is_rounded = false;
  number.convert(llvm::APFloat::IEEEdouble(),
                 llvm::APFloat::rmNearestTiesToEven, &is_rounded);
  return number.convertToDouble();
}

std::optional<double> LibraryValue(const MathFunction& function, double a,
                                   double b) {
  static const std::set<std::string> kExactOfOne = {
      "fabs", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "sqrt"};
  const std::string stem = StemOf(function);
  if (!function.is_approximate && !TakesTwo(stem) &&
      !kExactOfOne.contains(stem)) {
    return std::nullopt;
  }
  return IsForFloats(function)
             ? CallLibrary<float>(function.name, TakesTwo(stem), a, b)
             : CallLibrary<double>(function.name, TakesTwo(stem), a, b);
}

double RoundedValue(const MathFunction& function, double a, double b) {
  using OfOne = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  using OfTwo = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
  static const std::map<std::string, OfOne> kOfOne = {
      {"exp", mpfr_exp},     {"exp2", mpfr_exp2},   {"expm1", mpfr_expm1},
      {"log", mpfr_log},     {"log2", mpfr_log2},   {"log10", mpfr_log10},
      {"log1p", mpfr_log1p}, {"sin", mpfr_sin},     {"cos", mpfr_cos},
      {"tan", mpfr_tan},     {"asin", mpfr_asin},   {"acos", mpfr_acos},
      {"atan", mpfr_atan},   {"sinh", mpfr_sinh},   {"cosh", mpfr_cosh},
      {"tanh", mpfr_tanh},   {"asinh", mpfr_asinh}, {"acosh", mpfr_acosh},
      {"atanh", mpfr_atanh}, {"erf", mpfr_erf},     {"erfc", mpfr_erfc},
      {"cbrt", mpfr_cbrt},   {"tgamma", mpfr_gamma}};
  static const std::map<std::string, OfTwo> kOfTwo = {
      {"pow", mpfr_pow}, {"hypot", mpfr_hypot}, {"atan2", mpfr_atan2}};
  const bool is_float = IsForFloats(function);
  mpfr_t x;
  mpfr_t y;
  mpfr_inits2(is_float ? 24 : 53, x, y, nullptr);
  mpfr_set_d(x, a, MPFR_RNDN);
  mpfr_set_d(y, b, MPFR_RNDN);
  const std::string stem = StemOf(function);
  if (TakesTwo(stem)) {
    kOfTwo.at(stem)(x, x, y, MPFR_RNDN);
  } else {
    kOfOne.at(stem)(x, x, MPFR_RNDN);
  }
  const double value =
      is_float ? mpfr_get_flt(x, MPFR_RNDN) : mpfr_get_d(x, MPFR_RNDN);
  mpfr_clears(x, y, nullptr);
  return value;
}

double NarrowedValue(const MathFunction& function, double a, double b) {
  const std::string stem = StemOf(function);
  const double value = CallLibrary<double>(stem, TakesTwo(stem), a, b);
  return IsForFloats(function) ? static_cast<float>(value) : value;
}

}  // namespace sluice::analyzer
