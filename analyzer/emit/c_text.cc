#include "analyzer/emit/c_text.h"

#include <array>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

std::string IntegerText(const Expr& expr) {
  const int64_t value = expr.integer;
  if (expr.type == Type::kI32 && value >= 0) return absl::StrCat(value);
  if (expr.type == Type::kI64 && value >= 0) return absl::StrCat(value, "L");
  if (value == MinOf(Type::kI64)) {
    return absl::StrCat("((", CType(expr.type), ")(1UL << 63))");
  }
  return absl::StrCat("((", CType(expr.type), ")", value, "L)");
}

std::string RealText(const Expr& expr) {
  const char* suffix = expr.type == Type::kF32 ? "f" : "";
  const char* sign = std::signbit(expr.real) ? "-" : "";
  if (std::isnan(expr.real))
    return absl::StrCat("__builtin_nan", suffix, "(\"\")");
  if (std::isinf(expr.real)) {
    return absl::StrCat("(", sign, "__builtin_inf", suffix, "())");
  }
  return absl::StrFormat("(%a%s)", expr.real, suffix);
}

}  // namespace

const char* CType(Type type) {
  constexpr std::array kNames = {"signed char",    "unsigned char", "short",
                                 "unsigned short", "int",           "unsigned",
                                 "long",           "unsigned long", "float",
                                 "double",         "char *"};
  return kNames.at(static_cast<size_t>(type));
}

const char* TypeTag(Type type) {
  constexpr std::array kTags = {"i8",  "u8",  "i16", "u16", "i32", "u32",
                                "i64", "u64", "f32", "f64", "ptr"};
  return kTags.at(static_cast<size_t>(type));
}

std::string CName(const Variable* variable) {
  constexpr size_t kLongest = 24;
  std::string name;
  for (const char c : variable->name.substr(0, kLongest)) {
    if (absl::ascii_isalpha(c) || (absl::ascii_isdigit(c) && !name.empty())) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.empty()) name = "t";
  return absl::StrCat(name, name.back() == '_' ? "" : "_", "v", variable->id);
}

std::string CString(const std::string& text) {
  // Question marks could start a trigraph.
  return "\"" + absl::StrReplaceAll(absl::CEscape(text), {{"?", "\\?"}}) + "\"";
}

const char* COperator(Operator op) {
  constexpr std::array kTexts = {
      "",  "+",  "-", "*",  "/",  "%",  "<<", ">>", "&", "|", "^",
      "<", "<=", ">", ">=", "==", "!=", "&&", "||", "-", "~", "!"};
  return kTexts.at(static_cast<size_t>(op));
}

std::string CFunction(const MathFunction& function) {
  return (function.is_approximate ? "sl_libm_" : "__builtin_") + function.name;
}

std::string CExpr(const ExprPtr& expr, const Speller& spell) {
  if (spell) {
    if (auto text = spell(*expr)) return *text;
  }
  const auto unknown = [&] {
    return std::logic_error("no printer for the expression " + KeyOf(expr));
  };
  if (expr->lanes > 1) throw unknown();
  std::vector<std::string> args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : expr->args) args.push_back(CExpr(arg, spell));
  switch (expr->kind) {
    case Expr::Kind::kInteger:
      return IntegerText(*expr);
    case Expr::Kind::kReal:
      return RealText(*expr);
    case Expr::Kind::kVariable:
    case Expr::Kind::kAddress:
      return CName(expr->variable);
    case Expr::Kind::kField:
      return absl::StrCat("(", args[0], " + ", expr->integer, ")");
    case Expr::Kind::kLoad:
      return absl::StrCat("(*(", CType(expr->type), " *)", args[0], ")");
    case Expr::Kind::kUnary:
      return absl::StrCat("(", COperator(expr->op), args[0], ")");
    case Expr::Kind::kBinary:
      if (expr->op == Operator::kMinimum || expr->op == Operator::kMaximum) {
        return absl::StrCat(
            expr->op == Operator::kMinimum ? "sl_min(" : "sl_max(", args[0],
            ", ", args[1], ")");
      }
      return absl::StrCat("(", args[0], " ", COperator(expr->op), " ", args[1],
                          ")");
    case Expr::Kind::kCast:
      return absl::StrCat("((", CType(expr->type), ")", args[0], ")");
    case Expr::Kind::kSelect:
      return absl::StrCat("(", args[0], " ? ", args[1], " : ", args[2], ")");
    case Expr::Kind::kMath:
      return absl::StrCat(CFunction(*expr->function), "(",
                          absl::StrJoin(args, ", "), ")");
    case Expr::Kind::kElement:
      return absl::StrCat("(&", CName(expr->variable), "[", args[0], "])");
    case Expr::Kind::kInput:
      return expr->name;
    case Expr::Kind::kCall:
      return absl::StrCat(expr->name, "(", absl::StrJoin(args, ", "), ")");
    default:
      throw unknown();
  }
}

std::optional<std::string> SpellSafeDivision(const Expr& expr,
                                             const Speller& spell) {
  if ((expr.op != Operator::kDivide && expr.op != Operator::kRemainder) ||
      IsFloat(expr.type) ||
      (expr.args[1]->kind == Expr::Kind::kInteger &&
       expr.args[1]->integer > 0)) {
    return std::nullopt;
  }
  const std::string a = CExpr(expr.args[0], spell);
  const std::string b = CExpr(expr.args[1], spell);
  const std::string type = CType(expr.type);
  const std::string by_minus_one =
      IsSigned(expr.type)
          ? absl::StrCat(b, " == -1 ? ",
                         expr.op == Operator::kDivide
                             ? absl::StrCat("(", type, ")(0UL - ", a, ")")
                             : "0",
                         " : ")
          : "";
  return absl::StrCat("(", b, " == 0 ? 0 : ", by_minus_one, a, " ",
                      COperator(expr.op), " ", b, ")");
}

}  // namespace sluice::analyzer
