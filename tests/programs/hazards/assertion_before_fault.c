/* An assertion ends each loop before the iterations that would fault. Children
 * run the loops, and the parent prints how they ended and what they left. */
#include <assert.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 1 << 14, BAD = N / 8, BYTES = N * sizeof(float) };

static float y[N];
static int divisors[N];

static void divide(float* out, const float* x, int n) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    assert(!isnan(x[i]));
    out[i] = x[i] + 1000 / divisors[i];
  }
}

static void leave(int number) { _exit(y[N - 1] == 0 ? 3 : 4); }

static void run_child(int kind, float* x, int file) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  close(STDERR_FILENO);
  float* out = y;
  x[BAD] = NAN;
  if (kind == 0) mprotect(x + N / 2, BYTES / 4, PROT_NONE);
  if (kind == 1) divisors[N / 2] = 0;
  if (kind == 2) signal(SIGABRT, leave);
  if (kind == 3) out = mmap(0, BYTES, PROT_WRITE, MAP_SHARED, file, 0);
  /* Here the fault comes first. */
  if (kind == 4) divisors[BAD / 2] = 0;
  divide(out, x, N);
}

int main(void) {
  float* x = mmap(0, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                  -1, 0);
  char name[] = "outputXXXXXX";
  const int file = mkstemp(name);
  if (ftruncate(file, BYTES) != 0) return 1;
  for (int i = 0; i < N; i++) divisors[i] = 1 + i % 7;
  divide(y, x, N / 2);
  for (int kind = 0; kind < 5; kind++) {
    int status = 0;
    if (fork() == 0) run_child(kind, x, file);
    wait(&status);
    printf("%d: signal %d, status %d\n", kind, WTERMSIG(status),
           WEXITSTATUS(status));
    fflush(stdout);
  }
  float last = 0;
  if (pread(file, &last, sizeof last, BYTES - sizeof last) < 0) return 1;
  printf("the file ends with %g\n", last);
  return unlink(name);
}
