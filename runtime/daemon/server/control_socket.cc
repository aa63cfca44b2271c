#include "runtime/daemon/server/control_socket.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "nic/base/clock.h"
#include "nic/dpdk/eal.h"
#include "runtime/base/daemon_socket.h"
#include "runtime/daemon/base/log.h"

namespace sluice::daemon {
namespace {

using runtime::Hello;

constexpr int kMaxPrograms = 256;
constexpr std::size_t kMostVisitors = kMaxPrograms + 128;
constexpr Nanos kSpeakWithin = 10'000'000'000;
constexpr int kSocketPollMs = 1000;

// Without a page, it is a refusal.
bool SendWelcome(int connection, std::string_view refusal, int page) {
  runtime::Welcome welcome;
  refusal.copy(welcome.refusal.data(), welcome.refusal.size() - 1);
  runtime::Envelope envelope(&welcome, sizeof welcome);
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.message);
  rights->cmsg_len = CMSG_LEN(sizeof page);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &page, sizeof page);
  if (page < 0) envelope.message.msg_controllen = 0;
  return sendmsg(connection, &envelope.message, MSG_NOSIGNAL) == sizeof welcome;
}

}  // namespace

ControlSocket::ControlSocket(const Config& config)
    : config_(config),
      listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)),
      stop_(eventfd(0, EFD_CLOEXEC)) {}

absl::StatusOr<std::unique_ptr<ControlSocket>> ControlSocket::Open(
    const Config& config) {
  const std::string path = config.socket;
  sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof address.sun_path)
    return Invalid("the socket's path, ", path, ", has over 107 bytes");
  path.copy(address.sun_path, path.size());
  SLUICE_TRY(nic::RemoveStaleSocket(
      path, "stop its daemon, or name another file with --socket"));
  std::unique_ptr<ControlSocket> control(new ControlSocket(config));
  const int listener = control->listener_.get();
  // The file takes the socket's mode.
  control->owns_file_ = control->stop_.valid() && fchmod(listener, 0600) == 0 &&
                        bind(listener, reinterpret_cast<sockaddr*>(&address),
                             sizeof address) == 0;
  if (!control->owns_file_ || listen(listener, SOMAXCONN) != 0)
    return Cannot("listen on " + path);
  return control;
}

ControlSocket::~ControlSocket() {
  if (owns_file_) unlink(config_.socket.c_str());
  if (!thread_.joinable()) return;
  eventfd_write(stop_.get(), 1);
  thread_.join();
  for (const Visitor& visitor : visitors_) {
    if (visitor.program != nullptr) Detach(visitor);
  }
}

void ControlSocket::Start(Engine& engine, std::function<void(Fd)> on_client) {
  engine_ = &engine;
  on_client_ = std::move(on_client);
  thread_ = std::thread(&ControlSocket::Run, this);
}

void ControlSocket::Run() {
  pthread_setname_np(pthread_self(), "sluiced-control");
  for (;;) {
    std::vector<pollfd> watched = {
        {stop_.get(), POLLIN, 0},
        {visitors_.size() < kMostVisitors ? listener_.get() : -1, POLLIN, 0}};
    bool has_strangers = false;
    for (const Visitor& visitor : visitors_) {
      watched.push_back({visitor.connection.get(), POLLIN, 0});
      has_strangers |= visitor.program == nullptr;
    }
    poll(watched.data(), watched.size(), has_strangers ? kSocketPollMs : -1);
    if (watched[0].revents != 0) return;
    std::size_t next = 2;
    visitors_.remove_if([&](Visitor& visitor) {
      if (watched[next++].revents != 0) return !Hear(visitor);
      return visitor.program == nullptr &&
             nic::Now() - visitor.came_at > kSpeakWithin;
    });
    if (watched[1].revents != 0) Accept();
  }
}

void ControlSocket::Accept() {
  Fd connection(
      accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  ucred peer = {};
  socklen_t size = sizeof peer;
  if (!connection.valid()) {
    // Without a free descriptor, the listener stays readable.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  } else if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer,
                        &size) != 0 ||
             peer.uid != geteuid()) {
    Log(Level::kWarning, "stranger_refused",
        {{"uid", peer.uid}, {"pid", peer.pid}});
  } else {
    visitors_.push_back({std::move(connection), peer.pid, nic::Now()});
  }
}

// A program says no more after its hello, so anything else is its end. HTTP/2
// starts with another letter than a hello.
bool ControlSocket::Hear(Visitor& visitor) {
  if (visitor.program != nullptr) {
    Detach(visitor);
    return false;
  }
  char first = 0;
  if (recv(visitor.connection.get(), &first, 1, MSG_PEEK) != 1) return false;
  if (first == Hello::kMagic[0]) return Attach(visitor);
  on_client_(std::move(visitor.connection));
  return false;
}

bool ControlSocket::Attach(Visitor& visitor) {
  const int connection = visitor.connection.get();
  Hello hello;
  if (recv(connection, &hello, sizeof hello, 0) != sizeof hello)
    hello.version = 0;
  const absl::StatusOr<std::shared_ptr<Program>> program =
      MakeProgram(hello, visitor.pid);
  if (!program.ok()) {
    SendWelcome(connection, std::string(program.status().message()), -1);
    return false;
  }
  visitor.program = *program;
  engine_->With(
      [&](Dispatcher& dispatcher, Nanos) { dispatcher.Attach(*program); });
  Log(Level::kInfo, "attached",
      {{"program", (*program)->name}, {"pid", visitor.pid}});
  if (SendWelcome(connection, "", (*program)->grants.fd())) return true;
  Detach(visitor);
  return false;
}

absl::StatusOr<std::shared_ptr<Program>> ControlSocket::MakeProgram(
    const Hello& hello, int pid) const {
  if (hello.magic != Hello::kMagic || hello.version != runtime::kLeaseVersion ||
      hello.priority < 0 || hello.priority > runtime::kBatchPriority ||
      hello.threads < 1) {
    return Invalid("it is of another version of Sluice than this program");
  }
  if (std::ranges::count_if(visitors_, [](const Visitor& visitor) {
        return visitor.program != nullptr;
      }) >= kMaxPrograms) {
    return absl::ResourceExhaustedError(
        absl::StrCat(kMaxPrograms, " programs are attached already"));
  }
  absl::StatusOr<Grants> grants = Grants::Create(
      {.cores = static_cast<int>(engine_->cpus().size()),
       .longest_task = config_.longest_task,
       .has_pinned_submitters = false,
       .runs_when_idle = hello.priority == runtime::kBatchPriority});
  SLUICE_TRY(grants.status());
  const std::string name(hello.name.begin(),
                         std::ranges::find(hello.name, '\0'));
  return std::make_shared<Program>(Program{Printable(name), pid, hello.priority,
                                           hello.threads, *std::move(grants)});
}

void ControlSocket::Detach(const Visitor& visitor) {
  engine_->With([&](Dispatcher& dispatcher, Nanos) {
    dispatcher.Detach(*visitor.program);
  });
  Log(Level::kInfo, "detached",
      {{"program", visitor.program->name}, {"pid", visitor.pid}});
}

}  // namespace sluice::daemon
