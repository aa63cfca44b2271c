#include "analyzer/lower/math.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "analyzer/ir/build.h"
#include "analyzer/ir/library.h"
#include "analyzer/lower/passes.h"

namespace sluice::analyzer {
namespace {

// In glibc's libmvec from 2.35, for floats and for doubles.
constexpr std::array kVectorFunctions = {
    "exp", "exp2", "expm1", "log",  "log2", "log10", "log1p", "sin", "cos",
    "tan", "sinh", "cosh",  "tanh", "atan", "erf",   "erfc",  "cbrt"};

std::string DeviceMathName(const Expr& call) {
  const std::string& name = call.function->name;
  if (!IsFloat(call.type)) return "sl_" + name;
  return call.type == Type::kF64
             ? name
             : "SL_F32(" + name.substr(0, name.size() - 1) + ")";
}

// Null if the function's usual name serves.
ExprPtr Bind(const Expr& call, Kernel& kernel) {
  const Target& target = kernel.target;
  const std::string& name = call.function->name;
  const auto named = [&](const std::string& own) {
    return Call(own, call.type, call.args);
  };
  // Kernels are compiled as if math calls had no effects. These do have some.
  if (kernel.orders_errno && MaySetErrno(call) && !name.starts_with("sl_")) {
    std::vector<Type>& types = kernel.needs.errno_forms[name] = {call.type};
    for (const ExprPtr& arg : call.args) types.push_back(arg->type);
    return named("sl_errno_" + name);
  }
  if (const std::string vector = UseVectorMath(call, kernel); !vector.empty())
    return named(vector);
  if (IsExtreme(call) && !target.is_device) {
    kernel.needs.extremes.insert(name);
    const auto [first, second, is_swapped] = OperandsOfExtreme(call);
    return Call("sl_pair_" + name, call.type,
                {first, second, Integer(Type::kI32, is_swapped ? 1 : 0)});
  }
  const std::string callee =
      target.is_device ? DeviceMathName(call) : "__builtin_" + name;
  if (Calls(call, "sqrt") && !target.is_fast)
    return Call("SL_SQRT", call.type, {Input(callee), call.args[0]});
  return target.is_device || target.is_fast ? named(callee) : nullptr;
}

}  // namespace

std::string UseVectorMath(const Expr& call, Kernel& kernel) {
  const int bytes = kernel.target.vector_bytes;
  if (!kernel.target.is_fast || bytes == 16 ||
      std::ranges::none_of(kVectorFunctions,
                           [&](const char* name) { return Calls(call, name); }))
    return "";
  kernel.needs.vector_math.emplace(bytes, call.function->name);
  return absl::StrCat("sl_", call.function->name, "_", bytes);
}

// Which zero prevails depends on it, and GCC passes a constant second.
ExtremeOperands OperandsOfExtreme(const Expr& call) {
  const size_t first = IsConstant(call.args[0]) ? 1 : 0;
  return {call.args[first], call.args[1 - first], first == 1};
}

void BindMath(Kernel& kernel, Program& /*program*/) {
  RewriteExprs(kernel.body, [&](const Expr& part) {
    return part.function != nullptr && part.lanes == 1 ? Bind(part, kernel)
                                                       : nullptr;
  });
}

}  // namespace sluice::analyzer
