#include "tools/nic/serve.h"

#include "nic/base/clock.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

constexpr nic::Nanos kHostWithin = 30'000'000'000;

}  // namespace

void Serve(const CardOptions& options, nic::PortSet& ports, nic::Card& card) {
  PollLock lock;
  const CardTelemetry telemetry([&](const CardTelemetry::Read& read) {
    return lock.With([&] { return read(card); });
  });
  const nic::Nanos start = nic::Now();
  const auto period = static_cast<nic::Nanos>(options.dpdk.stats_period * 1e9);
  nic::Nanos print_at = period == 0 ? INT64_MAX : start + period;
  const nic::Nanos stop_at =
      options.dpdk.duration == 0
          ? INT64_MAX
          : start + static_cast<nic::Nanos>(options.dpdk.duration * 1e9);
  Idler idler(options.dpdk);
  lock.Run([&] {
    const nic::Nanos now = nic::Now();
    idler.Pause(card.Poll(now), now);
    if (const std::uint64_t changed = ports.Tend(now)) {
      NoteLinks(ports, changed);
      if (options.host_port >= 0 && (changed >> options.host_port & 1) != 0 &&
          !ports.is_up(options.host_port)) {
        card.EndSession();
      }
    }
    if (now >= print_at) {
      print_at = now + period;
      Print(stdout, Describe(card));
    }
    // A host that has sent nothing may only be retrying a slow handshake. Its
    // first frame may come before the ports are tended, so the port is asked.
    const bool alone =
        options.once && !ports.is_up(options.host_port) &&
        (ports[options.host_port].bursts() > 0 || now - start > kHostWithin) &&
        !ports[options.host_port].IsUp();
    return !Interrupted() && now < stop_at && !alone;
  });
  card.EndSession();
  card.Poll(nic::Now());
}

}  // namespace sluice::tools
