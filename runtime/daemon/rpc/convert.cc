#include "runtime/daemon/rpc/convert.h"

namespace sluice::daemon {
namespace {

control::Latency Summarise(const nic::Histogram& times) {
  control::Latency message;
  message.set_count(times.count());
  message.set_p50_us(times.Percentile(50) / 1e3);
  message.set_p99_us(times.Percentile(99) / 1e3);
  return message;
}

}  // namespace

Spec FromMessage(const control::ServiceSpec& message) {
  Spec spec = {.name = message.name(),
               .function = message.function(),
               .folder = message.folder(),
               .shared_state = message.shared_state(),
               .priority = message.priority(),
               .slo = message.slo_ns(),
               .timeout = message.timeout_ns(),
               .batch = message.batch(),
               .udp_port = message.udp_port()};
  for (const control::Tensor& tensor : message.tensors()) {
    spec.tensors.push_back({tensor.name(),
                            tensor.datatype(),
                            {tensor.shape().begin(), tensor.shape().end()},
                            tensor.is_output()});
  }
  return spec;
}

control::ServiceSpec ToMessage(const Spec& spec) {
  control::ServiceSpec message;
  message.set_name(spec.name);
  message.set_function(spec.function);
  message.set_folder(spec.folder);
  message.set_shared_state(spec.shared_state);
  message.set_priority(spec.priority);
  message.set_slo_ns(spec.slo);
  message.set_timeout_ns(spec.timeout);
  message.set_batch(spec.batch);
  message.set_udp_port(spec.udp_port);
  for (const Tensor& tensor : spec.tensors) {
    control::Tensor& entry = *message.add_tensors();
    entry.set_name(tensor.name);
    entry.set_datatype(tensor.datatype);
    entry.mutable_shape()->Add(tensor.shape.begin(), tensor.shape.end());
    entry.set_is_output(tensor.is_output);
  }
  return message;
}

control::ServiceStatus ToMessage(const Snapshot::Service& service) {
  const Counts& counts = service.counts;
  control::ServiceStatus message;
  *message.mutable_spec() = ToMessage(service.spec);
  message.set_trouble(service.trouble);
  message.set_pid(service.pid);
  message.set_ok(counts[Outcome::kOk]);
  message.set_invalid(counts[Outcome::kInvalid]);
  message.set_refused(counts[Outcome::kRefused]);
  message.set_expired(counts[Outcome::kExpired]);
  message.set_failed(counts[Outcome::kFailed]);
  message.set_late(counts.late);
  message.set_batches(counts.batches);
  message.set_restarts(counts.restarts);
  message.set_busy_seconds(static_cast<double>(counts.busy) / 1e9);
  *message.mutable_latency() = Summarise(counts.latency);
  message.set_queued(service.queued);
  message.set_held_cores(service.held_cores);
  message.set_forecast_cores(service.forecast);
  message.set_tasks(service.tenant.tasks);
  return message;
}

control::DaemonStatus ToMessage(const Snapshot& snapshot) {
  control::DaemonStatus message;
  message.mutable_cpus()->Add(snapshot.cpus.begin(), snapshot.cpus.end());
  message.set_draining(snapshot.is_draining);
  *message.mutable_handover() = Summarise(snapshot.handovers);
  for (const Snapshot::Service& service : snapshot.services)
    *message.add_services() = ToMessage(service);
  for (const Snapshot::Program& program : snapshot.programs) {
    control::ProgramStatus& entry = *message.add_programs();
    entry.set_name(program.name);
    entry.set_pid(program.pid);
    entry.set_priority(program.priority);
    entry.set_cores(program.cores);
    entry.set_tasks(program.tenant.tasks);
  }
  return message;
}

}  // namespace sluice::daemon
