/* Math calls for all lanes at once, through the runtime's routines. Each run of a kernel asks for
 * its routines anew, since they depend on the floating-point state. Until it gets one, and with a
 * libm that has none, its lanes call libm one by one. */

/* The last vector for which lanes called sincos, so that the other half needs no second call. */
typedef struct {
  int lane_bytes;
  char x[64] SL_ALIGNED, mask[64], halves[2][64];
} sl_last_pairs;

#define SL_START_ROUTINES sl_last_pairs sl_pairs; sl_pairs.lane_bytes = 0
#define SL_START_ROUTINE(math) sluice_function math##_found = 0

#define SL_WANTED_LANES SL_ROLLED for (unsigned l = 0; l < sizeof x / sizeof x[0]; ++l) if (mask[l])

#define SL_EACH_LANE(math, vector, f, half) \
  SL_WANTED_LANES x[l] = math##_lane(x[l], y[l]); \
  return x;
#define SL_EACH_PAIR(math, vector, f, half)                                                   \
  vector *const halves[] = {(vector *)last->halves[0], (vector *)last->halves[1]};            \
  if (last->lane_bytes != sizeof x[0] || __builtin_memcmp(last->x, &x, sizeof x) ||           \
      __builtin_memcmp(last->mask, &mask, sizeof x)) {                                        \
    last->lane_bytes = sizeof x[0];                                                           \
    *halves[0] = *halves[1] = *(vector *)last->x = x;                                         \
    *(vector *)last->mask = (vector)mask;                                                     \
    SL_WANTED_LANES {                                                                         \
      sl_libm_sincos##f(x[l], (__typeof__(x[0]) *)halves[0] + l, (__typeof__(x[0]) *)halves[1] + l); \
    }                                                                                         \
  }                                                                                           \
  return *halves[half];

/* `call` is of x and y. `each` is one of the two above. */
#define SL_DEFINE_ROUTINE(math, name, is_inexact, type, vector, bits, function, call, each, f, half) \
  static inline type math##_lane(type x, type y) { return call; }                             \
  static __attribute__((unused)) sluice_math math = {name, SL_BYTES, is_inexact, (sluice_function)function, \
                                                     (sluice_function)math##_lane};           \
  SL_SHARED vector math##_slowly(vector x, vector y, bits mask, sluice_function *found, sl_last_pairs *last) { \
    if (!__atomic_load_n(&math.has_none, __ATOMIC_RELAXED) && (*found = sluice_find_routine(&math))) \
      return SL_CALL_LIBRARY(vector, *found, x, y, math##_lane);                                    \
    each(math, vector, f, half)                                                               \
  }

#define SL_ROUTINE(vector, lanes, math, x, y, mask)                                           \
  ({                                                                                          \
    const vector sl_first = (x), sl_second = (y);                                             \
    SL_RARELY(!math##_found) ? math##_slowly(sl_first, sl_second, mask, &math##_found, &sl_pairs) \
                             : SL_CALL_LIBRARY(vector, math##_found, sl_first, sl_second, math##_lane); \
  })
