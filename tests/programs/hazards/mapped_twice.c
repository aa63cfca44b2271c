/* The same pages at two addresses, between loops and within one. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum { N = 1 << 14, BYTES = N * sizeof(int), BOTH = PROT_READ | PROT_WRITE };

static int y[N];

static int new_file(void) {
  const int file = memfd_create("pages", 0);
  if (ftruncate(file, BYTES) != 0) exit(1);
  return file;
}

static void use(const char* name, int* out, const int* in) {
  if (out == MAP_FAILED || in == MAP_FAILED) exit(1);
  for (int e = 0; e < 3; e++) {
    for (int i = 0; i < N; i++) out[i] = i % 13 + e;  // expect: parallel, tasks
    for (int i = 0; i < N; i++) y[i] += in[N - 1 - i];  // expect: guarded, tasks
    /* A plain statement reads what an op has just written. */
    for (int i = 0; i < N; i++) out[i] += i;
    y[e] += in[N - 1];
  }
  /* Each iteration reads what the one before it wrote. */
  for (int i = 1; i < N; i++) out[i] = in[i - 1] % 1000 + 3;
  /* The loop's bound lies in the pages that it writes. */
  out[N / 2] = N;
  for (int i = 0; i < in[N / 2]; i++) out[i] = N / 2 + 7;
  unsigned sum = 0;
  for (int i = 0; i < N; i++) sum = sum * 31 + y[i] + out[i];
  printf("%s %u\n", name, sum);
}

/* The first write to a page of the private view freezes all of that page. */
static void copy_on_write(void) {
  const int file = new_file();
  int* shared = mmap(0, BYTES, BOTH, MAP_SHARED, file, 0);
  int* own = mmap(0, BYTES, BOTH, MAP_PRIVATE, file, 0);
  for (int i = 0; i < N / 2; i++) {
    shared[2 * i] = i + 1;
    own[2 * i + 1] = -i;
  }
  unsigned sum = 0;
  for (int i = 0; i < N; i++) sum = sum * 31 + own[i];
  printf("copy on write %u\n", sum);
}

/* One pointer reaches both views. */
static void ring(int n) {
  const int file = new_file();
  int* ring = mmap(0, 2 * BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mmap(ring, BYTES, BOTH, MAP_SHARED | MAP_FIXED, file, 0);
  mmap(ring + N, BYTES, BOTH, MAP_SHARED | MAP_FIXED, file, 0);
  for (int i = 0; i < n; i++) ring[N / 2 + i] = i;  // expect: parallel, tasks
  for (int i = 0; i < n + n / 2; i++) ring[i] = ring[i] * 3 + i;
  unsigned sum = 0;
  for (int i = 0; i < N; i++) sum = sum * 31 + ring[i];
  printf("ring %u\n", sum);
}

static void rows(int** out, int** in) {
  for (int r = 1; r < 16; r++) {
    for (int i = 0; i < N / 16; i++) out[r][i] = in[r - 1][i] + i;
  }
  printf("rows %d\n", out[15][N / 16 - 1]);
}

int main(void) {
  /* The runtime has looked at the mappings before any of these is made. */
  for (int i = 0; i < N; i++) y[i] = i;

  int file = fileno(tmpfile());
  if (ftruncate(file, BYTES) != 0) return 1;
  int* out = mmap(0, BYTES, BOTH, MAP_SHARED, file, 0);
  int* in = mmap(0, BYTES, PROT_READ, MAP_SHARED, file, 0);
  use("file", out, in);
  int *out_rows[16], *in_rows[16];
  for (int r = 0; r < 16; r++) {
    out_rows[r] = out + r * N / 16;
    in_rows[r] = in + r * N / 16;
  }
  rows(out_rows, in_rows);
  munmap(in, BYTES);
  munmap(out, BYTES);
  use("one view", y, y);

  file = new_file();
  in = mmap(0, BYTES, PROT_READ, MAP_PRIVATE, file, 0);
  use("private", mmap(0, BYTES, BOTH, MAP_SHARED, file, 0), in);

  out = mmap(0, BYTES, BOTH, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  use("anonymous", out, out);
  use("mremap", out, mremap(out, 0, BYTES, MREMAP_MAYMOVE));

  const int segment = shmget(IPC_PRIVATE, BYTES, 0600);
  out = shmat(segment, NULL, 0);
  in = shmat(segment, NULL, SHM_RDONLY);
  shmctl(segment, IPC_RMID, NULL);
  use("shmat", out, in);

  copy_on_write();
  ring(N);
  return 0;
}
