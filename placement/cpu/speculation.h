// Decides when a speculative loop runs as tasks. Most such loops turn out to
// depend on their earlier iterations, or to be too light. So each is timed as
// written, rehearsed on one thread, and then timed as tasks. One that does not
// gain backs off for a hundred times what it has lost, and there is a limit on
// what all of them together may lose.
//
// Not thread-safe. All times are in nanoseconds.
#ifndef SLUICE_PLACEMENT_CPU_SPECULATION_H_
#define SLUICE_PLACEMENT_CPU_SPECULATION_H_

#include <cstdint>
#include <optional>

namespace sluice::placement {

struct StretchPlan {
  int threads = 1;
  // On one thread, which commits each task only after the next has run.
  bool is_rehearsal = false;
  // A rehearsal that runs only the start of two long iterations.
  bool is_glance = false;
  // Whether the first task runs before any other thread is called.
  bool starts_alone = false;
  // Whether iterations are long enough to wait for each other.
  bool may_wait = false;
  // Estimates: the time of an iteration, and how many are left. 0 is unknown.
  std::int64_t iteration_time = 0;
  std::int64_t expected_iterations = 0;
  // No task starts after this time, once there have been so many.
  std::int64_t most_time = 0;
  std::int64_t least_tasks = 0;
  std::int64_t most_iterations = INT64_MAX;
  // It may end once this many tasks have run ahead and been right.
  std::int64_t enough_tasks = INT64_MAX;
  // It gives up after this many, if most tasks conflict.
  std::int64_t most_conflicts = 0;
  // For one task, unless it is 0.
  std::int64_t deadline = 0;
};

struct StretchOutcome {
  enum class End : std::uint8_t {
    kPaused,
    kEndOfLoop,
    kObstacle,
    kDependent,
    kTooSlow,
    kGlanced,
  };

  End end = End::kPaused;
  std::int64_t time = 0;
  // The next four count what has committed.
  std::int64_t iterations = 0;
  std::int64_t tasks = 0;
  std::int64_t task_time = 0;
  // Those that began before the one before them had committed.
  std::int64_t speculative_tasks = 0;
  // Their time, and the part of it that came after a wait for that one.
  std::int64_t speculative_time = 0;
  std::int64_t ordered_time = 0;
  // That had no remedy.
  std::int64_t conflicts = 0;
  // Of shadow memory, each of which has cost faults that a later pass will not.
  std::int64_t new_pages = 0;
  // These must now run as written, the one with the obstacle included.
  std::int64_t iterations_to_obstacle = 0;
};

// What all of a process's loops may still lose.
class Allowance {
 public:
  explicit Allowance(std::int64_t now) : start_(now) {}

  std::int64_t At(std::int64_t now) const;
  void Add(std::int64_t gain, std::int64_t now);

 private:
  const std::int64_t start_;
  std::int64_t balance_ = 0;
};

// For one loop, which calls Visit before an iteration whenever the wait that it
// was last given has run out.
class Pacer {
 public:
  enum class Verdict : std::uint8_t {
    kUntried,
    kGains,
    kTooLight,
    kTooShort,
    kNoGain,
    // The latest stretch has said why.
    kHindered,
  };

  struct Visit {
    std::int64_t now;
    // No earlier visit has come from this run of the loop.
    bool is_first;
    // Grows whenever the thread runs an op or a stretch.
    std::uint64_t submitted;
    int threads;
    // The time that all loops' visits and trials have taken so far. Samples
    // leave it out, or an inner loop's trial would flatter an outer one's
    // tasks.
    std::int64_t overhead = 0;
    // The iterations since the last visit, beyond its wait.
    std::int64_t unseen = 0;
    // Grows whenever the thread gives part of an op to another core.
    std::uint64_t split_calls = 0;
  };

  // Gives a plan, or else leaves the number of iterations to run as written in
  // wait(). If it starts or ends a sample, the thread's ops must have finished.
  std::optional<StretchPlan> OnVisit(const Visit& visit, Allowance& allowance);
  // Likewise, after a plan has been carried out.
  std::optional<StretchPlan> OnStretch(const StretchOutcome& outcome,
                                       const Visit& visit,
                                       Allowance& allowance);

  // Whether a visit now would change nothing but the wait.
  bool IsBackingOff(std::int64_t now) const {
    return stage_ == Stage::kBackingOff && now < backs_off_until_;
  }
  // Whether it would miss little by running some dozens of waits without one.
  bool MayGoUnseen(std::int64_t now) const;
  std::int64_t wait() const { return wait_; }
  // The length of the sample that starts with this visit, or that has ended
  // with it. Each is 0 if there is none.
  std::int64_t sample_ahead() const { return is_sampling_ ? wait_ + 1 : 0; }
  std::int64_t sample_behind() const { return sample_behind_; }
  // Whether the next stretch is the first since it backed off.
  bool is_new_trial() const { return stretches_ == 0; }
  bool is_proven() const { return is_proven_; }
  Verdict verdict() const { return verdict_; }
  // Estimates, over the whole run.
  std::int64_t time() const { return ticks_ * iteration_time_; }
  std::int64_t gain() const { return gain_; }

 private:
  enum class Stage : std::uint8_t { kBackingOff, kRehearsing, kRunning };

  void Sample(const Visit& visit, bool is_warm = false);
  // False if the loop must go on as written.
  bool EndSample(const Visit& visit);
  bool IsWorthTrying(const Visit& visit, const Allowance& allowance);
  StretchPlan Plan(const Visit& visit, const Allowance& allowance) const;
  // Gives what the stretch has gained.
  std::int64_t Count(const StretchOutcome& outcome);
  bool IsHindered(const StretchOutcome& outcome);
  void JudgeRehearsal(const StretchOutcome& outcome, const Visit& visit);
  void JudgeRun(const StretchOutcome& outcome, std::int64_t gain,
                std::int64_t now);
  void BackOff(Verdict verdict, std::int64_t now);
  bool IsLong() const;

  Stage stage_ = Stage::kBackingOff;
  Verdict verdict_ = Verdict::kUntried;
  std::int64_t wait_ = 0;
  // Iterations, in all and since this run of the loop was seen to begin.
  std::int64_t ticks_ = 0;
  std::int64_t position_ = 0;
  std::int64_t last_length_ = 0;
  std::int64_t last_time_ = 0;
  std::int64_t first_seen_ = 0;
  std::int64_t last_seen_ = 0;
  std::int64_t gain_ = 0;

  std::int64_t backs_off_until_ = 0;
  std::int64_t backoff_ = 0;

  bool is_sampling_ = false;
  bool is_warm_ = false;
  // Whether the stretch under way follows a sample in the same run of the loop.
  bool is_paired_ = false;
  // Whether the iterations as written ran ops, or tasks of an inner loop.
  bool is_parallel_inside_ = false;
  // In any sample, since ops stay whole now and then to be timed.
  bool is_split_inside_ = false;
  bool has_let_inner_try_ = false;
  int broken_samples_ = 0;
  std::int64_t sample_length_ = 1;
  std::int64_t sample_behind_ = 0;
  std::int64_t sample_start_ = 0;
  std::uint64_t submitted_ = 0;
  std::uint64_t split_calls_ = 0;
  std::int64_t overhead_ = 0;
  std::int64_t iteration_time_ = 0;
  // Of those that have lately been timed alone.
  std::int64_t longest_iteration_ = 0;
  std::int64_t usual_iteration_ = 0;

  // Since it last backed off.
  bool is_proven_ = false;
  int stretches_ = 0;
  int obstacles_ = 0;
  int strikes_ = 0;
  // The least that a task has taken for an iteration, when last judged.
  std::int64_t best_task_time_ = 0;
  int until_sample_ = 0;
  int sample_period_ = 1;
  std::int64_t lost_ = 0;
  StretchOutcome rehearsed_;
  // The time of the stretches that have not been judged, and what those that
  // were paired with a sample took, and would have taken as written.
  std::int64_t unjudged_time_ = 0;
  std::int64_t paired_time_ = 0;
  std::int64_t written_time_ = 0;
  std::int64_t paired_faults_time_ = 0;
  // As written, for each 1,024 that tasks take.
  std::int64_t time_ratio_ = 1024;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_CPU_SPECULATION_H_
