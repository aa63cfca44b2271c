// A fixture with a real daemon, on a socket in the test's folder and on free
// loopback ports.
#ifndef SLUICE_TESTS_RUNTIME_DAEMON_DAEMON_SANDBOX_H_
#define SLUICE_TESTS_RUNTIME_DAEMON_DAEMON_SANDBOX_H_

#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/daemon/rpc/client.h"
#include "runtime/daemon/rpc/control.pb.h"
#include "runtime/daemon/rpc/inference.pb.h"
#include "tests/tools/sandbox.h"
#include "tools/system/background.h"

namespace sluice::tools {

using Code = absl::StatusCode;
using Request = inference::ModelInferRequest;
using Response = inference::ModelInferResponse;
using testing::HasSubstr;

template <typename T>
std::string BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()),
          values.size() * sizeof(T)};
}

class DaemonSandbox : public Sandbox {
 protected:
  void SetUp() override;
  void TearDown() override;

  // With the test's folders and socket as its defaults.
  std::unique_ptr<Background> Spawn(const std::string& name, const Words& words,
                                    const Words& environment = {}) const;
  void StartDaemon(const Words& options = {}, const Words& environment = {});
  Background& daemon() const { return *daemon_; }
  void AwaitLog(const std::string& text) const;
  // Gives up after a minute.
  static bool Eventually(const std::function<bool()>& holds);

  // `arguments` are for the shell. Returns what it prints.
  std::string Load(const std::string& arguments) const;
  // The script must end with this status, and say this on standard error.
  void ExpectRefusal(const std::string& script, int status,
                     const std::string& words) const;

  daemon::RpcClient Socket() const;
  daemon::RpcClient Tcp() const {
    return daemon::RpcClient::OverTcp(address_, {});
  }
  const std::string& address() const { return address_; }
  control::v1::DaemonStatus Status() const;
  control::v1::ServiceStatus StatusOf(const std::string& name) const;
  std::string Metrics() const;

  // A request in protobuf's text format.
  static Request Parse(const std::string& text);
  absl::StatusOr<Response> Infer(const Request& request,
                                 nic::Nanos timeout = 0) const;
  static void ExpectError(const absl::Status& status, Code code,
                          const std::string& words);
  // These call functions of models.c, loaded under their own names.
  absl::StatusOr<float> Scale(float x) const;
  absl::StatusOr<int> Count() const;
  absl::Status Behave(int how, nic::Nanos timeout = 0) const;

 private:
  std::unique_ptr<Background> daemon_;
  std::string address_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TESTS_RUNTIME_DAEMON_DAEMON_SANDBOX_H_
