#include "placement/formats/graph_file.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace sluice::placement {
namespace {

using Json = nlohmann::json;

TEST(GraphFile, CutsABufferWhereOpsTouchIt) {
  Graph graph;
  graph.ops.push_back(
      {{"a.c", "f", 1}, 2, {{"x", 0, 60, true}, {"x", 10, 100, true}}});
  graph.ops.push_back(
      {{"a.c", "f", 1}, 3, {{"x", 40, 100, false}, {"y", 5, 5, true}}});
  const Json file = Json::parse(GraphFileText(graph));
  EXPECT_EQ(
      file["tensors"],
      Json::parse(
          R"([{"name": "x[0:40]", "bytes": 40}, {"name": "x[40:100]", "bytes": 60}])"));
  EXPECT_EQ(file["ops"][0]["writes"].size(), 2);
  EXPECT_EQ(file["ops"][1],
            Json::parse(
                R"({"name": "f:1#1", "file": "a.c", "function": "f", "line": 1,
      "cost": {"cpu": 3}, "reads": ["x[40:100]"], "writes": []})"));
}

TEST(GraphFile, DropsTheLastOpsRatherThanGrowQuadratically) {
  Graph graph;
  for (int i = 1; i <= 1500; ++i)
    graph.ops.push_back({{}, 1, {{"", 0, i, false}}});
  const std::string text = GraphFileText(graph);
  const Json head = Json::parse(text.substr(0, text.find(",\n")) + "}");
  const auto kept = 1500 - head["dropped_ops"].get<std::size_t>();
  EXPECT_GT(kept, 1000);
  EXPECT_LE(kept * (kept + 1) / 2, kMaxTensorUses);
}

}  // namespace
}  // namespace sluice::placement
