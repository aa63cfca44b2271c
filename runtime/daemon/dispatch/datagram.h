// gRPC costs more than a small model does, so a request may also be one UDP
// datagram: a header, and then the tensors' bytes in the order of the
// function's parameters. This reads those, and writes their answers.
#ifndef SLUICE_RUNTIME_DAEMON_DISPATCH_DATAGRAM_H_
#define SLUICE_RUNTIME_DAEMON_DISPATCH_DATAGRAM_H_

#include <memory>
#include <vector>

#include "runtime/daemon/tenants/call.h"

namespace sluice::daemon {

// Its subclasses keep the way back to the client.
class DatagramCall : public Call {
 public:
  // "SL", the version, and bytes of the client's own that the answer repeats.
  static constexpr std::size_t kHeaderBytes = 16;

  // An error is never answered, so two daemons cannot keep each other busy.
  static bool DeservesAnswer(Bytes datagram);

  // Copies the datagram. The answer may have up to `most_bytes`.
  void Start(Bytes datagram, std::size_t most_bytes, Nanos now);

  absl::Status Bind(const Spec& spec, const Layout& layout) final;
  void TakeOutputs(const Spec& spec, std::span<const Bytes> outputs) final;

 protected:
  // The outputs, or else "SE", the status's code and its message.
  Bytes Reply();

 private:
  std::vector<std::byte> request_;
  std::vector<std::byte> reply_;
  std::size_t most_bytes_ = 0;
};

// Keeps calls for use again. Not thread-safe.
template <typename T>
class CallPool {
 public:
  template <typename Owner>
  T& Take(Owner& owner) {
    if (free_.empty()) return *all_.emplace_back(std::make_unique<T>(owner));
    T& call = *free_.back();
    free_.pop_back();
    return call;
  }
  void Give(T& call) { free_.push_back(&call); }

 private:
  std::vector<std::unique_ptr<T>> all_;
  std::vector<T*> free_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_DISPATCH_DATAGRAM_H_
