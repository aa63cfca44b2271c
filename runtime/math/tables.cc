#include "runtime/math/tables.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace sluice::runtime::math {
namespace {

// A number below 4 in size, in units of 2^-125.
using Fixed = __int128_t;
constexpr int kPlaces = 125;
constexpr Fixed kOne = Fixed{1} << kPlaces;

constexpr Fixed ToFixed(double x) { return static_cast<Fixed>(x * 0x1p125); }
constexpr double ToDouble(Fixed x) { return static_cast<double>(x) * 0x1p-125; }

constexpr Fixed Times(Fixed a, Fixed b) {
  if (a < 0) return -Times(-a, b);
  if (b < 0) return -Times(a, -b);
  const auto high = [](__uint128_t x) { return x >> 64; };
  const auto low = [](__uint128_t x) { return x << 64 >> 64; };
  const __uint128_t middle =
      (high(a) * low(b)) + (low(a) * high(b)) + high(low(a) * low(b));
  return static_cast<Fixed>((high(a) * high(b) << (128 - kPlaces)) +
                            (((middle >> (kPlaces - 65)) + 1) >> 1));
}

constexpr Fixed Over(Fixed a, int divisor) {
  return (a + ((a < 0 ? -divisor : divisor) / 2)) / divisor;
}

// For x from 1/2 to 3/2.
constexpr Fixed Log(Fixed x) {
  Fixed sum = 0;
  Fixed power = x - kOne;
  for (int n = 1; power > 1 || power < -1; ++n) {
    sum += Over(power, n);
    power = Times(power, kOne - x);
  }
  return sum;
}

constexpr Fixed kLog2 = Log(kOne / 4 * 5) * 3 + Log(kOne + Over(kOne * 3, 125));

// The terms of e^x whose degrees are `first` and then `step` apart. With a step
// of 2 their signs alternate, which gives cos and sin.
constexpr Fixed Series(Fixed x, int first, int step) {
  Fixed sum = 0;
  Fixed term = kOne;
  for (int n = 0; term != 0; term = Over(Times(term, x), ++n)) {
    if (n % step == first) sum += step == 2 && n % 4 >= 2 ? -term : term;
  }
  return sum;
}

constexpr Pair InTwoParts(Fixed x) {
  return {ToDouble(x), ToDouble(x - ToFixed(ToDouble(x)))};
}

constexpr double Moved(double x, std::int64_t steps) {
  return std::bit_cast<double>(std::bit_cast<std::int64_t>(x) + steps);
}

// 1/x, for x from 1/2 to 2, by Newton's method.
constexpr Fixed Inverse(Fixed x) {
  Fixed y = ToFixed(1 / ToDouble(x));
  for (int step = 0; step < 2; ++step) y += Times(y, kOne - Times(x, y));
  return y;
}

constexpr auto kExpTable = [] {
  decltype(Tables::exp) table = {};
  for (std::int64_t i = 0; i < 128; ++i) {
    const Fixed exact = Series(Times(kLog2, kOne / 128 * i), 0, 1);
    const Fixed rounded = ToFixed(ToDouble(exact));
    table[i] = {Moved(ToDouble(rounded), -(i << 45)),
                ToDouble(Times(exact - rounded, Inverse(rounded)))};
  }
  return table;
}();

// Arm found these by a search, so they have no formula.
constexpr std::array kFloatInverses = {
    0x1.661ec79f8f3bep+0, 0x1.571ed4aaf883dp+0,
    0x1.49539f0f010bp+0,  0x1.3c995b0b80385p+0,
    0x1.30d190c8864a5p+0, 0x1.25e227b0b8eap+0,
    0x1.1bb4a4a1a343fp+0, 0x1.12358f08ae5bap+0,
    0x1.0953f419900a7p+0, 0x1p+0,
    0x1.e608cfd9a47acp-1, 0x1.ca4b31f026aap-1,
    0x1.b2036576afce6p-1, 0x1.9c2d163a1aa2dp-1,
    0x1.886e6037841edp-1, 0x1.767dcf5534862p-1};

// These too. Each is how many doubles 1/c is from the inverse of its part's
// middle.
constexpr std::array kLogOffsets = {
    -23142382,  -57643754,  -234334839, -124664804, 19045012,   -123323398,
    -501163255, 342479926,  -234593306, 57421184,   513617488,  -240891478,
    85169741,   28659150,   284053799,  342563057,  -68420459,  -346144712,
    -90113766,  -464022980, 285342708,  -489548825, 376054848,  47397812,
    -423637851, -260988534, 336107021,  448241578,  154177355,  447893384,
    241227555,  -420636714, -218426730, -96876684,  -205835218, -368178198,
    -345128710, -510284502, 481763731,  209336112,  429336310,  15489329,
    442353177,  -417834330, 73183371,   515232680,  507984536,  83787275,
    330409952,  151596684,  377744204,  198302857,  214798271,  -345957716,
    356163107,  215510022,  -229897960, -131709726, 215213618,  -464519207,
    -332821996, 385780520,  -400344786, 256208139,  478356527,  345720337,
    128466877,  217515751,  -162048343, 295127580,  -235892775, -69369347,
    93666841,   -272860130, 91915174,   29018059,   258893229,  386009280,
    -241633007, 68399381,   386341370,  408940642,  65060217,   -120872168,
    189498853,  -32395328,  -49955913,  154042178,  -346113480, 148348366,
    -396488327, -427431396, 107119491,  -500798201, 212184347,  305888811,
    -330297730, -91422864,  6707636,    273897542,  -512931067, -500150233,
    485589437,  -280752730, 106848032,  30953893,   -291342514, -408884927,
    149302919,  -107851081, 225432558,  460497078,  -452391632, -490679353,
    508304210,  493208081,  336502878,  526975298,  -457361038, -312310462,
    -365194252, -421357131, 362015322,  310793228,  -441535439, -69145545,
    -528727990, 433364383};
constexpr std::array kLog2Offsets = {
    -328544708,  -74476326,  1021141498,  -931182196, 504379064,  -335614843,
    -283118344,  -758775068, 270002250,   -664773176, 119721058,  -796885113,
    398067151,   688888268,  -781335381,  311471183,  513703399,  419598957,
    649865984,   408218657,  174518592,   571646530,  435428157,  -216810764,
    -991209262,  -690557345, -1030886551, 398740487,  66223972,   932406211,
    967645063,   -979151458, -28036586,   -817826823, -365698287, -981846215,
    -1065532483, -332011688, 201404552,   363032081,  -137453701, 900509459,
    -327015489,  -795511436, 214218588,   759630975,  -488691505, -693136430,
    -418196895,  -982645419, -1031413185, 767668918,  191094814,  358029168,
    -1027234167, -92054101,  -59776880,   -273556791, -87604962,  -82950621,
    1000733367,  46436578,   255011079,   359290331};

constexpr Fixed kLog2OfE = Inverse(kLog2);

constexpr SmallTable FloatLogTable(Fixed scale) {
  SmallTable table = {kFloatInverses, {}, {}};
  for (int i = 0; i < 16; ++i) {
    table.seconds[i] = ToDouble(Times(-Log(ToFixed(table.firsts[i])), scale));
    table.pairs[i] = {table.firsts[i], table.seconds[i]};
  }
  return table;
}

constexpr double MiddleOfPart(double start, std::int64_t part, int parts) {
  return Moved(start, ((2 * part + 1) << 51) / parts);
}

constexpr double NearestMultiple(double x, double unit) {
  return ((x / unit) + 0x1.8p52 - 0x1.8p52) * unit;
}

// Each logarithm is a multiple of `unit`, so that adding a multiple of log(2)
// is exact.
template <std::size_t kParts>
constexpr auto LogTable(const std::array<int, kParts>& offsets, Fixed scale,
                        double unit) {
  std::array<Pair, kParts> table = {};
  for (std::size_t i = 0; i < kParts; ++i) {
    const double inverse =
        Moved(1 / MiddleOfPart(kLogStart, i, kParts), offsets[i]);
    const Fixed log = Times(-Log(ToFixed(inverse)), scale);
    table[i] = {inverse, NearestMultiple(ToDouble(log), unit)};
  }
  return table;
}

constexpr auto kLogTable = LogTable(kLogOffsets, kOne, 0x1p-43);
constexpr auto kLog2Table = LogTable(kLog2Offsets, kLog2OfE, 0x1p-42);

// 1/c has 8 bits, so that z/c - 1 is exact.
constexpr auto kPowTable = [] {
  decltype(Tables::pow) table = {};
  for (int i = 0; i < 128; ++i) {
    const double middle = MiddleOfPart(kPowStart, i, 128);
    const double inverse =
        NearestMultiple(1 / middle, middle < 1 ? 0x1p-7 : 0x1p-8);
    const Fixed log = -Log(ToFixed(inverse));
    const double first = NearestMultiple(ToDouble(log), 0x1p-43);
    table[2 * i] = {inverse, 0};
    table[(2 * i) + 1] = {first, ToDouble(log - ToFixed(first))};
  }
  return table;
}();

// Some of IBM's second parts are not the nearest doubles. Each entry here has a
// row, 0 for sin or 1 for cos, and how many doubles further from zero it is.
constexpr std::array<std::array<int, 3>, 18> kSinDeviations = {{{2, 0, 1},
                                                                {10, 0, 1},
                                                                {23, 0, 39},
                                                                {26, 1, 1},
                                                                {27, 0, 1},
                                                                {33, 0, 1},
                                                                {34, 0, 1},
                                                                {36, 0, 1},
                                                                {40, 0, -2},
                                                                {44, 1, 1},
                                                                {70, 1, 1},
                                                                {75, 0, 1},
                                                                {75, 1, -2},
                                                                {79, 1, 1},
                                                                {85, 0, 1},
                                                                {90, 0, -2},
                                                                {94, 0, 1},
                                                                {107, 0, 1}}};

constexpr auto kSinTable = [] {
  decltype(Tables::sin) table = {};
  for (int i = 0; 3 * i < std::ssize(table); ++i) {
    table[3 * i] = InTwoParts(Series(kOne / 128 * i, 1, 2));
    table[(3 * i) + 1] = InTwoParts(Series(kOne / 128 * i, 0, 2));
  }
  for (const auto& [row, column, steps] : kSinDeviations) {
    double& part = table[(3 * row) + column].second;
    part = Moved(part, steps);
  }
  for (int i = 0; i < std::ssize(table); i += 3)
    table[i + 2] = {-table[i].first, -table[i].second};
  return table;
}();

// Doubles are accurate enough here, since all terms are positive.
constexpr auto kErfTable = [] {
  decltype(Tables::erf) table = {};
  for (int i = 0; i < std::ssize(table); ++i) {
    const double x = i / 64.0;
    double growth = 0;
    double sum = 0;
    double growth_term = 1;
    double term = x;
    for (int n = 1; growth_term > 0x1p-60; ++n) {
      growth += growth_term;
      sum += term;
      growth_term *= x * x / n;
      term *= x * x / (n + 0.5);
    }
    const double slope = 2 * std::numbers::inv_sqrtpi / growth;
    table[i] = {slope * sum, slope};
  }
  return table;
}();

}  // namespace

constexpr Tables kTables = [] {
  Tables tables = {.exp2f = {},
                   .logf = FloatLogTable(kOne),
                   .log2f = FloatLogTable(kLog2OfE),
                   .log = kLogTable,
                   .log2 = kLog2Table,
                   .pow = kPowTable,
                   .exp = kExpTable,
                   .sin = kSinTable,
                   .erf = kErfTable};
  for (int i = 0; i < 32; ++i) tables.exp2f[i] = kExpTable[4 * i].first;
  return tables;
}();

}  // namespace sluice::runtime::math
