/* Transposed convolutions that gather, and so skip taps, in several spellings. Each
 * array ends or starts at a page that may not be touched. */
#include <fenv.h>
#include <math.h>

#include "fenced.h"

typedef struct {
  int batch, inputs, outputs, size, kernel, stride, pad, dilation, out;
} Shape;

#define EACH(i, n) for (int i = 0; i < (n); i++)
#define PIXELS EACH(y, s.out) EACH(x, s.out)
#define IN(b, c, r, q) in[(((b) * s.inputs + (c)) * s.size + (r)) * s.size + (q)]
#define OUT(b, f) to[(((b) * s.outputs + (f)) * s.out + y) * s.out + x]
#define WEIGHT(c, f) w[(((c) * s.outputs + (f)) * s.kernel + i) * s.kernel + j]
#define LAYER(name) __attribute__((noinline)) void name(Shape s, float *to, const float *in, const float *w)

LAYER(one_test_at_a_time) {
  EACH(b, s.batch) EACH(f, s.outputs) PIXELS {  // op
    float sum = w[f];
    EACH(c, s.inputs) EACH(i, s.kernel) {
      int t = y + s.pad - i;
      if (t % s.stride != 0) continue;
      int r = t / s.stride;
      if (r < 0 || r >= s.size) continue;
      EACH(j, s.kernel) {
        int u = x + s.pad - j;
        if (u % s.stride != 0) continue;
        int q = u / s.stride;
        if (q < 0 || q >= s.size) continue;
        sum += IN(b, c, r, q) * WEIGHT(c, f);
      }
    }
    OUT(b, f) = sum > 0 ? sum : 0;
  }
}

LAYER(signs_first) {
  EACH(f, s.outputs) PIXELS {  // op
    float sum = 0;
    EACH(c, s.inputs) EACH(i, s.kernel) EACH(j, s.kernel) {
      int r = y + s.pad - i, q = x + s.pad - j;
      if (q < 0 || r < 0 || q % s.stride || r % s.stride) continue;
      r /= s.stride, q /= s.stride;
      if (r >= s.size || q >= s.size) continue;
      sum += IN(0, c, r, q) * WEIGHT(c, f);
    }
    OUT(0, f) = sum;
  }
}

LAYER(dilated_in_memory) {
  EACH(b, s.batch) EACH(f, s.outputs) {  // op
    PIXELS OUT(b, f) = w[f];
    EACH(c, s.inputs) PIXELS EACH(i, s.kernel) EACH(j, s.kernel) {
      const int t = y + s.pad - i * s.dilation, u = x + s.pad - j * s.dilation;
      const int r = t / s.stride, q = u / s.stride;
      if (r * s.stride == t && q * s.stride == u && r >= 0 && r < s.size && q >= 0 && q < s.size)
        OUT(b, f) += IN(b, c, r, q) * WEIGHT(c, f);
    }
  }
}

LAYER(flipped_channels_last) {
  const int edge = s.kernel - 1 - s.pad;
  PIXELS EACH(f, s.outputs) {  // op
    float sum = 0;
    EACH(i, s.kernel) EACH(j, s.kernel) {
      const int t = y + i - edge, u = x + j - edge;
      if (t < 0 || t >= s.size * s.stride || u < 0 || u > (s.size - 1) * s.stride) continue;
      const int odd = t % s.stride;
      if (odd || u % s.stride) continue;
      EACH(c, s.inputs)
        sum += in[(t / s.stride * s.size + u / s.stride) * s.inputs + c] *
               w[((f * s.kernel + i) * s.kernel + j) * s.inputs + c];
    }
    to[(y * s.out + x) * s.outputs + f] = sum;
  }
}

LAYER(doubling_by_bits) {
  EACH(f, s.outputs) PIXELS {  // op
    float sum = 0;
    EACH(c, s.inputs) EACH(i, s.kernel) EACH(j, s.kernel) {
      const int t = y + s.pad - i, u = x + s.pad - j;
      if ((t & 1) || u % 2 != 0) continue;
      const int r = t >> 1, q = u / 2;
      if (r >= 0 && r < s.size && q >= 0 && q < s.size) sum += IN(0, c, r, q) * WEIGHT(c, f);
    }
    OUT(0, f) = sum;
  }
}

LAYER(along_a_line) {
  EACH(x, s.out) EACH(f, s.outputs) {  // op
    double sum = 0;
    for (long j = s.kernel - 1; j >= 0; j--) {
      const long u = x + s.pad - j;
      if (u % s.stride == 0 && u >= 0 && u / s.stride < s.size)
        EACH(c, s.inputs) sum += in[c * s.size + u / s.stride] * w[(c * s.outputs + f) * s.kernel + j];
    }
    to[f * s.out + x] = sum;
  }
}

LAYER(taps_outside) {
  EACH(i, s.kernel) EACH(j, s.kernel) EACH(f, s.outputs) PIXELS {  // op
    const int t = y + s.pad - i, u = x + s.pad - j;
    if (t >= 0 && u >= 0 && t % s.stride == 0 && u % s.stride == 0 && t / s.stride < s.size && u / s.stride < s.size)
      OUT(0, f) += IN(0, 0, t / s.stride, u / s.stride) * WEIGHT(0, f);
  }
}

/* The rest only look the same. Here skipped taps count too. */
LAYER(with_every_tap) {
  EACH(f, s.outputs) EACH(x, s.out) {  // op
    float sum = 0;
    EACH(j, s.kernel) {
      const int u = x + s.pad - j;
      sum *= 0.75f;
      if (u % s.stride == 0 && u >= 0 && u / s.stride < s.size) sum += in[u / s.stride] * w[f * s.kernel + j];
    }
    to[f * s.out + x] = sum;
  }
}

/* A quotient rounds towards zero, so places just below zero read element 0. */
LAYER(with_no_multiples) {
  EACH(f, s.outputs) EACH(x, s.out) {  // op
    float sum = 0;
    EACH(j, s.kernel) {
      const int u = x + s.pad - j, q = u / s.stride;
      if (q >= 0 && q < s.size && u % s.stride != 1) sum += in[q] * w[f * s.kernel + j];
    }
    to[f * s.out + x] = sum;
  }
}

/* Elements of different phases add to one place. */
LAYER(into_one_place) {
  EACH(f, s.outputs) EACH(x, s.out) EACH(j, s.kernel) {  // op
    const int u = x + s.pad - j;
    if (u % s.stride == 0 && u >= 0 && u / s.stride < s.size) to[f] += in[u / s.stride] * w[f * s.kernel + j];
  }
}

int main(void) {
  const Shape shapes[] = {
      {2, 5, 64, 9, 4, 2, 1, 1},  {1, 33, 35, 7, 3, 2, 1, 1}, {1, 20, 128, 8, 2, 2, 0, 1}, {3, 3, 17, 6, 5, 3, 2, 1},
      {1, 16, 16, 11, 3, 1, 1, 1}, {2, 4, 32, 6, 2, 4, 0, 1},  {1, 40, 48, 1, 5, 2, 0, 1},  {1, 9, 2, 21, 7, 3, 5, 1},
      {2, 6, 20, 5, 3, 2, -3, 1}, {1, 8, 40, 7, 3, 2, 1, 2},  {1, 0, 33, 6, 3, 2, 1, 1},   {1, 7, 33, 6, 0, 2, 0, 1},
      {1, 7, 19, 9, 3, -2, 1, 1}, {1, 12, 70, 2, 9, 5, 1, 1}, {1, 5, 24, 7, 3, 2, 1, -1},  {1, 3, 16, 3, 4, 40, 1, 1}};
  void (*const layers[])(Shape, float *, const float *, const float *) = {
      one_test_at_a_time, signs_first,    dilated_in_memory, flipped_channels_last, doubling_by_bits,
      along_a_line,       taps_outside,   with_every_tap,    with_no_multiples,     into_one_place};
  EACH(n, 48) EACH(l, 10) {
    Shape s = shapes[n / 3];
    if (s.stride < 0 && (l == 1 || l == 3 || (l >= 5 && l != 8))) continue;
    if (s.inputs == 0 && l >= 6) continue;
    s.out = (s.size - 1) * abs(s.stride) - 2 * s.pad + s.kernel + n % 2;
    const int ins = s.batch * s.inputs * s.size * s.size, outs = s.batch * s.outputs * s.out * s.out;
    const int weights = s.outputs * (s.inputs * s.kernel > 0 ? s.inputs * s.kernel * s.kernel : 1);
    float *to = fenced(0, outs > ins ? outs : ins, n % 2), *in = fenced(1, ins, n % 2), *w = fenced(2, weights, n % 2);
    /* A skipped tap is no zero: this times zero would raise a flag. */
    if (n % 3 == 1) w[weights - 1] = INFINITY;
    feclearexcept(FE_ALL_EXCEPT);
    layers[l](s, to, n % 3 == 2 && n % 4 == 0 ? to : in, w);
    printf("%d %d %#x ", n, l, fetestexcept(FE_ALL_EXCEPT));
    show("result", to, outs * sizeof *to);
  }
  return 0;
}
