/* Convolutions and their gradients in several spellings, at sizes around the
 * edges of tiles. Each array ends or starts at a page that may not be touched. */
#include <fenv.h>
#include <math.h>

#include "fenced.h"

typedef struct {
  int batch, inputs, outputs, size, kernel, stride, pad, out;
} Shape;

#define EACH(i, n) for (int i = 0; i < (n); i++)
#define TAPS EACH(i, s.kernel) EACH(j, s.kernel)
#define PLACE(step) const int r = y * (step) + i - s.pad, q = x * (step) + j - s.pad
#define INSIDE (r >= 0 && r < s.size && q >= 0 && q < s.size)
#define IN(b, c) ((((b) * s.inputs + (c)) * s.size + r) * s.size + q)
#define OUT(b, f) ((((b) * s.outputs + (f)) * s.out + y) * s.out + x)
#define WEIGHT(f, c) ((((f) * s.inputs + (c)) * s.kernel + i) * s.kernel + j)
#define LAYER(name) \
  __attribute__((noinline)) void name(Shape s, float *to, const float *in, const float *w, const float *other)

LAYER(forward) {
  EACH(b, s.batch) EACH(f, s.outputs) EACH(y, s.out) EACH(x, s.out) {  // op
    float sum = w[f];
    EACH(c, s.inputs) TAPS {
      PLACE(s.stride);
      if (INSIDE) sum += in[IN(b, c)] * w[WEIGHT(f, c)];
    }
    sum += other[OUT(b, f)];
    to[OUT(b, f)] = sum > 0 ? sum : 0;
  }
}

LAYER(in_memory) {
  EACH(f, s.outputs) EACH(c, s.inputs) EACH(y, s.out) EACH(x, s.out) TAPS {  // op
    PLACE(1);
    if (!INSIDE) continue;
    to[OUT(0, f)] += in[IN(0, c)] * w[WEIGHT(f, c)];
  }
}

LAYER(channels_last) {
  EACH(y, s.out) EACH(x, s.out) EACH(f, s.outputs) {  // op
    float sum = 0;
    TAPS {
      PLACE(s.stride);
      if (!INSIDE) continue;
      EACH(c, s.inputs)
        sum += in[(r * s.size + q) * s.inputs + c] * w[((f * s.kernel + i) * s.kernel + j) * s.inputs + c];
    }
    to[(y * s.out + x) * s.outputs + f] = sum;
  }
}

LAYER(pointwise) {
  EACH(f, s.outputs) EACH(y, s.out) EACH(x, s.out) {  // op
    float sum = 0;
    EACH(c, s.inputs) sum += in[(c * s.out + y) * s.out + x] * w[f * s.inputs + c];
    to[OUT(0, f)] = sum;
  }
}

LAYER(depthwise) {
  EACH(c, s.inputs) EACH(y, s.out) EACH(x, s.out) {  // op
    float sum = 0;
    TAPS {
      PLACE(1);
      if (INSIDE) sum += in[IN(0, c)] * w[WEIGHT(0, c)];
    }
    to[OUT(0, c)] = sum;
  }
}

LAYER(depthwise_halving) {
  EACH(c, s.inputs) EACH(y, s.out) EACH(x, s.out) {  // op
    float most = -1;
    TAPS {
      PLACE(2);
      if (INSIDE && in[IN(0, c)] > most) most = in[IN(0, c)];
    }
    to[OUT(0, c)] = most;
  }
}

LAYER(depthwise_in_memory) {
  EACH(c, s.inputs) EACH(y, s.out) EACH(x, s.out) TAPS {  // op
    PLACE(s.stride);
    if (INSIDE) to[OUT(0, c)] += in[IN(0, c)] * w[WEIGHT(0, c)];
  }
}

LAYER(depthwise_dilated) {
  EACH(c, s.inputs) EACH(y, s.out) EACH(x, s.out) {  // op
    float sum = 0;
    TAPS {
      const int r = y * s.stride + i * s.batch - s.pad, q = x * s.stride + j * s.batch - s.pad;
      if (INSIDE) sum += in[IN(0, c)] * w[WEIGHT(0, c)];
    }
    to[OUT(0, c)] = sum;
  }
}

LAYER(pooling_unpadded) {
  const int out = s.out < s.size - s.kernel + 1 ? s.out : s.size - s.kernel + 1;
  const int fits = s.stride > 1 && out > 0 ? (s.size - s.kernel) / s.stride + 1 : out;
  EACH(c, s.inputs) EACH(y, fits) EACH(x, fits) {  // op
    float sum = 0;
    TAPS {
      const int r = y * s.stride + i, q = x * s.stride + j;
      sum += in[IN(0, c)];
    }
    to[OUT(0, c)] = sum;
  }
}

LAYER(weight_gradient) {
  EACH(b, s.batch) EACH(f, s.outputs) EACH(y, s.out) EACH(x, s.out) EACH(c, s.inputs) TAPS {  // op
    PLACE(s.stride);
    if (INSIDE) to[WEIGHT(f, c)] += in[IN(b, c)] * other[OUT(b, f)];
  }
}

LAYER(input_gradient) {
  EACH(b, s.batch) EACH(f, s.outputs) EACH(y, s.out) EACH(x, s.out) EACH(c, s.inputs) TAPS {  // op
    PLACE(s.stride);
    if (INSIDE) to[IN(b, c)] += w[WEIGHT(f, c)] * other[OUT(b, f)];
  }
}

LAYER(halving_gradient) {
  EACH(f, s.outputs) EACH(c, s.inputs) EACH(y, s.out) EACH(x, s.out) TAPS {  // op
    PLACE(2);
    if (INSIDE) to[IN(0, c)] += w[WEIGHT(f, c)] * other[OUT(0, f)];
  }
}

LAYER(by_columns) {
  EACH(x, s.size) EACH(y, s.size) {  // op
    float sum = 0;
    EACH(j, s.kernel) {
      const int q = x + j - s.pad;
      if (q >= 0 && q < s.size) sum += in[y * s.size + q] * w[j];
    }
    to[y * s.size + x] += sum;
  }
}

int main(void) {
  Shape shapes[] = {{2, 5, 64, 9, 3, 1, 1},  {1, 33, 35, 7, 3, 1, 1}, {1, 70, 128, 8, 1, 1, 0},
                    {3, 3, 17, 20, 5, 2, 2}, {1, 16, 16, 19, 3, 2, 1}, {2, 4, 32, 6, 3, 1, 4},
                    {1, 40, 48, 2, 5, 1, 2}, {1, 9, 2, 37, 4, 3, 1},  {2, 20, 20, 11, 2, 1, 0},
                    {1, 64, 64, 1, 3, 1, 1}, {2, 8, 16, 12, 1, 2, 1},  {1, 12, 40, 9, 3, 0, 1},
                    {2, 25, 27, 13, 3, 1, 1}, {1, 24, 100, 15, 3, 1, 0}, {1, 26, 24, 12, 3, 1, 4}};
  void (*const layers[])(Shape, float *, const float *, const float *, const float *) = {
      forward,         in_memory,      channels_last,    pointwise, depthwise, depthwise_halving,
      depthwise_in_memory, depthwise_dilated, pooling_unpadded,
      weight_gradient, input_gradient, halving_gradient, by_columns};
  EACH(n, 30) EACH(l, 13) {
    Shape s = shapes[n / 2];
    s.out = s.stride ? (s.size + 2 * s.pad - s.kernel) / s.stride + 1 : 5;
    if (layers[l] == pointwise) s.size = s.out;
    const int ins = s.batch * s.inputs * s.size * s.size, outs = s.batch * s.outputs * s.out * s.out;
    const int weights = s.outputs * s.inputs * s.kernel * s.kernel;
    const int count = l >= 10 ? ins : l == 9 ? weights : l >= 4 ? s.inputs * s.out * s.out : outs;
    float *to = fenced(0, count, n % 2), *in = fenced(1, ins, n % 2), *w = fenced(2, weights, n % 2);
    const float *other = fenced(3, outs, n % 2);
    /* Padding is no zero: this times zero would raise a flag. */
    if (n % 2 && !IS_INEXACT) w[weights - 1] = INFINITY;
    feclearexcept(FE_ALL_EXCEPT);
    layers[l](s, to, in, w, other);
    printf("%d %d %#x ", n, l, IS_INEXACT ? 0 : fetestexcept(FE_ALL_EXCEPT));
    for (int i = 0; IS_INEXACT && i < count; i++) to[i] = to[i] == 0 ? 0 : to[i];
    show("result", to, count * sizeof *to);
  }
  return 0;
}
