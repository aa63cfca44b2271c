#include "tools/nic/testpmd/setters.h"

#include <climits>

#include "absl/strings/str_split.h"
#include "nic/dpdk/port.h"
#include "nic/load/stamp.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Change = std::function<absl::Status(const Words&, Settings&)>;
using ServiceChange =
    std::function<absl::Status(const Words&, Settings::Service&)>;

template <typename Value, typename Field>
absl::Status Store(const absl::StatusOr<Value>& value, Field& field) {
  if (value.ok()) field = *value;
  return value.status();
}

template <typename Field>
Change Whole(Field Settings::* field, int least, int most) {
  return [=](const Words& words, Settings& settings) {
    return Store(ParseWhole(words[0], least, most), settings.*field);
  };
}

Change Word(std::string Settings::* field) {
  return [=](const Words& words, Settings& settings) {
    settings.*field = words[0];
    return absl::OkStatus();
  };
}

// Each of load, rate and window replaces the others.
Change Pace(const Change& change) {
  return [=](const Words& words, Settings& settings) {
    settings.load = settings.rate = settings.window = 0;
    return change(words, settings);
  };
}

Change Number(double Settings::* field, double most) {
  return [=](const Words& words, Settings& settings) {
    SLUICE_TRY(Store(ParseNumber(words[0], 0, most), settings.*field));
    return settings.*field == 0 ? absl::OkStatus()
                                : ParseNumber(words[0], 0.001, most).status();
  };
}

Change OfService(const ServiceChange& change) {
  return [=](const Words& words, Settings& settings) {
    SLUICE_ASSIGN(const int id, ParseWhole(words[0], 0, nic::kMaxServices - 1));
    return change({words.begin() + 1, words.end()}, settings.services[id]);
  };
}

ServiceChange Time(nic::Nanos nic::ServiceConfig::* field) {
  return [=](const Words& words, Settings::Service& service) {
    return Store(nic::ParseTime(words[0]), service.config.*field);
  };
}

absl::Status SetBound(const Words& words, Settings& settings) {
  if (words[0] != "auto")
    return Store(ParseWhole(words[0], 1, nic::Balancer::kMaxBound),
                 settings.bound);
  settings.bound = nic::RequestScheduler::kAdaptive;
  return absl::OkStatus();
}

absl::Status SetCores(const Words& words, Settings::Service& service) {
  service.config.cores = {};
  service.config.epoch = 0;
  if (words[0] == "all") return absl::OkStatus();
  for (const std::string& range : Words(absl::StrSplit(words[0], ','))) {
    const Words ends = absl::StrSplit(range, absl::MaxSplits('-', 1));
    int first = 0;
    int last = 0;
    SLUICE_TRY(Store(ParseWhole(ends.front(), 0, nic::kMaxCores - 1), first));
    SLUICE_TRY(Store(ParseWhole(ends.back(), first, nic::kMaxCores - 1), last));
    for (int core = first; core <= last; ++core)
      service.config.cores.Insert(core);
  }
  return absl::OkStatus();
}

absl::Status SetElastic(const Words& words, Settings::Service& service) {
  SLUICE_TRY(
      Store(ParseWhole(words[0], 0, nic::kMaxCores), service.least_cores));
  SLUICE_TRY(Store(
      ParseWhole(words[1], std::max(service.least_cores, 1), nic::kMaxCores),
      service.most_cores));
  SLUICE_TRY(Store(nic::ParseTime(words[2]), service.config.epoch));
  return service.config.epoch >= 1000
             ? absl::OkStatus()
             : absl::InvalidArgumentError("an epoch is at least 1us");
}

}  // namespace

ShellCommands SetCommands(
    const Settings& settings,
    const std::function<absl::Status(const Settings&)>& adopt) {
  ShellCommands commands;
  const auto add = [&](const std::string& pattern, const std::string& help,
                       const Change& change) {
    commands.push_back({"set " + pattern, help,
                        [&settings, adopt, change](const Words& words) {
                          Settings changed = settings;
                          SLUICE_TRY(change(words, changed));
                          return adopt(changed);
                        }});
  };
  add("fwd io|macswap|rxonly|txonly|sched", "The mode", Word(&Settings::mode));
  add("burst N", "Frames a poll, outside sched",
      Whole(&Settings::burst, 1, nic::Port::kBurst));
  add("payload BYTES", "Zeros after each request's header, as a model's inputs",
      Whole(&Settings::payload, 0,
            nic::wire::kMaxPayload - sizeof(nic::Stamp)));
  add("txpkts BYTES", "The size of txonly's and tx_first's frames",
      Whole(&Settings::frame_size, 60, nic::kMaxFrame));
  add("policy fifo|jbsq|jbsrq",
      "One queue with a bound of 1, one queue, or priorities and yield",
      Word(&Settings::policy));
  add("bound N", "Requests that a worker may hold, or auto", SetBound);
  add("quantum TIME", "How long a request runs between yields; 0 is never",
      [](const Words& words, Settings& changed) {
        return Store(nic::ParseTime(words[0]), changed.quantum);
      });
  add("workers N", "They share the lcores after the first, or else that one",
      Whole(&Settings::workers, 1, nic::kMaxCores));
  add("workload FORM", nic::kWorkloadForms,
      [](const Words& words, Settings& changed) {
        changed.workload_name = words[0];
        return Store(nic::ParseWorkload(words[0]), changed.workload);
      });
  add("load SHARE",
      "Poisson arrivals that need this share of the workers' CPUs",
      Pace(Number(&Settings::load, 10)));
  add("rate N", "Poisson arrivals a second",
      Pace(Number(&Settings::rate, 1e9)));
  add("window N", "A closed loop, with this many outstanding",
      Pace(Whole(&Settings::window, 1, 4096)));
  add("seed N", "Of the arrivals", Whole(&Settings::seed, 0, INT_MAX));
  add("service ID port PORT", "Its UDP port (default: 9000 + ID)",
      OfService([](const Words& words, Settings::Service& service) {
        return Store(ParseWhole(words[0], 1, UINT16_MAX), service.port);
      }));
  add("service ID priority N", "0 is the highest (default: ID, or 7)",
      OfService([](const Words& words, Settings::Service& service) {
        return Store(ParseWhole(words[0], 0, nic::kPriorities - 1),
                     service.priority);
      }));
  add("service ID queue N", "The most requests that may wait on the card",
      OfService([](const Words& words, Settings::Service& service) {
        return Store(ParseWhole(words[0], 1, INT_MAX),
                     service.config.queue_limit);
      }));
  add("service ID deadline TIME", "Drop a request that has waited so long",
      OfService(Time(&nic::ServiceConfig::deadline)));
  add("service ID patience TIME", "Let one request through after so long",
      OfService(Time(&nic::ServiceConfig::patience)));
  add("service ID cores LIST", "Its workers, such as 0-3,6, or all",
      OfService(SetCores));
  add("service ID elastic LEAST MOST EPOCH",
      "Let the allocator choose its workers", OfService(SetElastic));
  return commands;
}

}  // namespace sluice::tools
