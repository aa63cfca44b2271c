// A daemon under light load, whose tenants are harmed in a seeded random order.
// SOAK_SECONDS makes it long.
#include <atomic>
#include <chrono>
#include <csignal>
#include <future>
#include <iostream>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tests/runtime/daemon/daemon_sandbox.h"
#include "tests/runtime/daemon/udp_client.h"

namespace sluice::tools {
namespace {

using absl::StrCat;
using std::chrono::milliseconds;
using std::this_thread::sleep_for;
using Clock = std::chrono::steady_clock;

// Of these, "scale" is only ever reloaded, and so must never fail.
constexpr std::array kServices = {"scale", "row_sums", "products", "behave"};
constexpr int kHarms = 8;

class Soak : public DaemonSandbox {
 protected:
  struct Usage {
    int kilobytes, threads, descriptors;
  };

  void Start() {
    StartDaemon();
    serial_ = Output("cc -O2 -ffp-contract=off products.c && ./a.out");
    for (const char* arguments :
         {"models.c --function scale --priority high --timeout 1m",
          "models.c --function row_sums --udp-port any --batch 8 --timeout 1s",
          "products.c --function products --priority low --timeout 1s",
          "models.c --function behave --timeout 1s"}) {
      Load(arguments);
    }
    for (std::size_t i = 0; i < kServices.size(); ++i) {
      *loads_[i].mutable_spec() = StatusOf(kServices[i]).spec();
      loads_[i].set_library(Read(StrCat("state/sluice/", i + 1, ".so")));
    }
    for (int i = 0; i < 2; ++i) StartProgram(i);
  }

  // Returns how many answers were right.
  int Ask(const std::atomic<bool>& stopping) const {
    const UdpClient client(loads_[1].spec().udp_port());
    const Request request = Parse(
        "model_name: 'products' inputs { name: 'seed' datatype: 'INT32' shape: "
        "1 contents { int_contents: 1 } }");
    int right = 0;
    for (int i = 0; !stopping; ++i, sleep_for(milliseconds(40))) {
      const absl::StatusOr<float> scaled = Scale(i % 1000);
      EXPECT_EQ(scaled.value_or(-1), i % 1000 * 2) << scaled.status();
      right += scaled.ok();
      if (const std::string sum = client.Ask(kHeader + BytesOf<int>({i, 1}));
          !sum.starts_with(kErrorHeader)) {
        EXPECT_EQ(sum, kHeader + BytesOf<int>({i + 1}));
        ++right;
      }
      if (i % 8 != 0) continue;
      if (const auto hash = Infer(request); hash.ok()) {
        EXPECT_EQ(StrCat(hash->outputs(0).contents().uint_contents(0), "\n"),
                  serial_);
        ++right;
      }
    }
    return right;
  }

  void Harm(int kind, std::mt19937& random) {
    const int service = StatusOf(kServices[1 + random() % 3]).pid();
    const int program = static_cast<int>(random() % programs_.size());
    if (kind == 0 && service > 0) kill(service, SIGKILL);
    // Its timeout ends it.
    if (kind == 1 && service > 0) kill(service, SIGSTOP);
    if (kind == 2) {
      EXPECT_FALSE(Behave(1 + static_cast<int>(random() % 3)).ok());
    }
    if (kind == 3 || kind == 4) Reload(random() % kServices.size());
    if (kind == 5) StartProgram(program);
    if (kind == 6) {
      programs_[program]->Signal(SIGSTOP);
      sleep_for(milliseconds(random() % 200));
      programs_[program]->Signal(SIGCONT);
    }
    if (kind == 7) {
      FinishPrograms();
      for (int i = 0; i < 2; ++i) StartProgram(i);
    }
  }

  // With every service fresh, and no program attached.
  Usage Settle() {
    FinishPrograms();
    for (std::size_t i = 0; i < kServices.size(); ++i) Reload(i);
    EXPECT_TRUE(Behave(0).ok());
    const std::string folder = StrCat("/proc/", daemon().pid());
    EXPECT_TRUE(Eventually([&] {
      return Output("cat " + folder + "/task/*/children | wc -w") == "4\n";
    }));
    Reload(0);
    const std::string status = ReadFileOrEmpty(folder + "/status");
    const auto field = [&](const std::string& name) {
      return std::stoi(status.substr(status.find(name) + name.size()));
    };
    const Usage usage = {field("RssAnon:"), field("Threads:"),
                         std::stoi(Output("ls " + folder + "/fd | wc -l"))};
    std::cout << usage.kilobytes << " kB, " << usage.threads << " threads, "
              << usage.descriptors << " descriptors\n";
    for (int i = 0; i < 2; ++i) StartProgram(i);
    return usage;
  }

 private:
  void Reload(std::size_t i) const {
    control::v1::ServiceStatus loaded;
    EXPECT_EQ(Socket().Call(StrCat(daemon::kControlPrefix, "Load"), loads_[i],
                            loaded),
              absl::OkStatus());
  }

  // Kills the one before it.
  void StartProgram(int i) {
    Write("hold", "");
    programs_[i] = nullptr;
    programs_[i] =
        Spawn(StrCat("program", i),
              {"sluice", "run", "--attach", "--priority",
               i == 0 ? "normal" : "batch", "products.c", "-DPAUSE=200000"});
  }

  void FinishPrograms() {
    remove(path() / "hold");
    for (const auto& program : programs_) {
      ASSERT_TRUE(Eventually([&] { return program->HasEnded(); }));
      EXPECT_EQ(program->Wait(), 0);
      EXPECT_EQ(program->log(), serial_);
    }
  }

  std::string serial_;
  std::array<control::v1::LoadRequest, kServices.size()> loads_;
  std::array<std::unique_ptr<Background>, 2> programs_;
};

TEST_F(Soak, AnswersStayRightAndNothingGrows) {
  const std::chrono::seconds length(
      std::stoi("0" + Environment("SOAK_SECONDS")));
  Start();
  std::atomic<bool> stopping = false;
  auto right = std::async(std::launch::async, [&] { return Ask(stopping); });
  std::mt19937 random(1);
  for (int kind = 0; kind < kHarms; ++kind) Harm(kind, random);
  const Usage before = Settle();
  int harms = kHarms;
  for (const auto end = Clock::now() + length;
       Clock::now() < end && !HasFailure(); ++harms) {
    Harm(static_cast<int>(random() % kHarms), random);
    sleep_for(milliseconds(random() % 1000));
  }
  const Usage after = Settle();
  stopping = true;
  const int answers = right.get();
  std::cout << answers << " right answers, through " << harms << " harms\n";
  EXPECT_GT(answers, 0);
  // Threads and connections that are ending may still count.
  EXPECT_LT(after.kilobytes, before.kilobytes + 16'000);
  EXPECT_LT(after.threads, before.threads + 8);
  EXPECT_LT(after.descriptors, before.descriptors + 24);
}

}  // namespace
}  // namespace sluice::tools
