#include "runtime/daemon/server/daemon.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/un.h>

#include <csignal>
#include <cstddef>

#include "nic/base/clock.h"
#include "runtime/daemon/base/log.h"
#include "runtime/daemon/server/control_socket.h"
#include "runtime/daemon/server/metrics.h"
#include "runtime/daemon/server/server.h"

namespace sluice::daemon {
namespace {

constexpr timespec kDrainPoll = {.tv_sec = 0, .tv_nsec = 5'000'000};

// Returns the signals that end the daemon, which every thread then blocks.
sigset_t SetUpProcess(const Config& config) {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int ending : {SIGTERM, SIGINT}) sigaddset(&endings, ending);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // If it is inherited as ignored, no child could be waited for.
  std::signal(SIGCHLD, SIG_DFL);
  cpu_set_t cpus = {};
  for (const int cpu : config.cpus) CPU_SET(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return endings;
}

// As sd_notify(3) does.
void TellSystemd(std::string_view news) {
  const char* named = secure_getenv("NOTIFY_SOCKET");
  const std::string_view path = named == nullptr ? "" : named;
  sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = {}};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path[0] == '@') address.sun_path[0] = '\0';
  const Fd line(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(line.get(), news.data(), news.size(), 0,
         reinterpret_cast<sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + path.size());
}

// Calls `start`, and again without the address if that is a default and taken.
template <typename Start>
auto StartOn(std::optional<Address>& address, Start start) {
  auto started = start();
  if (started.ok() || !address || !address->is_default) return started;
  Log(Level::kWarning, "address_taken",
      {{"cause", std::string(started.status().message())}});
  address.reset();
  return start();
}

// A second signal cuts it short.
void Drain(const Config& config, Engine& engine, RpcServer& server,
           const sigset_t& endings) {
  Log(Level::kInfo, "draining");
  TellSystemd("STOPPING=1");
  const Nanos limit = nic::Now() + config.drain_timeout;
  engine.With([](Dispatcher& dispatcher, Nanos) { dispatcher.Drain(); });
  bool has_requests = true;
  do {
    has_requests = engine.Ask(&Dispatcher::has_requests);
    has_requests |= server.Drain();
  } while (has_requests && nic::Now() < limit &&
           sigtimedwait(&endings, nullptr, &kDrainPoll) < 0);
}

}  // namespace

absl::Status RunDaemon(Config config) {
  const sigset_t endings = SetUpProcess(config);
  SLUICE_ASSIGN(auto control, ControlSocket::Open(config));
  SLUICE_ASSIGN(StateFolder state, StateFolder::Open(config.state));
  SLUICE_ASSIGN(const auto started, Engine::Start(config));
  Engine& engine = *started;
  const auto metrics = StartOn(
      config.metrics, [&]() -> absl::StatusOr<std::unique_ptr<Metrics>> {
        if (!config.metrics) return nullptr;
        return Metrics::Start(*config.metrics,
                              [&] { return engine.TakeSnapshot(); });
      });
  SLUICE_TRY(metrics.status());
  Supervisor supervisor(config, std::move(state), engine);
  auto server = StartOn(config.listen, [&] {
    return RpcServer::Start(config, engine, supervisor);
  });
  SLUICE_TRY(server.status());
  control->Start(engine,
                 [&](Fd client) { (*server)->AddClient(std::move(client)); });
  Log(Level::kInfo, "ready",
      {{"socket", config.socket.string()},
       {"grpc", config.listen ? config.listen->Text() : "off"},
       {"metrics", config.metrics ? config.metrics->Text() : "off"},
       {"state", config.state.string()},
       {"cores", std::ssize(engine.cpus())},
       {"pid", getpid()}});
  TellSystemd("READY=1");

  int ending = 0;
  sigwait(&endings, &ending);
  Drain(config, engine, **server, endings);
  supervisor.Stop();
  control.reset();
  server->reset();
  Log(Level::kInfo, "stopped");
  return absl::OkStatus();
}

}  // namespace sluice::daemon
