// Which folder may include which, and who may see the heavy libraries.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_split.h"
#include "tools/system/process.h"

namespace sluice::tools {
namespace {

bool StartsWithAny(const std::string& text, const Words& prefixes) {
  return std::ranges::any_of(prefixes, [&](const std::string& prefix) {
    return text.starts_with(prefix);
  });
}

// The folders within each of these, from the top down. A file may include only
// its own folder and later ones. Every file must be in one of them.
const std::map<std::string, Words>& Orders() {
  static const std::map<std::string, Words> orders = {
      {"analyzer/",
       {"api", "report", "splice", "sparse", "guard", "emit", "lower",
        "schedule", "transform", "analysis", "frontend", "speculation", "ir"}},
      {"nic/",
       {"sim", "card", "host", "load", "dpdk", "wire", "modes", "base",
        "core"}},
      {"placement/", {"cluster", "devices", "plan", "formats", "cpu"}},
      {"runtime/",
       {"daemon", "abi", "sparse", "speculation", "submit", "cluster",
        "devices", "memory", "window", "workers", "card", "record", "call",
        "math", "libc", "base", "include"}},
      {"runtime/daemon/",
       {"server", "supervisor", "rpc", "transport", "dispatch", "tenants",
        "base"}},
      {"tools/",
       {"bench", "bin", "daemon", "inspect", "analyzer", "plan", "onnx", "nic",
        "driver", "system"}}};
  return orders;
}

bool RunsDownwards(const std::string& file, const std::string& header) {
  return std::ranges::all_of(Orders(), [&](const auto& row) {
    const std::string& parent = row.first;
    const Words& order = row.second;
    const auto place = [&](const std::string& path) {
      return std::ranges::find_if(order, [&](const std::string& folder) {
        return path.starts_with(parent + folder + "/");
      });
    };
    if (!file.starts_with(parent)) return true;
    return place(file) != order.end() &&
           (!header.starts_with(parent) || place(file) <= place(header));
  });
}

// `file` is relative to the repository's root.
bool MayInclude(const std::string& file, const std::string& header) {
  const Words heavy = {"rte_", "grpc", "mpi.h", "CL/"};
  const Words threads = {"thread", "pthread.h", "mutex"};
  const std::map<std::string, Words> forbidden = {
      {"analyzer/", {"placement/", "cache/", "nic/", "runtime/", "tools/"}},
      {"placement/",
       Join({{"analyzer/", "cache/", "nic/", "runtime/", "tools/"},
             heavy,
             threads})},
      {"cache/",
       Join({{"analyzer/", "placement/", "nic/", "runtime/", "tools/"},
             heavy,
             threads})},
      {"nic/", {"analyzer/", "placement/", "runtime/", "tools/"}},
      {"nic/core/", Join({{"chrono", "ctime", "absl/"}, heavy, threads})},
      {"runtime/", {"analyzer/", "tools/"}}};
  for (const auto& [folder, prefixes] : forbidden) {
    if (file.starts_with(folder) && StartsWithAny(header, prefixes))
      return false;
  }
  if (header.starts_with("clang/"))
    return file.starts_with("analyzer/frontend/");
  if (header.starts_with("llvm"))
    return StartsWithAny(file, {"analyzer/frontend/", "analyzer/speculation/"});
  return RunsDownwards(file, header) &&
         !StartsWithAny(header, {"tests/", "../"});
}

// Calls visit(file, line) for each line of C and C++ below the folders.
template <typename Visit>
void ForEachLine(const Words& folders, Visit visit) {
  const Path root = SLUICE_SOURCE;
  for (const std::string& folder : folders) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(root / folder)) {
      const Path extension = entry.path().extension();
      if (extension != ".h" && extension != ".cc" && extension != ".c")
        continue;
      const std::string file = entry.path().lexically_relative(root);
      const Words lines = absl::StrSplit(ReadFileOrEmpty(entry.path()), '\n');
      for (const std::string& line : lines) visit(file, line);
    }
  }
}

TEST(Layers, RefusesWhatTheRulesForbid) {
  EXPECT_TRUE(MayInclude("runtime/window/window.cc", "nic/modes/mode.h"));
  EXPECT_FALSE(MayInclude("nic/modes/mode.cc", "runtime/window/window.h"));
  EXPECT_TRUE(MayInclude("runtime/submit/entry.cc", "runtime/window/window.h"));
  EXPECT_FALSE(
      MayInclude("runtime/window/window.cc", "runtime/submit/entry.h"));
  EXPECT_FALSE(MayInclude("runtime/daemon/rpc/client.cc",
                          "runtime/daemon/server/server.h"));
  EXPECT_FALSE(MayInclude("tools/driver/run.cc", "tools/inspect/commands.h"));
  EXPECT_FALSE(MayInclude("runtime/loose.cc", "vector>"));
  EXPECT_FALSE(MayInclude("nic/core/scheduler.cc", "nic/base/clock.h"));
  EXPECT_FALSE(MayInclude("nic/core/scheduler.cc", "rte_ring.h"));
  EXPECT_FALSE(MayInclude("analyzer/ir/expr.cc", "clang/AST/Expr.h"));
}

TEST(Layers, TheSourceKeepsThem) {
  int includes = 0;
  ForEachLine({"analyzer", "cache", "nic", "placement", "runtime", "tools"},
              [&](const std::string& file, const std::string& line) {
                if (!line.starts_with("#include ")) return;
                ++includes;
                EXPECT_TRUE(MayInclude(file, line.substr(sizeof "#include ")))
                    << file << ": " << line;
              });
  EXPECT_GT(includes, 1000);
}

// Every folder sees the ABI's types, so includes cannot show this. A signal's
// trampoline enters the runtime from the program, as generated code does.
TEST(Layers, TheRuntimeDoesNotReenterItsAbi) {
  ForEachLine(
      {"runtime"}, [](const std::string& file, const std::string& line) {
        if (StartsWithAny(file, {"runtime/abi/", "runtime/include/",
                                 "runtime/libc/signals.c"}))
          return;
        for (const char* call :
             {"sluice_submit(", "sluice_submit_with(", "sluice_wait(",
              "sluice_drain(", "sluice_settle(", "sluice_peek("})
          EXPECT_THAT(line, testing::Not(testing::HasSubstr(call))) << file;
      });
}

}  // namespace
}  // namespace sluice::tools
