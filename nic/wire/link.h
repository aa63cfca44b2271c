// Something that carries Ethernet frames, and may lose, repeat or reorder them.
// One thread at a time uses it.
#ifndef SLUICE_NIC_WIRE_LINK_H_
#define SLUICE_NIC_WIRE_LINK_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace sluice::nic {

using Bytes = std::span<const std::byte>;
using Mac = std::array<std::uint8_t, 6>;

inline constexpr std::size_t kMaxFrame = 1514;
inline constexpr Mac kBroadcast = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

// Returns the end of the copy. GCC 12's ranges::copy would go byte by byte.
inline std::byte* Put(std::byte* at, Bytes bytes) {
  if (!bytes.empty()) std::memcpy(at, bytes.data(), bytes.size());
  return at + bytes.size();
}

template <typename T>
Bytes BytesOf(const T& object) {
  return std::as_bytes(std::span(&object, 1));
}

class Link {
 public:
  virtual ~Link() = default;

  // A burst of frames, which stay valid until the next call.
  virtual std::span<const Bytes> Receive() = 0;

  // Returns room for a frame of up to kMaxFrame bytes, to be filled before the
  // next call, or null if the link is full. Frames leave at Flush or sooner.
  virtual std::byte* Send(std::size_t size) = 0;
  virtual void Flush() = 0;

  virtual Mac mac() const = 0;
  // Whether frames may come from a kernel that leaves checksums to hardware.
  virtual bool from_kernel() const { return false; }
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_WIRE_LINK_H_
