// Freed blocks come back by way of any allocator, and a failure still reaches
// the new-handler and then throws.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <vector>

static void GiveUp() {
  std::puts("short");
  std::set_new_handler(nullptr);
}

int main(int argc, char**) {
  for (const int n : {10, 9000, 100000, 9000000}) {
    for (int pass = 1; pass <= 4; pass++) {
      std::vector<float> v(n * argc);
      for (int i = 0; i < n; i++) v[i] += pass;  // expect: guarded, tasks
      float* const zeros = static_cast<float*>(std::calloc(n, sizeof(float)));
      float* const grown = static_cast<float*>(std::malloc(n * sizeof(float)));
      grown[n - 1] = zeros[n - 1] + zeros[0] + v[n - 1];
      zeros[0] = zeros[n - 1] = 7;
      float* const moved = static_cast<float*>(std::realloc(grown, n * 8));
      std::printf("%g\n", moved[n - 1]);
      std::free(moved);
      std::free(zeros);
    }
  }
  // glibc maps so large a block anew each time.
  for (int pass = 0; pass < 4; pass++) {
    volatile char* const fresh = static_cast<char*>(::operator new(40 << 20));
    for (int i = 0; i < 40 << 20; i += 4096) fresh[i] = fresh[i] + 1;
    std::printf("%d\n", fresh[20 << 20]);
    ::operator delete(const_cast<char*>(fresh));
  }
  std::set_new_handler(GiveUp);
  try {
    std::vector<char> huge((1UL << 60) * argc);
    std::printf("%p\n", static_cast<void*>(huge.data()));
  } catch (const std::bad_alloc&) {
    std::puts("thrown");
  }
}
