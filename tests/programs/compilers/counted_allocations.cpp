// The program counts its allocations, a loop's local vectors among them.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <vector>

static long allocations = 0;

void* operator new(std::size_t size) {
  ++allocations;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }

int main(int argc, char**) {
  const int rows = 300, width = 199 + argc;
  std::vector<float> in(rows * width), out(rows);
  for (int i = 0; i < rows * width; i++) in[i] = i % 23 * 0.125f;
  for (int r = 0; r < rows; r++) {
    std::vector<float> row(width);
    for (int c = 0; c < width; c++) row[c] = in[r * width + c] * 0.5f;  // op
    for (int c = 0; c < width; c++) out[r] += row[width - 1 - c];
  }
  std::printf("%a after %ld allocations\n", out[rows - 1], allocations);
}
