#include "analyzer/lower/math.h"

#include <algorithm>
#include <array>
#include <utility>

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

bool IsInLibmvec(const Expr& call, const Target& target) {
  return target.is_fast && target.vector_bytes > 16 &&
         std::ranges::any_of(kVectorFunctions, [&](const char* name) {
           return Calls(call, name);
         });
}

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
  if (target.is_fast && HasVectorForm(call, kernel)) {
    const int lanes = target.vector_bytes / SizeOf(call.type);
    std::vector<ExprPtr> vectors = call.args;
    for (ExprPtr& arg : vectors) arg = Broadcast(arg, lanes);
    const Type bits = SignedOfSize(SizeOf(call.type));
    const ExprPtr first =
        Less(Ramp(Zero(bits), lanes), Broadcast(Integer(bits, 1), lanes));
    return Call("SL_FIRST_LANE", call.type,
                {CallVectorForm(call, std::move(vectors), first, kernel)});
  }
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

bool HasVectorForm(const Expr& call, const Kernel& kernel) {
  const Target& target = kernel.target;
  return IsInLibmvec(call, target) ||
         (HasRoutine(call) && target.HasFma() && !target.is_device);
}

ExprPtr CallVectorForm(const Expr& call, std::vector<ExprPtr> vectors,
                       const ExprPtr& mask, Kernel& kernel) {
  const Target& target = kernel.target;
  const std::string& name = call.function->name;
  const int lanes = mask->lanes;
  if (IsInLibmvec(call, target)) {
    kernel.needs.vector_math.emplace(target.vector_bytes, name);
    return Call("SL_APPLY", call.type,
                {Input(absl::StrCat("sl_", name, "_", target.vector_bytes)),
                 vectors[0]},
                lanes);
  }
  const RoutineUse use = {target.vector_bytes, call.type, name, target.is_fast};
  kernel.needs.routines.insert(use);
  vectors.resize(2, Broadcast(Zero(call.type), lanes));
  return Call("SL_ROUTINE", call.type,
              {Input(use.Name()), vectors[0], vectors[1], mask}, lanes);
}

// A routine leaves its lanes to libm in order.
bool LanesKeepErrno(StmtSpan body) {
  int calls = 0;
  bool has_routine = false;
  VisitExprs(body, [&](const Expr& part) {
    if (!MaySetErrno(part)) return;
    ++calls;
    has_routine = HasRoutine(part);
  });
  return calls == 0 || (calls == 1 && has_routine && !Any(body, IsLoop));
}

Stmts KeepingErrno(Stmt loop, Stmts vectorised, const Kernel& kernel) {
  if (!kernel.orders_errno || LanesKeepErrno(loop.body)) return vectorised;
  loop.loop_kind = LoopKind::kRolled;
  const auto gains = [&](const Expr& e) { return HasVectorForm(e, kernel); };
  if (!AnyExpr(loop.body, gains)) return ListOf(std::move(loop));
  return ListOf(If(Call("sluice_errno_is_unread", Type::kI32, {}),
                   std::move(vectorised), ListOf(std::move(loop))));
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
