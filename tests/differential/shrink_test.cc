#include "tests/differential/shrink.h"

#include <gtest/gtest.h>

#include "absl/strings/match.h"

namespace sluice::differential {
namespace {

TEST(Shrink, KeepsOnlyWhatTheFailureNeeds) {
  const std::string program = R"(#include "support.inc"
void unused() { a = 1; }
void f() {
View v = {a, s};
int needed = 0;
for (int i = 0; i < n; i++) {
x[i] = 1;
Map(x, [&](T v) { y = 2; return wrong(needed); });
}
if (n) { z = 3; }
}
)";
  const auto fails = [](const std::string& text) {
    return absl::StrContains(text, "wrong") &&
           absl::StrContains(text, "int needed");
  };
  EXPECT_EQ(Shrink(program, fails), R"(#include "support.inc"
void f() {
int needed = 0;
for (int i = 0; i < n; i++) {
Map(x, [&](T v) { return wrong(needed); });
}
}
)");
}

}  // namespace
}  // namespace sluice::differential
