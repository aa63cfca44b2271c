#include "tools/inspect/analyze/openmp_patch.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

constexpr size_t kContextLines = 3;
constexpr char kApartMacro[] =
    R"(/* Whether the bytes [p + a, p + b) and [q + c, q + d) are disjoint. */
#define SLUICE_APART(p, a, b, q, c, d) \
  ((long)(p) + (b) <= (long)(q) + (c) || (long)(q) + (d) <= (long)(p) + (a))

)";

// Weak, so that all patched files agree on what the threads were last given.
constexpr char kModesHelper[] =
    R"(/* Gives OpenMP's threads the caller's rounding and flush-to-zero modes. */
__attribute__((weak)) __thread unsigned long sluice_shared_modes = ~0UL;
static __inline__ int sluice_share_modes(void) {
  unsigned long modes;
#ifdef __aarch64__
  __asm__ __volatile__("mrs %0, fpcr" : "=r"(modes));
#else
  modes = __builtin_ia32_stmxcsr() & ~0x3fU;
#endif
  if (modes == sluice_shared_modes) return 1;
  sluice_shared_modes = modes;
#pragma omp parallel
#ifdef __aarch64__
  __asm__ __volatile__("msr fpcr, %0" : : "r"(modes));
#else
  __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & 0x3fU) | (unsigned)modes);
#endif
  return 1;
}

)";

constexpr char kVectorHelpers[] = R"(#include <vector>
/* Where a pointer or a vector's elements start, and where the latter end. */
template <class T> static T *sluice_data(T *const &p) { return p; }
template <class T, class A> static const T *sluice_data(const std::vector<T, A> &v) { return v.data(); }
template <class T, class A> static const T *sluice_end(const std::vector<T, A> &v) { return v.data() + v.size(); }

)";

// Each keeps its end.
Words SplitLines(const std::string& text) {
  Words lines;
  for (size_t at = 0; at < text.size(); at += lines.back().size()) {
    const size_t end = text.find('\n', at);
    lines.push_back(
        text.substr(at, end == std::string::npos ? end : end + 1 - at));
  }
  return lines;
}

// For each line of `text`, what it becomes.
Words Edit(const std::string& text,
           const std::vector<PatchDirective>& directives) {
  const Words lines = SplitLines(text);
  const std::string end = lines[0].ends_with("\r\n") ? "\r\n" : "\n";
  std::map<size_t, std::string> insertions;
  std::string all;
  for (const PatchDirective& directive : directives) {
    const size_t start = text.find_last_of('\n', directive.offset) + 1;
    const size_t code = text.find_first_not_of(" \t", start);
    const std::string indent = text.substr(start, code - start);
    const std::string next = end + indent;
    insertions[directive.offset] =
        absl::StrCat(code < directive.offset ? next : "",
                     absl::StrJoin(directive.lines, " \\" + next), next);
    all += insertions[directive.offset];
  }
  const auto needs = [&](const char* name) {
    return absl::StrContains(all, name) && !absl::StrContains(text, name);
  };
  insertions[text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0] =
      absl::StrReplaceAll(
          absl::StrCat(needs("SLUICE_APART") ? kApartMacro : "",
                       needs("sluice_share_modes") ? kModesHelper : "",
                       needs("sluice_data") ? kVectorHelpers : ""),
          {{"\n", end}});
  Words edited;
  size_t at = 0;
  for (const std::string& line : lines) {
    edited.emplace_back();
    for (const char c : line) {
      if (const auto found = insertions.find(at++); found != insertions.end())
        edited.back() += found->second;
      edited.back() += c;
    }
  }
  return edited;
}

// As Git writes a name, which GNU patch reads too.
std::string DiffName(const std::string& name) {
  const std::string escaped = absl::CEscape(name);
  const bool is_plain = std::ranges::none_of(name, [](char c) {
    return absl::ascii_iscntrl(c) || c == '"' || c == '\\';
  });
  if (!is_plain)
    return "\"" + absl::StrReplaceAll(escaped, {{"\\'", "'"}}) + "\"";
  return absl::StrContains(name, ' ') ? name + "\t" : name;
}

std::string Diff(const std::string& name, const Words& before,
                 const Words& after) {
  std::string diff = absl::StrCat("--- ", DiffName("a/" + name), "\n+++ ",
                                  DiffName("b/" + name), "\n");
  size_t added = 0;
  for (size_t first = 0; first < before.size(); ++first) {
    if (before[first] == after[first]) continue;
    size_t last = first;
    for (size_t i = first; i < before.size() && i <= last + 2 * kContextLines;
         ++i) {
      if (before[i] != after[i]) last = i;
    }
    const size_t begin = first - std::min(first, kContextLines);
    const size_t end = std::min(last + kContextLines + 1, before.size());
    std::string hunk;
    const auto add = [&](const char* mark, const std::string& line) {
      absl::StrAppend(
          &hunk, mark, line,
          line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
    };
    size_t size = 0;
    for (size_t i = begin; i < end; ++i) {
      const Words lines = SplitLines(after[i]);
      const bool is_kept = lines.back() == before[i];
      if (!is_kept) add("-", before[i]);
      for (const std::string& line : lines)
        add(is_kept && &line == &lines.back() ? " " : "+", line);
      size += lines.size();
    }
    absl::StrAppend(&diff, "@@ -", begin + 1, ",", end - begin, " +",
                    begin + 1 + added, ",", size, " @@\n", hunk);
    added += size - (end - begin);
    first = last;
  }
  return diff;
}

}  // namespace

absl::StatusOr<std::string> OpenMpPatch(const Source& source,
                                        std::vector<PatchDirective> directives,
                                        const Words& compiler,
                                        const Path& scratch) {
  SLUICE_ASSIGN(const auto text, ReadFile(source.path));
  const Path folder = scratch / "patched";
  std::error_code ignored;
  remove_all(folder, ignored);
  create_directories(folder, ignored);
  const Path copy = folder / Path(source.path).filename();
  const auto compiles = [&](std::vector<PatchDirective> chosen) {
    for (PatchDirective& directive : chosen) {
      if (directive.premise.empty()) continue;
      absl::StrAppend(&directive.lines[0], " num_threads(sizeof(char[",
                      directive.premise, " ? 1 : -1]))");
    }
    const absl::Status written =
        WriteFile(copy, absl::StrJoin(Edit(text, chosen), ""));
    const auto outcome = Run(
        {Join({compiler,
               {"-iquote", absolute(Path(source.path), ignored).parent_path()},
               source.flags,
               {"-fopenmp", "-w", "-O0", "-S", "-o", "/dev/null", "-x",
                source.language, copy}})});
    return written.ok() && outcome.ok() && outcome->ok();
  };
  if (!compiles(directives)) {
    if (!compiles({})) {
      return absl::FailedPreconditionError(
          source.path +
          " does not compile with -fopenmp, so no patch can be checked");
    }
    std::erase_if(directives, [&](const PatchDirective& directive) {
      if (compiles({directive})) return false;
      Say(absl::StrCat(
          source.path, ":", directive.line,
          ": no directive: the compiler rejects the loop's form or its guard"));
      return true;
    });
  }
  if (directives.empty()) return "";
  // A patch may name no parent folder, and no link.
  const Path whole = weakly_canonical(Path(source.path), ignored);
  Path name = whole.lexically_proximate(WorkingFolder());
  if (*name.begin() == "..") {
    name = whole.relative_path();
    Say(source.path +
        " lies outside this folder: apply its part with 'patch -d / -p1'");
  }
  return Diff(name, SplitLines(text), Edit(text, directives));
}

}  // namespace sluice::tools
