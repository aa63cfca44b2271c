/* The memory, helpers and arguments that all generated functions share. */
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No subscript reaches further than MARGIN from its pointer. */
enum { MARGIN = 30000, SLICE = 7000, LENGTH = 2 * MARGIN + 4 * SLICE, CALLS = 10 };
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef float f32;
typedef double f64;
typedef unsigned u32;
typedef signed char i8;

/* Sizes and the elements of `index` stay in [0, 65], and strides in [-80, 80]. */
typedef struct { int n, m, s; void *a, *b; } Config;
typedef struct { int n, m, k, s, t; void *a, *b, *c, *d; int *q; } Arguments;

static struct {
  f32 f32s[LENGTH];
  f64 f64s[LENGTH];
  u32 u32s[LENGTH];
  i8 i8s[LENGTH];
  int index[256];
} memory, initial;
/* Tables of pointers to the rows of a, b, c and d. */
enum { TABLE = 100 };
typedef struct { void *row, *end; int count; double value; } Node;
static struct { void *rows[2 * TABLE], *planes[TABLE]; Node nodes[2 * TABLE]; } tables[4];
enum { table_of_a, table_of_b, table_of_c, table_of_d };
#define ROWS(x) ((__typeof__(x) *)(tables[table_of_##x].rows + TABLE))
#define PLANES(x) ((__typeof__(x) **)tables[table_of_##x].planes)
#define NODES(x) ((Node_##x *)(tables[table_of_##x].nodes + TABLE))
#define NODE_TYPE(x) \
  typedef struct __attribute__((may_alias)) { __typeof__(x) row, end; int count; double value; } Node_##x;
#define NODE_TYPES NODE_TYPE(a) NODE_TYPE(b) NODE_TYPE(c) NODE_TYPE(d)

static Config config;
static int size;
static double total;
static unsigned long state;

#define HELPERS(T)                                                       \
  static T table_##T[80][80];                                            \
  typedef struct { T *data; int stride; } View_##T;                      \
  static T clamp_##T(T x) {                                              \
    if (x > 1) return 1;                                                 \
    if (x < 0) return x / 4;                                             \
    return x;                                                            \
  }                                                                      \
  static void split_##T(T x, T *low, T *high) {                          \
    *low = x / 2;                                                        \
    if (x > 0) return;                                                   \
    *high = x - *low;                                                    \
  }                                                                      \
  static T *at_##T(View_##T v, int i, int j) { return v.data + i * v.stride + j; } \
  static T dot_##T(const T *x, const T *y, int n) {                      \
    T sum = 0;                                                           \
    while (n-- > 0) sum += *x++ * *y++;                                  \
    return sum;                                                          \
  }                                                                      \
  static void axpy_##T(T *y, const T *x, T scale, int n) {               \
    for (int i = 0; i < n; i++) y[i] += scale * x[i];                    \
  }                                                                      \
  static T sum_##T(const T *x, int n) {                                  \
    T sum = 0;                                                           \
    for (int i = 0; i < n; i++) sum += x[i];                             \
    return sum;                                                          \
  }
#define sqrt_f32 sqrtf
#define sqrt_f64 sqrt
#define sqrt_u32(x) (u32)sqrt((u32)(x))
#define fmax_f32 fmaxf
#define fmax_f64 fmax
#define fmax_u32(x, y) (u32)fmax((u32)(x), (u32)(y))
#define fmin_f32 fminf
#define fmin_f64 fmin
static f32 cut_f32(f32 x) {
  u32 bits;
  memcpy(&bits, &x, sizeof bits);
  bits = x == x ? bits >> 16 << 16 : 0;
  memcpy(&x, &bits, sizeof x);
  return x;
}
static f64 cut_f64(f64 x) {
  union { f64 real; long bits; } both = {x == x ? x : 0};
  both.bits &= ~0xfffffL;
  return both.real;
}
static u32 cut_u32(u32 x) { return ~x >> 3; }
HELPERS(f32)
HELPERS(f64)
HELPERS(u32)

static int below(int limit) {
  state = state * 6364136223846793005UL + 1442695040888963407UL;
  return (int)((state >> 33) % (unsigned long)limit);
}

static void initialise(void) {
  for (int i = 0; i < LENGTH; i++) {
    initial.f32s[i] = (f32)(below(20001) - 10000) / 9001;
    initial.f64s[i] = (f64)(below(20001) - 10000) / 9001;
    initial.u32s[i] = (u32)below(1 << 30) * 5;
    initial.i8s[i] = (i8)(below(256) - 128);
    initial.index[i % 256] = below(64);
  }
}

static int random_size(void) {
  static const int sizes[] = {0, 1, 2, 3, 5, 7, 8, 9, 13, 15, 16, 17, 23, 31, 32, 33, 47, 63, 64, 65};
  return sizes[below(20)];
}

static int random_stride(int row, int is_wild, int may_be_negative) {
  int stride = is_wild && below(2) ? MAX(row - below(3), 0) : row + below(15);
  if (is_wild && below(6) == 0) stride = below(3);
  return may_be_negative && below(3) == 0 ? -stride : stride;
}

static void fill_table(int which, char *data, int width, int stride, int is_wild) {
  const int flaw = is_wild ? below(4) : 0;
  for (int i = 0; i < 2 * TABLE; i++) {
    int row = i - TABLE;
    if (flaw == 1 && below(20) == 0) row = below(64);
    if (flaw == 2) row ^= 5;
    const int count = below(66);
    char *const start = data + row * stride * width;
    tables[which].rows[i] = start;
    tables[which].nodes[i] = (Node){start, start + count * width, below(66), 0};
    tables[which].planes[i / 2] = tables[which].rows + TABLE + (flaw == 3 ? i % 3 : i / 2 % 16);
  }
}

/* Even calls get pointers that are well apart and rows that do not overlap. */
static Arguments prepare(int seed, int call, int may_be_negative, char *const arenas[4],
                         const int widths[4]) {
  const int is_wild = call % 2;
  Arguments x;
  void **const pointers[] = {&x.a, &x.b, &x.c, &x.d};
  state = (unsigned long)seed * CALLS + (unsigned long)call;
  below(2);
  memory = initial;
  x.n = random_size();
  x.m = random_size();
  x.k = random_size();
  x.s = random_stride(MAX(x.m, below(2) ? x.n : x.k), is_wild, may_be_negative);
  x.t = random_stride(MAX(x.k, below(2) ? x.n : x.m), is_wild, may_be_negative);
  for (int i = 0; i < 4; i++) {
    const int near[] = {0, 0, 1, x.m, x.n, x.n * x.m, MAX(x.n * x.m - 1, 0), below(200)};
    const int offset = is_wild && below(3) ? near[below(8)] : i * SLICE + below(9);
    *pointers[i] = arenas[i] + (MARGIN + offset) * widths[i];
  }
  for (int i = 0; i < 4; i++) fill_table(i, *pointers[i], widths[i], is_wild ? x.s : 70, is_wild);
  config = (Config){x.n, x.m, x.s, x.a, x.b};
  size = x.k;
  total = 0;
  x.q = !is_wild ? memory.index + 255 : below(2) ? &config.n : below(2) ? &size : memory.index;
  return x;
}

static unsigned long mix(unsigned long hash, const void *data, size_t bytes) {
  for (size_t i = 0; i + 8 <= bytes; i += 8) {
    unsigned long word;
    memcpy(&word, (const char *)data + i, 8);
    hash = ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15UL;
  }
  return hash;
}

/* A NaN's sign and payload are outside the promise. */
#define CLEAR_NANS(array, count) \
  for (volatile int once = 1; once; once = 0) \
    for (int i = 0; i < (count); i++) \
      if ((array)[i] != (array)[i]) (array)[i] = 12345 + once

static void report(int seed, int call, Arguments x) {
  CLEAR_NANS(memory.f32s, LENGTH);
  CLEAR_NANS(memory.f64s, LENGTH);
  for (int row = 0; row < 80; row++) {
    CLEAR_NANS(table_f32[row], 80);
    CLEAR_NANS(table_f64[row], 80);
  }
  unsigned long hash = mix(0, &memory, sizeof memory);
  hash = mix(hash, table_f32, sizeof table_f32);
  hash = mix(hash, table_f64, sizeof table_f64);
  hash = mix(hash, table_u32, sizeof table_u32);
  for (int i = 0; i < 2 * TABLE; i++) {
    Node node = tables[0].nodes[i];
    double sum = node.value != node.value ? node.count : node.value + node.count;
    hash = mix(hash, &sum, sizeof sum);
  }
  printf("seed %d call %d n=%d m=%d k=%d s=%d t=%d: %016lx %a %d %d %d\n", seed, call, x.n, x.m,
         x.k, x.s, x.t, hash, total != total ? 0 : total, config.n, config.m, size);
  fflush(stdout);
  memset(table_f32, 0, sizeof table_f32);
  memset(table_f64, 0, sizeof table_f64);
  memset(table_u32, 0, sizeof table_u32);
}

#define RUN(seed, may_be_negative, A, B, C, D)                                             \
  for (int call = 0; call < CALLS; call++) {                                               \
    char *const arenas[] = {(char *)memory.A##s, (char *)memory.B##s, (char *)memory.C##s, \
                            (char *)memory.D##s};                                          \
    const int widths[] = {sizeof(A), sizeof(B), sizeof(C), sizeof(D)};                     \
    Arguments x = prepare(seed, call, may_be_negative, arenas, widths);                    \
    case_##seed(x.a, x.b, x.c, x.d, x.n, x.m, x.k, x.s, x.t, &config, memory.index, x.q); \
    report(seed, call, x);                                                                 \
  }
