#include "placement/devices/given_plan.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "placement/devices/cost_book.h"

namespace sluice::placement {
namespace {

using Json = nlohmann::json;

std::string BaseName(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace

std::optional<std::string> GivenPlan::Parse(std::string_view text) {
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_object() || json.value("format", Json()) != "sluice-plan")
    return "it is not what 'sluice plan --format json' prints";
  if (json.value("version", Json()) != 1)
    return "its version is not 1; plan again with this release";
  std::size_t index = 0;
  try {
    for (const Json& op : json.at("ops").get_ref<const Json::array_t&>()) {
      const std::string name = op.at("device");
      const auto* const kind = std::ranges::find_if(
          kDeviceKinds, [&](auto known) { return name.starts_with(known); });
      if (kind == kDeviceKinds.end()) {
        return "its device " + op.at("device").dump() +
               " is not one that runs ops; name them cpu, opencl and cuda";
      }
      const auto device = static_cast<int>(kind - kDeviceKinds.begin());
      const Json& site = op.at("site");
      sites_[{BaseName(site.at("file").get<std::string>()),
              site.at("function").get<std::string>(),
              site.at("line").get<int>()}]
          .devices.push_back(device);
      devices_ |= 1U << device;
      ++index;
    }
  } catch (const Json::exception&) {
    return "ops[" + std::to_string(index) +
           "] lacks a device or a site; plan a file from 'sluice run --record'";
  }
  return std::nullopt;
}

GivenPlan::Site* GivenPlan::Find(std::string_view file,
                                 std::string_view function, int line) {
  const auto found = sites_.find({BaseName(file), std::string(function), line});
  return found == sites_.end() ? nullptr : &found->second;
}

}  // namespace sluice::placement
