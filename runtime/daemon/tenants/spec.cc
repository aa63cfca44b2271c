#include "runtime/daemon/tenants/spec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "runtime/base/daemon_socket.h"

namespace sluice::daemon {
namespace {

constexpr auto kDatatypes = std::to_array<Datatype>({
    {"BOOL", 1, "_Bool"},
    {"INT8", 1, "signed char"},
    {"INT16", 2, "short"},
    {"INT32", 4, "int"},
    {"INT64", 8, "long"},
    {"UINT8", 1, "unsigned char"},
    {"UINT16", 2, "unsigned short"},
    {"UINT32", 4, "unsigned"},
    {"UINT64", 8, "unsigned long"},
    {"FP16", 2, "_Float16"},
    {"FP32", 4, "float"},
    {"FP64", 8, "double"},
});

// Requests that are one row each share a turn only while they are small.
constexpr std::size_t kSharedTurnBytes = 256 << 10;
constexpr std::size_t kMostCallsInTurn = 32;
constexpr std::size_t kAlignment = 64;

std::size_t Align(std::size_t bytes) {
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

// Of the text's first character. 0 if that is a control or is malformed.
std::size_t PrintableBytes(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0xa0, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t size = std::countl_one(lead);
  if (size == 0) return lead >= ' ' && lead != 127 ? 1 : 0;
  if (size == 1 || size > 4 || size > text.size()) return 0;
  char32_t point = lead & 0x7f >> size;
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    point = point << 6 | (next & 0x3f);
  }
  const bool is_surrogate = point >= 0xd800 && point < 0xe000;
  return point >= kLeast[size] && point <= 0x10ffff && !is_surrogate ? size : 0;
}

absl::StatusOr<Layout::Place> Measure(const Tensor& tensor, bool takes_rows) {
  const Datatype* type = FindDatatype(tensor.datatype);
  if (type == nullptr || tensor.shape.empty())
    return Invalid("tensor ", Quote(tensor.name),
                   " has no known type or shape");
  const bool has_rows = tensor.shape[0] == -1;
  std::size_t bytes = type->bytes;
  for (std::size_t d = has_rows ? 1 : 0; d < tensor.shape.size(); ++d) {
    const std::int64_t extent = tensor.shape[d];
    if (extent < 1 ||
        static_cast<std::size_t>(extent) > kMaxRequestBytes / bytes) {
      return Invalid("tensor ", Describe(tensor), " is empty or over ",
                     kMaxRequestBytes >> 20, " MiB");
    }
    bytes *= extent;
  }
  return Layout::Place{.bytes = bytes,
                       .has_rows = has_rows || !takes_rows,
                       .is_output = tensor.is_output};
}

absl::Status CheckSettings(const Spec& spec) {
  if (spec.priority < 0 || spec.priority >= std::ssize(runtime::kPriorityNames))
    return Invalid("the priority must be high, normal, low or batch");
  if (spec.slo < 0 || spec.slo > kLongestSetting || spec.timeout <= 0 ||
      spec.timeout > kLongestSetting) {
    return Invalid(
        "the SLO and the timeout must be above 0, and an hour at most");
  }
  if (spec.udp_port < Spec::kAnyUdpPort || spec.udp_port > UINT16_MAX)
    return Invalid("the UDP port must be from 1 to 65535");
  if (spec.tensors.size() > kMaxTensors)
    return Invalid("a service may have up to ", kMaxTensors, " tensors");
  return CheckName(spec.name);
}

}  // namespace

const Datatype* FindDatatype(std::string_view name) {
  const auto* const found =
      std::ranges::find(kDatatypes, name, &Datatype::name);
  return found == kDatatypes.end() ? nullptr : found;
}

absl::Status CheckName(std::string_view name) {
  if (!name.empty() && name.size() <= kMaxNameBytes && Printable(name) == name)
    return absl::OkStatus();
  return Invalid("the name ", Quote(name), " must have 1 to ", kMaxNameBytes,
                 " bytes of UTF-8, and no control characters");
}

absl::StatusOr<Layout> LayOut(const Spec& spec) {
  SLUICE_TRY(CheckSettings(spec));
  const auto has_rows = [](const Tensor& tensor) {
    return !tensor.shape.empty() && tensor.shape[0] == -1;
  };
  Layout layout = {.takes_rows = std::ranges::any_of(spec.tensors, has_rows)};
  std::set<std::string> names;
  std::size_t row_bytes = 0;
  std::size_t other_bytes = 0;
  bool counts_rows = false;
  for (const Tensor& tensor : spec.tensors) {
    if (!names.insert(tensor.name).second)
      return Invalid("two tensors are named ", Quote(tensor.name));
    SLUICE_ASSIGN(const Layout::Place place,
                  Measure(tensor, layout.takes_rows));
    layout.places[layout.tensors++] = place;
    (place.has_rows ? row_bytes : other_bytes) += place.bytes;
    counts_rows |= has_rows(tensor) && !tensor.is_output;
  }
  if (row_bytes + other_bytes > kMaxRequestBytes)
    return Invalid("the tensors have over ", kMaxRequestBytes >> 20,
                   " MiB in all");
  if (layout.takes_rows && !counts_rows)
    return Invalid("no input gives the count of rows; make one const");
  row_bytes = std::max<std::size_t>(row_bytes, 1);
  layout.most_rows =
      layout.takes_rows
          ? std::min<std::size_t>((kMaxRequestBytes - other_bytes) / row_bytes,
                                  kMaxRows)
          : std::clamp<std::size_t>(kSharedTurnBytes / row_bytes, 1,
                                    kMostCallsInTurn);
  if (spec.batch > 1 && (!layout.takes_rows || other_bytes > 0)) {
    return Invalid(
        "batching needs a row for each request in every tensor, as in (int n, "
        "const float x[n][784], float y[n][10])");
  }
  if (spec.batch < 1 || spec.batch > layout.most_rows)
    return Invalid("a batch may have 1 to ", layout.most_rows, " rows");
  for (Layout::Place& place : std::span(layout.places).first(layout.tensors)) {
    place.offset = layout.slot_bytes;
    place.stride = layout.takes_rows ? place.bytes : Align(place.bytes);
    layout.slot_bytes +=
        Align(place.stride * (place.has_rows ? layout.most_rows : 1));
  }
  return layout;
}

std::string DescribeShape(const std::vector<std::int64_t>& shape) {
  constexpr std::size_t kShown = 16;
  const std::size_t shown = std::min(shape.size(), kShown);
  return absl::StrCat("[",
                      absl::StrJoin(shape.data(), shape.data() + shown, ", "),
                      shown < shape.size() ? ", ...]" : "]");
}

std::string Describe(const Tensor& tensor) {
  return absl::StrCat(tensor.name, " ", tensor.datatype, " ",
                      DescribeShape(tensor.shape));
}

std::string DescribeTensors(const Spec& spec, bool outputs) {
  std::vector<std::string> parts;
  for (const Tensor& tensor : spec.tensors) {
    if (tensor.is_output == outputs) parts.push_back(Describe(tensor));
  }
  return parts.empty() ? "nothing" : absl::StrJoin(parts, ", ");
}

std::string Printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t size = PrintableBytes(text);
    safe += size == 0 ? "?" : text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return safe;
}

std::string DescribeTime(Nanos time) {
  const auto nanos = static_cast<double>(time);
  if (time < 999'500) return absl::StrFormat("%.3gus", nanos / 1e3);
  if (time < 999'500'000) return absl::StrFormat("%.3gms", nanos / 1e6);
  return absl::StrFormat("%.4gs", nanos / 1e9);
}

std::string Quote(std::string_view text) {
  std::size_t size = std::min(text.size(), kMaxNameBytes);
  // The cut must not fall within a character.
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;
  return absl::StrCat("'", Printable(text.substr(0, size)),
                      size < text.size() ? "...'" : "'");
}

}  // namespace sluice::daemon
