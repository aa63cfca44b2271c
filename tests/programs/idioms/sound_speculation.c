/* Guards, waits and size tests must not read what the source would not. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { N = 1000 };
struct shape { int width; };
struct holder { struct shape *shape; };
static float x[8 * N];

static void show(void) {
  double sum = 0;
  for (int i = 0; i < 8 * N; i++) sum += x[i] * (i + 1);
  printf("%.17g\n", sum);
}

static void returns_early(float *a, int n, const int *index, int most) {
  for (int i = 0; i < n; i++) a[i] = i;  // expect: parallel, tasks
  for (int i = 0; i < most; i++) {
    int at = index[i];
    a[at] += 1;
    if (at == 0) return;
  }
}

static void returns_before(float *a, int n, const struct shape *s) {
  for (int i = 0; i < n; i++) a[i] += 2;
  {
    for (int i = 0; i < n; i++)
      if (a[i] > 0) return;
    a[s->width] = 1;
  }
}

static void read_elsewhere(float *a, int n, int m, const struct shape *s) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) a[i * 8 + j] = s->width;
    if (s)
      for (int j = 0; j < s->width; j++) a[i * 8 + j] = a[i * 8 + j] * a[i * 8 + j] * 3 + a[i * 8 + j] / 7;
  }
}

static void two_limits(float *a, int n, int m, const struct shape *s) {
  for (int i = 0; i < n && i < m; i++)
    for (int j = 0; j < s->width; j++) a[i * 8 + j] += 1;
}

static void sets_pointer(float *a, int n, struct holder *to, const struct holder *from, struct shape *s) {
  for (int i = 0; i < n; i++) {
    to[i].shape = s;
    for (int j = 0; j < from->shape->width; j++) a[i * 8 + j] += 1;
  }
}

int main(int argc, char **argv) {
  static struct holder holders[N];
  const int none = argc - 1;
  const long page = sysconf(_SC_PAGESIZE);
  char *pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct shape shape = {4}, *unreadable = (struct shape *)(pages + page);
  mprotect(unreadable, page, PROT_NONE);

  returns_early(x, N, (int *)unreadable - 1, 100);
  returns_before(x, N, unreadable);
  show();
  read_elsewhere(x, N, 3, &shape);
  show();
  read_elsewhere(x, N, none, 0);
  two_limits(x, N, N / 2, &shape);
  show();
  two_limits(x, N, none, unreadable);
  sets_pointer(x, N, holders, holders, &shape);
  show();
}
