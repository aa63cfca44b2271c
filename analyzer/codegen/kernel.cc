#include "analyzer/codegen/kernel.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/codegen/tile.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Whether the compiler might fold the call away, as it does pow(x, 2).
bool MayFold(const Expr& call) {
  return !Any(call.args.back(), [](const Expr& part) {
    return part.variable != nullptr || part.kind == Expr::Kind::kLoad;
  });
}

ExprPtr Identity(Operator op, Type type) {
  if (IsFloat(type))
    return Real(type, op == Operator::kLess ? HUGE_VAL : -HUGE_VAL);
  if (op == Operator::kGreater) return Integer(type, MinOf(type));
  if (op == Operator::kLess && IsSigned(type))
    return Integer(type, MaxOf(type));
  if (op == Operator::kLess || op == Operator::kBitAnd)
    return Integer(type, -1);
  return Integer(type, op == Operator::kMultiply ? 1 : 0);
}

// Adds the outermost loads that evaluating `expr` is sure to make, and that
// give the same whatever values the variables `changing` have.
void FindFixedLoads(const Region& region, const ExprPtr& expr,
                    const VariableSet& changing,
                    std::map<std::string, ExprPtr>& loads) {
  if (expr->access >= 0 && !Any(expr, [&](const Expr& part) {
        return (part.variable != nullptr && changing.contains(part.variable)) ||
               (part.access >= 0 && !region.accesses[part.access].is_steady);
      })) {
    loads.emplace(KeyOf(expr), expr);
    return;
  }
  const bool is_lazy = expr->kind == Expr::Kind::kSelect ||
                       expr->op == Operator::kAnd || expr->op == Operator::kOr;
  for (const ExprPtr& arg : expr->args) {
    FindFixedLoads(region, arg, changing, loads);
    if (is_lazy) break;
  }
}

}  // namespace

KernelWriter::KernelWriter(const Plan& plan, const Op& op, const Target& target,
                           Program& program, CodeWriter& out)
    : plan_(plan),
      op_(op),
      target_(target),
      out_(out),
      tiler_(plan.analysis->dependences, program) {}

void KernelWriter::Write(const std::string& name,
                         const std::string& args_name) {
  out_.Open("static void ", name,
            "(const void *raw, const long *lo, const long *hi)");
  out_.Line("const struct ", args_name, " *args = raw;");
  for (const Variable* parameter : Exposed(Only(op_.nest))) {
    if (plan_.state.contains(parameter)) continue;
    out_.Line(CType(parameter->type), " const ", CName(parameter), " = args->",
              CName(parameter), ";");
  }
  if (!plan_.slices.empty())
    out_.Line("const long first = args->first, end = first + args->count;");
  for (size_t d = 0; d < op_.dimensions.size(); ++d) {
    const char* from = IsInStrips(op_.dimensions[d].loop) ? "first + " : "";
    out_.Line("const long lo", d, " = ", from, "lo[", d, "], hi", d, " = ",
              from, "hi[", d, "];");
  }
  // Kernels are compiled as if math calls had no effects. These do have some.
  std::set<std::string> ordered;
  VisitExprs(Only(op_.nest), [&](const Expr& expr) {
    if (plan_.orders_errno && expr.function != nullptr &&
        expr.function->errors != 0 &&
        ordered.insert(expr.function->name).second) {
      const std::string& function = expr.function->name;
      out_.Line("extern ", CType(expr.type), " sl_", function, "(",
                absl::StrJoin(expr.args, ", ",
                              [](std::string* to, const ExprPtr& arg) {
                                to->append(CType(arg->type));
                              }),
                ") __asm__(\"", function, "\");");
    }
  });
  out_.Line("int sl_domain = 0;");
  VariableSet variables = Assigned(Only(op_.nest));
  variables.merge(StateOf(op_, plan_));
  Declare(variables);
  LoadState();
  WriteStmt(op_.nest, plan_.is_literal ? Freedom::kNone : Freedom::kPackedTiles,
            nullptr);
  StoreState();
  out_.Line("if (sl_domain) *__errno_location() = SL_EDOM;");
  out_.Close();
}

// A task of a split op reduces its own terms, and then adds them to the cell.
void KernelWriter::LoadState() {
  for (const Variable* variable : StateOf(op_, plan_)) {
    const std::string name = CName(variable);
    out_.Line(
        name, " = ",
        op_.dimensions.empty()
            ? absl::StrCat("args->", name, "->value.", TypeTag(variable->type))
            : CExpr(Identity(plan_.reductions.at(variable), variable->type)),
        ";");
  }
}

void KernelWriter::StoreState() {
  for (const Variable* variable : StateOf(op_, plan_)) {
    const std::string name = CName(variable);
    const char* tag = TypeTag(variable->type);
    if (op_.dimensions.empty()) {
      out_.Line("args->", name, "->value.", tag, " = ", name, ";");
      continue;
    }
    const Operator op = plan_.reductions.at(variable);
    out_.Line(IsComparison(op) ? "SL_KEEP_EXTREME" : "SL_COMBINE", "(args->",
              name, ", ", tag, ", ", COperator(op), ", ", name, ");");
  }
}

bool KernelWriter::IsInStrips(int loop) const {
  return !plan_.slices.empty() && loop == region().body.back().loop;
}

void KernelWriter::Declare(const VariableSet& variables) {
  for (const Variable* variable : variables) {
    if (variable->storage == Storage::kRegister &&
        region().SymbolOf(variable) < 0) {
      out_.Line(CType(variable->type), " ", CName(variable), ";");
    }
  }
}

std::string KernelWriter::Text(const ExprPtr& expr,
                               const Speller& spell) const {
  return CExpr(expr, [&](const Expr& part) -> std::optional<std::string> {
    if (part.function == nullptr) return spell ? spell(part) : std::nullopt;
    const std::string& name = part.function->name;
    const std::string args = absl::StrJoin(
        part.args, ", ", [&](std::string* to, const ExprPtr& arg) {
          to->append(Text(arg, spell));
        });
    if (plan_.orders_errno && part.function->errors != 0 && !MayFold(part)) {
      return absl::StrCat("sl_", name, "(", args, ")");
    }
    if (name.starts_with("sqrt")) {
      return absl::StrCat("SL_SQRT(__builtin_", name, ", ", args, ")");
    }
    return absl::StrCat("__builtin_", name, "(", args, ")");
  });
}

std::string KernelWriter::Begin(const Stmt& loop) const {
  const auto split =
      std::ranges::find(op_.dimensions, loop.loop, &Op::Dimension::loop);
  if (split != op_.dimensions.end())
    return absl::StrCat("lo", split - op_.dimensions.begin());
  return IsInStrips(loop.loop) ? "first" : "0";
}

std::string KernelWriter::End(const Stmt& loop, const Speller& spell) const {
  const auto split =
      std::ranges::find(op_.dimensions, loop.loop, &Op::Dimension::loop);
  if (split != op_.dimensions.end())
    return absl::StrCat("hi", split - op_.dimensions.begin());
  return IsInStrips(loop.loop) ? "end" : Text(loop.value, spell);
}

void KernelWriter::OpenLoop(const Stmt& loop, const Speller& spell) {
  const std::string counter = CName(loop.variable);
  out_.Open("for (long ", counter, " = ", Begin(loop), "; ", counter, " < ",
            End(loop, spell), "; ++", counter, ")");
}

void KernelWriter::WritePlain(StmtSpan stmts, const Speller& spell) {
  WriteStmts(stmts, Freedom::kNone, spell);
}

void KernelWriter::WriteStmts(StmtSpan stmts, Freedom freedom,
                              const Speller& spell) {
  for (const Stmt& stmt : stmts) WriteStmt(stmt, freedom, spell);
}

void KernelWriter::WriteStmt(const Stmt& stmt, Freedom freedom,
                             const Speller& spell) {
  const auto text = [&](const ExprPtr& expr) { return Text(expr, spell); };
  switch (stmt.kind) {
    case Kind::kAssign:
      return out_.Line(text(Read(stmt.variable)), " = ", text(stmt.value), ";");
    case Kind::kStore:
      return out_.Line("*(", CType(stmt.value->type), " *)", text(stmt.address),
                       " = ", text(stmt.value), ";");
    case Kind::kCopy:
    case Kind::kFill:
      return out_.Line(
          stmt.kind == Kind::kCopy ? "__builtin_memmove(" : "__builtin_memset(",
          text(stmt.address), ", ", text(stmt.value), ", ", text(stmt.size),
          ");");
    case Kind::kDeclare:
      if (!stmt.size) return;
      return out_.Line("char ", CName(stmt.variable), "[", text(stmt.size),
                       "] __attribute__((aligned(SL_BYTES)));");
    case Kind::kIf:
      out_.Open("if (", text(stmt.value), ")");
      WriteStmts(stmt.body, freedom, spell);
      if (!stmt.other.empty()) out_.Else();
      WriteStmts(stmt.other, freedom, spell);
      return out_.Close();
    case Kind::kLoop:
      out_.Open("for (;;)");
      if (!stmt.tests_first) WriteStmts(stmt.body, freedom, spell);
      WriteStmts(stmt.head, freedom, spell);
      out_.Line("if (!", text(stmt.value), ") break;");
      if (stmt.tests_first) WriteStmts(stmt.body, freedom, spell);
      return out_.Close();
    case Kind::kFor:
      return WriteFor(stmt, freedom, spell);
    default:
      return out_.Line("break;");
  }
}

void KernelWriter::WriteFor(const Stmt& loop, Freedom freedom,
                            const Speller& spell) {
  const std::vector<int>& outer = region().loops[loop.loop].outer;
  const std::optional<Tiling> tiling =
      freedom == Freedom::kNone
          ? std::nullopt
          : tiler_.Choose(loop, outer, freedom == Freedom::kPackedTiles);
  if (tiling) {
    // Sizes that do not suit the tiles get the next best code.
    const bool packs = tiling->rows != nullptr;
    WriteTiles(*tiling, *this, [&] {
      WriteFor(loop, packs ? Freedom::kTiles : Freedom::kNone, spell);
    });
    return;
  }
  if (Find(loop.body, IsLoop) == nullptr) return WriteInnermost(loop, spell);
  OpenLoop(loop, spell);
  WriteStmts(loop.body, freedom, spell);
  out_.Close();
}

// The compiler cannot know that the loop's stores leave row pointers and other
// steady values alone, so these are read once, ahead of it.
void KernelWriter::WriteInnermost(const Stmt& loop, const Speller& spell) {
  const Loop& info = region().loops[loop.loop];
  const VariableSet changing = Assigned(Only(loop));
  std::map<std::string, ExprPtr> loads;
  FindFixedLoads(region(), loop.value, changing, loads);
  for (const Stmt& stmt : info.breaks ? StmtSpan() : loop.body) {
    for (const ExprPtr& operand : Operands(stmt))
      FindFixedLoads(region(), operand, changing, loads);
  }
  if (!loads.empty())
    out_.Open("if (", Begin(loop), " < ", End(loop, spell), ")");
  for (const auto& [key, load] : loads) {
    out_.Line(CType(load->type), " const fixed", load->access, " = ",
              Text(load, spell), ";");
  }
  const Speller inside = [&](const Expr& part) -> std::optional<std::string> {
    if (part.access >= 0) {
      const auto found = loads.find(KeyOf(std::make_shared<Expr>(part)));
      if (found != loads.end())
        return absl::StrCat("fixed", found->second->access);
    }
    return spell ? spell(part) : std::nullopt;
  };
  if (!plan_.orders_errno && tiler_.IsIndependent(loop, info.outer))
    out_.Line("SL_INDEPENDENT");
  OpenLoop(loop, inside);
  WritePlain(loop.body, inside);
  out_.Close();
  if (!loads.empty()) out_.Close();
}

}  // namespace sluice::analyzer
