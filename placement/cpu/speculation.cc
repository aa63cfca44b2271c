#include "placement/cpu/speculation.h"

#include <algorithm>
#include <utility>

namespace sluice::placement {
namespace {

using End = StretchOutcome::End;

constexpr std::int64_t kFirstAllowance = 500'000;
constexpr std::int64_t kTimePerAllowance = 64;

// A loop that has backed off looks at the clock at least this often, in
// iterations.
constexpr std::int64_t kLongestWait = 1023;
constexpr std::int64_t kVisitPeriod = 100'000;
// A loop that waits this long has iterations of a few microseconds at most.
constexpr std::int64_t kWaitOfLightLoop = 63;
constexpr std::int64_t kLongestTimeUnseen = 4'000'000;
constexpr std::int64_t kFirstBackoff = 1'000'000;
constexpr std::int64_t kLongestBackoff = 10'000'000'000;
constexpr std::int64_t kBackoffPerLoss = 100;

constexpr std::int64_t kShortestSample = 100'000;
constexpr std::int64_t kLongestSample = 1024;
constexpr int kMostBrokenSamples = 12;
// A lighter iteration costs less than its checks.
constexpr std::int64_t kLightestIteration = 25;
// One that is this long can hand a value to the next, on another core.
constexpr std::int64_t kIterationToWaitFor = 4'000;
constexpr std::int64_t kLongIteration = 1'000'000;
// A loop is tried once it has taken this long, and this share of its time.
constexpr std::int64_t kLeastLoopTime = 1'000'000;
constexpr std::int64_t kLeastShare = 32;
// A shorter run of a loop is over before another core could help.
constexpr std::int64_t kShortRun = 12'000;

// In iterations.
constexpr std::int64_t kShortLoop = 16;
constexpr std::int64_t kIterationsOfTrial = 8;

constexpr std::int64_t kRehearsedTasks = 4;
constexpr int kMostRehearsals = 24;
constexpr std::int64_t kTimeToJudge = 1'500'000;
constexpr std::int64_t kTimeOfTrial = 4 * kTimeToJudge;
constexpr std::int64_t kLongestStretch = 25'000'000;
constexpr std::int64_t kTimeOfNewPage = 4'000;
constexpr std::int64_t kTimePerWarming = 16;
constexpr int kLongestSamplePeriod = 64;

}  // namespace

std::int64_t Allowance::At(std::int64_t now) const {
  return kFirstAllowance + ((now - start_) / kTimePerAllowance) + balance_;
}

// One long iteration may overdraw it, and should not starve the other loops.
void Allowance::Add(std::int64_t gain, std::int64_t now) {
  balance_ += gain > 0 ? gain / 4
                       : std::max(gain, -std::max<std::int64_t>(At(now), 0) -
                                            kFirstAllowance);
}

bool Pacer::IsLong() const { return iteration_time_ > kLongIteration; }

bool Pacer::MayGoUnseen(std::int64_t now) const {
  return wait_ >= kWaitOfLightLoop && IsBackingOff(now + kLongestTimeUnseen);
}

std::optional<StretchPlan> Pacer::OnVisit(const Visit& visit,
                                          Allowance& allowance) {
  ticks_ += wait_ + 1 + visit.unseen;
  if (visit.is_first && position_ > 0 && (wait_ == 0 || is_sampling_))
    last_length_ = position_ + (wait_ / 2);
  position_ = visit.is_first ? 0 : position_ + wait_ + 1;
  if (first_seen_ == 0) first_seen_ = visit.now;
  const std::int64_t since = visit.now - std::exchange(last_seen_, visit.now);
  if (!visit.is_first && wait_ == 0) {
    longest_iteration_ = std::max(since, longest_iteration_ * 15 / 16);
    usual_iteration_ =
        usual_iteration_ == 0 ? since : ((7 * usual_iteration_) + since) / 8;
  }
  sample_behind_ = 0;
  if (IsBackingOff(visit.now)) {
    const std::int64_t waits = 1 + (visit.unseen / (wait_ + 1));
    wait_ = since < kVisitPeriod * waits
                ? std::min((2 * wait_) + 1, kLongestWait)
                : wait_ / 2;
    return std::nullopt;
  }
  // A trial needs all of a short loop.
  if (stage_ != Stage::kRunning && !is_sampling_ && !visit.is_first &&
      position_ <= last_length_ && last_length_ <= kShortLoop) {
    wait_ = 0;
    return std::nullopt;
  }
  is_paired_ = std::exchange(is_sampling_, false);
  if (is_paired_ && !EndSample(visit)) return std::nullopt;
  if (!is_paired_ && (stage_ == Stage::kBackingOff ||
                      (stage_ == Stage::kRunning && until_sample_ <= 0))) {
    Sample(visit);
    return std::nullopt;
  }
  if (stage_ == Stage::kBackingOff) {
    if (!IsWorthTrying(visit, allowance)) return std::nullopt;
    stage_ = Stage::kRehearsing;
  }
  return Plan(visit, allowance);
}

// The first iterations find other code's data in the caches, so where there are
// enough, they only prepare for the sample.
void Pacer::Sample(const Visit& visit, bool is_warm) {
  is_sampling_ = true;
  if (last_length_ > 0)
    sample_length_ = std::min(sample_length_, (last_length_ / 8) + 1);
  is_warm_ =
      is_warm || IsLong() || (last_length_ > 0 && last_length_ <= kShortLoop);
  wait_ = sample_length_ - 1;
  sample_start_ = visit.now;
  submitted_ = visit.submitted;
  split_calls_ = visit.split_calls;
  overhead_ = visit.overhead;
}

bool Pacer::EndSample(const Visit& visit) {
  const std::int64_t time =
      visit.now - sample_start_ - (visit.overhead - overhead_);
  if (visit.is_first) {
    // The loop ended during the sample.
    sample_length_ = std::max<std::int64_t>(sample_length_ / 4, 1);
    if (++broken_samples_ > kMostBrokenSamples) {
      BackOff(Verdict::kTooShort, visit.now);
    } else {
      Sample(visit);
    }
    return false;
  }
  const std::int64_t length = sample_length_;
  const bool is_short = time < kShortestSample && length < kLongestSample;
  if (time > 4 * kShortestSample) sample_length_ = (length + 1) / 2;
  if (is_short) sample_length_ *= 2;
  const bool may_grow = is_short && last_length_ == 0 && broken_samples_ == 0;
  if (may_grow || (!is_warm_ && time / length <= kLongIteration)) {
    Sample(visit, /*is_warm=*/true);
    return false;
  }
  sample_behind_ = length;
  iteration_time_ = std::max<std::int64_t>(time / length, 1);
  is_parallel_inside_ = visit.submitted != submitted_;
  is_split_inside_ |= visit.split_calls != split_calls_;
  broken_samples_ = 0;
  return true;
}

bool Pacer::IsWorthTrying(const Visit& visit, const Allowance& allowance) {
  if (iteration_time_ < kLightestIteration) {
    BackOff(Verdict::kTooLight, visit.now);
    return false;
  }
  // Its inner loops get their trials first.
  if (IsLong() && !std::exchange(has_let_inner_try_, true)) {
    wait_ = 0;
    if (last_length_ == 0 || last_length_ > kShortLoop) Sample(visit);
    return false;
  }
  // Tasks run no ops, so a long iteration that has some may lose much. If they
  // use the other cores already, a whole trial is likely to be lost.
  const std::int64_t risk = (is_parallel_inside_ ? 4 * iteration_time_ : 0) +
                            (is_split_inside_ ? kTimeOfTrial : 0);
  // A trial of long iterations takes several of them, whatever the allowance.
  const std::int64_t least = std::clamp(kIterationsOfTrial * iteration_time_,
                                        kLeastLoopTime, kLongestStretch);
  if (time() >= std::max(least, (visit.now - first_seen_) / kLeastShare) &&
      allowance.At(visit.now) > risk) {
    return true;
  }
  wait_ = 0;
  backs_off_until_ =
      visit.now + std::max(kFirstBackoff, (visit.now - first_seen_) / 8);
  return false;
}

StretchPlan Pacer::Plan(const Visit& visit, const Allowance& allowance) const {
  const int threads = visit.threads;
  StretchPlan plan = {.threads = threads,
                      .may_wait = iteration_time_ >= kIterationToWaitFor,
                      .iteration_time = iteration_time_,
                      .expected_iterations =
                          std::max<std::int64_t>(last_length_ - position_, 0),
                      .most_time = is_proven_ ? kLongestStretch : kTimeToJudge,
                      .least_tasks = threads * (is_proven_ ? 16 : 2),
                      .most_conflicts = is_proven_ ? 8 : 4};
  // Iterations may be far longer than the sample, above all in another run of
  // the loop.
  if (!is_proven_) {
    plan.deadline =
        (2 * kTimeToJudge) +
        (is_paired_ ? iteration_time_ * std::min(threads * 4, 15) / 5
                    : iteration_time_ * 16) +
        std::clamp<std::int64_t>(2 * allowance.At(visit.now), 0,
                                 6 * iteration_time_);
    if (IsLong())
      plan.deadline = std::max(plan.deadline, 2 * longest_iteration_);
  }
  if (stage_ == Stage::kRunning) {
    plan.starts_alone = last_time_ < kShortRun && !IsLong();
    if (IsLong() && !is_proven_) plan.most_conflicts = 2;
    return plan;
  }
  plan.threads = 1;
  plan.is_rehearsal = true;
  plan.is_glance = IsLong();
  plan.enough_tasks = kRehearsedTasks - rehearsed_.speculative_tasks;
  return plan;
}

std::optional<StretchPlan> Pacer::OnStretch(const StretchOutcome& outcome,
                                            const Visit& visit,
                                            Allowance& allowance) {
  const std::int64_t gain = Count(outcome);
  last_seen_ = visit.now;
  allowance.Add(gain, visit.now);
  if (IsHindered(outcome)) {
    BackOff(Verdict::kHindered, visit.now);
  } else if (stage_ == Stage::kRehearsing) {
    JudgeRehearsal(outcome, visit);
  } else {
    JudgeRun(outcome, gain, visit.now);
  }
  if (stage_ == Stage::kBackingOff ||
      (outcome.end != End::kPaused && outcome.end != End::kGlanced)) {
    return std::nullopt;
  }
  if (stage_ == Stage::kRehearsing || is_paired_ || until_sample_ > 0)
    return Plan(visit, allowance);
  Sample(visit);
  return std::nullopt;
}

std::int64_t Pacer::Count(const StretchOutcome& outcome) {
  ++stretches_;
  ticks_ += outcome.iterations;
  position_ += outcome.iterations;
  wait_ = std::max<std::int64_t>(outcome.iterations_to_obstacle - 1, 0);
  if (outcome.end == End::kEndOfLoop) {
    last_length_ = position_;
    last_time_ = outcome.task_time;
  }
  // A sample of one iteration says little where they differ in length.
  const std::int64_t each = sample_behind_ == 1
                                ? std::min(iteration_time_, usual_iteration_)
                                : iteration_time_;
  const std::int64_t written = is_paired_
                                   ? outcome.iterations * each
                                   : outcome.task_time * time_ratio_ / 1024;
  // A sample may have been of unusual iterations.
  const std::int64_t gain =
      std::min(written, outcome.task_time * 4) - outcome.time;
  gain_ += gain;
  lost_ = std::max<std::int64_t>(lost_ - gain, 0);
  return gain;
}

bool Pacer::IsHindered(const StretchOutcome& outcome) {
  const bool is_blocked = outcome.end == End::kObstacle && outcome.tasks < 2;
  obstacles_ = is_blocked ? obstacles_ + 1 : 0;
  return outcome.end == End::kTooSlow || obstacles_ > (IsLong() ? 1 : 3) ||
         (outcome.end == End::kDependent && (!is_proven_ || ++strikes_ > 2));
}

void Pacer::JudgeRehearsal(const StretchOutcome& outcome, const Visit& visit) {
  const std::int64_t now = visit.now;
  // Tasks have none of the ops' kernels, and may be too slow for all the cores
  // to make up for that.
  const std::int64_t warm_time =
      outcome.task_time - (outcome.new_pages * kTimeOfNewPage);
  if (is_parallel_inside_ && outcome.iterations > 0 &&
      warm_time / outcome.iterations > 2 * iteration_time_ * visit.threads)
    return BackOff(Verdict::kNoGain, now);
  rehearsed_.speculative_tasks += outcome.speculative_tasks;
  rehearsed_.speculative_time += outcome.speculative_time;
  rehearsed_.ordered_time += outcome.ordered_time;
  rehearsed_.conflicts += outcome.conflicts;
  if (outcome.end != End::kGlanced &&
      rehearsed_.speculative_tasks < kRehearsedTasks) {
    if (stretches_ >= kMostRehearsals ||
        rehearsed_.conflicts > 2 * kRehearsedTasks)
      BackOff(rehearsed_.conflicts > 0 ? Verdict::kNoGain : Verdict::kTooShort,
              now);
    return;
  }
  if (rehearsed_.ordered_time * 2 > rehearsed_.speculative_time)
    return BackOff(Verdict::kNoGain, now);
  stage_ = Stage::kRunning;
  until_sample_ = 0;
  last_time_ = std::max(last_time_, kShortRun);
}

void Pacer::JudgeRun(const StretchOutcome& outcome, std::int64_t gain,
                     std::int64_t now) {
  unjudged_time_ += outcome.time;
  if (std::exchange(is_paired_, false)) {
    paired_time_ += outcome.time;
    written_time_ += outcome.time + gain;
    paired_faults_time_ += outcome.new_pages * kTimeOfNewPage;
    if (outcome.task_time > 0) {
      time_ratio_ = ((3 * time_ratio_) +
                     ((outcome.time + gain) * 1024 / outcome.task_time)) /
                    4;
    }
    until_sample_ = sample_period_;
  }
  --until_sample_;
  // Tasks that hardly overlap need no sample to show it, but do get one.
  if (outcome.time > kTimeToJudge && outcome.task_time < outcome.time)
    until_sample_ = 0;
  if (paired_time_ < kTimeToJudge &&
      (paired_time_ == 0 || unjudged_time_ < 8 * kLongestStretch)) {
    return;
  }
  const bool gains = written_time_ * 8 > paired_time_ * 9;
  const bool loses_much = written_time_ * 2 < paired_time_;
  // A loop that has taken long may pay for its pages.
  const bool is_warming = paired_faults_time_ * 2 > paired_time_ &&
                          lost_ * kTimePerWarming < now - first_seen_;
  unjudged_time_ = paired_time_ = written_time_ = paired_faults_time_ = 0;
  if (gains) {
    is_proven_ = true;
    verdict_ = Verdict::kGains;
    strikes_ = 0;
    backoff_ = 0;
    sample_period_ = std::min(sample_period_ * 4, kLongestSamplePeriod);
    until_sample_ = sample_period_;
    return;
  }
  // The first stretches pay for starting threads, for new pages, and for
  // learning.
  const std::int64_t each =
      outcome.task_time / std::max<std::int64_t>(outcome.iterations, 1);
  if (!IsLong() && (best_task_time_ == 0 || each * 16 < best_task_time_ * 15) &&
      (!loses_much || lost_ < 2 * kTimeToJudge)) {
    best_task_time_ = std::max<std::int64_t>(each, 1);
  } else if (!is_warming) {
    strikes_ += loses_much ? 2 : 1;
  }
  sample_period_ = 1;
  until_sample_ = 0;
  if (strikes_ >= 2) BackOff(Verdict::kNoGain, now);
}

void Pacer::BackOff(Verdict verdict, std::int64_t now) {
  verdict_ = verdict;
  stage_ = Stage::kBackingOff;
  backoff_ =
      std::min(std::max({backoff_ * 4, kFirstBackoff, lost_ * kBackoffPerLoss}),
               kLongestBackoff);
  backs_off_until_ = now + backoff_;
  is_proven_ = false;
  stretches_ = obstacles_ = strikes_ = broken_samples_ = 0;
  sample_period_ = 1;
  best_task_time_ = lost_ = unjudged_time_ = paired_time_ = written_time_ = 0;
  paired_faults_time_ = 0;
  rehearsed_ = {};
}

}  // namespace sluice::placement
