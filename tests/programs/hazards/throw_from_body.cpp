// An iteration throws. The handler must find what the earlier ones have done,
// the first half of that one, and nothing of the later ones.
#include <cstdio>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace {

int live = 0;
struct Counted {
  Counted() { ++live; }
  ~Counted() { --live; }
};

double Check(const std::vector<double>& row, int i) {
  const Counted counted;
  if (i % 97 == 96) throw std::range_error("row " + std::to_string(i));
  return row.at(i % 131 == 130 ? row.size() : 0);
}

}  // namespace

int main() {
  std::vector<double> before(500), after(500);
  std::map<int, int> counts;
  for (int start = 0; start < 500; ++start) {
    try {
      for (; start < 500; ++start) {  // expect: speculative, tasks
        const std::vector<double> row(3 + start % 4, 1.0 / (start + 1));
        before[start] = row.back();
        ++counts[start % 11];
        after[start] = Check(row, start);
      }
    } catch (const std::exception& error) {
      double sum = 0;
      for (int i = 0; i < 500; ++i) sum += before[i] * 3 + after[i];
      std::printf("%d %d %d %a %.8s\n", start, live, counts[3], sum, error.what());
    }
  }

  // A stream's format, and the text of one in memory, are read as they change.
  std::ostringstream text;
  std::size_t lengths = 0;
  for (int i = 0; i < 200; ++i) {
    if (i % 40 == 0) std::cout.precision(3 + i / 40);
    if (i % 7 == 0) std::cout << i << ' ' << after[i] << '\n';
    if (i % 30 == 0) text << i;
    if (i % 45 == 0) lengths += text.str().size();
  }
  std::cout << lengths << std::endl;
}
