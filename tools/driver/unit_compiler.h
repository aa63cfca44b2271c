// The steps that take one source file to its object. compile.cc puts them in
// order, since the files that are analysed together depend on each other.
#ifndef SLUICE_TOOLS_DRIVER_UNIT_COMPILER_H_
#define SLUICE_TOOLS_DRIVER_UNIT_COMPILER_H_

#include <optional>
#include <string>

#include "tools/driver/analyzer_client.h"
#include "tools/driver/compile.h"
#include "tools/driver/host_compiler.h"
#include "tools/driver/openmp/openmp.h"

namespace sluice::tools {

// Whether the user's code still goes through link-time optimisation.
bool KeepsLto(const CompileOptions& options);

class UnitCompiler {
 public:
  // The names of its own files start with `stem`. `is_sole` is as in
  // AnalysisUnit. The unit and the options outlive it.
  UnitCompiler(const Unit& unit, const CompileOptions& options,
               const Path& stem, bool is_sole);

  const AnalysisUnit& request() const { return request_; }
  Path File(const char* suffix) const { return stem_ + suffix; }

  // Comes first, if the flags turn OpenMP on.
  void PlanDirectives();
  // Gives the user's diagnostics and dependency file, and the object that
  // stands if the rewriting comes to nothing. It may run beside the steps up to
  // Replace.
  absl::Status CompileOriginal(const Words& environment, bool is_alone) const;
  // Completes the request.
  absl::Status Prepare();

  // Each of these four may change the request, and then gives true: the
  // analysis must be repeated.

  // Under --fast, a pragma that no op replaces stays.
  bool KeepMoreDirectives(const UnitResult& result);
  // Asks the reference's object code what became of the doubtful math calls.
  absl::StatusOr<bool> SettleDoubts(const UnitResult& result);
  // `errors` are from a failure of BuildHost.
  bool AddMislaidTypes(absl::string_view errors);
  bool StopSpeculating() { return std::exchange(request_.speculates, false); }

  // Copies the generated files to $SLUICE_KEEP, if that is set.
  void Keep() const;
  // Compiles the user's rewritten file.
  absl::Status BuildHost(const UnitResult& result) const;
  // Joins that object and the kernels' into File(".combined.o"). Under
  // KeepsLto, the kernels stand alone there.
  absl::Status Combine(const UnitResult& result, const Words& kernels) const;
  // Takes the final analysis, and replaces the object if it was rewritten.
  absl::Status Replace(const UnitResult& result);

  // The places where OpenMP is set aside and no op has replaced it.
  Words SerialisedPlaces() const;
  // The preprocessed source, unless the object depends on more than that.
  std::optional<std::string> RecordedText() const;
  // Appends a SourceRecord to the object, if a link could use one.
  absl::Status Record(bool is_deferred) const;

 private:
  // The plan's, with the directives that --fast has since kept.
  OpenMpEdits Edits() const {
    return {request_.directives, openmp_.edits.alone, openmp_.edits.ordered};
  }
  bool IsTraced(const UnitResult& result) const;
  bool HasDebugInformation() const;
  absl::Status CheckDoubts(const UnitResult& result) const;

  const Unit& unit_;
  const CompileOptions& options_;
  const std::string stem_;
  const Words flags_;
  const HostCompiler compiler_;
  AnalysisUnit request_;
  OpenMpPlan openmp_;
  // Both are set by Replace.
  SourceLines ops_;
  LinkSummary summary_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_UNIT_COMPILER_H_
