// Ops must finish before a destructor, a temporary's end or a handler can see their memory.
#include <array>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "cxx_show.h"

using Vector = std::vector<float>;
using Block = std::array<float, 600>;

struct Witness {
  const Vector& watched;
  ~Witness() { Show("witness", watched); }
};

struct View {
  float* data;
  size_t size;
  ~View() {}
  float& operator[](size_t i) const { return data[i]; }
};

struct Counted {
  explicit Counted(float value) : value(value) {}
  Counted(const Counted& other) : value(other.value + 1) {}
  float value;
};

static Counted Elided(float value) {
  Counted result(value);
  return result;
}

static void Ramp(Vector& v, float step) {
  for (size_t i = 0; i < v.size(); i++) v[i] += step * i;  // expect: guarded, tasks
}

static void AddBlock(Vector& v, const Block& block) {
  for (size_t i = 0; i < block.size(); i++) v[i] += block[i];  // expect: guarded, tasks
}

static void AddCopy(Vector& v, Block block) {
  for (size_t i = 0; i < block.size(); i++) v[i] -= 2 * block[i];  // expect: guarded, tasks
}

static Block Filled(float first) {
  Block block;
  for (size_t i = 0; i < block.size(); i++) block[i] = first + i;  // expect: parallel, tasks
  return block;
}

static void Shift(Vector& v, const Vector& from, size_t by) {
  Witness witness{v};
  Ramp(v, 0.25f);
  for (size_t i = 0; i < v.size(); i++) v[i] = from.at(i + by);  // expect: guarded, tasks
  Ramp(v, 2);
}

static void Reject(Vector& v) {
  Ramp(v, 3);
  if (v[9] > 0) throw std::runtime_error(std::to_string(v[500]));
}

// Its loops run before main and after it.
static struct Global {
  Vector data = Vector(600);
  Global() { Ramp(data, 1); }
  ~Global() {
    for (float& v : data) v *= 3;
    Show("global", data);
  }
} global;

int main() {
  Vector x(600), y(700, 1);
  Ramp(y, 0.5f);
  const float peeked = y[650];
  const float& doubled = y[651] * 2;
  Show("peeked", peeked + doubled);
  for (int round = 0; round < 3; round++) {
    Witness witness{x};
    AddBlock(x, Filled(round));
    AddCopy(x, Filled(-round));
    const Block& extended = Filled(round * 7);
    AddBlock(x, extended);
    if (round == 1) continue;
    Ramp(x, round);
  }
  for (Block block : {Filled(1), Filled(2)}) AddBlock(x, block);
  for (Vector copy = x; copy[1] < x[1] + 2; copy[1] += 1) Ramp(copy, 0.5f), Ramp(y, copy[2]);
  for (size_t by : {100, 400}) {
    try {
      Shift(x, y, by);
      Reject(x);
    } catch (const std::exception& error) {
      std::printf("caught %s\n", error.what());
    }
    Show("x", x);
  }

  for (int r = 0; r < 60; r++) {  // expect: guarded, tasks
    const View row{&x[r * 10], 10};
    for (size_t c = 0; c < row.size; c++) row[c] = View{y.data(), 700}[r + c] * 0.5f;
  }
  for (int i = 0; i < 600; i++) x[i] += Elided(i).value;  // expect: unknown
  Show("views", x);

  // A local vector that gives its elements away is not private.
  std::vector<Vector> rows(40);
  for (int r = 0; r < 40; r++) {  // expect: unknown
    Vector row(50, r);
    rows[r].swap(row);
  }
  for (int r = 0; r < 40; r++) {  // expect: unknown
    Vector outer(3, 1.0f);
    if (r % 2) {
      Vector inner(5, r);
      outer.swap(inner);
    }
    x[r] = outer.back() + rows[r][7];
  }
  // One that is too long for a stack, or empty, runs as written.
  for (size_t length : {0, 50, 1 << 20}) {
    for (int r = 0; r < 3; r++) {  // expect: guarded, tasks
      Vector scratch(length, x[r + 100]);
      for (size_t i = 0; i < scratch.size(); i++) scratch[i] += i;
      for (float v : scratch) y[r] += v;
    }
  }
  Show("x", x);
  Show("y", y);
  Ramp(global.data, 2);
}
