#include "tools/inspect/doctor/math.h"

#include <gnu/libc-version.h>
#include <sched.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "runtime/math/check.h"
#include "runtime/math/verdicts.h"
#include "tools/inspect/commands.h"
#include "tools/system/files.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

namespace math = runtime::math;

constexpr char kNoVectors[] = "this CPU lacks AVX2 with FMA";

// Null unless each size of vector has a routine that is known to agree.
const char* KnownMethod(const math::Function& function) {
  const auto libm = math::LibmFunction::At(function.address);
  const std::vector<math::Method> methods = MethodsOf(function);
  if (!libm || methods.empty()) return nullptr;
  const math::Routine* known = nullptr;
  for (const math::Routine* sized : methods[0]) {
    known = libm->FindRoutine(function.name, sized->vector_bytes);
    if (known == nullptr) return nullptr;
  }
  return known->method;
}

// Replaces the function's stored verdicts by those for `agreeing`.
absl::Status StoreVerdicts(const math::LibmFunction& libm,
                           const math::Method& all,
                           const math::Method& agreeing) {
  const Path path = libm.FileOfVerdicts().data();
  if (path.empty())
    return absl::NotFoundError(
        "verdicts need HOME or XDG_CACHE_HOME to be set");
  const std::string old = ReadFileOrEmpty(path);
  std::string text = std::string(math::kVerdictsHeader) + "\n";
  const Words lines = absl::StrSplit(std::string(math::VerdictsIn(old)),
                                     absl::ByAnyChar("\r\n"));
  for (const std::string& line : lines) {
    const Words words = absl::StrSplit(line, ' ');
    const auto is_its = [&](const math::Routine* routine) {
      return words[0] == routine->function &&
             words[2] == absl::StrCat(routine->vector_bytes);
    };
    if (words.size() == 4 && std::ranges::none_of(all, is_its))
      text += line + "\n";
  }
  for (const math::Routine* routine : agreeing)
    absl::StrAppend(&text, libm.Verdict(*routine).data(), "\n");
  std::error_code ignored;
  create_directories(path.parent_path(), ignored);
  return WriteFile(path, text);
}

// Gives whether a method agrees.
absl::StatusOr<bool> CheckFunction(const math::Function& function) {
  const auto say = [&](bool agrees, const std::string& detail) {
    Print(stdout, absl::StrFormat("%-12s %-4s %s\n", function.name,
                                  agrees ? "yes" : "no", detail));
    return agrees;
  };
  const auto libm = math::LibmFunction::At(function.address);
  if (!libm) return say(false, "another library stands in for libm's");
  const std::vector<math::Method> methods = MethodsOf(function);
  if (methods.empty()) return say(false, kNoVectors);
  // A file that cannot be written should not cost the user the whole check.
  SLUICE_TRY(StoreVerdicts(*libm, {}, {}));
  cpu_set_t cpus = {};
  sched_getaffinity(0, sizeof cpus, &cpus);
  Words differences;
  for (const math::Method& method : methods) {
    math::Finding finding = Check(function, method, math::kQuickCheck, 1);
    if (finding.difference.empty()) {
      finding = Check(function, method, math::kFullCheck,
                      std::max(CPU_COUNT(&cpus), 1));
    }
    if (finding.difference.empty()) {
      SLUICE_TRY(StoreVerdicts(*libm, method, method));
      return say(
          true, absl::StrCat(method[0]->method, " agrees on ", finding.compared,
                             " arguments, and leaves ",
                             finding.tried - finding.compared, " to libm"));
    }
    differences.push_back(
        absl::StrCat(method[0]->method, ": ", finding.difference));
  }
  SLUICE_TRY(StoreVerdicts(*libm, methods[0], {}));
  return say(false, absl::StrJoin(differences, "; "));
}

}  // namespace

MathReport ReportMath() {
  MathReport report;
  Words known;
  Words unknown;
  for (const math::Function& function : math::Functions()) {
    const char* const method = KnownMethod(function);
    (method != nullptr ? known : unknown).push_back(function.name);
    report.methods[function.name] =
        method != nullptr ? nlohmann::ordered_json(method) : nullptr;
  }
  report.is_complete = unknown.empty();
  report.detail = absl::StrCat("glibc ", gnu_get_libc_version());
  if (!known.empty()) {
    absl::StrAppend(&report.detail,
                    "; in vector lanes: ", absl::StrJoin(known, " "));
  }
  if (!unknown.empty()) {
    absl::StrAppend(
        &report.detail, "; one lane at a time: ", absl::StrJoin(unknown, " "),
        "; ",
        MethodsOf(math::Functions()[0]).empty()
            ? kNoVectors
            : "run 'sluice doctor --check-math' to try them on this libm");
  }
  return report;
}

absl::Status CheckMathCommand(const Words& names) {
  Words all;
  for (const math::Function& function : math::Functions())
    all.push_back(function.name);
  for (const std::string& name : names) {
    if (std::ranges::count(all, name) > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "'", name,
        "' has no vector form; these do: ", absl::StrJoin(all, " ")));
  }
  if (names.empty() && ReportMath().is_complete)
    Say("every function is known already; name some to check them again");
  bool all_agree = true;
  for (const math::Function& function : math::Functions()) {
    if (names.empty() ? KnownMethod(function) != nullptr
                      : std::ranges::count(names, function.name) == 0)
      continue;
    SLUICE_ASSIGN(const bool agrees, CheckFunction(function));
    all_agree &= agrees;
  }
  return all_agree ? absl::OkStatus() : AlreadyReported();
}

}  // namespace sluice::tools
