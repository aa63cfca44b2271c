// Functions as models, and the Open Inference Protocol.
#include <future>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "runtime/daemon/rpc/health.pb.h"
#include "tests/runtime/daemon/daemon_sandbox.h"

namespace sluice::tools {
namespace {

using absl::StrCat;
using testing::ElementsAre;
using Health = grpc::health::v1::HealthCheckResponse;

class Inference : public DaemonSandbox {
 protected:
  template <typename Answer>
  Answer Ask(const char* method,
             const daemon::RpcClient::Message& request) const {
    Answer answer;
    EXPECT_EQ(
        Tcp().Call(StrCat(daemon::kInferencePrefix, method), request, answer),
        absl::OkStatus());
    return answer;
  }
};

TEST_F(Inference, AnswersAllSixCallsAndHealth) {
  StartDaemon();
  EXPECT_EQ(Load("models.c --function scale"),
            "scale is ready\n  inputs:  x FP32 [4]\n  outputs: y FP32 [4]\n  "
            "requests overlap\n");
  EXPECT_TRUE(Ask<inference::ServerLiveResponse>("ServerLive",
                                                 inference::ServerLiveRequest())
                  .live());
  EXPECT_TRUE(Ask<inference::ServerReadyResponse>(
                  "ServerReady", inference::ServerReadyRequest())
                  .ready());
  EXPECT_EQ(Ask<inference::ServerMetadataResponse>(
                "ServerMetadata", inference::ServerMetadataRequest())
                .name(),
            "sluiced");
  inference::ModelReadyRequest named;
  EXPECT_FALSE(Ask<inference::ModelReadyResponse>("ModelReady", named).ready());
  named.set_name("scale");
  EXPECT_TRUE(Ask<inference::ModelReadyResponse>("ModelReady", named).ready());
  EXPECT_EQ(Ask<inference::ModelMetadataResponse>("ModelMetadata", named)
                .ShortDebugString(),
            R"(name: "scale" versions: "1" platform: "sluice" )"
            R"(inputs { name: "x" datatype: "FP32" shape: 4 } )"
            R"(outputs { name: "y" datatype: "FP32" shape: 4 })");

  // The function adds to its output, which must start as zeros each time.
  for (int i = 0; i < 20; ++i) EXPECT_EQ(Scale(1.5).value(), 3);
  Request raw = Parse(
      "model_name: 'scale' id: 'seven' inputs { name: 'x' datatype: 'FP32' "
      "shape: 4 }");
  raw.add_raw_input_contents(BytesOf<float>({1, 2, 3, 4}));
  const Response response = Infer(raw).value();
  EXPECT_EQ(response.id(), "seven");
  EXPECT_THAT(response.raw_output_contents(),
              ElementsAre(BytesOf<float>({2, 4, 6, 8})));

  grpc::health::v1::HealthCheckRequest check;
  Health health;
  EXPECT_TRUE(Tcp().Call("/grpc.health.v1.Health/Check", check, health).ok());
  EXPECT_EQ(health.status(), Health::SERVING);
  check.set_service("scale");
  const daemon::RpcClient::Message* unsent = &check;
  std::vector<Health::ServingStatus> seen;
  EXPECT_TRUE(Tcp()
                  .Stream(
                      "/grpc.health.v1.Health/Watch",
                      [&] { return std::exchange(unsent, nullptr); }, health,
                      [&] {
                        seen.push_back(health.status());
                        return seen.size() == 1 &&
                               Shell("sluice unload scale").ok();
                      })
                  .ok());
  EXPECT_THAT(seen, ElementsAre(Health::SERVING, Health::SERVICE_UNKNOWN));

  // A reflection request has list_services where a model's has raw contents.
  Request list;
  list.add_raw_input_contents("*");
  unsent = &list;
  inference::ServerLiveRequest unknown_fields;
  EXPECT_TRUE(
      Tcp()
          .Stream(
              "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
              [&] { return std::exchange(unsent, nullptr); }, unknown_fields,
              [] { return false; })
          .ok());
  EXPECT_THAT(unknown_fields.SerializeAsString(),
              HasSubstr("inference.GRPCInferenceService"));
}

TEST_F(Inference, TakesTypesFromParametersAndSaysWhatWasExpected) {
  StartDaemon();
  EXPECT_THAT(Load("models.c --function mixed"),
              HasSubstr("inputs:  small INT8 [2], count UINT16 [1], flags BOOL "
                        "[2], unwritten FP32 [1]\n"
                        "  outputs: total INT64 [1, 1], return FP64 [1]"));
  const std::string good =
      "model_name: 'mixed' "
      "inputs { name: 'count' datatype: 'UINT16' shape: 1 contents { "
      "uint_contents: 60000 } } "
      "inputs { name: 'small' datatype: 'INT8' shape: 2 contents { "
      "int_contents: [-3, 5] } } "
      "inputs { name: 'flags' datatype: 'BOOL' shape: 2 contents { "
      "bool_contents: [true, false] } } "
      "inputs { name: 'unwritten' datatype: 'FP32' shape: 1 contents { "
      "fp32_contents: 3 } } ";
  const Response all = Infer(Parse(good)).value();
  EXPECT_THAT(all.outputs(0).contents().int64_contents(), ElementsAre(-180000));
  EXPECT_THAT(all.outputs(1).contents().fp64_contents(), ElementsAre(1.5));
  const Response one =
      Infer(Parse(good + "outputs { name: 'return' }")).value();
  ASSERT_EQ(one.outputs_size(), 1);
  EXPECT_EQ(one.outputs(0).name(), "return");

  const auto expect = [&](const char* from, const char* to, const char* words,
                          Code code = Code::kInvalidArgument) {
    ExpectError(Infer(Parse(absl::StrReplaceAll(good, {{from, to}}))).status(),
                code, words);
  };
  expect("'mixed'", "'other'", "no model is named 'other'; there are 'mixed'",
         Code::kNotFound);
  expect("'mixed'", "'mixed' model_version: '2'", "only version 1",
         Code::kNotFound);
  expect("'small'", "'tiny'",
         "no input is named 'tiny'; expected small INT8 [2], count");
  expect("'small'", "'count'", "is given twice");
  expect("'INT8'", "'INT16'",
         "input 'small' is 'INT16'; expected small INT8 [2]");
  expect("'INT8' shape: 2", "'INT8' shape: [1, 2]",
         "has shape [1, 2]; expected small INT8 [2]");
  expect("[-3, 5]", "[-3]", "has 1 values, not 2");
  expect("[-3, 5]", "[-3, 500]", "holds 500, which is no INT8");
  expect("fp32_contents", "fp64_contents",
         "expected its values in fp32_contents");
  expect("'mixed'", "'mixed' outputs { name: 'z' }",
         "no output is named 'z'; expected total");
  expect("'mixed'", "'mixed' raw_input_contents: 'x'",
         "has 1 entries; expected 4");
  ExpectError(Infer(Parse("model_name: 'mixed'")).status(),
              Code::kInvalidArgument,
              "an input is missing; expected small INT8 [2]");

  Request raw = Parse(good);
  for (auto& input : *raw.mutable_inputs()) input.clear_contents();
  for (const char* bytes : {"ab", "ab", "\1\2", "abcd"})
    raw.add_raw_input_contents(bytes);
  ExpectError(Infer(raw).status(), Code::kInvalidArgument,
              "only bytes of 0 and 1");
  raw.set_raw_input_contents(0, "abc");
  ExpectError(Infer(raw).status(), Code::kInvalidArgument,
              "has 3 bytes, not 2");
  raw.set_raw_input_contents(0, std::string(66 << 20, 'x'));
  ExpectError(Infer(raw).status(), Code::kResourceExhausted, "larger than max");
  EXPECT_TRUE(Infer(Parse(good)).ok());
}

TEST_F(Inference, GivesEachRequestOfABatchItsOwnRows) {
  StartDaemon();
  EXPECT_THAT(Load("models.c --function row_sums --batch 16"),
              HasSubstr("x INT32 [-1, 2]"));
  const auto request_of = [](int rows, int base) {
    Request request = Parse(StrCat(
        "model_name: 'row_sums' inputs { name: 'x' datatype: 'INT32' shape: [",
        rows, ", 2] }"));
    for (int i = 0; i < 2 * rows; ++i)
      request.mutable_inputs(0)->mutable_contents()->add_int_contents(
          i % 2 == 0 ? base : i / 2);
    return request;
  };
  std::vector<std::future<void>> clients(8);
  for (int client = 0; client < std::ssize(clients); ++client) {
    clients[client] = std::async(std::launch::async, [&, client] {
      for (int rows = 1; rows < 20; ++rows) {
        const auto sums =
            Infer(request_of(rows, 100 * client)).value().outputs(0);
        ASSERT_THAT(sums.shape(), ElementsAre(rows));
        for (int row = 0; row < rows; ++row)
          EXPECT_EQ(sums.contents().int_contents(row), 100 * client + row);
      }
    });
  }
  for (auto& client : clients) client.get();
  ExpectError(Infer(request_of(5000, 0)).status(), Code::kInvalidArgument,
              "has 5000 rows, not 1 to 4096");
}

TEST_F(Inference, RequestsThatShareStateTakeTurns) {
  StartDaemon();
  Write("start.txt", "100");
  EXPECT_THAT(
      Load("models.c --function count --init read_start"),
      testing::ContainsRegex("take turns: models.c:[0-9]+: it writes 'calls'"));
  std::vector<std::future<absl::StatusOr<int>>> calls(50);
  for (auto& call : calls)
    call = std::async(std::launch::async, [&] { return Count(); });
  std::set<int> counts;
  for (auto& call : calls) counts.insert(call.get().value());
  EXPECT_EQ(counts.size(), 50);
  EXPECT_EQ(*counts.rbegin(), 150);
}

TEST_F(Inference, ServesCxxAndKeepsInitsThreadLocals) {
  StartDaemon();
  Write("model.cc", R"(
    namespace net {
    __thread int bias;
    bool Start() { return (bias = 40) != 0; }
    void Add(const int (&x)[1], int& y) { y = x[0] + bias; }
    })");
  EXPECT_THAT(Load("model.cc --function net::Add --init net::Start --name add"),
              HasSubstr("take turns"));
  const Response response =
      Infer(Parse("model_name: 'add' inputs { name: 'x' datatype: 'INT32' "
                  "shape: 1 contents { int_contents: 2 } }"))
          .value();
  EXPECT_THAT(response.outputs(0).contents().int_contents(), ElementsAre(42));
}

TEST_F(Inference, RunsRequestsAsTasksWithTheSerialBits) {
  StartDaemon({}, {"SLUICE_STRESS=1"});
  EXPECT_THAT(Load("products.c --function products"),
              HasSubstr("requests overlap"));
  const std::string serial =
      Output("cc -O2 -ffp-contract=off products.c && ./a.out");
  const Request request = Parse(
      "model_name: 'products' inputs { name: 'seed' datatype: 'INT32' shape: 1 "
      "contents { int_contents: 1 } }");
  const auto ask = [&] {
    for (int i = 0; i < 10; ++i)
      EXPECT_EQ(
          StrCat(Infer(request).value().outputs(0).contents().uint_contents(0),
                 "\n"),
          serial);
  };
  ask();
  auto other = std::async(std::launch::async, ask);
  ask();
  other.get();
  EXPECT_GT(StatusOf("products").tasks(), 0);
}

TEST_F(Inference, NamesStayText) {
  StartDaemon();
  Write("name", R"(../a"b\ $(c) é)");
  Load(R"x(models.c --function scale --name "$(cat name)")x");
  EXPECT_THAT(Metrics(),
              HasSubstr(R"(sluice_ready{service="../a\"b\\ $(c) é"} 1)"));
  EXPECT_THAT(daemon().log(), HasSubstr(R"("service":"../a\"b\\ $(c) é")"));
  EXPECT_THAT(Output("sluice status --format json"),
              HasSubstr(R"("name":"../a\"b\\ $(c) é")"));
  EXPECT_EQ(Output("find state -type f | sort"),
            "state/sluice/1.so\nstate/sluice/state.json\n");
  ExpectRefusal(R"(sluice load models.c --function scale --name $'a\n\e[2J')",
                2, "the name 'a??[2J' must have");
  ExpectRefusal(R"(sluice unload $'\xff')", 2, "UTF-8");
}

TEST_F(Inference, LoadSaysWhatItCannotServe) {
  ExpectRefusal("sluice load models.c --function scale", 1, "start sluiced");
  StartDaemon();
  Write("bad.c", R"(
    struct pair { int a, b; };
    void bare(const float* x) {}
    void record(struct pair p) {}
    static void hidden(void) {}
    void good(int a) {})");
  const auto expect = [&](const char* words, const char* cause) {
    ExpectRefusal(StrCat("sluice load bad.c ", words), 2, cause);
  };
  expect("--function bare", "'x' has no fixed size; declare it as an array");
  expect("--function record", "holds 'struct pair'");
  expect("--function hidden", "it is static or inline");
  expect("--function absent", "the sources define no such function");
  expect("--function good --init good", "must take no arguments");
  expect("--function good --batch 4", "batching needs a row for each request");
  expect("--function good --slo soon", "--slo: ");
  expect("--function good --udp-port 70000", "1 to 65535");
  expect("--function good --colour", "--colour");
  expect("", "--function is required");
  ExpectRefusal("sluice unload good", 1,
                "no model is named 'good'; none is loaded");
}

}  // namespace
}  // namespace sluice::tools
