#include "analyzer/schedule/device_needs.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/library.h"
#include "analyzer/transform/inexact.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

constexpr int64_t kMaxPrivateBytes = 4096;
// OpenCL promises room for 128 arguments, and a pointer takes two.
constexpr size_t kMaxParameters = 56;

// IEEE 754 fixes the results of these. A suffix f is left out.
constexpr auto kExactFunctions = std::to_array<std::string_view>(
    {"fabs", "copysign", "floor", "ceil", "trunc", "rint", "round", "fma",
     "sqrt", "abs", "labs"});
constexpr auto kRoughFunctions = std::to_array<std::string_view>(
    {"exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "sin",
     "cos", "tan", "sinh", "cosh", "tanh", "atan", "erfc", "cbrt", "erf"});

bool IsAmong(std::string_view name, std::span<const std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view known) {
    return name.starts_with(known) &&
           (name == known || name.substr(known.size()) == "f");
  });
}

class Checker {
 public:
  Checker(const Plan& plan, const Op& op, bool host_fuses, bool is_for_rank)
      : plan_(plan),
        op_(op),
        region_(plan.analysis->region),
        host_fuses_(host_fuses),
        is_for_rank_(is_for_rank) {}

  std::optional<DeviceNeeds> Run() {
    const StmtSpan nest = Only(op_.nest);
    const VariableSet parameters = Exposed(nest);
    for (const Variable* parameter : parameters) {
      if (parameter->type == Type::kPointer) needs_.alignments[parameter] = 1;
      needs_.has_doubles |= parameter->type == Type::kF64;
    }
    if (op_.dimensions.empty() || op_.wavefront || plan_.orders_errno ||
        (!plan_.sparse && !StateOf(op_, plan_).empty()) ||
        parameters.size() > kMaxParameters ||
        Any(nest, [&](const Stmt& stmt) { return !Allows(stmt); }) ||
        (!is_for_rank_ && Puns())) {
      return std::nullopt;
    }
    return needs_;
  }

 private:
  bool Allows(const Stmt& stmt) {
    switch (stmt.kind) {
      case Kind::kDeclare:
        needs_.has_doubles |= stmt.variable->type == Type::kF64;
        if (!stmt.size) return true;
        if (is_for_rank_) return Allows(stmt.size);
        private_bytes_ += stmt.size->kind == Expr::Kind::kInteger
                              ? stmt.size->integer
                              : kMaxPrivateBytes + 1;
        return private_bytes_ <= kMaxPrivateBytes;
      case Kind::kStore:
        NoteStore(stmt.access, SizeOf(stmt.value->type));
        return Allows(stmt.value) && AllowsAddress(stmt.address, stmt.access,
                                                   SizeOf(stmt.value->type));
      case Kind::kCopy:
      case Kind::kFill:
        NoteStore(stmt.access, 1);
        return Allows(stmt.size) &&
               AllowsAddress(stmt.address, stmt.access, 1) &&
               (stmt.kind == Kind::kFill
                    ? Allows(stmt.value)
                    : AllowsAddress(stmt.value, stmt.source_access, 1));
      case Kind::kIf:
      case Kind::kLoop:
        return AllowsTest(stmt.value);
      default:
        needs_.differs |=
            plan_.is_inexact &&
            !PartialSums(stmt, plan_.analysis->dependences).empty();
        return std::ranges::all_of(Operands(stmt),
                                   [&](const ExprPtr& e) { return Allows(e); });
    }
  }

  void NoteStore(int access, int size) {
    if (access >= 0 && !region_.IsPrivate(region_.accesses[access]))
      needs_.store_size = std::min(needs_.store_size, size);
  }

  // A device has addresses of its own, so a pointer serves only as a base, or
  // in a test for null.
  bool Allows(const ExprPtr& expr) {
    if (expr->type == Type::kPointer) return false;
    needs_.has_doubles |= expr->type == Type::kF64;
    needs_.divides |= expr->type == Type::kF32 && expr->op == Operator::kDivide;
    if (expr->kind == Expr::Kind::kLoad)
      return AllowsAddress(expr->args[0], expr->access, SizeOf(expr->type));
    if (expr->function != nullptr && !AllowsCall(*expr)) return false;
    const bool is_equality =
        expr->op == Operator::kEqual || expr->op == Operator::kNotEqual;
    if (is_equality && expr->args[1]->kind == Expr::Kind::kInteger &&
        expr->args[1]->integer == 0) {
      return AllowsTest(expr->args[0]);
    }
    const bool is_logical = expr->op == Operator::kAnd ||
                            expr->op == Operator::kOr ||
                            expr->op == Operator::kNot;
    return std::ranges::all_of(expr->args, [&](const ExprPtr& arg) {
      const bool is_test = is_logical || (expr->kind == Expr::Kind::kSelect &&
                                          &arg == expr->args.data());
      return is_test ? AllowsTest(arg) : Allows(arg);
    });
  }

  bool AllowsTest(const ExprPtr& expr) {
    return (expr->kind == Expr::Kind::kVariable &&
            needs_.alignments.contains(expr->variable)) ||
           Allows(expr);
  }

  bool AllowsCall(const Expr& call) {
    const std::string& name = call.function->name;
    if (is_for_rank_) {
      needs_.sets_errno |= MaySetErrno(call);
      return true;
    }
    needs_.divides |= name == "sqrtf";
    needs_.sets_errno |= name.starts_with("sqrt") && !plan_.is_inexact;
    if (IsAmong(name, kExactFunctions)) {
      needs_.differs |= IsFused(call) && !host_fuses_;
      return true;
    }
    needs_.differs = true;
    return plan_.is_inexact && IsAmong(name, kRoughFunctions);
  }

  // Devices fault on an access that is not aligned to its size.
  bool AllowsAddress(ExprPtr address, int index, int size) {
    if (index < 0) return false;
    const Access& access = region_.accesses[index];
    if (access.base < 0 || access.row >= 0) return false;
    while (address->kind == Expr::Kind::kField ||
           address->op == Operator::kAdd) {
      if (address->args.size() > 1 && !Allows(address->args[1])) return false;
      address = address->args[0];
    }
    const Symbol& base = region_.symbols[access.base];
    if (address->variable == nullptr ||
        address->variable != base.expr->variable) {
      return false;
    }
    // A slice's stride is whole cache lines.
    const auto is_stride = [&](int symbol) {
      return std::ranges::count(plan_.slices, symbol, &Slice::stride_symbol) >
             0;
    };
    for (const auto& [monomial, coefficient] : access.offset.terms()) {
      if (coefficient % size != 0 && std::ranges::none_of(monomial, is_stride))
        return false;
    }
    if (region_.IsPrivate(access)) return address->kind == Expr::Kind::kAddress;
    const auto known = needs_.alignments.find(address->variable);
    if (known == needs_.alignments.end()) return false;
    known->second = std::max(known->second, size);
    return true;
  }

  // A device's compiler takes it that values of different types are apart.
  bool Puns() const {
    const std::set<int> accesses = AccessesIn(Only(op_.nest));
    return std::ranges::any_of(accesses, [&](int first) {
      const Access& a = region_.accesses[first];
      return a.writes && std::ranges::any_of(accesses, [&](int second) {
               const Access& b = region_.accesses[second];
               return a.base == b.base && a.type != b.type &&
                      SizeOf(a.type) > 1 && SizeOf(b.type) > 1 &&
                      Comb(a).Meets(Comb(b));
             });
    });
  }

  const Plan& plan_;
  const Op& op_;
  const Region& region_;
  const bool host_fuses_;
  const bool is_for_rank_;
  int64_t private_bytes_ = 0;
  DeviceNeeds needs_;
};

}  // namespace

std::optional<DeviceNeeds> FindDeviceNeeds(const Plan& plan, const Op& op,
                                           bool host_fuses) {
  return Checker(plan, op, host_fuses, /*is_for_rank=*/false).Run();
}

std::optional<DeviceNeeds> FindRankNeeds(const Plan& plan, const Op& op) {
  return Checker(plan, op, /*host_fuses=*/true, /*is_for_rank=*/true).Run();
}

}  // namespace sluice::analyzer
