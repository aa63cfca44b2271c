// In this dialect the library asks `if consteval` in its accessors.
#include <array>
#include <cstdio>
#include <memory>
#include <vector>

constexpr float Scale() {
  if consteval {
    return 2;
  } else {
    return 3;
  }
}

int main() {
  const auto v = std::make_shared<std::vector<float>>(900, 0.1f);
  static std::array<float, 900> a;
  for (int i = 0; i < 900; i++) a[i] = (*v)[i] * i;  // expect: guarded, tasks
  for (int i = 0; i < 900; i++) {
    constexpr float early = Scale();
    a[i] += early * Scale();
  }
  std::printf("%a\n", a[899]);
}
