// A client describes a service: its tensors, and how it is to be served. This
// checks that description, and lays the tensors out in shared memory.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_SPEC_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_SPEC_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "nic/base/status.h"
#include "runtime/daemon/tenants/service_page.h"

namespace sluice::daemon {

inline constexpr int kMaxModels = 24;
inline constexpr std::size_t kMaxNameBytes = 128;
// Of one request's inputs and outputs together.
inline constexpr std::size_t kMaxRequestBytes = std::size_t{64} << 20;
inline constexpr std::uint32_t kMaxRows = 4096;
inline constexpr std::size_t kMaxLibraryBytes = std::size_t{1} << 30;
inline constexpr Nanos kLongestSetting = 3'600'000'000'000;

struct Datatype {
  std::string_view name;
  std::size_t bytes;
  std::string_view c_type;
};

// Null if there is none of that name.
const Datatype* FindDatatype(std::string_view name);

struct Tensor {
  std::string name;
  std::string datatype;
  // The first may be -1, for the request's rows.
  std::vector<std::int64_t> shape;
  bool is_output = false;
};

struct Spec {
  static constexpr int kAnyUdpPort = -1;

  std::string name;
  std::string function{};
  std::string folder{};  // Its process's working folder.
  std::vector<Tensor> tensors{};
  // Why requests must take turns. Empty if they may overlap.
  std::string shared_state{};
  int priority = 1;
  Nanos slo = 0;  // 0 is none.
  // A call that takes longer has hung.
  Nanos timeout = 10'000'000'000;
  // The most rows of different requests that one call may get.
  std::uint32_t batch = 1;
  int udp_port = 0;  // 0 is none.
};

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status CheckName(std::string_view name);
// Checks all of the spec. The error is kInvalidArgument.
absl::StatusOr<Layout> LayOut(const Spec& spec);

// Such as "[-1, 784]", "x FP32 [784]" and "1.5ms".
std::string DescribeShape(const std::vector<std::int64_t>& shape);
std::string Describe(const Tensor& tensor);
std::string DescribeTime(Nanos time);
// Its inputs or its outputs, as a list.
std::string DescribeTensors(const Spec& spec, bool outputs);
// With a '?' for each control character, and each byte that is not of UTF-8.
std::string Printable(std::string_view text);
// A client's text in quotes, cut short and made safe to print.
std::string Quote(std::string_view text);

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_SPEC_H_
