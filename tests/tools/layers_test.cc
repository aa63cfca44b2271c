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
  if (file.starts_with("nic/core/") && header.starts_with("nic/"))
    return header.starts_with("nic/core/");
  return !StartsWithAny(header, {"tests/", "../"});
}

TEST(Layers, RefusesWhatTheRulesForbid) {
  EXPECT_TRUE(MayInclude("runtime/window/window.cc", "nic/modes/home.h"));
  EXPECT_FALSE(MayInclude("nic/modes/home.cc", "runtime/window/window.h"));
  EXPECT_FALSE(MayInclude("nic/core/scheduler.cc", "rte_ring.h"));
  EXPECT_FALSE(MayInclude("analyzer/ir/expr.cc", "clang/AST/Expr.h"));
}

TEST(Layers, TheSourceKeepsThem) {
  const Path root = SLUICE_SOURCE;
  int includes = 0;
  for (const char* folder :
       {"analyzer", "cache", "nic", "placement", "runtime", "tools"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(root / folder)) {
      const Path extension = entry.path().extension();
      if (extension != ".h" && extension != ".cc" && extension != ".c")
        continue;
      const std::string file = entry.path().lexically_relative(root);
      const Words lines = absl::StrSplit(ReadFileOrEmpty(entry.path()), '\n');
      for (const std::string& line : lines) {
        if (!line.starts_with("#include ")) continue;
        ++includes;
        EXPECT_TRUE(MayInclude(file, line.substr(sizeof "#include ")))
            << file << ": " << line;
      }
    }
  }
  EXPECT_GT(includes, 1000);
}

}  // namespace
}  // namespace sluice::tools
