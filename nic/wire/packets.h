// Ethernet, ARP, IPv4, ICMP and UDP, as far as a card needs them.
#ifndef SLUICE_NIC_WIRE_PACKETS_H_
#define SLUICE_NIC_WIRE_PACKETS_H_

#include <cstdint>

#include "nic/wire/drops.h"
#include "nic/wire/link.h"

namespace sluice::nic {

// IEEE 802's first EtherType for local experiments.
inline constexpr std::uint16_t kControlEtherType = 0x88b5;

// Numbers are in the host's byte order.
struct Endpoint {
  Mac mac = {};
  std::uint16_t port = 0;
  std::uint32_t ip = 0;
};

struct Packet {
  enum Kind { kDropped, kUdp, kArpRequest, kPing, kControl };

  Kind kind = kDropped;
  Drop drop = Drop::kNotOurs;
  Endpoint from{};
  Endpoint to{};
  // A datagram's data, or what follows a ping's checksum.
  Bytes payload{};
};

// Checks lengths and checksums, but not whom the frame is for. With
// `from_kernel`, a UDP checksum may be only that of the pseudo-header.
Packet ParsePacket(Bytes frame, bool from_kernel);

// These return false if the link is full. The payload fits in a frame.
bool SendUdp(Link& link, const Endpoint& from, const Endpoint& to,
             Bytes payload);
// Answers an ARP request or a ping.
bool Answer(Link& link, const Packet& request);

}  // namespace sluice::nic

#endif  // SLUICE_NIC_WIRE_PACKETS_H_
