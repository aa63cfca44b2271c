/* Submits ops through the C ABI, as generated code does. The runtime orders
 * their tasks by the bytes that each says it touches. */
#include <sluice/abi.h>
#include <stdio.h>

enum { COUNT = 1 << 20 };

typedef struct {
  float* to;
  const float* from;
} Arguments;

static void double_and_add_one(const void* raw, const long* lo,
                               const long* hi) {
  const Arguments* args = raw;
  for (long i = lo[0]; i < hi[0]; i++) args->to[i] = 2 * args->from[i] + 1;
}

/* Iteration i touches element i. */
static sluice_span each_element(const float* array, int writes) {
  return (sluice_span){.begin = (unsigned long)array,
                       .end = (unsigned long)(array + 1),
                       .step = {sizeof *array},
                       .writes = writes};
}

static void submit(float* to, const float* from) {
  static sluice_op op = {.abi_version = SLUICE_ABI_VERSION,
                         .line = __LINE__,
                         .file = __FILE__,
                         .function = "double_and_add_one",
                         .kernel = double_and_add_one,
                         .dims = 1,
                         .grain = {16}};
  const Arguments args = {to, from};
  const sluice_span spans[] = {each_element(to, 1), each_element(from, 0)};
  const sluice_call call = {.args = &args,
                            .args_size = sizeof args,
                            .extent = {COUNT},
                            .work = 2.0 * COUNT,
                            .spans = spans,
                            .span_count = 2};
  sluice_submit(&op, &call);
}

int main(void) {
  static float a[COUNT], b[COUNT];
  for (int step = 0; step < 5; step++) {
    submit(b, a);
    submit(a, b);
  }
  sluice_drain();
  printf("%g %g\n", a[0], a[COUNT - 1]);
  return 0;
}
