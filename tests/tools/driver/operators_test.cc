// C++ operators whose ops fuse within a statement, wherever they were compiled.
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

class OperatorsTest : public Sandbox {
 protected:
  OperatorsTest() {
    Write("matrix.h", R"(#include <vector>
struct Matrix {
  explicit Matrix(int n) : at(n) {}
  Matrix operator*(float by) const {
    Matrix r(at.size());
    for (unsigned long i = 0; i < at.size(); i++) r.at[i] = at[i] * by;
    return r;
  }
  Matrix operator+(const Matrix &y) const;
  std::vector<float> at;
};)");
    Write("sum.cc", R"(#include "matrix.h"
Matrix Matrix::operator+(const Matrix &y) const {
  Matrix r(at.size());
  for (unsigned long i = 0; i < at.size(); i++) r.at[i] = at[i] + y.at[i];
  return r;
})");
    Write("main.cc", R"(#include <cstdio>
#include "matrix.h"
int main() {
  Matrix w(9000), g(9000);
  g.at[8999] = 1;
  for (int step = 0; step < 30; step++) w = g * 2 + (w + g * 3);
  std::printf("%g\n", w.at[8999]);
})");
    Output("SLUICE_CXX=g++ sluice-c++ -O2 -mno-avx -c main.cc sum.cc");
  }

  std::string Link(const std::string& objects) const {
    return Output("SLUICE_CXX=g++ sluice-c++ " + objects + " -o a && " +
                  RunCounting("fused"));
  }
};

TEST_F(OperatorsTest, FuseAcrossFiles) {
  EXPECT_EQ(Link("main.o sum.o"), "150\nfused\n");
}

TEST_F(OperatorsTest, LeaveNoOpPendingForACopyThatWasCompiledPlainly) {
  Write("scale.cc", R"(#include "matrix.h"
auto kept = &Matrix::operator*;)");
  Output("g++ -O2 -c scale.cc && g++ -O2 -c sum.cc -o plain.o");
  EXPECT_EQ(Link("main.o plain.o"), "150\n");
  EXPECT_EQ(Link("scale.o main.o sum.o"), "150\n");
}

}  // namespace
}  // namespace sluice::tools
