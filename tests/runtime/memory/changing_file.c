/* Multiplies by a mapped matrix, while its file and its mapping change. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kSide = 1024 };
static float x[kSide];
static float y[kSide];

static int Store(const char* path, int seed) {
  const int file = open(path, O_RDWR | O_CREAT, 0600);
  for (int r = 0; r < kSide; r++) {
    for (int c = 0; c < kSide; c++) x[c] = (float)((r + (c * seed)) % 17);
    if (write(file, x, sizeof x) != sizeof x) return -1;
  }
  return file;
}

static void Multiply(const float* w) {
  for (int step = 0; step < 3; step++) {
    for (int r = 0; r < kSide; r++) {
      float sum = 0;
      for (int c = 0; c < kSide; c++) sum += w[(r * kSide) + c] * x[c];
      y[r] = sum;
    }
    printf("%a %a\n", y[0], y[kSide - 1]);
  }
}

int main(void) {
  const size_t size = sizeof(float) * kSide * kSide;
  const int first = Store("first.bin", 1);
  const int second = Store("second.bin", 2);
  /* Let the files' times grow old enough to be told from later ones. */
  usleep(100000);
  float* w = mmap(NULL, size, PROT_READ, MAP_SHARED, first, 0);
  Multiply(w);
  const float value = 1e6f;
  if (pwrite(first, &value, sizeof value, 4) < 0) return 1;
  Multiply(w);
  float* alias = mmap(NULL, size, PROT_WRITE, MAP_SHARED, first, 0);
  for (int i = 2; i < 5; i++) {
    alias[i] = value;
    Multiply(w);
  }
  w = mmap(w, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, second, 0);
  Multiply(w);
  mprotect(w, size, PROT_READ | PROT_WRITE);
  w[3] = -value;
  mprotect(w, size, PROT_READ);
  Multiply(w);
  return 0;
}
