/* Uses about 100 MiB of heap, in the way that its argument names. With PEAK
 * set, it writes its peak of resident KiB to the file "peak". */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kCount = 8 << 20, kWidth = 2048 };

static float* Checked(void* block) {
  if (block != NULL) return block;
  puts("no memory");
  exit(3);
}

static void Fill(float* x, int n, int seed) {
  for (int i = 0; i < n; i++) x[i] = (float)((i + seed) % 1021) * 0.37f;
}

static void Blend(float* y, const float* x, int n) {
  for (int i = 0; i < n; i++) y[i] = (0.9f * y[i]) + (0.3f * x[i]);
}

/* Its reads are strays, since the loop is no op. */
static void Show(const char* name, const float* x, int n) {
  unsigned hash = 0;
  for (int i = 0; i < n; i += 61) {
    unsigned bits = 0;
    memcpy(&bits, &x[i], sizeof bits);
    hash = (hash * 31) + bits;
  }
  printf("%s %x\n", name, hash);
  fflush(stdout);
}

static void* Sweep(void* name) {
  float* a = Checked(malloc(kCount * sizeof *a));
  Fill(a, kCount, 1);
  float* b = Checked(calloc(kCount, sizeof *b));
  float* c = Checked(aligned_alloc(4096, kCount * sizeof *c));
  Fill(c, kCount, 2);
  for (int step = 0; step < 2; step++) {
    Blend(b, a, kCount);
    b[step * 1000003] += c[kCount - 1];
    Blend(c, b, kCount);
  }
  Show(name, c, kCount);
  free(a);
  free(b);
  free(c);
  return NULL;
}

static void Resize(void) {
  float* x = NULL;
  for (int n = 1000, had = 0; n < 2 * kCount; had = n, n *= 5) {
    x = Checked(realloc(x, n * sizeof *x));
    Fill(x + had, n - had, n);
    printf("%d\n", malloc_usable_size(x) >= n * sizeof *x);
    Show("grown", x, n);
  }
  x = Checked(realloc(x, 1000 * sizeof *x));
  Show("shrunk", x, 1000);
  free(x);
  x = Checked(calloc(kCount, sizeof *x));
  Show("zeroes", x, kCount);
  mprotect(x + (kCount / 2), 4096, PROT_READ | PROT_WRITE);
  free(x);
}

static void Fork(void) {
  float* x = Checked(malloc(kCount * sizeof *x));
  Fill(x, kCount, 1);
  int ends[2];
  char byte = 0;
  if (pipe(ends) != 0) exit(4);
  const pid_t child = fork();
  if (child == 0) {
    if (read(ends[0], &byte, 1) != 1) _exit(4);
    Show("child inherits", x, kCount);
    Fill(x, kCount, 3);
    Show("child", x, kCount);
    free(x);
    _exit(0);
  }
  Fill(x, kCount, 2);
  int status = 0;
  if (write(ends[1], &byte, 1) != 1 || waitpid(child, &status, 0) < 0) exit(4);
  printf("status %d\n", status);
  Show("parent", x, kCount);
  free(x);
}

static void* SweepAfter(void* other) {
  pthread_join(*(pthread_t*)other, NULL);
  return Sweep("last");
}

static void* FillAndBlend(void* x) {
  Fill(x, kCount, 5);
  Blend(x, (float*)x + (kCount / 2), kCount / 2);
  return NULL;
}

static void Threads(void) {
  static pthread_t main_thread;
  float* x = Checked(malloc(kCount * sizeof *x));
  pthread_t other;
  pthread_create(&other, NULL, FillAndBlend, x);
  Sweep("main");
  pthread_join(other, NULL);
  Show("other", x, kCount);
  free(x);
  main_thread = pthread_self();
  pthread_create(&other, NULL, SweepAfter, &main_thread);
  pthread_exit(NULL);
}

/* Any of its iterations reads through all of x. */
static void Columns(void) {
  static float sums[kWidth];
  float* x = Checked(malloc(kCount * sizeof *x));
  Fill(x, kCount, 1);
  for (int j = 0; j < kWidth; j++) {
    for (int i = 0; i < kCount / kWidth; i++) sums[j] += x[(i * kWidth) + j];
  }
  Show("sums", sums, kWidth);
  free(x);
}

static void WritePeak(void) {
  if (getenv("PEAK") == NULL) return;
  FILE* status = fopen("/proc/self/status", "r");
  if (status == NULL) return;
  FILE* peak = fopen("peak", "w");
  for (char line[256]; peak != NULL && fgets(line, sizeof line, status);) {
    if (strncmp(line, "VmHWM:", 6) == 0) fputs(line + 6, peak);
  }
  if (peak != NULL) fclose(peak);
  fclose(status);
}

int main(int argc, char** argv) {
  const char* const way = argv[argc - 1];
  if (strcmp(way, "sweep") == 0) Sweep("sweep");
  if (strcmp(way, "resize") == 0) Resize();
  if (strcmp(way, "fork") == 0) Fork();
  if (strcmp(way, "threads") == 0) Threads();
  if (strcmp(way, "columns") == 0) Columns();
  if (strcmp(way, "die") == 0) {
    float* x = Checked(malloc(kCount * sizeof *x));
    Fill(x, kCount, 1);
    Show("filled", x, kCount);
    raise(SIGKILL);
    free(x);
  }
  WritePeak();
  return 0;
}
