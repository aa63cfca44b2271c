// Services, programs and daemons that crash, hang or are killed, and clients
// that must be turned away.
#include <csignal>
#include <future>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/runtime/daemon/daemon_sandbox.h"

namespace sluice::tools {
namespace {

using absl::StrCat;

class Faults : public DaemonSandbox {
 protected:
  // It trains until the file "hold" is removed.
  std::unique_ptr<Background> Attach(const std::string& name,
                                     const std::string& priority,
                                     const Words& options = {}) const {
    Write("hold", "");
    auto program =
        Spawn(name, Join({{"sluice", "run", "--attach", "--priority", priority},
                          options,
                          {"products.c"}}));
    AwaitLog(StrCat(R"("program":"products","pid":)", program->pid()));
    return program;
  }
  control::v1::ProgramStatus StatusOfProgram(const Background& program) const {
    const auto status = Status();
    for (const auto& entry : status.programs()) {
      if (entry.pid() == program.pid()) return entry;
    }
    return {};
  }
  void ExpectExactEnd(Background& program) const {
    remove(path() / "hold");
    ASSERT_TRUE(Eventually([&] { return program.HasEnded(); }));
    EXPECT_EQ(program.Wait(), 0);
    EXPECT_EQ(program.log(),
              Output("cc -O2 -ffp-contract=off products.c && ./a.out"));
  }
};

TEST_F(Faults, AServiceFailsAloneAndRestartsWithBackOff) {
  StartDaemon();
  Load("models.c --function scale --priority low");
  Load("models.c --function behave --priority high --timeout 2s");
  const auto expect_back = [&] {
    EXPECT_TRUE(Eventually([&] { return Behave(0).ok(); }));
  };

  ExpectError(Behave(1), Code::kInternal,
              "model 'behave' has stopped: it died of signal 6");
  EXPECT_EQ(Scale(1).value(), 2);
  expect_back();

  auto hung = std::async(std::launch::async, [&] { return Behave(2); });
  while (hung.wait_for(std::chrono::milliseconds(20)) !=
         std::future_status::ready)
    EXPECT_EQ(Scale(1).value(), 2);
  ExpectError(hung.get(), Code::kDeadlineExceeded,
              "ran past its timeout of 2s");
  expect_back();

  ExpectError(Behave(3), Code::kInternal, "it has overwritten its queue");
  EXPECT_EQ(Scale(1).value(), 2);
  expect_back();

  EXPECT_EQ(StatusOf("behave").restarts(), 3);
  EXPECT_EQ(StatusOf("scale").restarts(), 0);
  EXPECT_THAT(daemon().log(), HasSubstr(R"("back_off_ms":200)"));
}

TEST_F(Faults, AFullQueueRefuses) {
  StartDaemon({"--queue-limit", "2"});
  Load("models.c --function behave --timeout 2m");
  std::vector<std::future<absl::Status>> calls(24);
  for (auto& call : calls)
    call = std::async(std::launch::async, [&] { return Behave(4); });
  EXPECT_TRUE(Eventually([&] { return StatusOf("behave").refused() > 0; }));
  EXPECT_LE(StatusOf("behave").queued(), 2);
  Write("go", "");
  int answered = 0;
  for (auto& call : calls) {
    const absl::Status status = call.get();
    answered += status.ok() ? 1 : 0;
    if (!status.ok())
      ExpectError(status, Code::kResourceExhausted, "the queue is full");
  }
  EXPECT_GE(answered, 2);
}

TEST_F(Faults, TurnsAwayAServiceTooMany) {
  StartDaemon();
  Load("models.c --function scale");
  control::v1::LoadRequest load;
  *load.mutable_spec() = StatusOf("scale").spec();
  load.set_library(Read("state/sluice/1.so"));
  const auto send = [&](int number) {
    load.mutable_spec()->set_name(StrCat(number));
    control::v1::ServiceStatus loaded;
    return Socket().Call(StrCat(daemon::kControlPrefix, "Load"), load, loaded);
  };
  for (int i = 2; i <= 24; ++i) ASSERT_EQ(send(i), absl::OkStatus());
  ExpectError(send(25), Code::kResourceExhausted, "up to 24 services");
  EXPECT_EQ(send(24), absl::OkStatus());
}

TEST_F(Faults, RefusesWhatCannotMeetItsSlo) {
  StartDaemon();
  Load("products.c --function products --slo 1us");
  const Request request = Parse(
      "model_name: 'products' inputs { name: 'seed' datatype: 'INT32' shape: 1 "
      "contents { int_contents: 1 } }");
  absl::Status status;
  EXPECT_TRUE(Eventually([&] {
    status = Infer(request).status();
    return absl::IsResourceExhausted(status);
  }));
  ExpectError(status, Code::kResourceExhausted, "and its SLO is 1us");
}

TEST_F(Faults, AKilledProgramsCoresComeBack) {
  StartDaemon();
  const int cores = Status().cpus_size();
  const auto first = Attach("first", "normal");
  const auto second = Attach("second", "batch");
  EXPECT_TRUE(
      Eventually([&] { return StatusOfProgram(*first).cores() == cores; }));
  first->Signal(SIGKILL);
  EXPECT_TRUE(Eventually([&] {
    return Status().programs_size() == 1 &&
           StatusOfProgram(*second).cores() == cores;
  }));
  EXPECT_THAT(Metrics(), HasSubstr(StrCat(
                             R"(sluice_leased_cores{program="products",pid=")",
                             second->pid(), R"(",priority="batch"} )", cores)));
  EXPECT_THAT(Output("sluice top --count 2 --interval 50ms"),
              testing::ContainsRegex("TASKS/s\nproducts +batch"));
  ExpectExactEnd(*second);
}

TEST_F(Faults, ProgramsStayExactBesideRequestsAndOutliveTheDaemon) {
  StartDaemon();
  Load("models.c --function scale --priority high");
  const auto stressed = Attach("stressed", "normal", {"--stress", "3"});
  const auto plain = Attach("plain", "normal");
  // This one has no core, and so is asleep when the daemon dies.
  const auto starved = Attach("starved", "low");
  for (int i = 0; i < 200; ++i) ASSERT_EQ(Scale(1).value(), 2);
  EXPECT_TRUE(Eventually(
      [&] { return Scale(1).ok() && Status().handover().count() > 0; }));
  EXPECT_GT(StatusOfProgram(*stressed).tasks(), 0);
  const std::string service =
      StrCat("/proc/", StatusOf("scale").pid(), "/maps");
  daemon().Signal(SIGKILL);
  daemon().Wait();
  for (Background* program : {stressed.get(), plain.get(), starved.get()})
    ExpectExactEnd(*program);
  EXPECT_TRUE(Eventually([&] { return ReadFileOrEmpty(service).empty(); }));
  ExpectRefusal("sluice run --attach products.c", 1, "start sluiced");
  ExpectRefusal("sluice run --priority batch products.c", 2,
                "--priority needs --attach");
}

TEST_F(Faults, AProgramMayBeStoppedWhileItWaitsForALease) {
  StartDaemon();
  Output("sluice-cc -O2 products.c -o products");
  daemon().Signal(SIGSTOP);
  // Until each thread has stopped, one may still give the lease.
  EXPECT_TRUE(Eventually([&] {
    return Shell(
               StrCat("grep -L ') T ' /proc/", daemon().pid(), "/task/*/stat"))
        .out.empty();
  }));
  const auto program = Spawn("products", {"./products"}, {"SLUICE_ATTACH=1"});
  const std::string folder = StrCat("/proc/", program->pid());
  const auto is_in = [&](const char* state) {
    return absl::StrContains(ReadFileOrEmpty(folder + "/stat"), state);
  };
  EXPECT_TRUE(Eventually([&] {
    return Shell("ls -l " + folder + "/fd | grep -q socket:").ok() &&
           is_in("(products) S");
  }));
  program->Signal(SIGSTOP);
  EXPECT_TRUE(Eventually([&] { return is_in("(products) T"); }));
  program->Signal(SIGCONT);
  EXPECT_TRUE(Eventually([&] { return is_in("(products) S"); }));
  daemon().Signal(SIGCONT);
  ExpectExactEnd(*program);
}

TEST_F(Faults, AnOpThatIsCutIntoTheMostTasksFinishes) {
  StartDaemon({"--longest-task", "1us"});
  Write("long.c", R"(#include <stdio.h>
    float x[1 << 22];
    int main(void) {
      for (int step = 0; step < 20; step++)
        for (int i = 0; i < 1 << 22; i++) x[i] = x[i] / 2 + 1;
      printf("%g\n", x[9]);
    })");
  EXPECT_EQ(Output("timeout 60 sluice run --attach --stats stats long.c"),
            "2\n");
  EXPECT_THAT(Read("stats"), HasSubstr(R"("tasks": 256)"));
}

TEST_F(Faults, AProgramWithinABudgetReportsItsCache) {
  StartDaemon();
  Write("hold", "");
  Write("big.c", R"(#include <stdlib.h>
    #include <unistd.h>
    int main(void) {
      float* x = calloc(1 << 23, sizeof(float));
      for (int step = 0; step < 1000 && access("hold", F_OK) == 0; step++)
        for (int i = 0; i < 1 << 23; i++) x[i] += 1;
      return x[0] != x[(1 << 23) - 1];
    })");
  const auto program = Spawn("big", {"sluice", "run", "--attach", "--memory",
                                     "16M", "--spill-dir", ".", "big.c"});
  EXPECT_TRUE(Eventually([&] {
    return testing::Value(
        Metrics(), testing::ContainsRegex("cache_evictions_total[^ ]*} [1-9]"));
  })) << program->log();
  remove(path() / "hold");
  EXPECT_EQ(program->Wait(), 0);
}

TEST_F(Faults, TcpCarriesInferenceAlone) {
  StartDaemon();
  EXPECT_THAT(address(), testing::StartsWith("127.0.0.1:"));
  for (const char* method : {"Load", "Unload", "Status", "Watch"}) {
    control::v1::DaemonStatus response;
    ExpectError(Tcp().Call(StrCat(daemon::kControlPrefix, method),
                           control::v1::StatusRequest(), response),
                Code::kPermissionDenied, "use the daemon's Unix socket");
  }
  control::v1::LoadRequest load;
  control::v1::ServiceStatus loaded;
  const auto send = [&] {
    return Socket().Call(StrCat(daemon::kControlPrefix, "Load"), load, loaded);
  };
  ExpectError(send(), Code::kInvalidArgument, "must have a spec");
  load.mutable_spec()->set_name("junk");
  load.mutable_spec()->set_folder(path());
  load.mutable_spec()->set_timeout_ns(1);
  load.mutable_spec()->set_batch(1);
  load.set_library("no library");
  ExpectError(send(), Code::kFailedPrecondition, "before it was ready");
  EXPECT_EQ(Output("ls state/sluice"), "");
}

TEST_F(Faults, TheSocketIsOnlyForItsOwner) {
  StartDaemon();
  EXPECT_EQ(Output("stat -c %a sluice.sock"), "600\n");
  const std::string other =
      "setpriv --reuid 65534 --regid 65534 --clear-groups ";
  if (!Shell(other + "true").ok())
    GTEST_SKIP() << "only root can act as another user";
  Output("chmod 755 . && chmod 666 sluice.sock");
  EXPECT_FALSE(Shell(other + "curl -sS --noproxy '*' --http2-prior-knowledge "
                             "--unix-socket sluice.sock http://localhost/")
                   .ok());
  AwaitLog(R"("event":"stranger_refused","uid":65534)");
}

TEST_F(Faults, TlsAdmitsOnlyClientsWithACertificate) {
  Output(R"(for name in server client other; do
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
      -subj /CN=$name -addext subjectAltName=IP:127.0.0.1 -keyout $name.key -out $name.pem
  done)");
  ExpectRefusal(
      "sluiced --listen 0 --metrics off --tls-cert server.pem --tls-key "
      "other.key",
      1, "the TLS key is the certificate's");
  StartDaemon({"--tls-cert", "server.pem", "--tls-key", "server.key",
               "--tls-client-ca", "client.pem"});
  const auto ask = [&](const daemon::RpcClient::Tls& tls) {
    inference::ServerLiveResponse response;
    return daemon::RpcClient::OverTcp(address(), tls)
        .Call(StrCat(daemon::kInferencePrefix, "ServerLive"),
              inference::ServerLiveRequest(), response)
        .code();
  };
  const std::string authority = Read("server.pem");
  EXPECT_EQ(ask({authority, Read("client.pem"), Read("client.key")}),
            Code::kOk);
  EXPECT_EQ(ask({authority, Read("other.pem"), Read("other.key")}),
            Code::kUnavailable);
  EXPECT_EQ(ask({authority}), Code::kUnavailable);
  EXPECT_EQ(ask({}), Code::kUnavailable);
}

}  // namespace
}  // namespace sluice::tools
