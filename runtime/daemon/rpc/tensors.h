// Clients send tensors by name, in several encodings. This checks a request of
// the Open Inference Protocol against a service, and presents it as a Call.
#ifndef SLUICE_RUNTIME_DAEMON_RPC_TENSORS_H_
#define SLUICE_RUNTIME_DAEMON_RPC_TENSORS_H_

#include <string>
#include <vector>

#include "runtime/daemon/rpc/inference.pb.h"
#include "runtime/daemon/tenants/call.h"

namespace sluice::daemon {

// Every model has this one version, which a client may also leave out.
inline constexpr char kModelVersion[] = "1";
absl::Status CheckVersion(const std::string& version);

// The outputs are raw if the inputs are, or if there is no typed form for them.
class InferCall : public Call {
 public:
  // These precede Bind, and follow TakeOutputs. They take time in proportion to
  // the tensors, and need no lock.
  absl::Status UnpackInputs();
  void PackOutputs();

  absl::Status Bind(const Spec& spec, const Layout& layout) final;
  void TakeOutputs(const Spec& spec, std::span<const Bytes> outputs) final;

  inference::ModelInferRequest request;
  inference::ModelInferResponse response;

 private:
  absl::Status BindInput(const Spec& spec, const Layout& layout, int input,
                         bool& knows_rows);
  absl::Status ChooseOutputs(const Spec& spec);

  // By the request's inputs, if they are typed.
  std::vector<std::string> unpacked_;
  // By the response's outputs, their places in the spec.
  std::vector<int> chosen_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_RPC_TENSORS_H_
