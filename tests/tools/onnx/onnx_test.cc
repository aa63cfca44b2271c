#include <onnx/defs/parser.h>

#include "tests/tools/plan/graph_sandbox.h"

namespace sluice::tools {
namespace {

using testing::HasSubstr;

constexpr char kConvolution[] = R"(
  net (float[N, 4, 8, 8] x) => (float[N, 10] y) {
    ws = Constant <value = int64[4] {6, 2, 3, 3}> ()
    w = ConstantOfShape (ws)
    c = Conv <group = 2> (x, w)
    f = Flatten (c)
    vs = Constant <value = int64[2] {10, 216}> ()
    v = ConstantOfShape (vs)
    y = Gemm <transB = 1> (f, v)
  })";

class Onnx : public GraphSandbox {
 protected:
  // On this machine an op's time is its count of operations.
  void SetUp() override {
    Write(
        "flops",
        R"({"devices": [{"name": "d", "flops": 1, "memory_bandwidth": 1e30, "overhead": 0}]})");
  }

  void WriteModel(const std::string& graph, int opset = 13) const {
    const std::string text =
        "<ir_version: 7, opset_import: [\"\": " + std::to_string(opset) +
        ", \"mine\": 1]>" + graph;
    onnx::ModelProto model;
    const auto status = onnx::OnnxParser::Parse(model, text.c_str());
    ASSERT_TRUE(status.IsOK()) << status.ErrorMessage();
    Write("model", model.SerializeAsString());
  }

  double Flops(const std::string& options = "") const {
    return Ask("plan model --machine flops " + options)["makespan"];
  }
};

TEST_F(Onnx, CountsOperationsAndBytes) {
  WriteModel(kConvolution);
  EXPECT_EQ(Flops("--bind N=3"), 2 * 3 * (6 * 6 * 6 * 18 + 10 * 216));
  Write(
      "bytes",
      R"({"devices": [{"name": "d", "flops": 1e30, "memory_bandwidth": 4, "overhead": 0}]})");
  Json plan = Ask("plan model --bind N=1 --machine bytes");
  EXPECT_EQ(plan["critical_path"], Json({"Conv#2", "Flatten#3", "Gemm#6"}));
  EXPECT_EQ(plan["makespan"], (256 + 108 + 216) + (216 + 2160 + 10));
  EXPECT_EQ(Ask("plan - --bind N=1 < model")["devices"].size(), 2);
}

TEST_F(Onnx, FollowsShapesThatTheModelComputes) {
  WriteModel(R"(
    attention (float[B, T, 12] x) => (float[B, 3, T, T] y) {
      shape = Shape (x)
      zero = Constant <value = int64[1] {0}> ()
      two = Constant <value = int64[1] {2}> ()
      heads = Constant <value = int64[1] {3}> ()
      front = Slice (shape, zero, two)
      width = Gather (shape, two)
      each = Div (width, heads)
      split = Concat <axis = 0> (front, heads, each)
      r = Reshape (x, split)
      y = Einsum <equation = "bthd,bshd->bhts"> (r, r)
      q = Transpose <perm = [0, 2, 1, 3]> (r)
      k = Transpose <perm = [0, 2, 3, 1]> (r)
      z = MatMul (q, k)
    })");
  EXPECT_NEAR(Flops("--bind B=2,T=5"), 2 * (2 * 2 * 3 * 5 * 5 * 4), 1e-9);
  EXPECT_EQ(
      Ask("plan model --machine flops --bind B=2 --bind T=5")["notes"].size(),
      0);
}

TEST_F(Onnx, ReadsANewerOpset) {
  WriteModel(R"(
    net (float[2, 8] x) => (float[A, B] y) {
      axes = Constant <value = int64[1] {1}> ()
      g = Gelu (x)
      m = ReduceMean (g, axes)
      y = Relu (m)
    })",
             20);
  EXPECT_EQ(Flops(), 15 * 16 + 16 + 2);
}

TEST_F(Onnx, ABranchReadsWhatItCaptures) {
  WriteModel(R"(
    net (float[4] x, bool c) => (float[4] y) {
      h = Relu (x)
      y = If (c) <then_branch = a () => (float[4] p) { p = Neg (h) },
                  else_branch = b () => (float[4] q) { q = Abs (h) }>
    })");
  EXPECT_EQ(Ask("plan model")["critical_path"], Json({"Relu#0", "If#1"}));
}

TEST_F(Onnx, EstimatesAndListsAnUnknownOp) {
  WriteModel(
      "net (float[2, 8] x) => (float[A, B] y) { h = mine.Twist (x) y = Relu "
      "(h) }");
  EXPECT_EQ(Flops(), 16 + 16);
  EXPECT_THAT(Shell("sluice plan model").err,
              HasSubstr("no cost rule, and are estimated at one operation an "
                        "element: mine.Twist (1)"));
}

TEST_F(Onnx, NamesWhatIsWrong) {
  WriteModel(kConvolution);
  ExpectError("plan model", 2, "--bind N=1");
  ExpectError("plan model --bind M=1", 2, "no size named 'M'; it has N");
  ExpectError("plan model --bind N=x", 2, "'N=x'");
  WriteModel("net (float[2] x) => (float[2] y) { y = Add (x, z) }");
  ExpectError("plan model", 1, "op 'Add#0' reads the unknown tensor 'z'");
  WriteModel(
      "net (float[2] x) => (float[2] y) { z = Add (x, y) y = Relu (z) }");
  ExpectError("plan model", 1, "cycle: Add#0 -> Relu#1 -> Add#0");
  WriteModel("net (float[2, 3] x) => (float[2, 3] y) { y = MatMul (x, x) }");
  ExpectError("plan model", 1, "op 'MatMul#0' (MatMul) is not valid");
}

TEST_F(Onnx, RefusesATruncatedModel) {
  WriteModel("net (float[2] x) => (float[2] y) { y = Relu (x) }");
  const std::string whole = Read("model");
  // The last 10 bytes import a domain that no op uses.
  for (std::size_t size = 1; size < whole.size() - 10; ++size) {
    Write("model", whole.substr(0, size));
    ExpectError("plan model", 1, "truncated");
  }
}

}  // namespace
}  // namespace sluice::tools
