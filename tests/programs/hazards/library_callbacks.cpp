// A library call that changes, or shows, more than its arguments name.
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <new>

constexpr int kCount = 100000;
float weights[kCount], doubled[kCount];

static void OnNoMemory() {
  std::printf("%g %g\n", doubled[0], doubled[kCount - 1]);
  std::exit(0);
}

int main(int argc, char**) {
  for (int i = 0; i < kCount; i++) weights[i] = i;
  std::FILE* const file = std::tmpfile();
  std::fwrite(weights, sizeof *weights, kCount, file);
  std::fflush(file);
  const auto* const mapped = static_cast<const float*>(
      mmap(nullptr, sizeof weights, PROT_READ, MAP_PRIVATE, fileno(file), 0));
  for (int i = 0; i < kCount; i++) weights[i] = -i;
  std::rewind(file);
  for (int i = 0; i < kCount; i++) doubled[i] = mapped[i] * 2;  // expect: guarded, tasks
  std::fwrite(weights, sizeof *weights, kCount, file);

  std::set_new_handler(OnNoMemory);
  for (int i = 0; i < kCount; i++) doubled[i] += 1;  // expect: parallel, tasks
  float* const huge = new float[static_cast<std::size_t>(argc) << 50];
  std::printf("%p\n", static_cast<void*>(huge));
}
