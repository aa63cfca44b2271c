#include "runtime/daemon/dispatch/datagram.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "nic/load/stamp.h"

namespace sluice::daemon {
namespace {

// So sluice-testpmd's requests are the daemon's too.
static_assert(DatagramCall::kHeaderBytes == sizeof(nic::Stamp));
constexpr std::array kRequestMark = {std::byte{'S'}, std::byte{'L'},
                                     std::byte{nic::Stamp::kVersion}};
constexpr std::array kErrorMark = {std::byte{'S'}, std::byte{'E'},
                                   std::byte{nic::Stamp::kVersion}};
constexpr std::size_t kMostMessageBytes = 256;

void Append(std::vector<std::byte>& to, Bytes bytes) {
  to.insert(to.end(), bytes.begin(), bytes.end());
}

absl::Status WrongSize(const Spec& spec, const Layout& layout, std::size_t size,
                       std::size_t row_bytes, std::size_t other_bytes) {
  const std::string wanted =
      layout.takes_rows
          ? absl::StrCat(other_bytes, " bytes and 1 to ", layout.most_rows,
                         " rows of ", row_bytes, " bytes")
          : absl::StrCat(row_bytes, " bytes");
  return Invalid("the request has ", size, " bytes after its header; expected ",
                 wanted, ": ", DescribeTensors(spec, /*outputs=*/false));
}

}  // namespace

bool DatagramCall::DeservesAnswer(Bytes datagram) {
  return datagram.size() >= kHeaderBytes &&
         !std::ranges::equal(datagram.first(2), Bytes(kErrorMark).first(2));
}

void DatagramCall::Start(Bytes datagram, std::size_t most_bytes, Nanos now) {
  request_.assign(datagram.begin(), datagram.end());
  if (request_.size() < kHeaderBytes) request_.resize(kHeaderBytes);
  most_bytes_ = most_bytes;
  arrived = now;
  status = absl::OkStatus();
  answers_under_lock = true;
}

absl::Status DatagramCall::Bind(const Spec& spec, const Layout& layout) {
  if (!std::equal(kRequestMark.begin(), kRequestMark.end(), request_.begin()))
    return Invalid("a request starts with 'S', 'L' and the version, 1");
  Bytes rest = Bytes(request_).subspan(kHeaderBytes);
  std::size_t row_bytes = 0;
  std::size_t other_bytes = 0;
  for (int i = 0; i < layout.tensors; ++i) {
    const Layout::Place& place = layout.places[i];
    if (!place.is_output)
      (place.has_rows ? row_bytes : other_bytes) += place.bytes;
  }
  const std::size_t count =
      !layout.takes_rows || row_bytes == 0 || rest.size() < other_bytes
          ? 1
          : (rest.size() - other_bytes) / row_bytes;
  if (count < 1 || count > layout.most_rows ||
      rest.size() != other_bytes + count * row_bytes) {
    return WrongSize(spec, layout, rest.size(), row_bytes, other_bytes);
  }
  rows = count;
  std::size_t reply_bytes = kHeaderBytes;
  for (int i = 0; i < layout.tensors; ++i) {
    const std::size_t size = layout.places[i].BytesFor(rows);
    if (layout.places[i].is_output) {
      reply_bytes += size;
    } else {
      inputs[i] = rest.first(size);
      rest = rest.subspan(size);
    }
  }
  if (reply_bytes <= most_bytes_) return absl::OkStatus();
  return Invalid("the answer would have ", reply_bytes,
                 " bytes, and a datagram holds ", most_bytes_, "; use gRPC");
}

void DatagramCall::TakeOutputs(const Spec& /*spec*/,
                               std::span<const Bytes> outputs) {
  reply_.assign(request_.begin(), request_.begin() + kHeaderBytes);
  for (const Bytes output : outputs) Append(reply_, output);
}

Bytes DatagramCall::Reply() {
  if (status.ok()) return reply_;
  reply_.assign(request_.begin(), request_.begin() + kHeaderBytes);
  std::ranges::copy(kErrorMark, reply_.begin());
  reply_.push_back(static_cast<std::byte>(status.code()));
  const absl::string_view message =
      status.message().substr(0, kMostMessageBytes);
  Append(reply_, std::as_bytes(std::span(message.data(), message.size())));
  return reply_;
}

}  // namespace sluice::daemon
