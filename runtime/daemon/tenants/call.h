// Requests come by gRPC, by UDP or from a card. A Call hides which from the
// dispatcher, and a Batch is the calls that run together.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_CALL_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_CALL_H_

#include <array>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "nic/wire/link.h"
#include "runtime/daemon/tenants/spec.h"

namespace sluice::daemon {

using nic::Bytes;

inline constexpr Nanos kNever = INT64_MAX;

class Call {
 public:
  virtual ~Call() = default;

  // Checks the request against the service, and sets `rows` and `inputs`. This
  // and TakeOutputs run under the dispatcher's lock.
  virtual absl::Status Bind(const Spec& spec, const Layout& layout) = 0;
  // By tensor, with the inputs empty. The bytes last only for the call.
  virtual void TakeOutputs(const Spec& spec,
                           std::span<const Bytes> outputs) = 0;
  // Sends the outputs, or else `status`. The daemon then forgets the call.
  virtual void Answer() = 0;

  Nanos arrived = 0;
  // When the client stops waiting.
  Nanos deadline = kNever;
  std::uint32_t rows = 1;
  // By tensor. They last until Answer.
  std::array<Bytes, kMaxTensors> inputs;
  std::size_t input_bytes = 0;  // Of them all.
  // A call that is submitted with an error is only counted and answered.
  absl::Status status;
  // Whether Answer needs the dispatcher's lock. Otherwise it runs without.
  bool answers_under_lock = false;
  Call* next = nullptr;  // In its batch.
};

struct Service;

// What the scheduler knows as one request.
struct Batch {
  Service* service = nullptr;
  Call* first = nullptr;
  Call* last = nullptr;
  std::uint32_t calls = 0;
  std::uint32_t rows = 0;
  std::size_t input_bytes = 0;
  Nanos cost = 0;  // As predicted.
  // The tightest of its calls' deadlines and SLOs, and when the last client
  // stops waiting.
  Nanos due = kNever;
  Nanos wanted_until = 0;

  // The scheduler's id, until it has heard of the batch's end.
  nic::TaskId id = nic::kNoTask;
  nic::CoreId core = nic::kNoCore;
  Nanos assigned_at = 0;
  Nanos posted_at = 0;     // 0 until its process has it.
  Nanos waited = 0;        // On its core, once it has run.
  bool took_core = false;  // From another tenant.
  bool spreads = false;    // Over the cores that are free.
  int helpers = 0;
  // It has been on its core so long that it shares it with whatever else comes.
  bool is_overdue = false;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_CALL_H_
