#include "placement/devices/cost_book.h"

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <vector>

namespace sluice::placement {
namespace {

using Json = nlohmann::json;

constexpr const char* kFormat = "sluice-costs";
constexpr int kVersion = 1;

double Amount(const Json& json) {
  const double value = json;
  if (!(value >= 0 && value < 1e18)) throw std::range_error("not an amount");
  return value;
}

Measured ReadMeasured(const Json& parent, const std::string& key) {
  if (!parent.contains(key)) return {};
  return {.value = Amount(parent.at(key)), .samples = 2};
}

void WriteMeasured(const Measured& measured, const std::string& key,
                   Json& parent) {
  if (measured.known()) parent[key] = measured.value;
}

CostBook Read(const Json& json) {
  CostBook book;
  for (int d = 0; d < kDevices; ++d) {
    const std::string kind(kDeviceKinds[d]);
    if (!json.at("devices").contains(kind)) continue;
    const Json& device = json.at("devices").at(kind);
    book.devices[d] = {.name = device.at("name"),
                       .shares_cpus = device.at("shares_cpus"),
                       .open_seconds = Amount(device.at("open_seconds")),
                       .build_seconds = Amount(device.at("build_seconds")),
                       .latency = ReadMeasured(device, "latency"),
                       .per_byte = ReadMeasured(device, "seconds_per_byte")};
  }
  for (const Json& shape : json.at("shapes").get_ref<const Json::array_t&>()) {
    ShapeCosts& costs =
        book.shapes[std::stoull(shape.at("key").get<std::string>())];
    costs.calls = Amount(shape.at("calls"));
    costs.calls_last_run = Amount(shape.at("calls_last_run"));
    for (int d = 0; d < kDevices; ++d)
      costs.rates[d] = ReadMeasured(shape, std::string(kDeviceKinds[d]));
  }
  return book;
}

}  // namespace

void CostBook::Name(int device, const std::string& name) {
  if (devices[device].name == name) return;
  devices[device] = DeviceCosts();
  devices[device].name = name;
  for (auto& [key, costs] : shapes) costs.rates[device] = {};
}

std::string CostFileText(const CostBook& book) {
  Json devices = Json::object();
  for (int d = 0; d < kDevices; ++d) {
    const DeviceCosts& costs = book.devices[d];
    if (costs.name.empty()) continue;
    Json& device = devices[std::string(kDeviceKinds[d])] = {
        {"name", costs.name},
        {"shares_cpus", costs.shares_cpus},
        {"open_seconds", costs.open_seconds},
        {"build_seconds", costs.build_seconds}};
    WriteMeasured(costs.latency, "latency", device);
    WriteMeasured(costs.per_byte, "seconds_per_byte", device);
  }
  std::vector<std::pair<double, std::uint64_t>> order;
  order.reserve(book.shapes.size());
  for (const auto& [key, costs] : book.shapes)
    order.emplace_back(-costs.calls, key);
  std::ranges::sort(order);
  order.resize(std::min(order.size(), CostBook::kMaxShapes));
  Json shapes = Json::array();
  for (const auto& [rank, key] : order) {
    const ShapeCosts& costs = book.shapes.at(key);
    Json shape = {
        {"key", std::to_string(key)},
        {"calls", costs.calls},
        {"calls_last_run",
         costs.calls_now > 0 ? costs.calls_now : costs.calls_last_run}};
    for (int d = 0; d < kDevices; ++d)
      WriteMeasured(costs.rates[d], std::string(kDeviceKinds[d]), shape);
    shapes.push_back(std::move(shape));
  }
  const Json file = {{"format", kFormat},
                     {"version", kVersion},
                     {"devices", devices},
                     {"shapes", shapes}};
  return file.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::optional<CostBook> ParseCostFile(std::string_view text, bool& is_newer) {
  is_newer = false;
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != kFormat) return std::nullopt;
    is_newer = Amount(json.at("version")) > kVersion;
    if (json.at("version") == kVersion) return Read(json);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace sluice::placement
