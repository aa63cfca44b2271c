/* Chains of matrix products, as a service and as a program. The program repeats
 * its work for as long as the file "hold" exists, and prints the same anyway.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { N = 96 };

static void multiply(const float a[N][N], const float b[N][N], float c[N][N]) {
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < N; k++) sum += a[i][k] * b[k][j];
      c[i][j] = sum / 13;
    }
  }
}

unsigned products(int seed) {
  float a[N][N], b[N][N], c[N][N];
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++)
      a[i][j] = b[i][j] = (float)((i * j + seed) % 7) / 23;
  }
  for (int step = 0; step < 20; step++) {
    multiply(a, b, c);
    multiply(c, b, a);
  }
  unsigned hash = 0;
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) {
      unsigned bits;
      memcpy(&bits, &a[i][j], sizeof bits);
      hash = hash * 31 + bits;
    }
  }
  return hash;
}

int main(void) {
  unsigned first = products(1);
  for (int i = 0; i < 1000000 && access("hold", F_OK) == 0; i++) {
    if (products(1) != first) return 1;
#ifdef PAUSE
    usleep(PAUSE);
#endif
  }
  printf("%u\n", products(1));
  return 0;
}
