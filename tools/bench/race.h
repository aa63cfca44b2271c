// One program in several builds, which run in turn, so that a change in the
// machine's load hits all of them.
#ifndef SLUICE_TOOLS_BENCH_RACE_H_
#define SLUICE_TOOLS_BENCH_RACE_H_

#include <map>
#include <string>

#include "tools/bench/table.h"
#include "tools/system/process.h"

namespace sluice::tools {

inline constexpr char kPrograms[] = "tools/bench/programs/";

struct Runs {
  Samples seconds;
  Samples megabytes;
  // Of a program whose standard error is one number.
  Samples reported;
  std::string output;
};

class Race {
 public:
  Race(Words source, Path scratch, Words arguments = {})
      : source_(std::move(source)),
        scratch_(std::move(scratch)),
        arguments_(std::move(arguments)) {}

  absl::Status AddSluice(const std::string& name, const Words& flags = {});
  // `compiler` is empty for the host's.
  absl::Status AddRival(const std::string& name, const Words& flags,
                        Words compiler = {});
  // It keeps the compiler's own vectorisation.
  absl::Status AddSerial();
  absl::Status AddOpenMp();
  // It is left out, with a note, if it does not build or run.
  void AddPolly();
  // The same build, with NAME=VALUE settings.
  void AddVariant(const std::string& name, const std::string& of,
                  const Words& settings);

  // Another program that does the same work. It gets the same arguments.
  void AddCommand(const std::string& name, Words command) {
    commands_[name] = std::move(command);
  }
  void set_arguments(Words arguments) { arguments_ = std::move(arguments); }

  Words Command(const std::string& name) const;

  // Fails unless Sluice's builds always print the same, and the exact one
  // prints what the serial one does.
  absl::StatusOr<std::map<std::string, Runs>> Go(int repeats,
                                                 Words names = {}) const;

 private:
  bool IsCxx() const { return source_[0].ends_with(".cc"); }

  const Words source_;
  const Path scratch_;
  Words arguments_;
  std::map<std::string, Words> commands_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BENCH_RACE_H_
