// Why a frame was dropped, and a count for each reason.
#ifndef SLUICE_NIC_WIRE_DROPS_H_
#define SLUICE_NIC_WIRE_DROPS_H_

#include <array>
#include <cstdint>
#include <string_view>

namespace sluice::nic {

enum class Drop : std::uint8_t {
  kShort,
  kOversized,
  kFragmented,
  kCorrupt,
  kReplayed,  // Seen before, or of another session.
  kWrongVersion,
  kWrongLink,  // A control frame that did not come on the host link.
  kNotOurs,    // For another address or protocol.
  kNoService,
  kLinkFull,
  kViolation,  // An intact frame that breaks the protocol's rules.
};

inline constexpr auto kDropNames = std::to_array<std::string_view>(
    {"short", "oversized", "fragmented", "corrupt", "replayed", "wrong_version",
     "wrong_link", "not_ours", "no_service", "link_full", "violation"});

class Drops {
 public:
  void Count(Drop reason) { ++counts_[static_cast<int>(reason)]; }
  std::uint64_t operator[](Drop reason) const {
    return counts_[static_cast<int>(reason)];
  }

 private:
  std::array<std::uint64_t, kDropNames.size()> counts_ = {};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_WIRE_DROPS_H_
