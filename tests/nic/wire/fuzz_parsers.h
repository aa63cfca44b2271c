// libFuzzer's target: everything that reads frames, records or workloads.
#ifndef SLUICE_TESTS_NIC_WIRE_FUZZ_PARSERS_H_
#define SLUICE_TESTS_NIC_WIRE_FUZZ_PARSERS_H_

#include <cstddef>
#include <cstdint>

namespace sluice::nic {

// An input is a run of steps: one of these, a byte of length, and the bytes.
enum FuzzStep {
  kNetworkFrame,
  kHostLinkFrame,
  kHostRecords,  // These two go in intact frames of an open session.
  kCardRecords,
  kIpPacket,  // Its header's checksum is mended.
  kRequest,
  kWorkload,
  kFuzzSteps
};

// Aborts if the card or a host sends a frame that does not parse. Returns how
// many tasks and requests the card dispatched.
std::uint64_t FuzzParsers(const std::uint8_t* data, std::size_t size);

}  // namespace sluice::nic

#endif  // SLUICE_TESTS_NIC_WIRE_FUZZ_PARSERS_H_
