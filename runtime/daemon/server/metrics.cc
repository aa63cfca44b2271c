#include "runtime/daemon/server/metrics.h"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <algorithm>
#include <exception>
#include <list>

#include "runtime/base/daemon_socket.h"

namespace sluice::daemon {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using Labels = std::vector<ClientMetric::Label>;
using Type = prometheus::MetricType;

class Page {
 public:
  void Count(const std::string& name, const char* help, const Labels& labels,
             double value) {
    Add(name + "_total", help, Type::Counter, labels).counter.value = value;
  }
  void Gauge(const std::string& name, const char* help, const Labels& labels,
             double value) {
    Add(name, help, Type::Gauge, labels).gauge.value = value;
  }
  // The bounds run 1, 2, 5 from a microsecond to 50 seconds.
  void Times(const std::string& name, const char* help, const Labels& labels,
             const nic::Histogram& times) {
    ClientMetric::Histogram& histogram =
        Add(name + "_seconds", help, Type::Histogram, labels).histogram;
    histogram.sample_count = times.count();
    histogram.sample_sum = times.Mean() * times.count() / 1e9;
    for (Nanos decade = 1000; decade <= 10'000'000'000; decade *= 10) {
      for (const Nanos bound : {decade, 2 * decade, 5 * decade})
        histogram.bucket.push_back({times.CountUpTo(bound), bound / 1e9});
    }
  }

  std::vector<MetricFamily> Take() { return std::move(families_); }

 private:
  ClientMetric& Add(const std::string& name, const char* help, Type type,
                    const Labels& labels) {
    auto family =
        std::ranges::find(families_, "sluice_" + name, &MetricFamily::name);
    if (family == families_.end())
      family = families_.insert(family, {"sluice_" + name, help, type, {}});
    ClientMetric& metric = family->metric.emplace_back();
    metric.label = labels;
    return metric;
  }

  std::vector<MetricFamily> families_;
};

void AddTenant(const Labels& labels, const TenantCounts& counts, Page& page) {
  page.Count("tasks", "Tasks that the tenant has run", labels, counts.tasks);
  page.Count("cache_loaded_bytes", "Bytes that the tenant's cache has loaded",
             labels, counts.cache_bytes_loaded);
  page.Count("cache_evictions", "Blocks that the tenant's cache has evicted",
             labels, counts.cache_evictions);
}

void AddService(const Snapshot::Service& service, Page& page) {
  const Labels labels = {{"service", service.spec.name}};
  const Counts& counts = service.counts;
  for (std::size_t i = 0; i < kOutcomeNames.size(); ++i) {
    page.Count("requests", "Requests, by how they ended",
               {labels[0], {"outcome", std::string(kOutcomeNames[i])}},
               counts.outcomes[i]);
  }
  page.Count("late_requests", "Requests answered after their SLO", labels,
             counts.late);
  page.Times("request", "From a request's arrival until its outputs are back",
             labels, counts.latency);
  page.Count("batches", "Batches that have run", labels, counts.batches);
  page.Count("busy_seconds", "Time spent in the function", labels,
             counts.busy / 1e9);
  page.Count("restarts", "Restarts after a fault", labels, counts.restarts);
  page.Gauge("ready", "Whether it takes requests", labels,
             service.trouble.empty());
  page.Gauge("queue_depth", "Requests that wait for a core", labels,
             service.queued);
  page.Gauge("held_cores", "Cores kept for the service", labels,
             service.held_cores);
  page.Gauge("forecast_cores", "Cores that its load will soon need", labels,
             service.forecast);
  AddTenant(labels, service.tenant, page);
}

class Collector final : public prometheus::Collectable {
 public:
  explicit Collector(std::function<Snapshot()> take) : take_(std::move(take)) {}

  std::vector<MetricFamily> Collect() const override {
    const Snapshot snapshot = take_();
    Page page;
    page.Gauge("cores", "Cores that tenants share", {}, snapshot.cpus.size());
    page.Times("handover",
               "From taking a core from a tenant until the request starts", {},
               snapshot.handovers);
    page.Count("dropped_datagrams", "Datagrams and frames that were no request",
               {}, snapshot.dropped_datagrams);
    for (const Snapshot::Service& service : snapshot.services)
      AddService(service, page);
    for (const Snapshot::Program& program : snapshot.programs) {
      const Labels labels = {
          {"program", program.name},
          {"pid", std::to_string(program.pid)},
          {"priority", std::string(runtime::kPriorityNames[program.priority])}};
      page.Gauge("leased_cores", "Cores leased to the program", labels,
                 program.cores);
      AddTenant(labels, program.tenant, page);
    }
    return page.Take();
  }

 private:
  const std::function<Snapshot()> take_;
};

// It ends with the process, since its destructor would wait two seconds.
prometheus::Exposer& ExposerAt(const Address& address) {
  static auto* const exposers = new std::list<prometheus::Exposer>;
  return exposers->emplace_back(address.Text());
}

struct HttpMetrics final : Metrics {
  HttpMetrics(const Address& address, std::function<Snapshot()> take)
      : collector(std::make_shared<Collector>(std::move(take))),
        exposer(ExposerAt(address)) {
    exposer.RegisterCollectable(collector);
  }
  HttpMetrics(const HttpMetrics&) = delete;
  HttpMetrics& operator=(const HttpMetrics&) = delete;
  // This waits for a scrape that is under way.
  ~HttpMetrics() override { exposer.RemoveCollectable(collector); }

  std::shared_ptr<Collector> collector;
  prometheus::Exposer& exposer;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Start(
    Address& address, std::function<Snapshot()> take) {
  try {
    auto metrics = std::make_unique<HttpMetrics>(address, std::move(take));
    address.port = metrics->exposer.GetListeningPorts().at(0);
    return metrics;
  } catch (const std::exception&) {
    return absl::UnavailableError("cannot serve metrics on " + address.Text() +
                                  "; give --metrics another address, or off");
  }
}

}  // namespace sluice::daemon
