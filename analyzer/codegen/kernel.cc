#include "analyzer/codegen/kernel.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/codegen/grouped_sums.h"
#include "analyzer/codegen/jammed.h"
#include "analyzer/codegen/staged.h"
#include "analyzer/codegen/tile.h"
#include "analyzer/codegen/waves.h"
#include "analyzer/ir/library.h"
#include "analyzer/schedule/clamp.h"
#include "analyzer/schedule/cost.h"
#include "analyzer/schedule/inexact.h"
#include "analyzer/schedule/nest.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// An inner loop of at most this many iterations is unrolled, so that the loop
// around it can run in lanes. From half as many it fills lanes itself.
constexpr int64_t kMostUnrolled = 16;

// Whether a call that may set errno is to a function of libm by that name.
bool HasErrnoForm(const Expr& expr) {
  return expr.function != nullptr && expr.function->errors != 0 &&
         !expr.function->name.starts_with("sl_");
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

std::string DeviceMathName(const Expr& call) {
  const std::string& name = call.function->name;
  if (!IsFloat(call.type)) return "sl_" + name;
  return call.type == Type::kF64
             ? name
             : "SL_F32(" + name.substr(0, name.size() - 1) + ")";
}

}  // namespace

KernelWriter::KernelWriter(const Plan& plan, const Op& op, const Target& target,
                           Program& program, CodeWriter& out)
    : plan_(plan),
      op_(op),
      target_(target),
      out_(out),
      tiler_(plan.analysis->dependences, target.is_fast, program) {}

std::set<int> KernelWriter::Write(const std::string& name,
                                  const std::string& args_name) {
  out_.Open("SL_KERNEL ", op_.is_light ? "SL_NARROW " : "", "void ", name,
            "(const void *raw, const long *lo, const long *hi, int skip)");
  out_.Line("const struct ", args_name, " *args = raw;");
  WriteParameters(Exposed(Only(op_.nest)));
  if (plan_.sparse) {
    args_name_ = args_name;
    listed_ = op_.nest.variable;
    out_.Line("const unsigned *const order = args->list.order;");
    out_.Line("void *const terms = args->list.terms;");
  }
  if (plan_.has_strips)
    out_.Line("const long first = args->first, end = first + args->count;");
  for (size_t d = 0; d < op_.dimensions.size(); ++d) {
    const char* from = IsInStrips(op_.dimensions[d].loop) ? "first + " : "";
    out_.Line("const long lo", d, " = ", from, "lo[", d, "], hi", d, " = ",
              from, "hi[", d, "];");
  }
  // Kernels are compiled as if math calls had no effects. These do have some.
  std::set<std::string> ordered;
  VisitExprs(Only(op_.nest), [&](const Expr& expr) {
    if (plan_.orders_errno && HasErrnoForm(expr) &&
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
  // Machines without AVX2 are too rare to be worth the time to compile tiles.
  const bool is_last_resort =
      target_.has_variants && target_.vector_bytes == 16;
  if (op_.wavefront) {
    WriteWaveTiles(op_.nest, *op_.wavefront, *this);
  } else if (plan_.sparse && plan_.sparse->is_in_order()) {
    WriteInOrder(is_last_resort ? Freedom::kNone : Freedom::kTiles);
  } else {
    const Freedom freedom = plan_.is_literal || is_last_resort ? Freedom::kNone
                            : plan_.sparse                     ? Freedom::kTiles
                                           : Freedom::kPackedTiles;
    WriteStmt(op_.unswitched && freedom == Freedom::kPackedTiles
                  ? *op_.unswitched
                  : op_.nest,
              freedom, nullptr);
  }
  StoreState();
  out_.Line("if (sl_domain) *sluice_errno() = SL_EDOM;");
  out_.Close();
  return levels_;
}

// Each iteration starts the generators where the inspector found them.
void KernelWriter::WriteInOrder(Freedom freedom) {
  const std::string seeds = absl::StrCat("struct ", args_name_, "_seeds *");
  const std::vector<Generator>& generators = plan_.sparse->sight.generators;
  OpenLoop(op_.nest);
  for (const Generator& each : generators) {
    out_.Line(CName(each.variable), " = ((", seeds, ")args->list.seeds)[",
              Text(Read(listed_)), " - args->list.first].",
              CName(each.variable), ";");
  }
  WriteStmts(op_.nest.body, freedom, nullptr);
  out_.Close();
  for (const Generator& each : generators) {
    out_.Line("if (args->list.after) ((", seeds, ")args->list.after)->",
              CName(each.variable), " = ", CName(each.variable), ";");
  }
}

void KernelWriter::WriteParameters(const VariableSet& parameters) {
  for (const Variable* parameter : parameters) {
    if (plan_.state.contains(parameter)) continue;
    out_.Line(CType(parameter->type), " const ", CName(parameter), " = args->",
              CName(parameter), ";");
  }
}

void KernelWriter::WriteCall(const Stmt& call, const Speller& spell) {
  std::string args = CExpr(call.args[0], spell);
  for (const ExprPtr& arg : call.args | std::views::drop(1))
    absl::StrAppend(&args, ", ", Text(arg, spell));
  out_.Line(args_name_, "_", call.name,
            call.loop < 0 ? "" : absl::StrCat(call.loop), "(", args, ");");
}

std::string KernelWriter::IsWanted(int level) {
  levels_.insert(level);
  return absl::StrCat("skip < ", level);
}

// A task of a split op reduces its own terms, and then adds them to the cell.
void KernelWriter::LoadState() {
  for (const Variable* variable : StateOf(op_, plan_)) {
    const std::string name = CName(variable);
    out_.Line(
        name, " = ",
        op_.dimensions.empty() || plan_.sparse
            ? absl::StrCat("args->", name, "->value.", TypeTag(variable->type))
            : CExpr(Identity(plan_.reductions.at(variable), variable->type)),
        ";");
  }
}

void KernelWriter::StoreState() {
  for (const Variable* variable : StateOf(op_, plan_)) {
    const std::string name = CName(variable);
    const char* tag = TypeTag(variable->type);
    if (plan_.sparse && std::ranges::count(plan_.sparse->copies, variable,
                                           &Copied::variable) == 0) {
      continue;
    }
    if (op_.dimensions.empty() || plan_.sparse) {
      out_.Line("args->", name, "->value.", tag, " = ", name, ";");
      continue;
    }
    const Operator op = plan_.reductions.at(variable);
    out_.Line(IsComparison(op) ? "SL_KEEP_EXTREME" : "SL_COMBINE", "(args->",
              name, ", ", tag, ", ", COperator(op), ", ", name, ");");
  }
}

const std::string* KernelWriter::HeldName(int access) const {
  if (access < 0 || region().accesses[access].is_steady) return nullptr;
  const auto found = held_.find(region().accesses[access].base);
  return found == held_.end() ? nullptr : &found->second;
}

bool KernelWriter::IsInStrips(int loop) const {
  return plan_.has_strips && loop == region().body.back().loop;
}

void KernelWriter::Declare(const VariableSet& variables) {
  for (const Variable* variable : variables) {
    if (variable->storage == Storage::kRegister &&
        region().SymbolOf(variable) < 0) {
      out_.Line(CType(variable->type), " ", CName(variable), ";");
    }
  }
}

std::string KernelWriter::Place(Type type, const std::string& address,
                                int access) const {
  const bool is_global =
      target_.is_device && !region().IsPrivate(region().accesses[access]);
  return absl::StrCat("(*(", is_global ? "SL_GLOBAL " : "", CType(type), " *)",
                      address, ")");
}

std::string KernelWriter::Text(const ExprPtr& expr,
                               const Speller& spell) const {
  return CExpr(expr, [&](const Expr& part) -> std::optional<std::string> {
    if (const std::string* name = HeldName(part.access)) return *name;
    if (target_.is_device && part.kind == Expr::Kind::kInteger &&
        part.type == Type::kPointer) {
      return "0";
    }
    // OpenCL takes no floating-point number as a test.
    if (target_.is_device && part.kind == Expr::Kind::kSelect &&
        IsFloat(part.args[0]->type)) {
      return Text(Select(Binary(Operator::kNotEqual, part.args[0],
                                Zero(part.args[0]->type)),
                         part.args[1], part.args[2]),
                  spell);
    }
    if (listed_ != nullptr && part.variable == listed_)
      return absl::StrCat("((long)order[", CExpr(Read(listed_), spell), "])");
    if (part.function == nullptr) {
      auto own = spell ? spell(part) : std::nullopt;
      if (own || part.kind != Expr::Kind::kLoad) return own;
      return Place(part.type, Text(part.args[0], spell), part.access);
    }
    const std::string& name = part.function->name;
    const std::string args = absl::StrJoin(
        part.args, ", ", [&](std::string* to, const ExprPtr& arg) {
          to->append(Text(arg, spell));
        });
    if (plan_.orders_errno && HasErrnoForm(part)) {
      return absl::StrCat("sl_", name, "(", args, ")");
    }
    if (IsFused(part) && !target_.HasFma()) {
      return absl::StrCat("(", Text(part.args[0], spell), " * ",
                          Text(part.args[1], spell), " + ",
                          Text(part.args[2], spell), ")");
    }
    if (const std::string vector = VectorMathName(target_, name);
        !vector.empty())
      return absl::StrCat(vector, "(", args, ")");
    if (IsExtreme(part) && !target_.is_device) {
      ExprPtr first = part.args[0];
      ExprPtr second = part.args[1];
      if (IsConstant(first)) std::swap(first, second);
      return absl::StrCat(IsConstant(second) ? "sl_clip_" : "sl_pair_", name,
                          "(", Text(first, spell), ", ", Text(second, spell),
                          ")");
    }
    const std::string callee = target_.is_device ? DeviceMathName(part)
                               : target_.is_fast ? "__builtin_" + name
                                                 : CFunction(*part.function);
    if (IsRoot(part) && !target_.is_fast)
      return absl::StrCat("SL_SQRT(", callee, ", ", args, ")");
    return absl::StrCat(callee, "(", args, ")");
  });
}

std::string KernelWriter::Begin(const Stmt& loop, const Speller& spell) const {
  const auto split =
      std::ranges::find(op_.dimensions, loop.loop, &Op::Dimension::loop);
  std::string own =
      IsInStrips(loop.loop) ? "first" : Text(BeginOf(loop), spell);
  if (split == op_.dimensions.end()) return own;
  const std::string task = absl::StrCat("lo", split - op_.dimensions.begin());
  return loop.args.empty() ? task
                           : absl::StrCat("sl_max(", task, ", ", own, ")");
}

std::string KernelWriter::End(const Stmt& loop, const Speller& spell) const {
  const auto split =
      std::ranges::find(op_.dimensions, loop.loop, &Op::Dimension::loop);
  std::string own = IsInStrips(loop.loop) ? "end" : Text(EndOf(loop), spell);
  if (split == op_.dimensions.end()) return own;
  const std::string task = absl::StrCat("hi", split - op_.dimensions.begin());
  return loop.args.empty() ? task
                           : absl::StrCat("sl_min(", task, ", ", own, ")");
}

void KernelWriter::OpenLoop(const Stmt& loop, const Speller& spell,
                            const char* hint) {
  const std::string counter = CName(loop.variable);
  out_.Open(hint, "for (long ", counter, " = ", Begin(loop, spell), "; ",
            counter, " < ", End(loop, spell), "; ++", counter, ")");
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
      if (const std::string* name = HeldName(stmt.access))
        return out_.Line(*name, " = ", text(stmt.value), ";");
      return out_.Line(Place(stmt.value->type, text(stmt.address), stmt.access),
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
                       "] __attribute__((aligned(64)));");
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
    case Kind::kCall:
      return WriteCall(stmt, spell);
    case Kind::kFor:
      return WriteFor(stmt, freedom, spell);
    default:
      return out_.Line("break;");
  }
}

void KernelWriter::WriteFor(const Stmt& loop, Freedom freedom,
                            const Speller& spell) {
  if (is_unrolling_) {
    OpenLoop(loop, spell, "SL_UNROLLED ");
    WritePlain(loop.body, spell);
    return out_.Close();
  }
  const std::vector<int>& outer = region().loops[loop.loop].outer;
  const std::optional<Tiling> tiling =
      freedom == Freedom::kNone
          ? std::nullopt
          : tiler_.Choose(loop, outer, freedom == Freedom::kPackedTiles);
  if (tiling) {
    // Sizes that do not suit the tiles get the next best code.
    // It may reorder sums only if the task's size has no part in the choice.
    const bool has_more =
        tiling->rows != nullptr && (!target_.is_fast || tiling->uneven.empty());
    WriteTiles(*tiling, freedom == Freedom::kPackedTiles, *this, [&] {
      WriteFor(loop, has_more ? Freedom::kTiles : Freedom::kNone, spell);
    });
    return;
  }
  if (Find(loop.body, IsLoop) == nullptr)
    return WriteInnermost(loop, freedom, spell);
  Dependences& dependences = plan_.analysis->dependences;
  if (freedom != Freedom::kNone && WriteGroupedSums(loop, dependences, *this))
    return;
  const std::optional<Jam> jam =
      freedom == Freedom::kNone ? std::nullopt : FindJam(loop, dependences);
  if (jam && !target_.is_fast) out_.Open("if (", IsWanted(2), ")");
  if (jam) WriteJammed(loop, *jam, dependences, *this);
  if (jam && target_.is_fast) return;
  if (jam) out_.Else();
  if (!target_.is_device && HoldsOnlyShortLoops(loop) &&
      MayRunInLanes(loop, {})) {
    OpenLoop(loop, spell, "SL_INDEPENDENT ");
    is_unrolling_ = true;
    WritePlain(loop.body, spell);
    is_unrolling_ = false;
  } else {
    OpenLoop(loop, spell);
    WriteStmts(loop.body, freedom, spell);
  }
  out_.Close();
  if (jam) out_.Close();
}

bool KernelWriter::HoldsOnlyShortLoops(const Stmt& loop) const {
  // Of one statement. The host compiler's time grows faster than these.
  constexpr int64_t kMostCopies = 128;
  return Find(loop.body, [&](const Stmt& inner) {
           if (inner.kind != Kind::kFor) return IsLoop(inner);
           const int64_t count =
               region().ConstantCount(inner.loop).value_or(kMostUnrolled + 1);
           int64_t copies = count;
           for (const int outer :
                region().loops[inner.loop].outer | std::views::reverse) {
             if (outer == loop.loop || copies > kMostCopies) break;
             copies *= region().ConstantCount(outer).value_or(1);
           }
           return count > kMostUnrolled || copies > kMostCopies ||
                  !inner.args.empty() || region().loops[inner.loop].breaks ||
                  std::ranges::count(op_.dimensions, inner.loop,
                                     &Op::Dimension::loop) > 0 ||
                  (2 * count >= kMostUnrolled &&
                   Streams(region(), inner.body, inner.loop) &&
                   SharedVariables(inner, plan_.analysis->dependences).empty());
         }) == nullptr;
}

bool KernelWriter::SuitsLanes(StmtSpan stmts) const {
  // The compiler would make a copy of a local array for each possible lane.
  return !plan_.orders_errno && Find(stmts, [](const Stmt& stmt) {
                                  return stmt.kind == Kind::kDeclare &&
                                         stmt.size;
                                }) == nullptr;
}

// Integers may be carried, since their sums are exact in any order.
bool KernelWriter::MayRunInLanes(const Stmt& loop,
                                 const std::vector<const Stmt*>& held) const {
  Dependences& dependences = plan_.analysis->dependences;
  const Loop& info = region().loops[loop.loop];
  const auto is_float = [](const Variable* v) { return IsFloat(v->type); };
  const auto stores_float = [](const Stmt* store) {
    return IsFloat(store->value->type);
  };
  if (info.breaks || !SuitsLanes(loop.body) ||
      std::ranges::any_of(SharedVariables(loop, dependences), is_float) ||
      std::ranges::any_of(held, stores_float)) {
    return false;
  }
  const auto writes_memory = [&](int access) {
    return region().accesses[access].writes && HeldName(access) == nullptr;
  };
  return (!BoundsUse(loop, Assigned(Only(loop))) &&
          std::ranges::none_of(AccessesIn(loop.body), writes_memory)) ||
         IsFreeInMemory(loop, loop, info.outer, dependences);
}

Speller KernelWriter::WriteFixed(const Loads& loads, const Speller& spell) {
  for (const auto& [key, load] : loads) {
    out_.Line(CType(load->type), " const fixed", load->access, " = ",
              Text(load, spell), ";");
  }
  return [=](const Expr& part) -> std::optional<std::string> {
    if (part.access >= 0) {
      const auto found = loads.find(KeyOf(std::make_shared<Expr>(part)));
      if (found != loads.end())
        return absl::StrCat("fixed", found->second->access);
    }
    return spell ? spell(part) : std::nullopt;
  };
}

// The compiler cannot know that the loop's stores leave row pointers and other
// steady values alone, so these are read once, ahead of it.
void KernelWriter::WriteInnermost(const Stmt& loop, Freedom freedom,
                                  const Speller& spell) {
  const Loop& info = region().loops[loop.loop];
  const VariableSet changing = Assigned(Only(loop));
  Loads loads = FixedLoads(region(), Only(loop), changing);
  if (!info.breaks) loads.merge(FixedLoads(region(), loop.body, changing));
  const std::vector<const Stmt*> places = FixedPlaces(plan_, loop);
  const bool is_tested = !loads.empty() || !places.empty();
  if (is_tested)
    out_.Open("if (", Begin(loop, spell), " < ", End(loop, spell), ")");
  for (const Stmt* store : places) {
    const Type type = store->value->type;
    const std::string name = absl::StrCat("held", store->access);
    out_.Line(CType(type), " ", name, " = ",
              Place(type, Text(store->address, spell), store->access), ";");
    held_[region().accesses[store->access].base] = name;
  }
  const Speller inside = WriteFixed(loads, spell);
  const VariableSet sums = target_.is_fast && freedom != Freedom::kNone
                               ? PartialSums(loop, plan_.analysis->dependences)
                               : VariableSet();
  const bool is_independent = tiler_.IsIndependent(loop, info.outer);
  if (!sums.empty()) {
    WritePartialSums(loop, sums, inside);
  } else if (is_independent || freedom == Freedom::kNone ||
             !WriteStaged(loop, inside, *this)) {
    OpenLoop(loop, inside,
             MayRunInLanes(loop, places) ? "SL_INDEPENDENT " : "");
    WritePlain(loop.body, inside);
    out_.Close();
  }
  held_.clear();
  for (const Stmt* store : places) {
    out_.Line(
        Place(store->value->type, Text(store->address, spell), store->access),
        " = held", store->access, ";");
  }
  if (is_tested) out_.Close();
}

// Hardware stops prefetching at the end of each page. Where the loop's rows
// follow one another, this goes on into the next.
void KernelWriter::WritePrefetches(const Stmt& loop, int block,
                                   const Speller& spell) {
  constexpr int kLine = 64;
  constexpr int kAhead = 4096;
  const Loop& info = region().loops[loop.loop];
  if (info.outer.empty() || info.step != 1) return;
  const Speller at_block = [&](const Expr& part) -> std::optional<std::string> {
    return part.variable == loop.variable ? "block" : spell(part);
  };
  const VariableSet assigned = Assigned(loop.body);
  VisitExprs(loop.body, [&](const Expr& load) {
    const int size = SizeOf(load.type);
    if (load.access < 0 ||
        region().accesses[load.access].offset.Slope(
            region().loops[info.outer.back()].counter) !=
            info.limits.front() * size ||
        Any(
            load.args[0],
            [&](const Expr& part) {
              return part.access >= 0 || (part.variable != nullptr &&
                                          assigned.contains(part.variable));
            })) {
      return;
    }
    for (int at = 0; at < block * size; at += kLine) {
      out_.Line("__builtin_prefetch(", Text(load.args[0], at_block), " + ",
                kAhead + at, ");");
    }
  });
}

// The iterations of a block each add to a sum of their own. The few that fill
// no block come last.
void KernelWriter::WritePartialSums(const Stmt& loop, const VariableSet& sums,
                                    const Speller& spell) {
  const Speller in_parts = [&](const Expr& part) -> std::optional<std::string> {
    if (part.variable != nullptr && sums.contains(part.variable))
      return CName(part.variable) + "_parts[part]";
    return spell(part);
  };
  const auto write_block = [&](int length) {
    out_.Open("SL_INDEPENDENT for (long part = 0; part < ", length,
              "; ++part)");
    out_.Line("const long ", CName(loop.variable), " = block + part;");
    WritePlain(loop.body, in_parts);
    out_.Close();
  };
  out_.Open();
  out_.Line("long block = ", Begin(loop, spell), ";");
  out_.Line("const long last = ", End(loop, spell), ";");
  out_.Open("if (block + 16 <= last)");
  for (const Variable* sum : sums)
    out_.Line(CType(sum->type), " ", CName(sum), "_parts[32] = {0};");
  out_.Open("for (; block + 32 <= last; block += 32)");
  WritePrefetches(loop, 32, spell);
  write_block(32);
  out_.Close();
  out_.Open("if (block + 16 <= last)");
  write_block(16);
  out_.Line("block += 16;");
  out_.Close();
  for (const Variable* sum : sums)
    out_.Line(CName(sum), " += SL_TOTAL(", TypeTag(sum->type), ", ", CName(sum),
              "_parts);");
  out_.Close();
  const std::string counter = CName(loop.variable);
  out_.Open("SL_ROLLED for (long ", counter, " = block; ", counter,
            " < last; ++", counter, ")");
  WritePlain(loop.body, spell);
  out_.Close();
  out_.Close();
}

}  // namespace sluice::analyzer
