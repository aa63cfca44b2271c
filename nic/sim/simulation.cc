#include "nic/sim/simulation.h"

#include <cmath>
#include <cstdlib>

#include "nic/core/core_allocator.h"
#include "nic/sim/card_model.h"
#include "nic/sim/rivals.h"

namespace sluice::nic::sim {
namespace {

double RateAt(const Setup& setup, double load) {
  return load * setup.workers * 1e9 / setup.workload.MeanWork();
}

class BurstRun {
 public:
  BurstRun(Setup setup, const Burst& burst)
      : setup_(WithPriorities(std::move(setup))),
        burst_(burst),
        window_(3 * burst.length / kWindows + 1),
        allocator_(CoreSet::First(setup_.workers)) {
    const int usual =
        std::min(static_cast<int>(std::ceil(setup_.load * setup_.workers)) + 1,
                 setup_.workers - 1);
    const int all = setup_.workers;
    if (!allocator_.Add(kUrgent, burst.reallocates
                                     ? CoreAllocator::Claim{0, 1, all}
                                     : CoreAllocator::Claim{0, usual, usual}) ||
        !allocator_.Add(kBatch, {1, 0, all})) {
      std::abort();
    }
    for (int core = 1; core < all; ++core)
      allocator_.Act(core < usual ? kUrgent : kBatch, Hint::kCongested);
    allocator_.Act(kBatch, Hint::kCongested);
    for (const ServiceId service : {kUrgent, kBatch})
      Declare(service, allocator_.cores(service));
    for (int i = 0; i < kWindows; ++i)
      outcome_.windows.push_back({i * window_});
  }

  BurstOutcome Run() {
    Tick();
    Arrivals arrivals(setup_.workload, setup_.seed);
    for (;;) {
      arrivals.SetRate(
          RateAt(setup_, InBurst(engine_.now()) ? burst_.load : setup_.load));
      const Arrivals::Arrival next = arrivals.Next();
      if (next.time >= End()) break;
      engine_.RunUntil(next.time);
      card_.ArriveAt(kUrgent, {next.time, next.work, next.kind});
    }
    engine_.RunToEnd();
    outcome_.dropped = card_.dropped(kUrgent);
    return std::move(outcome_);
  }

 private:
  static constexpr ServiceId kUrgent = 0;
  static constexpr ServiceId kBatch = 1;
  static constexpr Nanos kBatchWork = 100'000;
  static constexpr int kWindows = 60;

  static Setup WithPriorities(Setup setup) {
    setup.policy = Policy::kJbsrq;
    return setup;
  }

  Nanos End() const { return 3 * burst_.length; }
  bool InBurst(Nanos time) const { return time / burst_.length == 1; }

  void Declare(ServiceId service, const CoreSet& cores) {
    card_.scheduler().SetService(
        service, {.priority = service, .cores = cores, .epoch = burst_.epoch},
        engine_.now());
  }

  void Tick() {
    const Nanos now = engine_.now();
    RequestScheduler& scheduler = card_.scheduler();
    // More than every core could take in an epoch.
    const std::uint32_t backlog =
        setup_.workers * (Balancer::kMaxBound + burst_.epoch / kBatchWork + 1);
    for (std::uint32_t i = scheduler.graph().ready(kBatch); i < backlog; ++i)
      card_.ArriveAt(kBatch, {now, kBatchWork, 0, /*measured=*/false});
    while (const std::optional<ServiceHint> hint = scheduler.NextHint(now))
      engine_.After(setup_.delay, [this, heard = *hint] { Act(heard); });
    const int cores = scheduler.graph().cores(kUrgent).size();
    for (Nanos i = now / window_; i < kWindows; ++i)
      outcome_.windows[i].cores = cores;
    if (outcome_.reaction < 0 && InBurst(now) &&
        cores >= burst_.load * setup_.workers) {
      outcome_.reaction = now - burst_.length;
    }
    if (now + burst_.epoch < End())
      engine_.After(burst_.epoch, [this] { Tick(); });
  }

  // On the host.
  void Act(const ServiceHint& heard) {
    allocator_.Act(heard.service, heard.hint);
    engine_.After(setup_.delay,
                  [this, heard, urgent = allocator_.cores(kUrgent),
                   batch = allocator_.cores(kBatch)] {
                    Declare(kUrgent, urgent);
                    Declare(kBatch, batch);
                    card_.scheduler().Rearm(heard.service);
                    card_.Dispatch();
                  });
  }

  void Record(const Request& request) {
    if (!request.measured) {
      if (engine_.now() < End())
        outcome_.batch_cores += 1.0 * kBatchWork / End();
      return;
    }
    const Nanos latency = engine_.now() - request.arrival;
    outcome_.windows[request.arrival / window_].latency.Add(latency);
    if (InBurst(request.arrival)) outcome_.latency.Add(latency);
  }

  const Setup setup_;
  const Burst burst_;
  const Nanos window_;
  CoreAllocator allocator_;
  Engine engine_{[this](const Request& request) { Record(request); }};
  CardModel card_{setup_, engine_};
  BurstOutcome outcome_;
};

}  // namespace

Outcome Simulate(const Setup& setup) {
  Outcome outcome = {std::vector<Histogram>(setup.workload.classes.size())};
  std::int64_t finished = 0;
  Engine engine([&](const Request& request) {
    ++finished;
    if (request.measured)
      outcome.latencies[request.kind].Add(engine.now() - request.arrival);
  });
  const bool real = setup.policy >= Policy::kJbsq;
  const std::unique_ptr<Model> model =
      real ? std::make_unique<CardModel>(setup, engine)
           : MakeRival(setup, engine);
  Arrivals arrivals(setup.workload, setup.seed);
  arrivals.SetRate(RateAt(setup, setup.load));
  for (std::int64_t i = 0; i < setup.requests; ++i) {
    const Arrivals::Arrival next = arrivals.Next();
    engine.RunUntil(next.time);
    model->Arrive({next.time, next.work, next.kind, i >= setup.requests / 20});
  }
  engine.RunToEnd();
  outcome.dropped = setup.requests - finished;
  outcome.throughput = 1e9 * finished / std::max<Nanos>(engine.now(), 1);
  if (real)
    outcome.bound = static_cast<CardModel&>(*model).scheduler().graph().bound();
  return outcome;
}

BurstOutcome SimulateBurst(const Setup& setup, const Burst& burst) {
  return std::make_unique<BurstRun>(setup, burst)->Run();
}

}  // namespace sluice::nic::sim
