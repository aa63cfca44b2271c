#include "nic/wire/packets.h"

#include <rte_arp.h>
#include <rte_ether.h>
#include <rte_icmp.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace sluice::nic {
namespace {

constexpr std::size_t kMinFrame = 60;
constexpr std::size_t kIcmpPrefix = 4;  // Type, code and checksum.
constexpr std::uint8_t kTimeToLive = 64;

// Frames need not be aligned, so headers are copied in and out.
template <typename Header>
bool Take(Bytes& bytes, Header& header) {
  if (bytes.size() < sizeof header) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes = bytes.subspan(sizeof header);
  return true;
}

std::uint16_t Fold(std::uint64_t sum) {
  sum = (sum & 0xffffffff) + (sum >> 32);
  for (int i = 0; i < 3; ++i) sum = (sum & 0xffff) + (sum >> 16);
  return sum;
}

// The Internet checksum's sum, not folded. It takes four bytes a step, where
// rte_raw_cksum takes two.
inline std::uint64_t Sum(Bytes bytes) {
  std::uint64_t sum = 0;
  for (std::uint32_t word = 0; Take(bytes, word);) sum += word;
  return bytes.empty() ? sum : sum + rte_raw_cksum(bytes.data(), bytes.size());
}

std::uint64_t PseudoHeaderSum(const rte_ipv4_hdr& ip, const rte_udp_hdr& udp) {
  return std::uint64_t{ip.src_addr} + ip.dst_addr + RTE_BE16(IPPROTO_UDP) +
         udp.dgram_len;
}

void ParseArp(Bytes bytes, Packet& packet) {
  rte_arp_hdr arp;
  if (!Take(bytes, arp)) {
    packet.drop = Drop::kShort;
  } else if (arp.arp_hardware == RTE_BE16(RTE_ARP_HRD_ETHER) &&
             arp.arp_protocol == RTE_BE16(RTE_ETHER_TYPE_IPV4) &&
             arp.arp_hlen == RTE_ETHER_ADDR_LEN && arp.arp_plen == 4 &&
             arp.arp_opcode == RTE_BE16(RTE_ARP_OP_REQUEST)) {
    packet.kind = Packet::kArpRequest;
    packet.from.ip = rte_be_to_cpu_32(arp.arp_data.arp_sip);
    packet.to.ip = rte_be_to_cpu_32(arp.arp_data.arp_tip);
  }
}

void ParseIcmp(Bytes bytes, Packet& packet) {
  if (bytes.size() < sizeof(rte_icmp_hdr)) {
    packet.drop = Drop::kShort;
  } else if (Fold(Sum(bytes)) != 0xffff) {
    packet.drop = Drop::kCorrupt;
  } else if (bytes[0] == std::byte{RTE_IP_ICMP_ECHO_REQUEST} &&
             bytes[1] == std::byte{0}) {
    packet.kind = Packet::kPing;
    packet.payload = bytes.subspan(kIcmpPrefix);
  }
}

void ParseUdp(const rte_ipv4_hdr& ip, Bytes bytes, bool from_kernel,
              Packet& packet) {
  rte_udp_hdr udp;
  packet.drop = Drop::kShort;
  if (!Take(bytes, udp)) return;
  const std::size_t length = rte_be_to_cpu_16(udp.dgram_len);
  if (length > sizeof udp + bytes.size()) return;
  packet.drop = Drop::kCorrupt;
  if (length < sizeof udp) return;
  packet.payload = bytes.first(length - sizeof udp);
  const std::uint64_t pseudo = PseudoHeaderSum(ip, udp);
  if (udp.dgram_cksum != 0 &&
      Fold(pseudo + Sum(BytesOf(udp)) + Sum(packet.payload)) != 0xffff &&
      !(from_kernel && udp.dgram_cksum == Fold(pseudo))) {
    return;
  }
  packet.kind = Packet::kUdp;
  packet.from.port = rte_be_to_cpu_16(udp.src_port);
  packet.to.port = rte_be_to_cpu_16(udp.dst_port);
}

void ParseIp(Bytes bytes, bool from_kernel, Packet& packet) {
  rte_ipv4_hdr ip;
  packet.drop = Drop::kShort;
  if (Bytes rest = bytes; !Take(rest, ip)) return;
  const std::size_t header = rte_ipv4_hdr_len(&ip);
  const std::size_t length = rte_be_to_cpu_16(ip.total_length);
  if (length > bytes.size()) return;
  packet.drop = Drop::kCorrupt;
  if (ip.version_ihl >> 4 != 4 || header < sizeof ip || length < header ||
      Fold(Sum(bytes.first(header))) != 0xffff) {
    return;
  }
  packet.drop = Drop::kFragmented;
  if ((ip.fragment_offset &
       RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK)) != 0) {
    return;
  }
  packet.drop = Drop::kNotOurs;
  packet.from.ip = rte_be_to_cpu_32(ip.src_addr);
  packet.to.ip = rte_be_to_cpu_32(ip.dst_addr);
  const Bytes body = bytes.subspan(header, length - header);
  if (ip.next_proto_id == IPPROTO_UDP) ParseUdp(ip, body, from_kernel, packet);
  if (ip.next_proto_id == IPPROTO_ICMP) ParseIcmp(body, packet);
}

// Returns where the frame's body goes, or null.
inline std::byte* StartFrame(Link& link, const Mac& from, const Mac& to,
                             std::uint16_t type, std::size_t body) {
  const std::size_t size = sizeof(rte_ether_hdr) + body;
  std::byte* frame = link.Send(std::max(size, kMinFrame));
  if (frame == nullptr) return nullptr;
  if (size < kMinFrame) std::memset(frame, 0, kMinFrame);
  const std::uint16_t big_type = rte_cpu_to_be_16(type);
  return Put(Put(Put(frame, BytesOf(to)), BytesOf(from)), BytesOf(big_type));
}

rte_ipv4_hdr IpHeader(std::uint32_t from, std::uint32_t to,
                      std::uint8_t protocol, std::size_t body) {
  rte_ipv4_hdr ip = {};
  ip.version_ihl = RTE_IPV4_VHL_DEF;
  ip.total_length = rte_cpu_to_be_16(sizeof ip + body);
  ip.fragment_offset = RTE_BE16(RTE_IPV4_HDR_DF_FLAG);
  ip.time_to_live = kTimeToLive;
  ip.next_proto_id = protocol;
  ip.src_addr = rte_cpu_to_be_32(from);
  ip.dst_addr = rte_cpu_to_be_32(to);
  ip.hdr_checksum =
      ~Fold(std::uint64_t{RTE_BE16(RTE_IPV4_VHL_DEF << 8)} + ip.total_length +
            ip.fragment_offset + rte_cpu_to_be_16(kTimeToLive << 8 | protocol) +
            ip.src_addr + ip.dst_addr);
  return ip;
}

bool AnswerArp(Link& link, const Packet& request) {
  std::byte* at = StartFrame(link, link.mac(), request.from.mac,
                             RTE_ETHER_TYPE_ARP, sizeof(rte_arp_hdr));
  if (at == nullptr) return false;
  Put(at, BytesOf(rte_arp_hdr{
              .arp_hardware = RTE_BE16(RTE_ARP_HRD_ETHER),
              .arp_protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
              .arp_hlen = RTE_ETHER_ADDR_LEN,
              .arp_plen = 4,
              .arp_opcode = RTE_BE16(RTE_ARP_OP_REPLY),
              .arp_data = {std::bit_cast<rte_ether_addr>(link.mac()),
                           rte_cpu_to_be_32(request.to.ip),
                           std::bit_cast<rte_ether_addr>(request.from.mac),
                           rte_cpu_to_be_32(request.from.ip)}}));
  return true;
}

bool AnswerPing(Link& link, const Packet& request) {
  const std::size_t body = kIcmpPrefix + request.payload.size();
  std::byte* at = StartFrame(link, link.mac(), request.from.mac,
                             RTE_ETHER_TYPE_IPV4, sizeof(rte_ipv4_hdr) + body);
  if (at == nullptr) return false;
  at = Put(at, BytesOf(IpHeader(request.to.ip, request.from.ip, IPPROTO_ICMP,
                                body)));
  static_assert(RTE_IP_ICMP_ECHO_REPLY == 0);
  const std::array<std::uint16_t, 2> prefix = {
      0, static_cast<std::uint16_t>(~Fold(Sum(request.payload)))};
  Put(Put(at, BytesOf(prefix)), request.payload);
  return true;
}

}  // namespace

Packet ParsePacket(Bytes frame, bool from_kernel) {
  // Every path returns this one, so that it is built in the caller's frame.
  Packet packet;
  rte_ether_hdr ethernet;
  if (frame.size() > kMaxFrame || !Take(frame, ethernet)) {
    packet.drop = frame.size() > kMaxFrame ? Drop::kOversized : Drop::kShort;
    return packet;
  }
  packet.from.mac = std::bit_cast<Mac>(ethernet.src_addr);
  packet.to.mac = std::bit_cast<Mac>(ethernet.dst_addr);
  if (ethernet.ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4)) {
    ParseIp(frame, from_kernel, packet);
  } else if (ethernet.ether_type == RTE_BE16(kControlEtherType)) {
    packet.kind = Packet::kControl;
  } else if (ethernet.ether_type == RTE_BE16(RTE_ETHER_TYPE_ARP)) {
    ParseArp(frame, packet);
  }
  return packet;
}

bool SendUdp(Link& link, const Endpoint& from, const Endpoint& to,
             Bytes payload) {
  const std::size_t body = sizeof(rte_udp_hdr) + payload.size();
  std::byte* at = StartFrame(link, from.mac, to.mac, RTE_ETHER_TYPE_IPV4,
                             sizeof(rte_ipv4_hdr) + body);
  if (at == nullptr) return false;
  const rte_ipv4_hdr ip = IpHeader(from.ip, to.ip, IPPROTO_UDP, body);
  rte_udp_hdr udp = {.src_port = rte_cpu_to_be_16(from.port),
                     .dst_port = rte_cpu_to_be_16(to.port),
                     .dgram_len = rte_cpu_to_be_16(body),
                     .dgram_cksum = 0};
  const std::uint16_t checksum =
      ~Fold(PseudoHeaderSum(ip, udp) + udp.src_port + udp.dst_port +
            udp.dgram_len + Sum(payload));
  udp.dgram_cksum = checksum == 0 ? 0xffff : checksum;  // 0 would mean none.
  Put(Put(Put(at, BytesOf(ip)), BytesOf(udp)), payload);
  return true;
}

bool Answer(Link& link, const Packet& request) {
  return request.kind == Packet::kPing ? AnswerPing(link, request)
                                       : AnswerArp(link, request);
}

}  // namespace sluice::nic
