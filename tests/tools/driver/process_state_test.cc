// Signals, mappings, stacks and errno in builds that the whole-program tests do
// not make: static ones, shared libraries, and files compiled one by one.
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using testing::HasSubstr;

class ProcessStateTest : public Sandbox {
 protected:
  static std::string Hazard(const std::string& name) {
    return SLUICE_SOURCE "/tests/programs/hazards/" + name + ".c";
  }

  std::string Serial(const std::string& sources) const {
    return Output("cc -O2 -ffp-contract=off -fno-tree-vectorize " + sources +
                  " -lm -o serial && ./serial");
  }
};

TEST_F(ProcessStateTest, HoldsInStaticProgramsAndInSharedLibraries) {
  Write("main.c", "int run(void); int main(void) { return run(); }\n");
  for (const char* name : {"signal_handlers", "mapped_twice"}) {
    SCOPED_TRACE(name);
    const std::string expected = Serial(Hazard(name));
    Output("sluice-cc -O2 -fPIC -Dmain=run -c " + Hazard(name) + " -o run.o");
    EXPECT_EQ(Output("sluice-cc -static main.c run.o -lm -o p && ./p"),
              expected);
    // The loader finds the C library ahead of the runtime.
    EXPECT_EQ(Output("sluice-cc -shared run.o -lm -o librun.so && "
                     "cc main.c ./librun.so -o p && SLUICE_STRESS=1 ./p"),
              expected);
  }
}

// The nest is one op of many hours, in which no task reaches a serial state.
// The handler comes from a library, before the runtime has started.
TEST_F(ProcessStateTest, AHandlerInterruptsAVeryLongOp) {
  Write("early.c", R"(#include <signal.h>
void save(int);
__attribute__((constructor)) static void install(void) { signal(SIGALRM, save); }
)");
  Write("a.c", R"(#include <math.h>
#include <unistd.h>
enum { N = 200000 };
float w[N], g[N];
void save(int number) {
  _exit(write(1, w[0] > 0 && w[0] - w[N - 1] <= 1 && w[0] >= w[N - 1] ? "sound" : "mixed", 5) != 5);
}
int main(void) {
  ualarm(100000, 0);
  for (int step = 0; step < 10000000; step++)
    for (int i = 0; i < N; i++) w[i] += 1 + 0 * tanhf(g[i] + i);
})");
  EXPECT_EQ(Output("cc -shared -fPIC early.c -o libearly.so && sluice-cc -O2 "
                   "a.c -Wl,--no-as-needed ./libearly.so -lm -o p && "
                   "timeout -s KILL 120 ./p"),
            "sound");
}

TEST_F(ProcessStateTest, StartsAndRunsOpsUnderASmallStackLimit) {
  Write("a.c", kLoopProgram);
  EXPECT_EQ(Output("sluice-cc -O2 a.c -o p && ulimit -s 24 && "
                   "env -i SLUICE_STRESS=1 SLUICE_STATS=stats ./p"),
            "2997\n");
}

TEST_F(ProcessStateTest, LeavesTheSerialErrnoForAnotherFile) {
  Write("loops.c", R"(#include <math.h>
enum { N = 4000 };
float x[N], y[N], z[N][4];
void flat(void) {
  for (int i = 0; i < N; i++) y[i] = sqrtf(x[i]) + expf(x[i]);
}
void nested(void) {
  for (int i = 0; i < N; i++)
    for (int k = 0; k < 4; k++) z[i][k] = sqrtf(x[i] + k) + expf(x[i]);
}
void unused(void) {
  for (int i = 0; i < N; i++) {
    float dead = logf(x[i] + 0.5f);
    y[i] = x[i];
  }
})");
  Write("main.c", R"(#include <errno.h>
#include <stdio.h>
extern float x[];
void flat(void), nested(void), unused(void);
int main(void) {
  x[3990] = -5;
  x[3991] = 1000;
  flat();
  printf("%d ", errno);
  errno = 0;
  nested();
  printf("%d ", errno);
  errno = 0;
  unused();
  printf("%d", errno);
})");
  EXPECT_EQ(Output("sluice-cc -O2 -c loops.c && cc -O2 -c main.c && "
                   "sluice-cc loops.o main.o -lm -o p && SLUICE_STRESS=1 ./p"),
            Serial("loops.c main.c"));
  // Without a reader, no guard fails.
  Write("main.c", "void nested(void); int main(void) { nested(); }\n");
  EXPECT_THAT(Output("sluice-cc main.c loops.o -lm -o p && "
                     "SLUICE_STATS=stats ./p && tr -d ' \n' < stats"),
              testing::AllOf(HasSubstr(R"("function":"nested")"),
                             Not(HasSubstr(R"("guards_failed":1)"))));
}

}  // namespace
}  // namespace sluice::tools
