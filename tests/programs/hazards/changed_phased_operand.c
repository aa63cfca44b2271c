/* A transposed convolution plus a 1x1 skip projection. Only w changes, and only
 * the phased kernel packs it. */
#include <stdio.h>
#define EACH(i, n) for (int i = 0; i < (n); i++)
enum { N = 1 << 16 };
static float in[N], skip[N], w[N], v[N], to[N];
__attribute__((noinline)) void up(int C, int F, int K, int size, int out,
                                  int stride) {
  EACH(x, out) EACH(f, F) {
    float sum = 0;
    EACH(j, K) {
      int u = x + 1 - j;
      if (u % stride == 0 && u >= 0 && u / stride < size)
        EACH(c, C) sum += in[u / stride * C + c] * w[(j * C + c) * F + f];
    }
    EACH(c, C) sum += skip[x * C + c] * v[c * F + f];
    to[x * F + f] = sum;
  }
}
int main(void) {
  EACH(i, N) in[i] = 1;
  EACH(t, 20) {
    EACH(i, N) w[i] = t;
    up(96, 96, 4, 24, 48, 2);
    printf("t %d %g\n", t, to[4 * 96]);
  }
}
