// The Widener's operators, conversions and math calls.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "analyzer/ir/library.h"
#include "analyzer/lower/math.h"
#include "analyzer/lower/narrow.h"
#include "analyzer/lower/widener.h"

namespace sluice::analyzer {
namespace {

// The next type on the way to `to` that is at most twice, and at least half, as
// wide. GCC 12 makes any longer conversion one lane at a time.
Type StepTowards(Type from, Type to) {
  const int size = SizeOf(from);
  if (IsFloat(from)) return !IsFloat(to) && SizeOf(to) < 4 ? Type::kI32 : to;
  if (IsFloat(to) ? size < 4 : SizeOf(to) > 2 * size)
    return SignedOfSize(2 * size);
  return !IsFloat(to) && 2 * SizeOf(to) < size ? SignedOfSize(size / 2) : to;
}

// Whether zero times it, or over it, is a zero and raises no flag.
bool IsPlainFactor(const Expr& expr) {
  if (expr.kind == Expr::Kind::kCast)
    return expr.args[0]->kind == Expr::Kind::kInteger &&
           expr.args[0]->integer != 0 && Fits(expr.args[0], Type::kI16);
  return expr.kind == Expr::Kind::kReal &&
         std::isnormal(static_cast<float>(expr.real));
}

// Whether it computes on zeros outside the mask, and so gives one.
bool GivesZero(const Expr& expr) {
  return IsFloat(expr.type) &&
         (expr.kind == Expr::Kind::kCast ||
          (expr.op >= Operator::kAdd && expr.op <= Operator::kDivide));
}

ExprPtr BitsOf(const ExprPtr& vector) {
  return Reinterpret(SignedOfSize(SizeOf(vector->type)), vector);
}

ExprPtr IsNan(const ExprPtr& vector) {
  return Binary(Operator::kNotEqual, vector, vector);
}

}  // namespace

ExprPtr Widener::Splat(Type type, int64_t value) const {
  return Broadcast(IsFloat(type) ? Real(type, static_cast<double>(value))
                                 : Integer(type, value),
                   lanes_);
}

ExprPtr Widener::Vector(const ExprPtr& expr, const ExprPtr& mask) {
  const Type type = LaneType(expr->type);
  if (!Varies(expr)) return Broadcast(Cast(type, Uniform(expr, mask)), lanes_);
  if (expr->variable == loop_.variable) return Ramp(first_, lanes_);
  ExprPtr vector;
  switch (expr->kind) {
    case Expr::Kind::kVariable:
      return Read(VectorOf(expr->variable));
    case Expr::Kind::kField:
      return Vector(expr->args[0] + Index(expr->integer), mask);
    case Expr::Kind::kLoad:
      return WidenLoad(expr, mask);
    case Expr::Kind::kCast:
      return WidenCast(*expr, mask);
    case Expr::Kind::kSelect:
      return WidenSelect(*expr, mask);
    case Expr::Kind::kMath:
      vector = WidenCall(*expr, mask);
      break;
    case Expr::Kind::kUnary:
    case Expr::Kind::kBinary:
      vector = WidenOperator(*expr, mask);
      break;
    default:
      break;
  }
  return vector ? vector : OperateByLane(*expr, mask);
}

ExprPtr Widener::Filled(const ExprPtr& expr, const ExprPtr& mask, int filler) {
  ExprPtr vector = Vector(expr, mask);
  if (!mask || (filler == 0 && Varies(expr) && GivesZero(*expr))) return vector;
  return Blend(mask, vector, Splat(vector->type, filler));
}

// Each machine has one form that GCC makes a single instruction of, or two.
ExprPtr Widener::Convert(ExprPtr vector, Type to) const {
  const int widest = kernel_.target.vector_bytes;
  while (vector->type != to) {
    const Type from = vector->type;
    const Type wide = IsFloat(to) && SizeOf(from) < 4 ? Type::kI32 : to;
    const bool extends =
        SizeOf(wide) > SizeOf(from) &&
        (IsFloat(wide) ? from != Type::kU32 : !IsFloat(from)) &&
        lanes_ * SizeOf(wide) >= 16;
    const bool truncates =
        !IsFloat(from) && !IsFloat(to) && SizeOf(to) < SizeOf(from);
    if ((extends && widest > 16) || (truncates && widest == 64)) {
      vector = Call("SL_RESIZE", wide, {vector}, lanes_);
    } else if (truncates && widest == 32) {
      const int parts = SizeOf(from) / SizeOf(to);
      const ExprPtr all = Call("SL_VIEW", to, {vector}, parts * lanes_);
      std::vector<int> lowest(lanes_);
      for (int lane = 0; lane < lanes_; ++lane) lowest[lane] = lane * parts;
      vector = Shuffle(all, Broadcast(Zero(to), all->lanes), lowest);
    } else {
      vector = Cast(StepTowards(from, to), vector);
    }
  }
  return vector;
}

ExprPtr Widener::WidenCast(const Expr& cast, const ExprPtr& mask) {
  const Type type = LaneType(cast.type);
  const ExprPtr& from = cast.args[0];
  // Clang would convert each lane twice, and one of the two raises a flag.
  if (type == Type::kU32 && IsFloat(from->type) &&
      kernel_.target.vector_bytes < 64)
    return Convert(Convert(Filled(from, mask), Type::kI64), type);
  if (IsFloat(type) || IsFloat(from->type))
    return Convert(Filled(from, mask), type);
  if (from->variable == loop_.variable) return Ramp(Cast(type, first_), lanes_);
  const ExprPtr narrow =
      Narrow(from, type, [&](const ExprPtr& part) { return Varies(part); });
  const bool is_same =
      narrow->kind == Expr::Kind::kCast && narrow->args[0] == from;
  return is_same ? Convert(Vector(from, mask), type) : Vector(narrow, mask);
}

ExprPtr Widener::WidenOperator(const Expr& expr, const ExprPtr& mask) {
  const Operator op = expr.op;
  const auto& args = expr.args;
  if (IsComparison(op) || IsLazy(expr) || op == Operator::kNot) {
    const ExprPtr test = Test(Share(expr), mask);
    return Unary(Operator::kNegate, Convert(test, expr.type));
  }
  if (args.size() == 1) return Unary(op, Vector(args[0], mask));
  if (IsFloat(expr.type)) {
    const bool scales = op == Operator::kMultiply || op == Operator::kDivide;
    const bool is_left_plain =
        op == Operator::kMultiply && IsPlainFactor(*args[0]);
    const ExprPtr left = Filled(args[0], is_left_plain ? nullptr : mask);
    return Binary(
        op, left,
        Filled(args[1], scales && IsPlainFactor(*args[1]) ? nullptr : mask,
               op == Operator::kDivide ? 1 : 0));
  }
  const bool is_constant = args[1]->kind == Expr::Kind::kInteger;
  if ((op == Operator::kDivide || op == Operator::kRemainder) &&
      !(is_constant && args[1]->integer > 0))
    return nullptr;
  const bool shifts = op == Operator::kShiftLeft || op == Operator::kShiftRight;
  ExprPtr left = Vector(args[0], mask);
  const ExprPtr second = Cast(left->type, args[1]);
  ExprPtr right =
      shifts && !is_constant ? Filled(second, mask) : Vector(second, mask);
  if (op != Operator::kMinimum && op != Operator::kMaximum)
    return Binary(op, left, right);
  const ExprPtr is_less = Less(left, right);
  if (op == Operator::kMaximum) std::swap(left, right);
  return Select(is_less, left, right);
}

ExprPtr Widener::WidenCall(const Expr& call, const ExprPtr& mask) {
  // In the order of x86's rounding modes.
  constexpr std::array kRoundings = {"", "floor", "ceil", "trunc", "rint"};
  const Target& target = kernel_.target;
  const Type type = call.type;
  const auto arg = [&](size_t i) { return Vector(call.args[i], mask); };
  const auto zeroed = [&](size_t i) { return Filled(call.args[i], mask); };
  const auto with_bits = [&](const ExprPtr& value, int64_t kept) {
    const ExprPtr bits = BitsOf(value);
    return Binary(Operator::kBitAnd, bits, Splat(bits->type, kept));
  };
  const int64_t magnitude = MaxOf(SignedOfSize(SizeOf(type)));
  if (IsReinterpretation(call)) return Reinterpret(type, arg(0));
  if (IsExtreme(call)) return WidenExtreme(call, mask);
  if (Calls(call, "fabs"))
    return Reinterpret(type, with_bits(arg(0), magnitude));
  if (Calls(call, "copysign")) {
    const ExprPtr size = with_bits(arg(0), magnitude);
    return Reinterpret(
        type, Binary(Operator::kBitOr, size, with_bits(arg(1), ~magnitude)));
  }
  if (Calls(call, "abs") || Calls(call, "labs")) {
    const ExprPtr value = Hold(arg(0));
    return Select(Less(value, Splat(type, 0)), Unary(Operator::kNegate, value),
                  value);
  }
  if (HasVectorForm(call, kernel_)) return WidenLibraryCall(call, mask);
  // The rest are instructions, which take whole registers.
  const int bytes = lanes_ * SizeOf(type);
  if (!IsFloat(type) || bytes < 16 || bytes > target.vector_bytes)
    return nullptr;
  if (Calls(call, "sqrt")) {
    const ExprPtr value = Hold(zeroed(0));
    ExprPtr root = Hold(Call("SL_ROOTS", type, {value}, lanes_));
    if (target.is_fast) return root;
    // Only a negative number's root is a new NaN. Unlike <, this raises no
    // flag.
    const ExprPtr is_new = Both(IsNan(root), Equal(value, value));
    const Variable*& errors = errors_[{type, lanes_}];
    if (errors == nullptr) {
      errors = program_.AddVariable(
          {.name = "errors", .type = is_new->type, .lanes = lanes_});
    }
    Emit(Assign(errors, Binary(Operator::kBitOr, Read(errors), is_new)));
    return root;
  }
  if (Calls(call, "fma") && target.is_fast && target.HasFma())
    return Call("SL_FMA", type, {zeroed(0), zeroed(1), zeroed(2)}, lanes_);
  for (int mode = 1; mode < std::ssize(kRoundings) && target.vector_bytes > 16;
       ++mode) {
    // Only rint tells of an inexact result.
    if (Calls(call, kRoundings[mode]))
      return Call("SL_ROUND", type,
                  {zeroed(0), Integer(Type::kI32, mode < 4 ? mode + 8 : mode)},
                  lanes_);
  }
  return nullptr;
}

// A function takes exactly the widest vector, so lanes are repeated to fill
// one, or cut into several.
ExprPtr Widener::WidenLibraryCall(const Expr& call, const ExprPtr& mask) {
  const int widest = kernel_.target.vector_bytes / SizeOf(call.type);
  const Type bits = SignedOfSize(SizeOf(call.type));
  std::vector<ExprPtr> whole = call.args;
  for (ExprPtr& arg : whole) arg = Hold(Filled(arg, mask, 1));
  const ExprPtr live = mask ? Convert(mask, bits) : Splat(bits, -1);
  const auto counting = [](int first, int count) {
    std::vector<int> lanes(count);
    std::iota(lanes.begin(), lanes.end(), first);
    return lanes;
  };
  const std::function<ExprPtr(int, int)> part = [&](int first, int count) {
    if (count > widest) {
      const ExprPtr low = part(first, count / 2);
      return Shuffle(low, part(first + (count / 2), count / 2),
                     counting(0, count));
    }
    std::vector<ExprPtr> vectors = whole;
    for (ExprPtr& vector : vectors) vector = LanesOf(vector, first, widest);
    std::vector<int> own = counting(first, count);
    own.resize(widest, lanes_);
    const ExprPtr wanted =
        lanes_ == widest ? live : Shuffle(live, Splat(bits, 0), own);
    return LanesOf(Hold(CallVectorForm(call, vectors, wanted, kernel_)), 0,
                   count);
  };
  return part(0, lanes_);
}

// Libraries differ only over NaNs and over zeros of both signs. For those the
// lanes ask libm, except that its answer for a constant zero is known.
ExprPtr Widener::WidenExtreme(const Expr& call, const ExprPtr& mask) {
  const auto [first, second, is_swapped] = OperandsOfExtreme(call);
  const bool is_clip = IsConstant(second);
  const ExprPtr a = Hold(Filled(first, mask));
  const ExprPtr b = Hold(Filled(second, mask));
  const ExprPtr is_tie =
      Binary(Operator::kEqual, BitsOf(a), BitsOf(Unary(Operator::kNegate, b)));
  ExprPtr odd = Binary(Operator::kBitOr, IsNan(a), IsNan(b));
  odd = Hold(is_clip ? odd : Binary(Operator::kBitOr, odd, is_tie), "mask");

  // The compiler may move a comparison ahead of its test.
  const ExprPtr zero = Splat(call.type, 0);
  const Operator beats =
      Calls(call, "fmax") ? Operator::kGreater : Operator::kLess;
  ExprPtr usual =
      Select(Binary(beats, Select(odd, zero, a), Select(odd, zero, b)), a, b);
  if (is_clip) {
    kernel_.needs.extremes.insert(call.function->name);
    const ExprPtr tie =
        Call("sl_tie_" + call.function->name, call.type,
             {Uniform(second, mask), Integer(Type::kI32, is_swapped ? 1 : 0)});
    usual = Select(Both(is_tie, Binary(Operator::kEqual, b, zero)),
                   Broadcast(tie, lanes_), usual);
  }
  const Variable* result = program_.AddVariable(
      {.name = "extreme", .type = call.type, .lanes = lanes_});
  Stmts by_lane = Nested([&, bound = second, swaps = is_swapped] {
    const Variable* firsts = Spill(a);
    const Variable* seconds = is_clip ? nullptr : Spill(b);
    Emit(Assign(result, ByLane(call.type, mask, [&](const ExprPtr& lane) {
                  std::vector args = {Element(firsts, lane),
                                      is_clip ? bound : Element(seconds, lane)};
                  if (swaps) std::swap(args[0], args[1]);
                  return WithArgs(call, std::move(args));
                })));
  });
  Emit(If(Call("SL_RARELY", Type::kI32, {AnyLane(odd)}), std::move(by_lane),
          {Assign(result, usual)}));
  return Read(result);
}

ExprPtr Widener::Condense(const ExprPtr& term) {
  if (IsFloat(term->type) || lanes_ < 8) return nullptr;
  const auto narrow = [&](const ExprPtr& value, Type type) {
    return Vector(Cast(type, value), nullptr);
  };
  if (Calls(*term, "abs") && term->args[0]->op == Operator::kSubtract &&
      lanes_ >= 16 && !kernel_.target.IsNeon()) {
    const auto& sides = term->args[0]->args;
    if (Fits(sides[0], Type::kU8) && Fits(sides[1], Type::kU8)) {
      return Call("SL_BYTE_DISTANCES", Type::kI32,
                  {narrow(sides[0], Type::kU8), narrow(sides[1], Type::kU8)},
                  lanes_ / 4);
    }
  }
  const bool is_product = term->op == Operator::kMultiply;
  const ExprPtr a = is_product ? term->args[0] : term;
  const ExprPtr b = is_product ? term->args[1] : Integer(Type::kI32, 1);
  if (!Fits(a, Type::kI16) || !Fits(b, Type::kI16)) return nullptr;
  return Call("SL_PAIR_PRODUCTS", Type::kI32,
              {narrow(a, Type::kI16), narrow(b, Type::kI16)}, lanes_ / 2);
}

// The operands are still computed in vectors.
ExprPtr Widener::OperateByLane(const Expr& expr, const ExprPtr& mask) {
  AddScalarWork((expr.function != nullptr ? expr.function->cost : 4) + 2);
  std::vector<const Variable*> operands;
  operands.reserve(expr.args.size());
  for (const ExprPtr& arg : expr.args)
    operands.push_back(Varies(arg) ? Spill(Vector(arg, mask)) : nullptr);
  return ByLane(expr.type, mask, [&](const ExprPtr& lane) {
    std::vector<ExprPtr> args = expr.args;
    for (size_t i = 0; i < args.size(); ++i) {
      if (operands[i] != nullptr)
        args[i] = Cast(args[i]->type, Element(operands[i], lane));
    }
    return WithArgs(expr, std::move(args));
  });
}

}  // namespace sluice::analyzer
