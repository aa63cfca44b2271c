#include "tools/bench/race.h"

#include "absl/strings/numbers.h"
#include "tools/driver/program.h"
#include "tools/driver/toolchain.h"
#include "tools/system/messages.h"

namespace sluice::tools {

absl::Status Race::AddSluice(const std::string& name, const Words& flags) {
  SLUICE_ASSIGN(const auto program, DescribeProgram(Join({source_, flags})));
  SLUICE_ASSIGN(const auto build,
                BuildProgram(program, {}, scratch_ / (program.name + name)));
  for (const auto& warning : build.warnings) Say(warning);
  commands_[name] = {build.executable};
  return absl::OkStatus();
}

absl::Status Race::AddRival(const std::string& name, const Words& flags,
                            Words compiler) {
  if (compiler.empty()) {
    SLUICE_ASSIGN(const auto host, FindCompiler(IsCxx()));
    compiler = host;
  }
  const Path program = scratch_ / name;
  SLUICE_TRY(RunOk({Join({compiler, source_, flags, {"-lm", "-o", program}})})
                 .status());
  commands_[name] = {program};
  return absl::OkStatus();
}

absl::Status Race::AddSerial() {
  return AddRival("serial", {"-O2", "-ffp-contract=off"});
}

absl::Status Race::AddOpenMp() {
  return AddRival("OpenMP", {"-Ofast", "-march=native", "-fopenmp"});
}

void Race::AddPolly() {
  absl::Status status = AddRival("Polly",
                                 {"-O3", "-march=native", "-mllvm", "-polly",
                                  "-mllvm", "-polly-parallel", "-lgomp"},
                                 {IsCxx() ? "clang++-19" : "clang-19"});
  if (status.ok()) {
    // Its packed arrays overflow a stack of the usual size.
    Words& command = commands_.at("Polly");
    command = Join({{"prlimit", "--stack=unlimited"}, command});
    status = RunOk({Command("Polly")}).status();
  }
  if (status.ok()) return;
  commands_.erase("Polly");
  Say("no Polly for " + source_[0] + ": " + std::string(status.message()));
}

void Race::AddVariant(const std::string& name, const std::string& of,
                      const Words& settings) {
  commands_[name] = Join({{"env"}, settings, commands_.at(of)});
}

Words Race::Command(const std::string& name) const {
  return Join({commands_.at(name), arguments_});
}

absl::StatusOr<std::map<std::string, Runs>> Race::Go(int repeats,
                                                     Words names) const {
  if (names.empty()) {
    for (const auto& [name, command] : commands_) names.push_back(name);
  }
  std::map<std::string, Runs> all;
  for (int i = 0; i < repeats; ++i) {
    for (const std::string& name : names) {
      SLUICE_ASSIGN(const auto outcome, RunOk({Command(name)}));
      Runs& runs = all[name];
      if (i > 0 && (name == "exact" || name == "fast") &&
          outcome.out != runs.output)
        return absl::DataLossError(source_[0] + " does not repeat");
      runs.output = outcome.out;
      runs.seconds.push_back(outcome.seconds);
      if (double figure = 0; absl::SimpleAtod(outcome.err, &figure))
        runs.reported.push_back(figure);
      runs.megabytes.push_back(static_cast<double>(outcome.peak_bytes) / 1e6);
    }
  }
  if (all.contains("serial") &&
      all.at("serial").output != all.at("exact").output)
    return absl::DataLossError(source_[0] + " is not exact");
  return all;
}

}  // namespace sluice::tools
