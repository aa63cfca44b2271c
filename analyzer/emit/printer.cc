#include "analyzer/emit/printer.h"

#include <stdexcept>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/build.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;
using Kind = Stmt::Kind;

}  // namespace

void Printer::Declare(StmtSpan stmts, const VariableSet& defined) {
  VariableSet variables = Mentioned(stmts);
  Visit(stmts, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kFor) variables.erase(stmt.variable);
  });
  Visit(stmts, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kAssign) variables.insert(stmt.variable);
  });
  for (const Variable* variable : variables) {
    if (variable->storage != Storage::kRegister || defined.contains(variable))
      continue;
    out_.Line(TypeName(variable->type, variable->lanes), " ", CName(variable),
              variable->lanes > 1 ? " = {0};" : " = 0;");
  }
}

void Printer::Write(StmtSpan stmts) {
  for (const Stmt& stmt : stmts) WriteStmt(stmt);
}

std::string Printer::Text(const ExprPtr& expr) const {
  return CExpr(expr, [this](const Expr& part) { return Spell(part); });
}

std::string Printer::List(const std::vector<ExprPtr>& exprs) const {
  return absl::StrJoin(exprs, ", ", [&](std::string* to, const ExprPtr& expr) {
    to->append(Text(expr));
  });
}

std::optional<std::string> Printer::Spell(const Expr& expr) const {
  if (expr.kind != Expr::Kind::kLoad) return std::nullopt;
  const Expr& address = *expr.args[0];
  if (address.kind == Expr::Kind::kElement &&
      address.variable->type == expr.type &&
      address.variable->lanes == expr.lanes)
    return StrCat(CName(address.variable), "[", Text(address.args[0]), "]");
  return StrCat("(*(", SpaceOf(address), TypeName(expr.type, expr.lanes), " *)",
                Text(expr.args[0]), ")");
}

std::string Printer::TypeName(Type type, int lanes) const {
  if (lanes > 1) throw std::logic_error("no printer for a vector type");
  return CType(type);
}

void Printer::WriteDeclaration(const Stmt& stmt) {
  const Variable& variable = *stmt.variable;
  if (stmt.size) {
    return out_.Line("char ", CName(&variable), "[", Text(stmt.size),
                     "] __attribute__((aligned(64)));");
  }
  if (variable.length == 0) return;
  out_.Line(variable.role == Variable::Role::kShared ? "SL_LOCAL " : "",
            TypeName(variable.type, variable.lanes), " ", CName(&variable), "[",
            variable.length, "]",
            variable.role == Variable::Role::kPlain ? " SL_ALIGNED" : "",
            stmt.value ? " = {0};" : ";");
}

void Printer::OpenLoop(const Stmt& loop) {
  if (loop.loop_kind > LoopKind::kUnrolled)
    throw std::logic_error("no printer for a loop that was not lowered");
  const std::string counter = CName(loop.variable);
  std::string start = Text(BeginOf(loop));
  std::string end = Text(EndOf(loop));
  // The body's stores could seem to change what a longer bound reads.
  if (!EndOf(loop)->args.empty()) {
    absl::StrAppend(&start, ", ", counter, "_end = ", end);
    end = counter + "_end";
  }
  out_.Open(
      loop.loop_kind == LoopKind::kRolled     ? "SL_ROLLED "
      : loop.loop_kind == LoopKind::kUnrolled ? "SL_UNROLLED "
                                              : "",
      "for (long ", counter, " = ", start, "; ", counter, " < ", end, "; ",
      loop.step ? StrCat(counter, " += ", Text(loop.step)) : "++" + counter,
      ")");
}

void Printer::WriteStmt(const Stmt& stmt) {
  switch (stmt.kind) {
    case Kind::kAssign:
      return out_.Line(CName(stmt.variable), " = ", Text(stmt.value), ";");
    case Kind::kStore:
      return out_.Line(
          Text(VectorLoad(stmt.value->type, stmt.address, stmt.value->lanes)),
          " = ", Text(stmt.value), ";");
    case Kind::kCopy:
    case Kind::kFill:
      return out_.Line(
          stmt.kind == Kind::kCopy ? "__builtin_memmove(" : "__builtin_memset(",
          List({stmt.address, stmt.value, stmt.size}), ");");
    case Kind::kDeclare:
      return WriteDeclaration(stmt);
    case Kind::kIf:
      out_.Open("if (", Text(stmt.value), ")");
      Write(stmt.body);
      if (!stmt.other.empty()) out_.Else();
      Write(stmt.other);
      return out_.Close();
    case Kind::kLoop:
      out_.Open("for (;;)");
      if (!stmt.tests_first) Write(stmt.body);
      Write(stmt.head);
      out_.Line("if (!", Text(stmt.value), ") break;");
      if (stmt.tests_first) Write(stmt.body);
      return out_.Close();
    case Kind::kFor:
      OpenLoop(stmt);
      Write(stmt.head);
      Write(stmt.body);
      return out_.Close();
    case Kind::kCall:
      return out_.Line(stmt.name, "(", List(stmt.args), ");");
    case Kind::kBreak:
      return out_.Line("break;");
    default:
      throw std::logic_error(StrCat("no printer for a statement of the kind ",
                                    static_cast<int>(stmt.kind)));
  }
}

std::string VectorPrinter::TypeName(Type type, int lanes) const {
  return lanes == 1 ? CType(type) : StrCat("sl_", TypeTag(type), "x", lanes);
}

std::optional<std::string> VectorPrinter::Spell(const Expr& expr) const {
  if (expr.kind == Expr::Kind::kAllocate && !expr.args.empty())
    return StrCat("sluice_scratch(", Text(expr.args[0]), ")");
  if (expr.lanes == 1 || expr.kind == Expr::Kind::kLoad)
    return Printer::Spell(expr);
  const std::string type = TypeName(expr.type, expr.lanes);
  const auto call = [&](const std::string& name) {
    return StrCat(name, "(", type, ", ", expr.lanes, ", ", List(expr.args),
                  ")");
  };
  switch (expr.kind) {
    case Expr::Kind::kVariable:
      return CName(expr.variable);
    case Expr::Kind::kUnary:
      return StrCat("(", COperator(expr.op), List(expr.args), ")");
    case Expr::Kind::kBinary:
      return StrCat(IsComparison(expr.op) ? StrCat("(", type, ")") : "", "(",
                    Text(expr.args[0]), " ", COperator(expr.op), " ",
                    Text(expr.args[1]), ")");
    case Expr::Kind::kCast:
      return StrCat("__builtin_convertvector(", List(expr.args), ", ", type,
                    ")");
    case Expr::Kind::kSelect:
      return StrCat("SL_BLEND(", type, ", ",
                    TypeName(expr.args[0]->type, expr.lanes), ", ",
                    List(expr.args), ")");
    case Expr::Kind::kMath:
      if (!IsReinterpretation(expr)) return std::nullopt;
      return StrCat("((", type, ")", List(expr.args), ")");
    case Expr::Kind::kCall:
      return call(expr.name);
    case Expr::Kind::kBroadcast:
      return call("SL_SPLAT");
    case Expr::Kind::kRamp:
      return call("SL_RAMP");
    case Expr::Kind::kBuild:
      return StrCat("((", type, "){", List(expr.args), "})");
    case Expr::Kind::kShuffle:
      return StrCat("(", type, ")SL_SHUFFLE(", List(expr.args), ")");
    default:
      return std::nullopt;
  }
}

std::optional<std::string> DevicePrinter::Spell(const Expr& expr) const {
  if (expr.kind == Expr::Kind::kMath)
    throw std::logic_error("no printer for " + expr.function->name);
  if (expr.kind == Expr::Kind::kInteger && expr.type == Type::kPointer)
    return "0";
  // OpenCL takes no floating-point number as a test.
  if (expr.kind == Expr::Kind::kSelect && IsFloat(expr.args[0]->type)) {
    return Text(Select(
        Binary(Operator::kNotEqual, expr.args[0], Zero(expr.args[0]->type)),
        expr.args[1], expr.args[2]));
  }
  return Printer::Spell(expr);
}

// An address starts from a parameter, or from one of the kernel's own arrays.
const char* DevicePrinter::SpaceOf(const Expr& address) const {
  if (address.variable == nullptr) return SpaceOf(*address.args.at(0));
  return address.kind == Expr::Kind::kVariable ? "SL_GLOBAL " : "";
}

}  // namespace sluice::analyzer
