// The daemon's choices, on a made-up clock. The test plays the tenants.
#include "runtime/daemon/dispatch/dispatcher.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstring>
#include <deque>
#include <random>

#include "runtime/daemon/dispatch/admission.h"

namespace sluice::daemon {
namespace {

constexpr Nanos kMicro = 1000;
constexpr int kCores = 2;

struct TestCall final : Call {
  absl::Status Bind(const Spec& /*spec*/, const Layout& /*layout*/) override {
    inputs[0] = nic::BytesOf(value);
    return absl::OkStatus();
  }
  void TakeOutputs(const Spec& /*spec*/,
                   std::span<const Bytes> outputs) override {
    std::memcpy(&result, outputs[1].data(), sizeof result);
  }
  void Answer() override { ++answers; }

  int value = 0;
  int result = -1;
  int answers = 0;
  Nanos answered_at = 0;
};

// A tenant's view of its memory.
class Mapping {
 public:
  explicit Mapping(int fd) {
    struct stat status = {};
    fstat(fd, &status);
    bytes_ = {static_cast<std::byte*>(mmap(nullptr, status.st_size,
                                           PROT_READ | PROT_WRITE, MAP_SHARED,
                                           fd, 0)),
              static_cast<std::size_t>(status.st_size)};
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(bytes_.data(), bytes_.size()); }

  std::span<std::byte> bytes() const { return bytes_; }
  template <typename Page>
  Page& As() const {
    return *reinterpret_cast<Page*>(bytes_.data());
  }

 private:
  std::span<std::byte> bytes_;
};

// It copies its input to its output, in 100 µs and 10 for each row.
struct FakeProcess {
  explicit FakeProcess(std::shared_ptr<Service> own)
      : service(std::move(own)), page(service->queues.page_fd()) {}

  void Step(Nanos now) {
    const Layout& layout = service->layout;
    for (int i = 0; i < service->queues.size(); ++i) {
      ServicePage::Queue& queue = page.As<ServicePage>().queues[i];
      if (queue.posted == queue.done) continue;
      ServicePage::Turn& turn = queue.turns[queue.done % ServicePage::kTurns];
      if (started[i] == 0) started[i] = now;
      if (now < started[i] + (100 + 10 * turn.rows) * kMicro) continue;
      std::byte* slot =
          &page.bytes()[ServicePage::SlotOffset(layout, i, queue.done)];
      std::memcpy(slot + layout.places[1].offset, slot,
                  turn.rows * sizeof(int));
      most_rows = std::max<std::uint32_t>(most_rows, turn.rows);
      turn.start = std::exchange(started[i], 0);
      turn.end = now;
      ++queue.done;
    }
  }

  std::shared_ptr<Service> service;
  Mapping page;
  std::array<Nanos, kCores> started = {};
  std::uint32_t most_rows = 0;
  bool runs = true;
  int ends = 0;
};

class DispatcherTest : public testing::Test {
 protected:
  static Grants MakeGrants() {
    return Grants::Create({kCores, 0, false, false}).value();
  }

  FakeProcess& Publish(Spec spec) {
    spec.tensors = {{"x", "INT32", {-1}}, {"y", "INT32", {-1}, true}};
    const Layout layout = LayOut(spec).value();
    const auto queues =
        std::span(cpus_).first(spec.shared_state.empty() ? kCores : 1);
    FakeProcess& process = processes_.emplace_back(std::make_shared<Service>(
        Service{spec, layout, ServiceQueues::Create(layout, queues).value(),
                MakeGrants()}));
    process.service->end = [&process](const absl::Status&) { ++process.ends; };
    dispatcher_.Publish(process.service, false, now_);
    return process;
  }

  TestCall& Submit(const std::string& name) {
    TestCall& call = calls_.emplace_back();
    call.value = static_cast<int>(calls_.size());
    call.arrived = now_;
    dispatcher_.Submit(name, call, now_);
    return call;
  }

  void Run(Nanos time) {
    for (const Nanos end = now_ + time; now_ < end; now_ += 10 * kMicro) {
      for (FakeProcess& process : processes_) {
        if (process.runs) process.Step(now_);
      }
      dispatcher_.Collect(now_);
      dispatcher_.Dispatch(now_);
      std::vector<Call*> finished;
      dispatcher_.TakeFinished(finished);
      for (Call* call : finished) {
        call->Answer();
        static_cast<TestCall*>(call)->answered_at = now_;
      }
    }
  }

  void Offer(const std::string& name, int requests, Nanos gap) {
    for (int i = 0; i < requests; ++i) {
      Submit(name);
      Run(gap);
    }
  }

  void TearDown() override {
    Run(50'000 * kMicro);
    for (const TestCall& call : calls_) ASSERT_EQ(call.answers, 1);
    EXPECT_FALSE(dispatcher_.has_requests());
  }

  Dispatcher& dispatcher() { return dispatcher_; }
  std::deque<TestCall>& calls() { return calls_; }
  Nanos now() const { return now_; }

 private:
  const std::vector<int> cpus_ = {0, 1};
  Nanos now_ = 1;
  const std::unique_ptr<RequestMode> mode_ = MakeLocalMode(64);
  Dispatcher dispatcher_{cpus_, 64, *mode_};
  std::deque<FakeProcess> processes_;
  std::deque<TestCall> calls_;
};

TEST_F(DispatcherTest, BatchesOnlyAsFarAsTheSloAllows) {
  // A batch of 50 rows takes 600 µs.
  for (const Nanos slo : {600 * kMicro, 20'000 * kMicro}) {
    const FakeProcess& process =
        Publish({.name = "a", .slo = slo, .batch = 64});
    Offer("a", 20, 500 * kMicro);
    EXPECT_EQ(process.most_rows, 1);
    for (int burst = 0; burst < 20; ++burst) {
      for (int i = 0; i < 60; ++i) Submit("a");
      Run(3000 * kMicro);
    }
    EXPECT_GT(process.most_rows, 1);
    EXPECT_EQ(process.most_rows > 50, slo > 600 * kMicro);
  }
  for (const TestCall& call : calls()) {
    if (call.status.ok()) {
      EXPECT_EQ(call.result, call.value);
    }
  }
  EXPECT_EQ(dispatcher().TakeSnapshot().services[0].counts.late, 0);
}

TEST_F(DispatcherTest, OverloadIsRefusedAtOnceAndGoodputHolds) {
  Publish({.name = "a", .slo = 2000 * kMicro});
  Offer("a", 20, 500 * kMicro);
  calls().clear();
  // A core takes 120 µs a request, so this is three times too much.
  Offer("a", 3000, 20 * kMicro);
  Run(5000 * kMicro);
  int good = 0;
  for (const TestCall& call : calls()) {
    const Nanos latency = call.answered_at - call.arrived;
    if (call.status.ok() && latency <= 2000 * kMicro) ++good;
    if (absl::IsResourceExhausted(call.status)) {
      EXPECT_EQ(latency, 0);
    }
  }
  EXPECT_GT(good, 950);
}

TEST_F(DispatcherTest, AProgramLosesACoreOnlyForAsLongAsItIsNeeded) {
  const auto program =
      std::make_shared<Program>(Program{"train", 1, 2, kCores, MakeGrants()});
  const Mapping lease(program->grants.fd());
  const auto permits = [&] {
    const auto& page = lease.As<runtime::LeasePage>();
    return page.submitters[0].granted + page.workers[0].granted;
  };
  dispatcher().Attach(program);
  Publish({.name = "a", .priority = 0});
  Run(10 * kMicro);
  EXPECT_EQ(permits(), 2);
  Submit("a");
  Run(50 * kMicro);
  EXPECT_EQ(permits(), 1);
  Run(200 * kMicro);
  EXPECT_EQ(permits(), 2);

  // This load keeps 1.2 cores busy, and never queues. The forecast overshoots
  // a step at first.
  Offer("a", 8000, 100 * kMicro);
  const Snapshot busy = dispatcher().TakeSnapshot();
  EXPECT_NEAR(busy.services[0].forecast, 1.1, 0.05);
  EXPECT_EQ(busy.services[0].held_cores, 1);
  EXPECT_EQ(busy.programs[0].cores, 1);
  const auto batch =
      std::make_shared<Program>(Program{"batch", 2, 3, kCores, MakeGrants()});
  dispatcher().Attach(batch);
  Run(10 * kMicro);
  EXPECT_EQ(batch->cores.size(), 1) << "it may use the core that is held";
  dispatcher().Detach(*batch);
  Run(200'000 * kMicro);
  EXPECT_EQ(dispatcher().TakeSnapshot().programs[0].cores, 2);
  EXPECT_EQ(permits(), 2);
}

TEST_F(DispatcherTest, AQueueHoldsAGibibyte) {
  Service& service = *Publish({.name = "a"}).service;
  service.queued_bytes = 1023 << 20;
  TestCall call;
  for (const int past : {0, 1}) {
    call.input_bytes = (1 << 20) + past;
    EXPECT_EQ(CheckAdmission(service, call, 0, 8192, 0).ok(), past == 0);
  }
  service.queued_bytes = 0;
}

TEST(Spec, EndsAtItsLimits) {
  const auto bytes = [](std::int64_t count) {
    return Spec{.name = "a", .tensors = {{"x", "INT8", {count}}}};
  };
  const auto tensors = [](int count) {
    Spec spec = {.name = "a"};
    for (int i = 0; i < count; ++i)
      spec.tensors.push_back({std::to_string(i), "INT8", {1}});
    return spec;
  };
  for (const int past : {0, 1}) {
    Spec rows = bytes(-1);
    rows.batch = 4096 + past;
    for (const Spec& spec : {bytes((64 << 20) + past), tensors(32 + past), rows,
                             Spec{.name = std::string(128 + past, 'a')}}) {
      EXPECT_EQ(LayOut(spec).ok(), past == 0) << spec.name;
    }
  }
}

TEST(Forecast, RunsAheadOfARisingLoad) {
  Forecast forecast;
  for (int percent = 1; percent <= 60; ++percent) {
    forecast.AddWork(percent);
    forecast.EndInterval(100);
  }
  EXPECT_GT(forecast.cores(), 0.63);
}

TEST_F(DispatcherTest, EveryCallIsAnsweredOnceWhateverTenantsDo) {
  std::mt19937 random(1);
  std::array<FakeProcess*, 3> latest = {};
  const auto publish = [&](int i) {
    latest[i] =
        &Publish({.name = std::to_string(i),
                  .shared_state = random() % 2 == 0 ? "" : "shared",
                  .priority = static_cast<int>(random() % 4),
                  .slo = random() % 2 == 0 ? 0 : 900 * kMicro,
                  .timeout = 15'000 * kMicro,
                  .batch = 1 + static_cast<std::uint32_t>(random() % 4)});
  };
  for (int i = 0; i < 3; ++i) publish(i);
  for (int step = 0; step < 6000; ++step) {
    const int i = static_cast<int>(random() % 3);
    const unsigned event = random() % 400;
    if (event < 5 && dispatcher().has_room()) publish(i);
    if (event == 5)
      dispatcher().Fail(*latest[i]->service, absl::InternalError("crash"),
                        now());
    if (event == 6 || event == 7) latest[i]->runs = false;
    if (event == 7) {
      for (std::byte& byte : latest[i]->page.bytes())
        byte = static_cast<std::byte>(random());
    }
    if (event == 8) dispatcher().Unload(std::to_string(i), now());
    Offer(std::to_string(i), 1, random() % 4 * 30 * kMicro);
  }
  dispatcher().EndAll(absl::UnavailableError("end"), now());
  Run(100 * kMicro);
  for (const FakeProcess* process : latest) EXPECT_EQ(process->ends, 1);
  EXPECT_GT(std::ranges::count_if(
                calls(), [](const TestCall& call) { return call.status.ok(); }),
            1000);
}

}  // namespace
}  // namespace sluice::daemon
