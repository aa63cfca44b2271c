#include "tools/driver/unit_compiler.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/driver/command_line.h"
#include "tools/driver/source_record.h"
#include "tools/system/messages.h"

namespace sluice::tools {

bool KeepsLto(const CompileOptions& options) {
  return options.stage != CompileOptions::Stage::kObjects &&
         HasLto(options.flags);
}

UnitCompiler::UnitCompiler(const Unit& unit, const CompileOptions& options,
                           const Path& stem, bool is_sole)
    : unit_(unit),
      options_(options),
      stem_(stem),
      flags_(Join({options.flags, unit.flags, options.host_flags})),
      compiler_(options.compilers.For(unit.language), flags_, unit.language,
                stem),
      request_{.source = unit.source,
               .preprocessed = File(".i"),
               .output = File(".generated"),
               .flags = unit.flags,
               .language = unit.language,
               .is_sole = is_sole,
               .speculates = !options.is_shared && MaySpeculate(options.flags),
               .is_accepted = true} {}

// If this fails, so does the compile of the original, which says why.
void UnitCompiler::PlanDirectives() {
  if (!compiler_.Preprocess(unit_.source, request_.preprocessed).ok()) return;
  openmp_ = PlanOpenMp(ReadFileOrEmpty(request_.preprocessed));
  request_.directives = openmp_.edits.kept;
}

absl::Status UnitCompiler::CompileOriginal(const Words& environment,
                                           bool is_alone) const {
  SLUICE_ASSIGN(const Outcome outcome,
                Run({.words = Join({compiler_.Command(unit_.source),
                                    unit_.dependency_flags,
                                    {"-c", "-o", unit_.object}}),
                     .environment = environment,
                     .capture = options_.reference || !is_alone}));
  if (!options_.reference || !outcome.ok())
    Print(stderr, outcome.out + outcome.err);
  if (!outcome.ok()) return AlreadyReported();
  if (HasFlag(options_.flags, {kFastFlag}) ||
      (openmp_.edits.kept.empty() && openmp_.set_aside.empty()))
    return absl::OkStatus();
  if (IsFile(unit_.object)) std::remove(unit_.object.c_str());
  return compiler_.Build(unit_.source, openmp_.edits, {}, unit_.object);
}

absl::Status UnitCompiler::Prepare() {
  if (!HasOpenMp(options_.flags) || !IsFile(request_.preprocessed))
    SLUICE_TRY(compiler_.Preprocess(unit_.source, request_.preprocessed));
  SLUICE_ASSIGN(request_.replaced_powers, compiler_.ReplacedPowers());
  return absl::OkStatus();
}

bool UnitCompiler::KeepMoreDirectives(const UnitResult& result) {
  if (!HasFlag(options_.flags, {kFastFlag})) return false;
  const SourceLines before = request_.directives;
  for (const OpenMpPlan::Construct& construct : openmp_.set_aside) {
    if (construct.IsReplacedBy(result.ops)) continue;
    for (const auto& [file, lines] : construct.directives)
      request_.directives[file].insert(lines.begin(), lines.end());
  }
  return request_.directives != before;
}

absl::StatusOr<bool> UnitCompiler::SettleDoubts(const UnitResult& result) {
  if (result.doubts.empty() || !request_.doubts.empty()) return false;
  if (HasLto(options_.flags)) {
    const Doubt& doubt = result.doubts.front();
    return absl::FailedPreconditionError(absl::StrCat(
        "under -flto the linker may compute the call to ", doubt.function,
        " on line ", doubt.line, " itself, with another last bit than libm's"));
  }
  SLUICE_ASSIGN(
      request_.doubts,
      compiler_.SurveyCalls(unit_.source, Edits(), result, /*tests_use=*/true));
  return std::ranges::any_of(request_.doubts, [](const Doubt& doubt) {
    return doubt.survivors != "all";
  });
}

// The error for a failed test of layout names it as sluice_layout_NUMBER_TYPE.
bool UnitCompiler::AddMislaidTypes(absl::string_view errors) {
  const size_t known = request_.mislaid_types.size();
  for (absl::string_view line : absl::StrSplit(errors, '\n')) {
    const size_t test = line.find("sluice_layout_", line.find("error: "));
    if (test == absl::string_view::npos) continue;
    line.remove_prefix(line.find('_', test + sizeof "sluice_layout_") + 1);
    request_.mislaid_types.emplace(line.begin(),
                                   std::ranges::find_if(line, [](char c) {
                                     return !absl::ascii_isalnum(c) && c != '_';
                                   }));
  }
  return request_.mislaid_types.size() > known;
}

void UnitCompiler::Keep() const {
  using enum std::filesystem::copy_options;
  const Path keep = Environment("SLUICE_KEEP");
  if (keep.empty()) return;
  const Path folder = keep / absl::StrCat(Path(unit_.source).stem().string(),
                                          "-", Hash(unit_.source).substr(0, 6));
  std::error_code error;
  create_directories(folder, error);
  if (!error)
    copy(request_.output, folder, overwrite_existing | recursive, error);
  if (error)
    Say("cannot keep files in " + keep.string() + ": " + error.message());
}

// Whether the rewritten file's object also serves to check its doubts, which
// saves a compile.
bool UnitCompiler::IsTraced(const UnitResult& result) const {
  return !result.doubts.empty() && !KeepsLto(options_) &&
         std::ranges::none_of(flags_, [](const std::string& flag) {
           return IsPrefixMap(flag) || (flag.starts_with("-g") && flag != "-g");
         });
}

bool UnitCompiler::HasDebugInformation() const {
  return HasFlag(Join({options_.flags, options_.host_flags}), {"-g"});
}

absl::Status UnitCompiler::BuildHost(const UnitResult& result) const {
  // The scratch folder's name would make each build's debug information differ.
  Words extra = {"-fdebug-prefix-map=" + options_.scratch.string() + "=sluice"};
  if (IsTraced(result)) {
    extra = Join({extra, TracingFlags()});
    if (HasDebugInformation()) extra.emplace_back("-g2");
  }
  if (!KeepsLto(options_)) extra.emplace_back("-fno-lto");
  // Spliced code moves the user's loops, and a tiny one is slower if it then
  // straddles a fetch block.
  if (!HasFlag(options_.flags, {"-falign-loops"}))
    extra.emplace_back("-falign-loops=32");
  return compiler_.Build(result.host, Edits(), extra, File(".host.o"));
}

absl::Status UnitCompiler::Combine(const UnitResult& result,
                                   const Words& kernels) const {
  Words words = Join({options_.compilers.ForKernels(),
                      MachineFlags(options_.flags),
                      {"-r", "-nostdlib", "-o", File(".combined.o")}});
  if (IsTraced(result) && !HasDebugInformation()) words.emplace_back("-Wl,-S");
  if (!KeepsLto(options_)) words.push_back(File(".host.o"));
  SLUICE_TRY(RunQuietly(Join({words, kernels})));
  return CheckDoubts(result);
}

// Spliced text may change what is inlined, and so what the compiler folds.
absl::Status UnitCompiler::CheckDoubts(const UnitResult& result) const {
  if (result.doubts.empty()) return absl::OkStatus();
  SLUICE_ASSIGN(
      const auto doubts,
      compiler_.SurveyCalls(result.host, Edits(), result, /*tests_use=*/false,
                            IsTraced(result) ? File(".host.o") : Path()));
  const auto [changed, other] = std::ranges::mismatch(
      doubts, request_.doubts, [](const Doubt& now, const Doubt& before) {
        // Calls in a macro can be told apart only once it is expanded.
        return before.survivors == "other" ? now.signature == before.signature
                                           : now.survivors == before.survivors;
      });
  if (changed == doubts.end()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the compiler would compute the call to ", changed->function, " on line ",
      changed->line, " in another way than in the serial build"));
}

absl::Status UnitCompiler::Replace(const UnitResult& result) {
  summary_ = result.summary;
  if (result.status != UnitResult::Status::kRewritten) return absl::OkStatus();
  ops_ = result.ops;
  SLUICE_ASSIGN(const std::string object,
                ReadFile(File(KeepsLto(options_) ? ".host.o" : ".combined.o")));
  return WriteObject(unit_.object, object);
}

Words UnitCompiler::SerialisedPlaces() const {
  Words places;
  for (const OpenMpPlan::Construct& construct : openmp_.set_aside) {
    if (!construct.place.empty() && !construct.IsReplacedBy(ops_))
      places.push_back(construct.place);
  }
  return places;
}

std::optional<std::string> UnitCompiler::RecordedText() const {
  std::string text = ReadFileOrEmpty(request_.preprocessed);
  if (text.empty() || HasAssemblerInclude(text)) return std::nullopt;
  return text;
}

absl::Status UnitCompiler::Record(bool is_deferred) const {
  if (!is_deferred && summary_.wants.empty() && summary_.offers.empty())
    return absl::OkStatus();
  const std::optional<std::string> text = RecordedText();
  if (!text) return absl::OkStatus();
  return AppendRecord({unit_.source, unit_.language, options_.flags,
                       HashOfProgram(*text), is_deferred, summary_},
                      unit_.object);
}

}  // namespace sluice::tools
