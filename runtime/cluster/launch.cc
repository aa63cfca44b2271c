#include "runtime/cluster/launch.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "nic/base/clock.h"
#include "runtime/card/open_card.h"
#include "runtime/cluster/launcher.h"
#include "runtime/devices/signal_guard.h"
#include "runtime/workers/cpus.h"

namespace sluice::runtime {
namespace {

constexpr std::size_t kLongProbe = 1 << 20;
constexpr int kShortProbes = 12;
constexpr int kLongProbes = 3;

// Releases that differ agree on its first two members.
struct Greeting {
  std::uint64_t code;
  std::array<char, 64> host;
  cpu_set_t cpus;
  int quota;
  int workers;  // 0 unless the user gave a number.
  int vector_bytes;
  std::uint64_t memory;
};

struct Welcome {
  int cores;
  bool is_crowded;
  bool is_probed;
};

// An MPI that cannot talk to the launcher makes each process a job of its own,
// and each would then run the whole program.
void RequireWholeJob(const JobPlace& launch, Transport& transport) {
  if (transport.size() > 1 ||
      (launch.rank == 0 && launch.size.value_or(1) <= 1))
    return;
  transport.Finish();
  EndJob("the launcher started this process as rank " +
         std::to_string(launch.rank) +
         (launch.size ? " of " + std::to_string(*launch.size) : "") + " (" +
         launch.variable +
         "), but MPI finds no other rank, so nothing has run; use the mpirun "
         "of the MPI that Sluice was built with, or 'srun --mpi=pmix'");
}

Transport& OpenTransport() {
  // A child only ever runs serially, and ProgressThread decides when to sleep.
  setenv("OMPI_MCA_mpi_warn_on_fork", "0", /*overwrite=*/0);
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", /*overwrite=*/0);
  // Open MPI's plug-ins need its symbols to be global.
  void* module = dlopen((RuntimeFolder() + "libsluice_mpi.so").c_str(),
                        RTLD_NOW | RTLD_GLOBAL);
  auto* open = reinterpret_cast<decltype(&sluice_open_transport)>(
      module == nullptr ? nullptr : dlsym(module, "sluice_open_transport"));
  if (open == nullptr) {
    EndJob(std::string("cannot run ops on 'mpi': ") + dlerror() +
           "; install openmpi-bin and libopenmpi-dev, and build Sluice again");
  }
  // Some of MPI's drivers seed the C library's generator.
  std::array<char, 256> state;
  char* const own = initstate(1, state.data(), state.size());
  Transport& transport = *open();
  setstate(own);
  dlerror();
  return transport;
}

Message Greet(const CodeMap& code, const CodeMap::MathHashes& math,
              const Options& options) {
  Greeting greeting = {};
  greeting.code = code.Hash();
  gethostname(greeting.host.data(), greeting.host.size() - 1);
  sched_getaffinity(0, sizeof greeting.cpus, &greeting.cpus);
  greeting.quota = CpuQuota("").value_or(kMaxWorkers);
  greeting.workers = options.workers.value_or(0);
  greeting.vector_bytes = sluice_widest_vector();
  greeting.memory = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) *
                    sysconf(_SC_PAGESIZE);
  Message message;
  Put(greeting, message);
  Put(math, message);
  return message;
}

// Ends the job unless each rank would compute what rank 0 does.
std::vector<Greeting> ReadGreetings(const std::vector<Message>& messages) {
  std::vector<Greeting> all(messages.size());
  CodeMap::MathHashes own;
  std::string problems;
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    std::memcpy(&all[rank], messages[rank].data(),
                std::min(sizeof(Greeting), messages[rank].size()));
    const std::string who = "\n  rank " + std::to_string(rank) + " (" +
                            std::string(all[rank].host.data()) + ") ";
    if (all[rank].code != all[0].code) {
      problems += who + "runs another binary, or another release of Sluice";
      continue;
    }
    MessageReader reader(messages[rank]);
    CodeMap::MathHashes math;
    reader.Take(all[rank]);
    reader.Take(math);
    if (rank == 0) own = math;
    if (math == own) continue;
    problems +=
        who + "has another libm, or a CPU that takes other paths in " + "it: " +
        CodeMap::MathName(std::ranges::mismatch(math, own).in1 - math.begin()) +
        " differs";
  }
  if (!problems.empty()) {
    EndJob("these ranks could give other results than rank 0 (" +
           std::string(all[0].host.data()) +
           "), so nothing has run:" + problems);
  }
  return all;
}

// The least time for a message to go one way, from several round trips.
double Probe(ProgressThread& progress, int peer, std::size_t size, int trips) {
  std::int64_t least = INT64_MAX;
  Message bytes(size);
  for (int trip = 0; trip < trips; ++trip) {
    const std::int64_t start = nic::Now();
    for (const bool sends : {progress.rank() == 0, progress.rank() != 0}) {
      const auto message =
          std::make_shared<ProgressThread::DataMessage>(peer, std::move(bytes));
      sends ? progress.Send(message, 0) : progress.Receive(message, 0);
      for (std::int64_t since = 0; !message->is_done;) progress.Idle(since);
      bytes = std::move(message->bytes);
    }
    least = std::min(least, nic::Now() - start);
  }
  return static_cast<double>(least) / 2e9;
}

placement::Link MeasureLink(ProgressThread& progress, int peer) {
  const double latency = Probe(progress, peer, 8, kShortProbes);
  const double seconds = Probe(progress, peer, kLongProbe, kLongProbes);
  return {latency, std::max(seconds - latency, seconds / 8) / kLongProbe};
}

// Ranks on one host divide its memory, and the CPUs that they share.
Welcome Lead(RankGroup& group, Message own_greeting) {
  ProgressThread& progress = *group.progress;
  std::vector<Message> messages(progress.size());
  messages[0] = std::move(own_greeting);
  for (int left = progress.size() - 1; left > 0; --left) {
    ProgressThread::ControlMessage control = progress.AwaitControl();
    messages[control.sender] = std::move(control.bytes);
  }
  const std::vector<Greeting> all = ReadGreetings(messages);
  Welcome own = {};
  for (int rank = 0; rank < progress.size(); ++rank) {
    const Greeting& one = all[rank];
    const auto neighbours = std::ranges::count(all, one.host, &Greeting::host);
    const auto sharers =
        static_cast<int>(std::ranges::count_if(all, [&](const Greeting& other) {
          return other.host == one.host && CPU_EQUAL(&other.cpus, &one.cpus);
        }));
    const int share = std::min(CPU_COUNT(&one.cpus), one.quota) / sharers;
    const Welcome welcome = {
        .cores =
            one.workers > 0 ? one.workers : std::clamp(share, 1, kMaxWorkers),
        .is_crowded = share < std::max(one.workers, 1),
        .is_probed = rank == 1 || rank == progress.size() - 1};
    group.members.push_back({welcome.cores, one.memory / neighbours});
    group.has_equal_vectors &= one.vector_bytes == all[0].vector_bytes;
    if (rank == 0) {
      own = welcome;
      if (own.is_crowded) progress.SetCrowded();
      continue;
    }
    Message message;
    Put(welcome, message);
    progress.Post(rank, std::move(message));
    if (!welcome.is_probed) continue;
    const placement::Link link = MeasureLink(progress, rank);
    group.link = {std::max(group.link.latency, link.latency),
                  std::max(group.link.seconds_per_byte, link.seconds_per_byte)};
  }
  return own;
}

Welcome Follow(ProgressThread& progress, Message greeting) {
  progress.Post(0, std::move(greeting));
  Welcome welcome = {};
  const ProgressThread::ControlMessage control = progress.AwaitControl();
  MessageReader(control.bytes).Take(welcome);
  if (welcome.is_crowded) progress.SetCrowded();
  if (welcome.is_probed) MeasureLink(progress, 0);
  return welcome;
}

}  // namespace

RankGroup* JoinRanks(Options& options) {
  if (!options.uses_ranks) return nullptr;
  auto group = std::make_unique<RankGroup>();
  const std::optional<JobPlace> launch = FindJobPlace();
  if (group->code.starts_mpi()) {
    if (!launch || launch->rank == 0) {
      dprintf(STDERR_FILENO,
              "sluice: the program calls MPI itself, so each rank uses only "
              "its own cores\n");
    }
    return nullptr;
  }
  if (!launch) {
    EndJob(
        "cannot run ops on 'mpi' without a launcher; start the program as in "
        "'mpirun -n 4 -x SLUICE_DEVICES=cpu,mpi ./program', or with srun");
  }
  const CodeMap::MathHashes math = CodeMap::HashMath();
  const SignalGuard guard;
  Transport& transport = OpenTransport();
  RequireWholeJob(*launch, transport);
  // A program that this one starts is no rank.
  setenv("SLUICE_DEVICES", "cpu", /*overwrite=*/1);
  if (transport.size() > placement::kMaxRanks) {
    if (transport.rank() != 0) transport.Finish();
    EndJob("the job has " + std::to_string(transport.size()) +
           " ranks, and the limit is " + std::to_string(placement::kMaxRanks) +
           "; start one on each machine");
  }
  group->progress = new ProgressThread(transport, options.rank_timeout);
  Message greeting = Greet(group->code, math, options);
  if (transport.rank() == 0) {
    options.workers = Lead(*group, std::move(greeting)).cores;
  } else {
    const Options given = std::exchange(options, {});
    options.stress_seed = given.stress_seed;
    options.workers = Follow(*group->progress, std::move(greeting)).cores;
  }
  return group.release();
}

}  // namespace sluice::runtime
