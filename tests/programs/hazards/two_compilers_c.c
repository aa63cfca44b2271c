// The same as two_compilers.cpp, for what only C has.
#include <stdio.h>
#include <stdlib.h>

enum { N = 300 };
static unsigned long out[N];

static int steps(unsigned x) { return x < 2 ? 0 : 1 + steps(x % 2 ? 3 * x + 1 : x / 2); }

static void show(const char *name) {
  unsigned long hash = 0;
  for (int i = 0; i < N; i++) hash = hash * 31 + out[i];
  printf("%s %lx\n", name, hash);
}

#define EVERY(period, what)              \
  do {                                   \
    static int count;                    \
    if (++count % (period) == 0) (what); \
  } while (0)

static void namesakes(void) {
  for (int i = 0; i < N; i++) {
    out[i] = steps(i);
    EVERY(7, out[i] += 1000);
    if (i == 0) {
      static int count;
      out[i] += count += 3;
    }
  }
  show("statics");
}

static void wide_field(void) {
  static struct {
    unsigned long state : 48;
  } generator = {0xabcdef123456};
  for (int i = 0; i < N; i++) out[i] = steps(i) + (generator.state << 20);
  show("bit-field");
}

int main(void) {
  for (int i = 0; i < N; i++) out[i] = steps(i);  // expect: speculative, tasks
  show("steps");
  namesakes();
  wide_field();
  return 0;
}
