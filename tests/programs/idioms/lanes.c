// What may run in lanes beside sums of products: roots, extremes, branches,
// operands that lie apart, and narrow weights. Flags and errno must be the serial
// build's.
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "show.h"

typedef struct {
  float x, y, mass, pull;
} Body;

static void attract(Body* bodies, int n, int m, float softening) {
  for (int i = 0; i < n; i++) {  // expect: parallel, tasks
    float pull = 0;
    for (int j = 0; j < m; j++) {
      const float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y;
      pull += bodies[j].mass * sqrtf(dx * dx + dy * dy + softening);
    }
    bodies[i].pull = pull;
  }
}

static void nearest(float* out, const float* points, const float* means, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float least = 1e9f, total = 0;
    int best = -1;
    for (int k = 0; k < m; k++) {
      float sum = 0;
      for (int e = 0; e < 3; e++) {
        const float gap = points[3 * i + e] - means[3 * k + e];
        sum += gap * gap * (e + 1);
      }
      if (sum < least) least = sum, best = k, total += 1 / sum;
    }
    out[2 * i] = total, out[2 * i + 1] = best;
  }
}

// The term that it skips would divide by zero.
static void repel(Body* bodies, size_t n, size_t m) {
  for (size_t i = 0; i < n; i++) {  // expect: parallel, tasks
    float pull = 0;
    for (size_t j = 0; j < m; j++) {
      if (i == j) continue;
      pull += bodies[j].mass / fabsf(bodies[j].x - bodies[i].x);
    }
    bodies[i].pull = pull;
  }
}

// Only some lanes may take each arm: the others would raise flags or set errno.
static void rank(float* out, const float* a, const float* b, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float sum = 0;
    int count = 0;
    for (int j = 0; j < m; j++) {
      const float gap = a[i] - b[j];
      if (gap > 0 && 1 / gap < 8) {
        sum += sqrtf(gap);
      } else if (gap < 0 || j == i) {
        sum -= gap < -1e30f ? gap * gap : 1;
        count += !(j & 1) ? (int)gap : 2;
      }
    }
    out[i] = sum + count;
  }
}

// If `m` is 1, it never reads a[0].
static void skip_own(float* out, const float* a, const float* b, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float sum = 0;
    for (int j = 0; j < m; j++)
      if (j != i) sum += a[i] * b[j];
    out[i] = sum;
  }
}

// With one operand transposed, a tile is a single vector of the other's columns.
static void diagonal(float* out, const float* a, const float* b, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float sum = 0;
    for (int j = 0; j < m; j++) sum += a[j * n + i] * b[i * m + j];
    out[i] = sum;
  }
}

static float from_half(unsigned short half) {
  const unsigned bits = (unsigned)half << 16;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static float tamed(float value) {
  union { float real; int bits; } both = {.real = value};
  both.bits &= ~0x40000000;
  return both.real;
}

static void by_halves(float* y, const unsigned short* w, const float* x, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float sum = 0;
    for (int j = 0; j < m; j++) sum += x[j] * tamed(from_half(w[i * m + j]));
    y[i] = sum;
  }
}

static void by_nibbles(float* y, const unsigned char* w, const float* x, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float sum = 0;
    for (int j = 0; j < m; j++) {
      sum += x[2 * j] * ((w[i * m + j] & 15) - 8);
      sum += x[2 * j + 1] * ((w[i * m + j] >> 4) - 8);
    }
    y[i] = sum;
  }
}

static void lengths(double* out, const float* a, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    double sum = 0;
    for (int j = 0; j < m; j++) sum += sqrt(a[i * m + j]);
    out[i] = sum;
  }
}

// No vector is loaded, and a value that was stepped again would overflow.
static void grow(float* x, const float* factors, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float value = x[i];
    for (int j = 0; j < m; j++) value *= factors[j];
    x[i] = value;
  }
}

static void extremes(float* most, double* least, const float* a, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float high = -INFINITY;
    double low = 1;
    for (int j = 0; j < m; j++) {
      high = fmaxf(high, a[i * m + j]);
      low = fmin(low, a[i * m + j]);
    }
    // The compiler chooses which of two zeros prevails.
    most[i] = high + 0.0f;
    least[i] = low + 0.0;
  }
}

static void last_clipped(float* out, const float* a, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float last = 1, sum = 0;
    for (int j = 0; j < m; j++) {
      sum += fmaxf(0, a[i * m + j]);
      if (a[i * m + j] == 0) last = fmaxf(a[i * m + j], 0);
    }
    out[2 * i] = last, out[2 * i + 1] = sum;
  }
}

static void clip(float* out, double* wide, const float* a, int n) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    out[i] = fmaxf(0, a[i]);
    out[n + i] = fminf(fmaxf(a[i], -0.0f), 6);
    out[2 * n + i] = fminf(a[i], 0);
    out[3 * n + i] = fmaxf(a[i], a[i / 2]) + 0.0f;
    wide[i] = fmin(fmax(a[i], 0), 0.5);
  }
}

static void by_bytes(float* y, const signed char* w, const float* x, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float sum = 0;
    for (int j = 1; j < m; j++) sum += x[j] * w[i * m + j];
    y[i] = sum;
  }
}

static void by_words(double* y, const unsigned short* w, const short* v,
                     const unsigned* u, const float* x, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    double sum = 0;
    for (int j = 0; j < m; j++)
      sum += x[i * m + j] * w[i * m + j] + (double)v[i * m + j] * u[i * m + j];
    y[i] = sum;
  }
}

static void by_groups(float* y, const unsigned char* w, const float* scales,
                      const float* x, int n, int groups) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float sum = 0;
    for (int g = 0; g < groups; g++) {
      float part = 0;
      for (int j = 0; j < 32; j++)
        part += x[g * 32 + j] * (w[(i * groups + g) * 32 + j] - 128);
      sum += part * scales[i * groups + g] + y[i];
    }
    y[i] = sum;
  }
}

// Each iteration fills a matrix of its own, and goes through its triangles.
static void solve(float* x, const float* a, int n, int k) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float m[8][8] = {{0}}, sums[8][8] = {{0}};
    for (int r = 0; r < 8; r++)
      for (int c = r; c < 8; c++) m[r][c] = a[i + r] * a[i + c] + (r == c);
    for (int r = 0; r < k; r++)
      for (int c = 0; c < k; c++) sums[r][c] += m[c][r];
    for (int r = 7; r >= 0; r--) {
      float rest = sums[r][0];
      for (int c = r + 1; c < 8; c++) rest -= m[r][c] * x[i * 8 + c];
      x[i * 8 + r] = rest / m[r][r];
    }
  }
}

static void begin(void) {
  feclearexcept(FE_ALL_EXCEPT);
  errno = 0;
}

static void end(const char* name) {
  const int flags = fetestexcept(FE_ALL_EXCEPT), error = errno;
  printf("%s: flags %x, errno %d\n", name, flags, error);
}

// A NaN's sign and payload may differ.
static void show_floats(const char* name, float* data, int count) {
  for (int i = 0; i < count; i++)
    if (isnan(data[i])) data[i] = 12345;
  show(name, data, count * sizeof *data);
}

static void show_doubles(const char* name, double* data, int count) {
  for (int i = 0; i < count; i++)
    if (isnan(data[i])) data[i] = 12345;
  show(name, data, count * sizeof *data);
}

static void special_values(int n, int m, unsigned nan_bits) {
  float *a = floats(n * m), *out = floats(4 * n * m);
  double* wide = calloc(n * m, sizeof *wide);
  if (!wide) exit(1);
  const float special[] = {0.0f, -0.0f, 0.0f, -0.0f, 6, -6, INFINITY, -INFINITY, 1e-42f};
  for (int i = 0; i < n * m; i += 5) a[i] = special[i % 9];
  for (int i = 3; nan_bits && i < n * m; i += 401) memcpy(&a[i], &nan_bits, 4);
  begin();
  clip(out, wide, a, n * m);
  end("clip");
  // What follows a signalling NaN depends on how the compiler converts it.
  if (nan_bits != 0x7f800001) {
    show_floats("clipped", out, 4 * n * m);
    show_doubles("clipped", wide, n * m);
    begin();
    extremes(out, wide, a, n, m);
    end("extremes");
    show_floats("most", out, n);
    show_doubles("least", wide, n);
    last_clipped(out, a, n, m);
    show_floats("last", out, 2 * n);
  } else {
    show_floats("clipped", out, n * m);
  }
  for (int i = 0; i < n * m; i++) a[i] = fabsf(a[i]);
  for (int negatives = 0; negatives < 2; negatives++) {
    if (negatives) a[n * m - 1] = -1;
    begin();
    lengths(wide, a, n, m);
    end("lengths");
    show_doubles("lengths", wide, n);
  }
  free(a), free(out), free(wide);
}

static void run(int n, int m) {
  const int most = n > m ? n : m;
  Body* bodies = (Body*)floats(4 * most);
  for (int negatives = 0; negatives < 2; negatives++) {
    begin();
    attract(bodies, n, m, negatives ? -1e-3f : 0);
    end("attract");
    show_floats("bodies", (float*)bodies, 4 * most);
  }
  float *y = floats(8 * n), *x = floats(n * m + 32 * m + 8), *w = floats(8 * n * m);
  double* wide = calloc(n, sizeof *wide);
  if (!wide) exit(1);
  for (int i = 0; i < most; i++) bodies[i].x = i;
  begin();
  repel(bodies, n, m);
  end("repel");
  show_floats("bodies", (float*)bodies, 4 * most);
  begin();
  rank(y, x, x, n, m);
  end("rank");
  show("ranks", y, n * sizeof *y);
  nearest(y, w, x, n, m);
  show("nearest", y, 2 * n * sizeof *y);
  by_halves(y, (unsigned short*)w, x, n, m);
  show("halves", y, n * sizeof *y);
  by_nibbles(y, (unsigned char*)w, x, n, m);
  show("nibbles", y, n * sizeof *y);
  by_bytes(y, (signed char*)w, x, n, m);
  show("bytes", y, n * sizeof *y);
  by_words(wide, (unsigned short*)w, (short*)w + 1, (unsigned*)w, x, n, m);
  show("words", wide, n * sizeof *wide);
  by_groups(y, (unsigned char*)w, x, x, n, m);
  show("groups", y, n * sizeof *y);
  solve(y, x, n, m % 9);
  show("solved", y, 8 * n * sizeof *y);
  for (int j = 0; j < m; j++) x[j] = j < 3 ? 1e9f : 1;
  for (int i = 0; i < n; i++) y[i] = i + 1;
  begin();
  grow(y, x, n, m);
  end("grow");
  show("grown", y, n * sizeof *y);
  free(bodies), free(y), free(x), free(w), free(wide);
  special_values(n, m, 0);
  special_values(n, m, 0x7fc00000);
  special_values(n, m, 0x7f800001);
}

static void between_holes(void) {
  enum { kHole = 1 << 16, kCount = 1 << 17 };
  char* pages = mmap(NULL, 2 * kHole + kCount * sizeof(float), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect(pages, kHole, PROT_NONE) != 0) exit(1);
  float *a = (float*)(pages + kHole), *b = floats(9), *out = floats(kCount);
  if (mprotect(a + kCount, kHole, PROT_NONE) != 0) exit(1);
  for (int i = 0; i < kCount; i++) a[i] = i % 13;
  diagonal(out, a + kCount - 131 * 1000, a, 131, 1000);
  show("diagonal", out, 131 * sizeof *out);
  skip_own(out, a - 1, b, kCount, 1);
  show("one", out, kCount * sizeof *out);
  skip_own(out, a, b, kCount, 9);
  show("nine", out, kCount * sizeof *out);
  free(b), free(out);
}

int main(void) {
  between_holes();
  const int sizes[][2] = {{1, 1},    {3, 700}, {17, 31},  {83, 32},
                          {211, 33}, {64, 65}, {1301, 97}};
  for (int i = 0; i < 7; i++) run(sizes[i][0], sizes[i][1]);
}
