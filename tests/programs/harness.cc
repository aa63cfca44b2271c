// Checks one whole program against its reference build, at several worker
// counts and stress seeds, on OpenCL, on MPI ranks and in each home of the
// scheduler, and checks the `// expect:` comments in its sources.
//
//   program_harness FILE... [compiler flags] [-- ARG...]

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/driver/program.h"
#include "tools/driver/toolchain.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;
using Place = std::pair<std::string, int>;

constexpr double kSecondsPerRun = 120;
constexpr std::string_view kMarker = "// expect: ";

struct Expectation {
  Place place;
  std::string verdict;
  // What a run under stress must show: "tasks", "kept" or nothing.
  std::string shows;
};

Place PlaceOf(const Json& entry) {
  return {entry.at("file"), entry.at("line")};
}

std::string Describe(const Outcome& outcome) {
  return absl::StrCat(outcome.out, "[standard error]\n", outcome.err, "[",
                      outcome.Ending(), "]\n");
}

class Harness {
 public:
  Harness(Words words, Words arguments)
      : words_(std::move(words)),
        arguments_(std::move(arguments)),
        program_(DescribeProgram(words_).value()) {}

  bool Passes() {
    ReadExpectations();
    CheckVerdicts();
    CheckRuns();
    return failures_ == 0;
  }

 private:
  void Fail(const std::string& message) {
    Print(stderr, "FAILED: " + message + "\n");
    ++failures_;
  }

  void Fail(const Place& place, const std::string& message) {
    Fail(absl::StrCat(place.first, ":", place.second, ": ", message));
  }

  void ReadExpectations() {
    for (const auto& source : program_.line.Of(Argument::Kind::kSource)) {
      const Words lines = absl::StrSplit(ReadFileOrEmpty(source), '\n');
      for (int i = 0; i < std::ssize(lines); ++i) {
        const size_t at = lines[i].find(kMarker);
        if (at == std::string::npos) continue;
        const Words parts =
            absl::StrSplit(lines[i].substr(at + kMarker.size()),
                           absl::ByAnyChar(", \r"), absl::SkipEmpty());
        const std::string shows = parts.size() == 2 ? parts[1] : "";
        if (parts.size() == 1 || shows == "tasks" || shows == "kept") {
          expectations_.push_back({{source, i + 1}, parts[0], shows});
        } else {
          Fail({source, i + 1}, "write VERDICT, and perhaps tasks or kept");
        }
      }
    }
  }

  // A report speaks only of what the source names.
  void CheckNames(const Json& part, const std::string& key) {
    if (part.is_structured()) {
      for (const auto& item : part.items())
        CheckNames(item.value(), part.is_object() ? item.key() : key);
      return;
    }
    if (!part.is_string()) return;
    const auto& text = part.get_ref<const std::string&>();
    const bool is_name =
        key == "name" || key == "reads" || key == "writes" || key == "split";
    const bool shows_own = std::ranges::any_of(
        std::array{"''", "'sluice_", "'__", "'(...)'", "unnamed value"},
        [&](const char* mark) { return absl::StrContains(text, mark); });
    if (shows_own || (is_name && (text.empty() || text.starts_with("__"))))
      Fail("the report's " + key + " shows a temporary: \"" + text + "\"");
  }

  void CheckVerdicts() {
    const Path sluice =
        Installation::Find().runtime.parent_path() / "../bin/sluice";
    const Outcome report =
        Run({Join({{sluice, "analyze", "--format", "json"}, words_})}).value();
    if (!report.ok()) return Fail("analyze failed:\n" + report.err);
    const Json whole = Json::parse(report.out);
    CheckNames(whole, "");
    const Json& loops = whole.at("loops");
    for (const Expectation& expected : expectations_) {
      // Of several loops on a line, the comment is about the first.
      const Json* found = nullptr;
      for (const Json& loop : loops) {
        if (PlaceOf(loop) == expected.place &&
            (!found || loop.at("column") < found->at("column"))) {
          found = &loop;
        }
      }
      if (!found) {
        Fail(expected.place, "no loop is reported");
      } else if (expected.verdict == "speculative"
                     ? !found->value("speculative", false)
                     : found->at("verdict") != expected.verdict) {
        Fail(expected.place,
             "expected " + expected.verdict + ", got " + found->dump());
      }
    }
  }

  Outcome Execute(const Build& build, const Words& environment) const {
    return Run({.words = Join({{program_.name}, arguments_}),
                .program = build.executable,
                .environment = environment,
                .folder = folder_.path(),
                .time_limit = kSecondsPerRun})
        .value();
  }

  void CheckRuns() {
    const auto serial =
        BuildProgram(program_, {.reference = true}, folder_.path() / "serial");
    const auto build = BuildProgram(program_, {}, folder_.path() / "sluice");
    if (!serial.ok() || !build.ok()) return Fail("the program does not build");
    for (const auto& warning : build->warnings) Fail(warning);
    const Outcome reference = Execute(*serial, {});
    if (reference.out.empty()) Fail("no output:\n" + Describe(reference));
    const std::string expected = Describe(reference);
    const Path stats = folder_.path() / "stats.json";
    int seed = 0;
    for (const int workers : {1, 2, 5}) {
      for (const bool stress : {false, true, true, true}) {
        const Words settings = {
            absl::StrCat("SLUICE_WORKERS=", workers),
            "SLUICE_STRESS=" + (stress ? std::to_string(++seed) : ""),
            "SLUICE_STATS=" + stats.string()};
        const std::string run = settings[0] + " " + settings[1];
        remove(stats);
        const std::string actual = Describe(Execute(*build, settings));
        if (actual != expected) {
          return Fail(absl::StrCat(run, " gave\n", actual,
                                   "but the reference gave\n", expected));
        }
        // A program that dies of a signal writes no statistics.
        if (stress && reference.signal == 0 &&
            !CheckTasks(run, ReadFileOrEmpty(stats))) {
          return;
        }
      }
    }
    for (const std::string setting :
         {"SLUICE_DEVICES=opencl", "SLUICE_DEVICES=cpu,opencl",
          "SLUICE_NIC=dedicated", "SLUICE_NIC=offload"}) {
      const std::string actual = Describe(
          Execute(*build, {setting, "SLUICE_STRESS=3", "SLUICE_WORKERS=3"}));
      if (actual != expected) {
        return Fail(absl::StrCat(setting, " gave\n", actual,
                                 "but the reference gave\n", expected));
      }
    }
    if (exists(Installation::Find().runtime.parent_path() /
               "libsluice_mpi.so")) {
      CheckRanks(*build, reference, {"memory", "2"}, "cpu,mpi");
      CheckRanks(*build, reference, {"tcp", "4"}, "mpi");
    }
  }

  // The program writes to files, since mpirun would give it a terminal, and
  // has words of its own.
  void CheckRanks(const Build& build, Outcome reference, const Words& cluster,
                  const std::string& devices) {
    constexpr int kNoNamespaces = 77;
    const Path out = folder_.path() / (cluster[0] + ".out");
    const Path err = folder_.path() / (cluster[0] + ".err");
    const Outcome job =
        Run({.words =
                 Join({{absolute(Path("tests/runtime/cluster/launch.sh"))},
                       cluster,
                       {"bash", "-c", R"(exec -a "$0" "${@:3}" >>"$1" 2>>"$2")",
                        program_.name, out, err, build.executable},
                       arguments_}),
             .environment = {"SLUICE_DEVICES=" + devices, "SLUICE_STRESS=5",
                             "SLUICE_WORKERS=2"},
             .folder = folder_.path(),
             .time_limit = kSecondsPerRun})
            .value();
    if (job.exit_code == kNoNamespaces)
      return Print(stderr, "Skipped TCP: no network namespaces\n");
    if (reference.signal != 0)
      reference.exit_code = 128 + std::exchange(reference.signal, 0);
    Outcome actual = job;
    actual.out = ReadFileOrEmpty(out);
    actual.err = ReadFileOrEmpty(err);
    if (Describe(actual) != Describe(reference)) {
      Fail(absl::StrCat(cluster[1], " ranks over ", cluster[0], " gave\n",
                        Describe(actual), job.err, "but the reference gave\n",
                        Describe(reference)));
    }
  }

  bool CheckTasks(const std::string& run, const std::string& text) {
    const int before = failures_;
    const Json stats = text.empty() ? Json::object() : Json::parse(text);
    std::set<Place> with_tasks;
    std::set<Place> with_panels;
    for (const Json& loop : stats.value("speculative_loops", Json::array())) {
      if (loop.at("iterations") > 0) with_tasks.insert(PlaceOf(loop));
    }
    if (stats.value("tasks", 0) == 0 && with_tasks.empty())
      Fail(run + " ran no tasks");
    for (const Json& op : stats.value("by_op", Json::array())) {
      if (op.at("tasks") > 0 || op.at("fused") > 0)
        with_tasks.insert(PlaceOf(op));
      if (op.at("kept") > 0) with_panels.insert(PlaceOf(op));
    }
    for (const Expectation& expected : expectations_) {
      if (expected.shows == "tasks" && !with_tasks.contains(expected.place))
        Fail(expected.place, run + " ran no tasks for this loop");
      if (expected.shows == "kept" && !with_panels.contains(expected.place))
        Fail(expected.place, run + " kept no panels for this loop");
    }
    return failures_ == before;
  }

  const Words words_;
  const Words arguments_;
  const Program program_;
  const TempFolder folder_ = TempFolder::Create().value();
  std::vector<Expectation> expectations_;
  int failures_ = 0;
};

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  char** const end = argv + argc;
  char** const split = std::find(argv + 1, end, std::string_view("--"));
  sluice::tools::Harness harness({argv + 1, split},
                                 {split == end ? end : split + 1, end});
  return harness.Passes() ? 0 : 1;
}
