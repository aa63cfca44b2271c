#include "analyzer/codegen/tile_shape.h"

#include <algorithm>

#include "analyzer/ir/library.h"
#include "analyzer/schedule/cost.h"
#include "analyzer/schedule/inexact.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

int IndexOf(const Expr& load, const std::vector<const Expr*>& loads) {
  const auto found = std::ranges::find_if(loads, [&](const Expr* other) {
    return other->type == load.type &&
           KeyOf(other->args[0]) == KeyOf(load.args[0]);
  });
  return found == loads.end() ? -1 : static_cast<int>(found - loads.begin());
}

Type MaskType(Type type) {
  if (!IsFloat(type)) return type;
  return type == Type::kF32 ? Type::kI32 : Type::kI64;
}

// The next type on the way to `to` that is at most twice, and at least half, as
// wide. GCC 12 makes any longer conversion one lane at a time.
Type StepTowards(Type from, Type to) {
  const int size = SizeOf(from);
  if (IsFloat(from)) return !IsFloat(to) && SizeOf(to) < 4 ? Type::kI32 : to;
  if (IsFloat(to) ? size < 4 : SizeOf(to) > 2 * size)
    return size == 1 ? Type::kI16 : Type::kI32;
  if (!IsFloat(to) && 2 * SizeOf(to) < size)
    return size == 8 ? Type::kI32 : Type::kI16;
  return to;
}

}  // namespace

TileShape::TileShape(const Tiling& tiling, Size size,
                     const KernelWriter& kernel)
    : tiling(tiling),
      kernel(kernel),
      size(size),
      packs(tiling.rows != nullptr),
      vector_bytes(kernel.target().vector_bytes /
                   (size == Size::kHalf ? 2 : 1)),
      width(vector_bytes / tiling.element_size) {
  const auto has = [&](LaneAccess kind) {
    return std::ranges::any_of(tiling.loads,
                               [&](auto& load) { return load.second == kind; });
  };
  if (size == Size::kLarge) {
    vectors = 4;
    rows = 6;
  } else if (packs) {
    const int registers = kernel.target().vector_registers >= 32 ? 16 : 12;
    vectors = 2 * tiling.accumulators <= registers ? 2 : 1;
    rows = std::max(1, registers / (vectors * tiling.accumulators));
  } else if (!has(LaneAccess::kTransposed) && tiling.accumulators <= 2) {
    vectors = 4;
    overlaps = has(LaneAccess::kContiguous);
  }
}

std::string TileShape::VectorType(Type type) const {
  return StrCat("sl_", TypeTag(type), "x", width);
}

std::string TileShape::Convert(std::string vector, Type from, Type to) const {
  do {
    from = StepTowards(from, to);
    vector =
        StrCat("__builtin_convertvector(", vector, ", ", VectorType(from), ")");
  } while (from != to);
  return vector;
}

std::vector<const Expr*> TileShape::LoadsOf(const Stmt& loop) const {
  std::vector<const Expr*> loads;
  for (const Stmt& stmt : loop.body) {
    if (stmt.kind != Stmt::Kind::kAssign) continue;
    Visit(stmt.value, [&](const Expr& part) {
      if (tiling.loads.contains(part.access) && IndexOf(part, loads) < 0)
        loads.push_back(&part);
    });
  }
  return loads;
}

std::string TileShape::LoadName(const Stmt& loop, size_t index, int vector) {
  return StrCat("load", loop.loop, "_", index, "_", vector);
}

std::string TileShape::Register(const Variable* variable, int row, int vector) {
  return StrCat(CName(variable), "_", row, "_", vector);
}

Speller TileShape::At(const std::string& lane, const std::string& row,
                      const Stmt* loop, const std::string& step) const {
  return [=, this](const Expr& part) -> std::optional<std::string> {
    if (part.variable == nullptr) return std::nullopt;
    if (part.variable == tiling.lanes->variable)
      return StrCat("(lane + ", lane, ")");
    if (packs && part.variable == tiling.rows->variable)
      return StrCat("(row + ", row, ")");
    if (loop != nullptr && part.variable == loop->variable) return step;
    return std::nullopt;
  };
}

std::string TileShape::Vector(const ExprPtr& expr, const Stmt& loop,
                              const std::string& now, int row,
                              int vector) const {
  const auto is_vector = [&](const ExprPtr& whole) {
    return Any(whole, [&](const Expr& part) {
      return part.variable != nullptr && tiling.vectors.contains(part.variable);
    });
  };
  const auto scalar = [&](const ExprPtr& part) {
    return kernel.Text(part, At("0", StrCat("row", row), &loop, now));
  };
  const std::string type = VectorType(expr->type);
  if (!is_vector(expr))
    return StrCat("SL_SPLAT(", type, ", ", width, ", ", scalar(expr), ")");
  const auto of = [&](const ExprPtr& part) {
    return Vector(part, loop, now, row, vector);
  };
  const auto arg = [&](size_t i) { return of(expr->args[i]); };
  // All ones where the test holds.
  const auto mask = [&](const ExprPtr& test, Type as) {
    return StrCat("__builtin_convertvector(",
                  IsComparison(test->op)
                      ? StrCat(of(test->args[0]), " ", COperator(test->op), " ",
                               of(test->args[1]))
                      : of(test) + " != 0",
                  ", ", VectorType(as), ")");
  };
  const std::string bits = VectorType(MaskType(expr->type));
  switch (expr->kind) {
    case Expr::Kind::kVariable:
      return Register(expr->variable, row, vector);
    case Expr::Kind::kLoad:
      return LoadName(loop, IndexOf(*expr, LoadsOf(loop)), vector);
    case Expr::Kind::kCast: {
      const Expr& from = *expr->args[0];
      const auto load = tiling.loads.find(from.access);
      if (packs || IsFloat(from.type) || load == tiling.loads.end() ||
          load->second != LaneAccess::kTransposed)
        return Convert(arg(0), from.type, expr->type);
      // Few machines can convert from unsigned words.
      const std::string word = arg(0) + "_word";
      return SizeOf(from.type) < 4
                 ? Convert(StrCat("(", VectorType(Type::kI32), ")", word),
                           Type::kI32, expr->type)
                 : Convert(word, from.type, expr->type);
    }
    case Expr::Kind::kUnary:
      return StrCat("(", COperator(expr->op), arg(0), ")");
    case Expr::Kind::kSelect:
      // To GCC, a result of arithmetic lacks the vector type's attributes.
      if (!is_vector(expr->args[0])) {
        return StrCat("(", scalar(expr->args[0]), " ? (", type, ")", arg(1),
                      " : (", type, ")", arg(2), ")");
      }
      return StrCat("SL_BLEND(", type, ", ", bits, ", ",
                    mask(expr->args[0], MaskType(expr->type)), ", ", arg(1),
                    ", ", arg(2), ")");
    case Expr::Kind::kMath:
      if (IsFused(*expr)) {
        return kernel.target().HasFma()
                   ? StrCat(type, "_fma(", arg(0), ", ", arg(1), ", ", arg(2),
                            ")")
                   : StrCat("(", arg(0), " * ", arg(1), " + ", arg(2), ")");
      }
      if (IsReinterpretation(*expr))
        return StrCat("((", type, ")", arg(0), ")");
      if (IsRoot(*expr)) {
        return StrCat("SL_ROOTS(__builtin_", expr->function->name, ", ", type,
                      ", ", width, ", ", arg(0), ")");
      }
      if (IsExtreme(*expr)) {
        const std::string& name = expr->function->name;
        const size_t last = IsConstant(expr->args[0]) ? 0 : 1;
        const std::string each = IsConstant(expr->args[last])
                                     ? StrCat("sl_clip_", name, "(sl_p, ",
                                              scalar(expr->args[last]), ")")
                                     : StrCat("sl_pair_", name, "(sl_p, sl_q)");
        return StrCat("SL_EXTREMES(", each,
                      name.starts_with("fmax") ? ", >, " : ", <, ", type, ", ",
                      bits, ", ", width, ", ", arg(1 - last), ", ", arg(last),
                      ")");
      }
      return StrCat(
          "(", type, ")((", bits, ")", arg(0), " & ",
          CExpr(Integer(MaskType(expr->type), MaxOf(MaskType(expr->type)))),
          ")");
    default:
      if (expr->op == Operator::kShiftLeft || expr->op == Operator::kShiftRight)
        return StrCat("(", arg(0), " ", COperator(expr->op), " ",
                      expr->args[1]->integer, ")");
      if (IsComparison(expr->op))
        return StrCat("(-", mask(expr, expr->type), ")");
      return StrCat("(", arg(0), " ", COperator(expr->op), " ", arg(1), ")");
  }
}

}  // namespace sluice::analyzer
