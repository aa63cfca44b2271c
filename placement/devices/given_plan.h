// A plan that `sluice plan` made of a recorded run, for a later run to follow.
#ifndef SLUICE_PLACEMENT_DEVICES_GIVEN_PLAN_H_
#define SLUICE_PLACEMENT_DEVICES_GIVEN_PLAN_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace sluice::placement {

class GivenPlan {
 public:
  // The devices of one source loop's calls. Past the last, they repeat.
  struct Site {
    int Next() { return devices[calls++ % devices.size()]; }

    std::vector<int> devices;
    std::size_t calls = 0;
  };

  // Returns the problem, if there is one.
  std::optional<std::string> Parse(std::string_view text);

  // A file may be named by another path. Null if the plan has no such loop.
  Site* Find(std::string_view file, std::string_view function, int line);

  // Bit d is set if it uses kDeviceKinds[d].
  unsigned devices() const { return devices_; }

 private:
  std::map<std::tuple<std::string, std::string, int>, Site> sites_;
  unsigned devices_ = 0;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_DEVICES_GIVEN_PLAN_H_
