// Prints a hash of a container's bytes, or a number's exact value.
#pragma once

#include <cstdio>
#include <type_traits>

template <class T>
void Show(const char* name, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    std::printf("%s %a\n", name, static_cast<double>(value));
  } else {
    const auto* bytes = reinterpret_cast<const unsigned char*>(value.data());
    unsigned long long hash = 14695981039346656037ull;
    for (size_t i = 0; i < value.size() * sizeof value[0]; i++) hash = (hash ^ bytes[i]) * 1099511628211ull;
    std::printf("%s %016llx\n", name, hash);
  }
}
