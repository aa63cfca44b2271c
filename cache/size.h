// Reads a number of bytes as people type it.
#ifndef SLUICE_CACHE_SIZE_H_
#define SLUICE_CACHE_SIZE_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace sluice::cache {

// Takes "4096", "256M", "256 MiB" and "1.5g". K, M, G and T count in 1024s,
// alone or with "iB", and in 1000s with "B". Gives nothing for anything else,
// or for more than 2^62 bytes.
std::optional<std::uint64_t> ParseSize(std::string_view text);

// Gives bytes a second, at least 1. It takes a size with or without "/s", or
// bits, as in "25Gb/s", "25 Gbit/s" and "25Gbps".
std::optional<double> ParseRate(std::string_view text);

}  // namespace sluice::cache

#endif  // SLUICE_CACHE_SIZE_H_
