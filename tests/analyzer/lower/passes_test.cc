// Each pass by itself: a small kernel must compute the same before and after
// it, and have the shape that the pass is for.
#include "analyzer/lower/passes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "analyzer/emit/printer.h"
#include "analyzer/emit/support.h"
#include "analyzer/ir/build.h"
#include "analyzer/ir/library.h"
#include "tools/system/files.h"
#include "tools/system/process.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Runs the kernel on three arrays of floats, and prints a hash of the last.
constexpr char kMain[] = R"(
#include <stdio.h>
static float a[4096], b[4096], out[4096], scratch[1 << 16];
void *sluice_scratch(unsigned long bytes) { return bytes <= sizeof scratch ? scratch : 0; }
int main(void) {
  for (int i = 0; i < 4096; ++i) a[i] = (i * 37 % 101 - 50) / 7.0f, b[i] = (i * 53 % 97 - 40) / 90.0f;
  for (long n = 1; n < 40; n += 3) {
    kernel((char *)a, (char *)b, (char *)out, n);
    unsigned long hash = 0;
    for (int i = 0; i < 4096; ++i) hash = hash * 31 + SL_AS(unsigned, float, out[i]);
    printf("%lx\n", hash);
  }
}
)";

// The words of a device, for one whose grid is 3 groups of 5 threads.
constexpr char kGrid[] = R"(
static long group, thread;
#define SL_GROUP(axis) group
#define SL_GROUPS(axis) 3L
#define SL_THREAD(axis) thread
#define SL_THREADS(axis) 5L
#define kernel(...) for (group = 0; group < 3; ++group) for (thread = 0; thread < 5; ++thread) one(__VA_ARGS__)
)";

class PassTest : public testing::Test {
 protected:
  static ExprPtr N() { return Input("n"); }
  static ExprPtr At(const char* array, const ExprPtr& index) {
    return Input(array, Type::kPointer) + index * Index(4);
  }
  static ExprPtr Get(const char* array, const ExprPtr& index,
                     Expr::Staging staging = {}) {
    Expr load = *Load(Type::kF32, At(array, index), {});
    load.staging = staging;
    return std::make_shared<Expr>(std::move(load));
  }
  static ExprPtr Math(const char* name, const ExprPtr& x) {
    return WithArgs({.kind = Expr::Kind::kMath,
                     .type = Type::kF32,
                     .function = FindMathFunction(name)},
                    {x});
  }

  const Variable* Counter(const char* name) {
    return program_.AddTemporary(Type::kI64, name);
  }

  Strip NewStrip(int copies, int width = 1) {
    return {.start = Counter("start"),
            .count = Counter("count"),
            .position = program_.AddVariable(
                {.type = Type::kI64, .role = Variable::Role::kPosition}),
            .size = Index(int64_t{copies} * width),
            .copies = copies,
            .width = width};
  }

  static Stmt Cut(Stmt loop, const Strip& strip) {
    loop.strip = std::make_shared<Strip>(strip);
    return loop;
  }

  // out[j][i] is the sum over k of term(a[j][k] * b[k][i]), or of b[i][k] if
  // that is transposed. Its tiles have 3 rows, and 2 vectors of 4 lanes.
  Kernel Product(Expr::Staging staging,
                 const std::function<ExprPtr(ExprPtr)>& term = std::identity(),
                 bool is_triangular = false) {
    const Variable* sum = program_.AddTemporary(Type::kF32, "sum");
    const ExprPtr i = Read(i_);
    const ExprPtr j = Read(j_);
    const ExprPtr k = Read(k_);
    const ExprPtr product = Binary(
        Operator::kMultiply, Get("a", j * N() + k),
        Get("b", staging.is_transposed ? i * N() + k : k * N() + i, staging));
    const Stmts point = {
        Block(LoopKind::kVector, {Assign(sum, Get("a", i))}),
        Block(LoopKind::kLanes,
              {For(k_, Index(0), is_triangular ? j : N(),
                   {Assign(sum, Binary(Operator::kAdd, Read(sum),
                                       term(product)))})}),
        Block(LoopKind::kVector,
              {Store(At("out", j * N() + i), Read(sum), {})})};
    Strip lanes = NewStrip(2, 4);
    lanes.outside_of = j_;
    lanes.packs = staging.is_packed;
    lanes.panel = program_.AddTemporary(Type::kPointer, "panel");
    Stmts body = {
        Cut(For(j_, Index(0), N(), {Cut(For(i_, Index(0), N(), point), lanes)}),
            NewStrip(3))};
    if (lanes.packs)
      body.insert(body.begin(), Assign(lanes.panel, Allocation()));
    return {.body = body};
  }

  // What the kernel prints with whatever is not lowered run as plain code.
  std::string Outcome(Kernel kernel, bool is_on_grid = false) {
    ReplaceStmts(kernel.body, [](Stmt stmt) {
      if (stmt.value && stmt.value->kind == Expr::Kind::kAllocate &&
          stmt.value->args.empty())
        return Stmts();
      if (stmt.loop_kind > LoopKind::kUnrolled)
        stmt.loop_kind = LoopKind::kSerial;
      return stmt.kind == Kind::kBlock ? stmt.body : ListOf(std::move(stmt));
    });
    CodeWriter code;
    code.Open("static void ", is_on_grid ? "one" : "kernel",
              "(char *a, char *b, char *out, long n)");
    code.Line("int sl_domain = 0;");
    VectorPrinter printer(code);
    printer.Declare(kernel.body, {});
    printer.Write(kernel.body);
    code.Close();
    const tools::TempFolder folder = tools::TempFolder::Create().value();
    const tools::Path source = folder.path() / "kernel.c";
    const tools::Path program = folder.path() / "kernel";
    EXPECT_TRUE(tools::WriteFile(
                    source, absl::StrCat("#include \"" SLUICE_ABI "\"\n",
                                         SupportFor({}, kernel.needs),
                                         is_on_grid ? kGrid : "",
                                         ForVariant({}, code.text()), kMain))
                    .ok());
    const tools::Outcome build =
        tools::Run({{"cc", "-O1", "-w", "-ffp-contract=off", source, "-lm",
                     "-o", program}})
            .value();
    EXPECT_TRUE(build.ok()) << build.err << code.text();
    const tools::Outcome run = tools::Run({{program}}).value();
    EXPECT_TRUE(run.ok()) << code.text();
    return run.out;
  }

  // Runs the passes before `last`, and checks that it then changes no result.
  Kernel Check(Kernel kernel, std::string_view last) {
    const std::string expected = Outcome(kernel);
    for (const Pass& pass : kPasses) {
      pass.run(kernel, program_);
      if (pass.name == last) break;
    }
    EXPECT_EQ(Outcome(kernel, kernel.target.is_device), expected);
    return kernel;
  }

  static int Loops(const Kernel& kernel, LoopKind kind) {
    int count = 0;
    Visit(kernel.body, [&](const Stmt& stmt) {
      count += stmt.kind == Kind::kFor && stmt.loop_kind == kind ? 1 : 0;
    });
    return count;
  }

  static bool Has(StmtSpan stmts,
                  const std::function<bool(const Expr&)>& test) {
    bool has = false;
    VisitExprs(stmts, [&](const Expr& part) { has |= test(part); });
    return has;
  }

  Program program_;
  const Variable* i_ = Counter("i");
  const Variable* j_ = Counter("j");
  const Variable* k_ = Counter("k");
};

TEST_F(PassTest, StripMiningMovesAStripLoopOutside) {
  const Kernel kernel = Check(Product({}), "strip-mine");
  const Stmt& lanes = kernel.body.at(0);
  const Stmt& rows = lanes.body.at(0);
  EXPECT_EQ(lanes.step->integer, 8);
  EXPECT_EQ(rows.step->integer, 3);
  EXPECT_EQ(rows.body.at(0).variable, rows.strip->position);
  EXPECT_EQ(rows.body.at(0).body.at(0).variable, lanes.strip->position);
}

TEST_F(PassTest, OverlappingStripsEndWithAWholeVector) {
  Strip strip = NewStrip(2, 4);
  strip.edge = Strip::Edge::kOverlap;
  const Stmt tell =
      Store(At("out", Read(i_)), Cast(Type::kF32, Read(strip.count)), {});
  Kernel kernel = {.body = {Cut(For(i_, Index(0), Index(9), {tell}), strip)}};
  StripMine(kernel, program_);
  const ExprPtr count = Select(Less(Read(i_), Index(5)), Index(5), Index(4));
  EXPECT_EQ(Outcome(kernel),
            Outcome({.body = {For(i_, Index(0), Index(9),
                                  {Store(At("out", Read(i_)),
                                         Cast(Type::kF32, count), {})})}}));
}

TEST_F(PassTest, JammingPutsTheCopiesInsideTheSum) {
  const Kernel kernel = Check(Product({}), "unroll-and-jam");
  const Stmt* sum =
      Find(kernel.body, [&](const Stmt& s) { return s.variable == k_; });
  ASSERT_NE(sum, nullptr);
  EXPECT_EQ(sum->body.at(0).loop_kind, LoopKind::kUnrolled);
  EXPECT_EQ(EndOf(sum->body.at(0))->integer, 3);
  EXPECT_EQ(
      Find(kernel.body, [](const Stmt& s) { return s.kind == Kind::kBlock; }),
      nullptr);
}

TEST_F(PassTest, JammedRowsKeepTheirOwnBounds) {
  const Kernel kernel =
      Check(Product({}, std::identity(), true), "unroll-and-jam");
  const Stmt* sum =
      Find(kernel.body, [&](const Stmt& s) { return s.variable == k_; });
  ASSERT_NE(sum, nullptr);
  EXPECT_EQ(sum->body.at(0).kind, Kind::kIf);
}

TEST_F(PassTest, SkewingRunsAStencilByDiagonals) {
  const ExprPtr at = Read(j_) * Index(50) + Read(i_) + Index(51);
  const auto plus = [](const ExprPtr& a, const ExprPtr& b) {
    return Binary(Operator::kAdd, a,
                  Binary(Operator::kMultiply, b, Real(Type::kF32, 0.25)));
  };
  const Stmt point = Store(At("out", at),
                           plus(plus(Get("a", at), Get("out", at - Index(1))),
                                Get("out", at - Index(49))),
                           {});
  Strip strip = NewStrip(4);
  strip.skew = 2;
  const Kernel kernel = Check(
      {.body = {Cut(For(j_, Index(0), N(), {For(i_, Index(0), N(), {point})}),
                    strip)}},
      "skew");
  EXPECT_EQ(Loops(kernel, LoopKind::kUnrolled), 1);
  EXPECT_EQ(Find(kernel.body, [&](const Stmt& s) { return s.variable == i_; }),
            nullptr);
}

TEST_F(PassTest, PackingLeavesTheSumOnlyItsPanel) {
  const Kernel kernel = Check(Product({.is_packed = true}), "pack");
  const Stmt& strip = kernel.body.back();
  const auto reads_b = [](const Expr& part) { return part.name == "b"; };
  EXPECT_TRUE(Has(Only(strip.body.front()), reads_b));
  EXPECT_FALSE(Has(Only(strip.body.back()), reads_b));
}

TEST_F(PassTest, PackingTransposesRows) {
  const Kernel kernel =
      Check(Product({.is_packed = true, .is_transposed = true}), "pack");
  EXPECT_THAT(kernel.needs.transposes, testing::ElementsAre(16));
}

TEST_F(PassTest, VectorisingLeavesNoLoopOfLanes) {
  const Kernel kernel =
      Check(Product({.is_packed = true, .is_transposed = true}), "vectorise");
  EXPECT_EQ(Loops(kernel, LoopKind::kLanes) + Loops(kernel, LoopKind::kVector),
            0);
  EXPECT_TRUE(Has(kernel.body, [](const Expr& part) {
    return part.op == Operator::kMultiply && part.type == Type::kF32 &&
           part.lanes == 4;
  }));
}

TEST_F(PassTest, ALibraryCallInATileIsMadeLaneByLane) {
  const Kernel kernel =
      Check(Product({.is_packed = true},
                    [](const ExprPtr& x) { return Math("expf", x); }),
            "vectorise");
  EXPECT_TRUE(Has(kernel.body, [](const Expr& e) {
    return Calls(e, "exp") && e.lanes == 1;
  }));
  EXPECT_TRUE(Has(kernel.body, [](const Expr& part) {
    return part.op == Operator::kAdd && part.type == Type::kF32 &&
           part.lanes == 4;
  }));
}

TEST_F(PassTest, VectorisingTurnsBranchesIntoMasks) {
  const ExprPtr x = Get("a", Read(i_) * Index(2));
  const ExprPtr scaled = Binary(Operator::kMultiply, Math("sqrtf", x),
                                Cast(Type::kF32, Cast(Type::kI32, Read(i_))));
  const Stmt branch =
      If(Less(Zero(Type::kF32), x), {Store(At("out", Read(i_)), scaled, {})},
         {Store(At("out", Read(i_)), x, {})});
  const Kernel kernel =
      Check({.body = {For(i_, Index(1), N(), {branch}, LoopKind::kVector)}},
            "vectorise");
  for (const Expr::Kind kind : {Expr::Kind::kSelect, Expr::Kind::kRamp,
                                Expr::Kind::kShuffle, Expr::Kind::kCall})
    EXPECT_TRUE(Has(kernel.body, [&](const Expr& e) {
      return e.kind == kind && e.lanes == 4;
    }));
}

TEST_F(PassTest, ALoopOfOnlyGathersStaysScalar) {
  const Stmt copy = Store(At("out", Read(i_)), Get("a", Read(i_) * N()), {});
  const Kernel kernel =
      Check({.body = {For(i_, Index(0), N(), {copy}, LoopKind::kVector)}},
            "vectorise");
  EXPECT_FALSE(
      Has(kernel.body, [](const Expr& part) { return part.lanes > 1; }));
}

TEST_F(PassTest, AGridRunsEachIterationOnce) {
  const ExprPtr more =
      Binary(Operator::kAdd, Get("out", Read(i_)), Get("a", Read(i_)));
  Stmt loop = For(i_, Index(2), N(), {Store(At("out", Read(i_)), more, {})},
                  LoopKind::kGrid);
  loop.axis = 0;
  const Kernel kernel =
      Check({.target = kDeviceTarget, .body = {loop}}, "map to a grid");
  EXPECT_EQ(Loops(kernel, LoopKind::kGrid), 0);
}

TEST_F(PassTest, MathIsBoundByTarget) {
  const auto bound = [&](Kernel kernel) {
    kernel.body = {Store(At("out", N()), Math("logf", Get("a", N())), {})};
    BindMath(kernel, program_);
    // A vector's form is the first operand of what takes its first lane.
    const Expr& call = *kernel.body[0].value;
    return call.name == "SL_FIRST_LANE" ? call.args[0]->args[0]->name
                                        : call.name;
  };
  EXPECT_EQ(bound({}), "");
  EXPECT_EQ(bound({.target = {.vector_bytes = 32}}), "");
  EXPECT_EQ(bound({.target = {.vector_registers = 32, .is_fast = true}}),
            "sl_routine_logf_16_inexact");
  EXPECT_EQ(bound({.orders_errno = true}), "sl_errno_logf");
  EXPECT_EQ(bound({.target = {.vector_bytes = 32, .is_fast = true}}),
            "sl_logf_32");
  EXPECT_EQ(bound({.target = kDeviceTarget}), "SL_F32(log)");
}

TEST_F(PassTest, APrinterStopsAtWhatItDoesNotKnow) {
  CodeWriter out;
  Expr call = *Math("expf", Broadcast(Zero(Type::kF32), 4));
  call.lanes = 4;
  EXPECT_THROW(VectorPrinter(out).Text(std::make_shared<Expr>(call)),
               std::logic_error);
  EXPECT_THROW(VectorPrinter(out).Text(Allocation()), std::logic_error);
  EXPECT_THROW(DevicePrinter(out).Text(Ramp(N(), 4)), std::logic_error);
  EXPECT_THROW(DevicePrinter(out).Text(Math("expf", Zero(Type::kF32))),
               std::logic_error);
  EXPECT_THROW(VectorPrinter(out).Write(Product({}).body), std::logic_error);
  EXPECT_THROW(
      VectorPrinter(out).Write(Only(For(i_, N(), N(), {}, LoopKind::kVector))),
      std::logic_error);
}

}  // namespace
}  // namespace sluice::analyzer
