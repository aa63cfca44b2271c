/* What all functions from bodies_grammar.txt share, in C or C++. */
#include <emmintrin.h>
#include <errno.h>

#include "traps_support.inc"

/* A loop has at most MOST iterations, each with a row of SPAN numbers. */
enum { SPAN = 56, MOST = LENGTH / SPAN, BINS = 12 };
typedef struct Node { struct Node *left, *right, *next; double value; int key; } Node;
typedef struct { double x, y; int tag; } Pair;
typedef struct { unsigned low : 3, high : 9; char mark; short wide; } Packed;
typedef struct { Pair inner; double weights[4]; long calls; } Model;

static Node nodes[MOST], *tree;
static int keys[LENGTH], bins[BINS], pushed, ticket;
static double *kept[MOST], *rows_of[MOST], scratch[SPAN], log_of[MOST * 8];
static Pair pairs[MOST];
static Packed packed[MOST];
static Model model;

static double squash(double x) { return x / (1 + fabs(x)); }
static double twice(double x) { return squash(x + x); }
static double halve(double x) { return x * 0.5; }
static double (*const choices[])(double) = {squash, twice, halve};
static int take_ticket(void) { return ticket = (ticket * 5 + 3) % 101; }
static int less_twice(int a, int b) { return a - 2 * b; }
static Pair blend(Pair a, Pair b) {
  Pair both = {a.x * 0.5 + b.y * 0.25, a.y - b.x, a.tag ^ b.tag};
  return both;
}
static void add_to(double *to, double term) { *to += term; }
static void scale_into(double *to, const double *from, int count, double by) {
  for (int j = 0; j < count; j++) to[j] = squash(from[j]) * by;
}
static double descend(const Node *node, double x, int depth) {
  if (!node || depth == 0) return x;
  if (node->key % 3 == 0) return descend(node->left, x, depth - 1) * 0.25 + descend(node->right, -x, depth - 1) * 0.5;
  return node->value + descend(x < node->value ? node->left : node->right, x, depth - 1) * 0.5;
}
static double merge(const int *a, const int *b, int count) {
  double total = 0;
  for (int p = 0, q = 0; p < count && q < count;) {
    if (a[p] == b[q]) total += da[p++] * db[q++];
    else if (a[p] < b[q]) p++;
    else q++;
  }
  return total;
}

static void set_up(void) {
  for (volatile int i = 0; i < LENGTH; i++) keys[i] = below(MOST);
  for (volatile int i = 0; i < MOST; i++) {
    Node node = {2 * i + 1 < MOST ? &nodes[2 * i + 1] : 0, 2 * i + 2 < MOST ? &nodes[2 * i + 2] : 0,
                 i + 1 < MOST ? &nodes[i + 1] : 0, da[i], i};
    Pair pair = {da[i], db[i], i};
    nodes[i] = node;
    pairs[i] = pair;
    rows_of[i] = dout + (below(20) == 0 ? below(MOST) : i) * SPAN;
  }
  tree = nodes;
  memset(bins, 0, sizeof bins);
  memset(scratch, 0, sizeof scratch);
  memset(packed, 0, sizeof packed);
  memset(&model, 0, sizeof model);
  pushed = ticket = errno = 0;
  srand(state);
}

/* Prints whatever is not in the arrays that `check` hashes. */
static void wrap_up(void) {
  double all = model.inner.x + model.inner.y + (double)model.calls + model.inner.tag;
  for (volatile int i = 0; i < MOST; i++) {
    all = all * 0.99 + nodes[i].value + pairs[i].x - pairs[i].y + pairs[i].tag + packed[i].low + packed[i].high * 3 +
          packed[i].mark + packed[i].wide + bins[i % BINS] + scratch[i % SPAN] + model.weights[i % 4] + (kept[i] ? *kept[i] : 0);
    free(kept[i]);
    kept[i] = 0;
  }
  for (volatile int i = 0; i < pushed; i++) all = all * 0.99 + log_of[i];
  printf("%a %d %d %d\n", all, pushed, ticket, rand());
}

#ifdef __cplusplus
#include <algorithm>
#include <deque>
#include <functional>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

struct Shape {
  virtual ~Shape() {}
  virtual double Apply(double x) { return x * 0.75; }
  double Near(int i) const { return da[i]; }
  double Far(int i) const { return db[i] / 29; }
};
struct Bent : Shape {
  double Apply(double x) override { return squash(x) - 0.125; }
};
struct Remembering : Shape {
  double Apply(double x) override { return last = squash(last + x); }
  double last = 0;
};

static int alive, ever_made;
struct Counted {
  explicit Counted(double x) : value(x) { ++alive, ++ever_made; }
  Counted(const Counted &other) : value(other.value) { ++alive, ++ever_made; }
  ~Counted() { --alive; }
  double value;
};

struct Column {
  Column(const double *from, int count) : cells(from, from + count) {}
  Column operator+(Column other) const {
    for (size_t j = 0; j < cells.size(); j++) other.cells[j] += cells[j];
    return other;
  }
  double Sum() const { return std::accumulate(cells.begin(), cells.end(), 0.0); }
  std::vector<double> cells;
};

static double Checked(double x, int key) {
  if (key % 41 == 0) throw std::runtime_error("key");
  return x;
}

struct Objects {
  Objects() {
    for (volatile int i = 0; i < MOST; i = i + 1) {
      const int at = i;
      if (at % 3) table[keys[at]] = da[at], hashed[keys[at]] = db[at];
      order.push_back(at);
      shapes.emplace_back(at % 29 == 0 ? new Remembering : at % 2 ? new Bent : new Shape);
    }
  }
  ~Objects() {
    double all = alive + ever_made * 0.5 + static_cast<double>((engine() + minimal() + wide()) % 1000) + shared.use_count();
    for (const auto &entry : table) all = all * 0.99 + entry.first + entry.second;
    for (const auto &entry : hashed) all = all * 0.99 + entry.first + entry.second;
    for (int key : seen) all = all * 0.99 + key;
    for (double value : results) all = all * 0.99 + value;
    for (double value : recent) all = all * 0.99 + value;
    for (const auto &row : grid) all = all * 0.99 + std::accumulate(row.begin(), row.end(), 0.0);
    for (bool flag : flags) all = all * 0.99 + flag;
    printf("%a %s\n", all, text.c_str());
  }
  std::map<int, double> table;
  std::unordered_map<int, double> hashed;
  std::set<int> seen;
  std::vector<int> order;
  std::vector<double> results;
  std::deque<double> recent;
  std::vector<std::vector<double>> grid{MOST};
  std::vector<bool> flags = std::vector<bool>(MOST);
  std::vector<std::unique_ptr<Shape>> shapes;
  std::shared_ptr<double> shared = std::make_shared<double>(0.5);
  std::string text;
  std::minstd_rand minimal;
  std::mt19937_64 wide;
  std::mt19937 engine{7};
};
#endif
