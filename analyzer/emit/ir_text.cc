#include "analyzer/emit/ir_text.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "analyzer/emit/printer.h"
#include "analyzer/emit/shared_kernels.h"
#include "analyzer/ir/library.h"
#include "analyzer/lower/passes.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

const char* KindName(LoopKind kind) {
  constexpr std::array kNames = {"",        "rolled ",  "unrolled ",
                                 "vector ", "lanes ",   "grid ",
                                 "groups ", "threads ", "cooperative "};
  return kNames.at(static_cast<size_t>(kind));
}

// Prints every node, in a shorter form than C's.
class IrPrinter final : public VectorPrinter {
 public:
  using VectorPrinter::VectorPrinter;

 private:
  std::string TypeName(Type type, int lanes) const override {
    return lanes == 1 ? TypeTag(type) : StrCat(TypeTag(type), "x", lanes);
  }

  std::optional<std::string> Spell(const Expr& expr) const override {
    const std::string type = TypeName(expr.type, expr.lanes);
    const auto call = [&](const std::string& name) {
      return StrCat(name, "(", List(expr.args), ")");
    };
    const Expr::Staging staging = expr.staging;
    switch (expr.kind) {
      case Expr::Kind::kInteger:
        return StrCat(expr.integer);
      case Expr::Kind::kReal:
        return StrCat(expr.real);
      case Expr::Kind::kLoad:
        return StrCat(staging.is_packed ? "packed " : "",
                      staging.is_transposed ? "transposed " : "",
                      staging.is_prefetched ? "prefetched " : "", type, "[",
                      List(expr.args), "]");
      case Expr::Kind::kElement:
        return StrCat(CName(expr.variable), " @ ", List(expr.args));
      case Expr::Kind::kCast:
        return call(type);
      case Expr::Kind::kSelect:
        return call("select");
      case Expr::Kind::kMath:
        return call(expr.function->name);
      case Expr::Kind::kCall:
        return call(expr.name);
      case Expr::Kind::kAllocate:
        return call("allocate");
      case Expr::Kind::kRamp:
        return call("ramp." + type);
      case Expr::Kind::kBroadcast:
        return call("broadcast." + type);
      case Expr::Kind::kBuild:
        return call("build." + type);
      case Expr::Kind::kShuffle:
        return call("shuffle." + type);
      default:
        return VectorPrinter::Spell(expr);
    }
  }

  void WriteStmt(const Stmt& stmt) override {
    if (stmt.kind != Stmt::Kind::kBlock) return VectorPrinter::WriteStmt(stmt);
    out().Open(KindName(stmt.loop_kind), "block");
    Write(stmt.body);
    out().Close();
  }

  void OpenLoop(const Stmt& loop) override {
    std::string notes = loop.step ? " step " + Text(loop.step) : "";
    if (loop.axis >= 0) absl::StrAppend(&notes, " on axis ", loop.axis);
    for (const Variable* result : loop.results)
      absl::StrAppend(&notes, " reducing ", CName(result));
    if (const Strip* strip = loop.strip.get();
        strip != nullptr && loop.variable != strip->start &&
        loop.variable != strip->position) {
      absl::StrAppend(&notes, " in strips of ", Text(strip->size),
                      strip->width > 1 ? StrCat(", width ", strip->width) : "",
                      strip->skew > 0 ? StrCat(", skew ", strip->skew) : "",
                      strip->packs ? ", packing" : "");
    }
    out().Open(KindName(loop.loop_kind), "for ", CName(loop.variable), " in ",
               Text(BeginOf(loop)), " .. ", Text(EndOf(loop)), notes);
  }
};

std::string TextOf(const Kernel& kernel) {
  CodeWriter out;
  IrPrinter(out).Write(kernel.body);
  return out.text();
}

std::string DumpPasses(Kernel kernel, Program& program) {
  const std::string target =
      kernel.target.is_device
          ? "device"
          : StrCat("CPU with ", kernel.target.vector_bytes, "-byte vectors");
  std::string last = TextOf(kernel);
  std::string dump = StrCat("--- ", target, ": as scheduled\n", last);
  for (const Pass& pass : kPasses) {
    pass.run(kernel, program);
    const std::string text = TextOf(kernel);
    absl::StrAppend(&dump, "--- ", target, ": after ", pass.name, "\n",
                    text == last ? "(unchanged)\n" : text);
    last = text;
  }
  return dump;
}

}  // namespace

std::string DumpIr(const Op& op, Program& program) {
  std::string dump = DumpPasses(op.kernels.front(), program);
  if (op.device) dump += DumpPasses(op.device->kernel, program);
  return Renumbered(dump, /*keeps_names=*/true);
}

}  // namespace sluice::analyzer
