#include "analyzer/codegen/entry.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/codegen/device.h"
#include "analyzer/codegen/foresight.h"
#include "analyzer/codegen/guard.h"
#include "analyzer/codegen/reaches.h"
#include "analyzer/codegen/rows.h"
#include "analyzer/codegen/sparse.h"
#include "analyzer/codegen/strips.h"
#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

constexpr char kNoComb[] = "{0}";
constexpr char kKernelParameters[] =
    "(const void *raw, const long *lo, const long *hi)";

class OpEntryWriter {
 public:
  OpEntryWriter(const Plan& plan, std::string name, const Target& target,
                const GlobalNamer& globals, Program& program)
      : plan_(plan),
        is_build_inexact_(target.is_fast),
        target_(target),
        program_(program),
        region_(plan.analysis->region),
        name_(std::move(name)),
        guard_(out_.Nested()),
        submit_(out_.Nested()),
        ranges_(region_, globals, Decline(), guard_) {
    for (const Op& op : plan.ops) parameters_.merge(Exposed(Only(op.nest)));
    if (plan.sparse) parameters_.merge(SparseParameters(plan));
    target_.is_fast &= plan.is_inexact;
    std::erase_if(parameters_, [&](auto* v) { return plan.state.contains(v); });
  }

  void WriteKernels(const OpOrigin& origin, SharedKernels& shared) {
    out_.Line(Arguments(name_ + "_args"));
    if (plan_.sparse) WriteSparseCode(plan_, name_, program_, out_);
    for (size_t i = 0; i < plan_.ops.size(); ++i) {
      const Op& op = plan_.ops[i];
      const std::string kernel = StrCat(name_, "_kernel", i);
      variants_.push_back(WriteVariants(op, kernel, shared));
      std::string grains;
      for (const Op::Dimension& d : op.dimensions)
        absl::StrAppend(&grains, d.grain, ", ");
      out_.Line("\nstatic sluice_op ", name_, "_op", i,
                " = {SLUICE_ABI_VERSION, ", origin.line, ", ",
                CString(origin.file), ", ", CString(origin.function), ", ",
                kernel, ", ", op.dimensions.size(), ", {", grains, "}};\n");
    }
  }

  Entry WriteEntry() {
    const bool has_rows = region_.HasRows();
    guard_.Line("sl_guard g = {0};");
    guard_.Line("int timed = 0;");
    // Pending ops may write any table, or use the arena.
    if (has_rows) guard_.Line("sluice_settle();");
    const std::string work = WriteWork();
    if (MayChoose()) WriteChoice(work);
    if (plan_.changes_errno)
      guard_.Line(
          "if (sluice_reads_errno()) ",
          Fail(
              "the program reads errno, which the loop may set to two values"));
    if (region_.HasLocalVector())
      guard_.Line("if (sl_has_own_new()) ",
                  Fail("the program has its own operator new"));
    // The iterations after a failed assertion leave their marks.
    if (region_.failure != nullptr)
      guard_.Line(
          "if (sluice_is_abort_watched()) ",
          Fail("a handler or a shared file would see past a failed assertion"));
    if (!plan_.has_strips)
      guard_.Line("if (", LongestStrip(), " < total) ", Decline());
    if (HoldsSignals()) guard_.Line("SL_HOLD_SIGNALS;");
    if (plan_.sparse) {
      guard_.Line("if (sl_is_too_light(work0, total) || sluice_sparse_rests(&",
                  name_, "_sparse)) ", Decline());
      WriteForesight(plan_, name_ + "_args", ranges_, guard_);
    }
    if (HasArena()) {
      guard_.Line(
          "char *const arena __attribute__((cleanup(sl_release_arena))) = "
          "sluice_claim_arena();");
    }
    const Footprints footprints = WriteAssumptions();
    if (has_rows) WriteRowList(region_.GuardedAccesses(), ranges_, guard_);
    if (plan_.sparse) {
      WriteCells(*plan_.sparse, ranges_, guard_);
      WriteCopies(
          *plan_.sparse, name_,
          WriteReaches(plan_, parameters_, name_ + "_args", ranges_, submit_),
          footprints, ranges_, guard_, submit_);
    }
    WriteSubmissions();
    WriteInputTests(footprints, ranges_, guard_);
    if (has_rows) WriteRowTest(footprints, ranges_, guard_);
    WriteAliasTest(footprints, ranges_, guard_);
    guard_.Line("if (sl_has_failed(&", name_, "_op0, &g)) return -timed;");
    if (strips_) guard_.Line("if (strip == 0) ", Decline());

    Entry entry = {name_,
                   Prototype("int", name_, ranges_.captures(), "long *results"),
                   "", ranges_.captures()};
    out_.Open("SL_ENTRY ", entry.prototype);
    out_.Add(guard_);
    out_.Add(submit_);
    out_.Line("sluice_count(", work, ");");
    out_.Line("if (timed) sluice_end_trial();");
    out_.Line("return 1;");
    out_.Close("\n");
    entry.code = out_.text();
    return entry;
  }

 private:
  // Only the data may choose between two ways that give different bits.
  bool MayChoose() const { return !is_build_inexact_ && !plan_.sparse; }

  bool HasWaves() const {
    return std::ranges::any_of(
        plan_.ops, [](const Op& op) { return op.wavefront.has_value(); });
  }

  std::string Arguments(const std::string& name) const {
    CodeWriter out;
    out.Open("struct ", name);
    if (plan_.sparse) out.Line("sluice_list list;\n  const long *biases;");
    for (const Variable* parameter : parameters_)
      out.Line(CType(parameter->type), " ", CName(parameter), ";");
    for (const auto& [variable, first] : plan_.state)
      out.Line("sl_cell *", CName(variable), ";");
    if (plan_.has_strips) out.Line("long first, count;");
    if (HasWaves()) out.Line("sl_waves waves;");
    out.Close(";");
    return out.text();
  }

  void WriteChoice(const std::string& work) {
    // Walking a table, or computing both arms of a branch, grows with the work.
    const bool is_risky =
        region_.HasRows() || std::ranges::any_of(plan_.ops, [](const Op& op) {
          return Find(Only(op.nest), [](const Stmt& stmt) {
                   return stmt.kind == Stmt::Kind::kIf;
                 }) != nullptr;
        });
    guard_.Line("static sluice_verdict verdicts[SL_SIZES];");
    guard_.Line("const int choice = sl_choose(verdicts, ", is_risky ? 1 : 0,
                ", ", work, ");");
    guard_.Line("sl_note_choice(&rest, total, choice, ", work, ");");
    guard_.Line("timed = (choice & SLUICE_TIMED) != 0;");
    guard_.Line("if (choice & SLUICE_AS_WRITTEN) ", Decline());
  }

  bool HasArena() const { return region_.HasRows() || !plan_.slices.empty(); }

  // Whether the state after one of its calls to the runtime may not be a serial
  // one, or a handler that jumped would leave the arena claimed.
  bool HoldsSignals() const {
    return plan_.ops.size() > 1 || HasWaves() || HasArena() || plan_.sparse ||
           region_.failure != nullptr;
  }

  // A C expression for the most iterations that a signal should wait for.
  std::string LongestStrip() const {
    constexpr int kPackedSpeed = 32;
    constexpr int kFewestToSplit = 64;
    std::vector<std::string> works;
    works.reserve(plan_.ops.size());
    for (const Op& op : plan_.ops) {
      works.push_back(StrCat("work", works.size(),
                             op.is_packed ? StrCat(" / ", kPackedSpeed) : ""));
    }
    return StrCat("sl_longest_strip(total, ", absl::StrJoin(works, " + "), ", ",
                  !plan_.has_strips   ? "total"
                  : SplitsRoot(plan_) ? StrCat(kFewestToSplit)
                                      : "1",
                  ")");
  }

  // Writes the sluice_kernel `kernel`, and gives the names of its variants.
  std::vector<std::string> WriteVariants(const Op& op,
                                         const std::string& kernel,
                                         SharedKernels& shared) {
    std::string choice;
    std::set<int> levels = {0};
    for (const Target& variant : VariantsOf(target_)) {
      if (target_.has_variants && variant.vector_bytes == 64 && op.is_light)
        continue;
      // A sparse loop's kernels use its other code.
      std::string name = plan_.sparse
                             ? StrCat(kernel, "_", variant.vector_bytes)
                             : SharedKernels::kKernel;
      const std::string arguments =
          plan_.sparse ? name_ + "_args" : SharedKernels::kArguments;
      CodeWriter code;
      levels.merge(KernelWriter(plan_, op, variant, program_, code)
                       .Write(name, arguments));
      const std::string text = ForVariant(variant, code.text());
      if (plan_.sparse) {
        out_.Line(text);
      } else {
        name = shared.Add(Arguments(arguments) + text);
      }
      absl::StrAppend(
          &choice,
          !target_.has_variants || variant.vector_bytes == 16
              ? name
              : StrCat("bytes >= ", variant.vector_bytes, " ? ", name, " : "));
    }
    std::vector<std::string> others;
    for (const int skip : levels) {
      if (skip > 0) others.push_back(StrCat(kernel, "_skip", skip));
      const std::string own = skip > 0 ? others.back() : kernel;
      out_.Open("static void ", own, region_.failure != nullptr ? "_tried" : "",
                kKernelParameters);
      if (target_.has_variants) {
        out_.Line("const int bytes = ", target_.is_fast
                                            ? "sluice_widest_vector();"
                                            : "sluice_vector_bytes();");
      }
      out_.Line("(", choice, ")(raw, lo, hi, ", skip, ");");
      out_.Close();
      if (region_.failure == nullptr) continue;
      out_.Open("static void ", own, kKernelParameters);
      out_.Line("sl_try(((const struct ", name_, "_args *)raw)->",
                CName(region_.failure), ", ", own, "_tried, raw, lo, hi);");
      out_.Close();
    }
    return others;
  }

  std::string Decline() const {
    return StrCat("return sluice_decline(&", name_, "_op0, 0), -timed;");
  }

  std::string Fail(const std::string& test) const {
    return StrCat("return sluice_fail_guard(&", name_, "_op0, ", CString(test),
                  ", 0, 0), -timed;");
  }

  // Gives the work of all ops.
  std::string WriteWork() {
    const std::string total = ranges_.Text(plan_.count);
    guard_.Line("const long total = ", total, ";");
    guard_.Line("if (total < 1) ", Decline());
    if (MayChoose()) {
      guard_.Line("static sl_rest rest;");
      guard_.Line("if (sl_is_resting(&rest, total)) ", Decline());
    }
    std::vector<std::string> works;
    for (const Op& op : plan_.ops) {
      const std::string work = ranges_.Text(WorkExpr(region_, Only(op.nest)));
      works.push_back(StrCat("work", works.size()));
      guard_.Line("const long ", works.back(), " = sl_work(", work, ");");
    }
    std::string all = absl::StrJoin(works, " + ");
    guard_.Open(
        "if (!",
        is_build_inexact_ ? "sluice_always_worthwhile(" : "sluice_worthwhile(",
        all, "))");
    if (MayChoose())
      guard_.Line("sl_note_choice(&rest, total, SLUICE_AS_WRITTEN, 0);");
    guard_.Line(Decline());
    guard_.Close();
    return all;
  }

  Footprints WriteAssumptions() {
    std::set<int> accesses = region_.GuardedAccesses();
    for (const Slice& slice : plan_.slices) {
      if (slice.scratch)
        accesses.insert(slice.scratch->accesses.begin(),
                        slice.scratch->accesses.end());
    }
    Footprints footprints = WriteFootprints(accesses, ranges_);
    WriteObligations(ranges_);
    WriteOverlapTests(plan_, footprints, ranges_, guard_);
    if (plan_.has_strips)
      strips_.emplace(plan_, LongestStrip(), ranges_, guard_);
    WriteLocalsTest(plan_.locals, ranges_, guard_);
    WriteLayoutTests(plan_, ranges_, guard_);
    // Kernels count in wrapping arithmetic, which is right only without
    // overflow.
    Visit(region_.body, [&](const Stmt& loop) {
      if (loop.kind != Stmt::Kind::kFor) return;
      const Loop& info = region_.loops[loop.loop];
      for (const Polynomial& limit : info.limits) {
        if (region_.IsBounded(limit) || !region_.IsPure(limit))
          ranges_.Range(limit + info.step);
      }
    });
    return footprints;
  }

  void WriteSubmissions() {
    std::vector<std::string> args;
    if (plan_.sparse) args = {"{0}", "biases"};
    for (const Variable* parameter : parameters_)
      args.push_back(ranges_.Text(Read(parameter)));
    for (const auto& [variable, first] : plan_.state) {
      const std::string cell = CName(variable) + "_cell";
      const std::string value = ranges_.Text(first);
      guard_.Line("sl_cell ", cell, " = {{.", TypeTag(variable->type), " = ",
                  value, "}};");
      // Tasks would not compare their terms with it, and so raise no flag.
      if (IsFloat(variable->type) && plan_.reductions.contains(variable))
        guard_.Line(FailIf("__builtin_isnan(" + value + ")",
                           "a minimum or maximum starts as a NaN"));
      args.push_back("&" + cell);
    }
    if (strips_) {
      strips_->Open(submit_);
      args.insert(args.end(), {"first", "count"});
    }
    submit_.Line("struct ", name_, "_args args = {", absl::StrJoin(args, ", "),
                 "};");
    for (size_t i = 0; i < plan_.ops.size(); ++i) WriteSubmission(i);
    if (strips_) {
      CloseStrips();
    } else {
      WriteFailureTest();
    }
    size_t next = 0;
    for (const Variable* variable : ResultsOf(region_)) {
      submit_.Line(
          "results[", next++, "] = (long)",
          plan_.state.contains(variable)
              ? StrCat(
                    "sl_result(&", CName(variable), "_cell).",
                    IsFloat(variable->type) ? "i64" : TypeTag(variable->type))
              : ranges_.Text(region_.results.at(variable)),
          ";");
    }
    // The cells die with the entry.
    for (const auto& [variable, first] : plan_.state) {
      if (!region_.computed_results.contains(variable))
        submit_.Line("sl_result(&", CName(variable), "_cell);");
    }
  }

  void WriteFailureTest() {
    if (region_.failure == nullptr) return;
    submit_.Line("if (sl_result(&", CName(region_.failure), "_cell).i32) ",
                 Fail("an assertion fails, or an iteration faults"));
  }

  void CloseStrips() {
    if (HoldsSignals()) {
      submit_.Line("const int is_last = first + count == total;");
      submit_.Line("if (!is_last && !sluice_thread.deferred) continue;");
      WriteFailureTest();
      strips_->CopyBack(submit_);
      submit_.Line("if (!is_last) sl_admit_signal(", HasArena() ? "arena" : "0",
                   ");");
    }
    submit_.Close();
  }

  void WriteSubmission(size_t index) {
    if (plan_.sparse) {
      submit_.Line(
          "const sluice_call call = {&args, sizeof args, {total}, work0};");
      submit_.Line("if (!sluice_run_sparse(&", name_, "_op0, &", name_,
                   "_sparse, &call, &sparse)) ", Decline());
      return WriteLastSeeds(plan_, ranges_, submit_);
    }
    const Op& op = plan_.ops[index];
    std::vector<const Variable*> bases;
    std::vector<std::string> combs;
    // A fault can be caught only on this machine's CPUs.
    const bool may_move = region_.failure == nullptr;
    const auto rank_needs = may_move ? FindRankNeeds(plan_, op) : std::nullopt;
    const std::vector<std::string> spans =
        Spans(op, bases, rank_needs ? &combs : nullptr);
    std::string device = "0";
    std::string layout = "0";
    if (const auto needs = FindDeviceNeeds(plan_, op, target_.HasFma());
        needs && may_move) {
      device = StrCat(name_, "_device", index);
      WriteDeviceCode(plan_, op, *needs, device, name_ + "_args", bases,
                      program_, out_);
      device = "&" + device;
      if (!plan_.is_inexact) layout = device;
    }
    if (rank_needs && layout == "0") {
      layout = StrCat(name_, "_layout", index);
      WriteLayout(plan_, op, *rank_needs, layout, name_ + "_args", bases, out_);
      layout = "&" + layout;
    }
    std::string runs = "1";
    std::string extents;
    for (const Op::Dimension& dimension : op.dimensions) {
      const std::string extent = strips_ && dimension.loop == root()
                                     ? "count"
                                     : ranges_.Text(dimension.extent);
      absl::StrAppend(&runs, " && ", extent, " > 0");
      absl::StrAppend(&extents, extent, ", ");
    }
    std::string work = StrCat("work", index);
    if (strips_) work = StrCat("sl_share(", work, ", count, total)");
    if (op.wavefront) {
      submit_.Open("for (args.waves = sl_plan_waves(",
                   ranges_.Text(op.nest.value), ", ",
                   ranges_.Text(op.nest.body.back().value), ", ",
                   op.wavefront->skew, "); sl_next_wave(&args.waves);)");
      extents = "args.waves.blocks";
      work = StrCat("sl_wave_work(&args.waves, ", work, ")");
    } else {
      submit_.Open("if (", runs, ")");
    }
    submit_.Line("const sluice_span spans[] = {", absl::StrJoin(spans, ", "),
                 "};");
    submit_.Line("const sluice_call call = {&args, sizeof args, {", extents,
                 "}, ", work, ", spans, ", spans.size(), "};");
    const bool has_combs = std::ranges::any_of(
        combs, [](const std::string& comb) { return comb != kNoComb; });
    if (has_combs) {
      submit_.Line("const sluice_comb combs[] = {", absl::StrJoin(combs, ", "),
                   "};");
    }
    submit_.Line("const sluice_extras extras = {sizeof extras, {",
                 absl::StrJoin(variants_[index], ", "), "}",
                 strips_ ? ", lanes > 1 ? lane + 1 : 0, " : ", 0, ", device,
                 ", ", layout,
                 !has_combs ? "};"
                 : strips_  ? ", first == 0 ? combs : 0};"
                            : ", combs};");
    submit_.Line("sluice_submit_with(&", name_, "_op", index,
                 ", &call, &extras);");
    submit_.Close();
  }

  int root() const { return region_.body.back().loop; }

  // By dimension, and last for the loop whose iterations have slices.
  using Steps = std::vector<std::string>;

  // The span of `bytes`, which move by `steps` from iteration `from`.
  std::string Span(const Op& op, std::string bytes, Steps steps,
                   const char* from, bool writes) const {
    if (op.wavefront) {
      bytes =
          StrCat("sl_swept(", bytes, ", ", steps[0],
                 ", args.waves.block * args.waves.height, args.waves.height)");
      steps[0] = StrCat(steps[0], " * args.waves.height");
    }
    const auto split =
        std::ranges::find(op.dimensions, root(), &Op::Dimension::loop);
    const bool is_split = split != op.dimensions.end();
    if (!plan_.slices.empty()) {
      bytes = StrCat("sl_swept(", bytes, ", ", steps.back(), ", ", from, ", ",
                     is_split ? "1" : "count", ")");
      if (is_split) steps[split - op.dimensions.begin()] = steps.back();
    } else if (strips_ && is_split) {
      bytes = StrCat("sl_swept(", bytes, ", ",
                     steps[split - op.dimensions.begin()], ", first, 1)");
    }
    steps.pop_back();
    return StrCat("sl_span(", bytes, ", ", absl::StrJoin(steps, ", "), ", ",
                  writes ? 1 : 0, ")");
  }

  // Takes the moves of the op's dimensions out of `offset`.
  Steps TakeSteps(const Op& op, const Access& access, Polynomial& offset) {
    Steps steps(kMaxSplitDimensions + 1, "0");
    const auto take = [&](int loop, std::string& step) {
      const int counter = region_.loops[loop].counter;
      const auto slope = offset.Slope(counter);
      if (slope && region_.IsInvariant(*slope) && region_.IsBounded(offset) &&
          region_.IsBounded(access.size)) {
        step = ranges_.Value(*slope);
        offset = offset.Substitute(counter, {});
      }
    };
    if (!plan_.slices.empty()) take(root(), steps.back());
    for (size_t d = 0; d < op.dimensions.size(); ++d)
      take(op.dimensions[d].loop, steps[d]);
    return steps;
  }

  // The accesses that share a span, as runs of bytes with one period.
  struct Teeth {
    Polynomial period;
    std::vector<std::pair<int, Polynomial>> firsts;
  };

  // Takes the inner loop with the longest stride out of `offset`. Gives that
  // stride, or 0.
  Polynomial TakePeriod(const Access& access, Polynomial& offset) const {
    Polynomial period;
    int counter = -1;
    std::pair<size_t, int64_t> longest = {0, SizeOf(access.type)};
    if (!region_.IsBounded(offset) || !region_.IsBounded(access.size))
      return period;
    for (const int loop : access.loops) {
      const auto slope = offset.Slope(region_.loops[loop].counter);
      if (!slope || !region_.IsInvariant(*slope)) continue;
      for (const auto& [monomial, coefficient] : slope->terms()) {
        const std::pair length(monomial.size(), std::abs(coefficient));
        if (length <= longest) continue;
        longest = length;
        period = *slope;
        counter = region_.loops[loop].counter;
      }
    }
    if (counter >= 0) offset = offset.Substitute(counter, {});
    return period;
  }

  std::string CombOf(const Teeth& teeth, const Steps& steps) {
    const bool moves = std::ranges::any_of(
        steps, [](const std::string& step) { return step != "0"; });
    if (!moves || steps.back() != "0" || teeth.period.terms().empty())
      return kNoComb;
    std::vector<std::string> parts;
    parts.reserve(teeth.firsts.size());
    for (const auto& [index, offset] : teeth.firsts)
      parts.push_back(ranges_.Bytes(region_.accesses[index], offset));
    const std::string bytes = ranges_.Hull(parts);
    return StrCat("{", bytes, ".lo, ", bytes, ".hi + 1UL, ",
                  ranges_.Value(teeth.period), "}");
  }

  // Gives the initialisers of the op's spans, and the pointers of those that
  // have one. If each has, it can also give their combs.
  std::vector<std::string> Spans(const Op& op,
                                 std::vector<const Variable*>& bases,
                                 std::vector<std::string>* combs) {
    using Key = std::tuple<int, Steps, bool>;
    std::map<Key, std::vector<std::string>> groups;
    std::map<Key, Teeth> teeth;
    std::set<std::string> whole;
    for (const int index : AccessesIn(Only(op.nest))) {
      const Access& access = region_.accesses[index];
      if (access.row >= 0) {
        whole.insert(access.writes ? "row_writes" : "row_reads");
      } else if (region_.IsSlice(access)) {
        const Steps steps = {"0", "0", "0", strips_->Stride(access.base)};
        groups[{access.base, steps, access.writes}] = {
            strips_->FirstCopy(access.base)};
      } else if (!region_.IsPrivate(access)) {
        Polynomial rest = access.offset;
        const Steps steps = TakeSteps(op, access, rest);
        groups[{access.base, steps, access.writes}].push_back(
            ranges_.Bytes(access, rest));
        Teeth& own = teeth[{access.base, steps, access.writes}];
        const Polynomial period = TakePeriod(access, rest);
        own.period =
            own.firsts.empty() || own.period == period ? period : Polynomial();
        own.firsts.emplace_back(index, rest);
      }
    }
    VariableSet state = StateOf(op, plan_);
    if (region_.failure != nullptr) state.insert(region_.failure);
    for (const Variable* variable : state)
      whole.insert(StrCat("sl_cell_span(&", CName(variable), "_cell)"));
    std::vector<std::string> spans(whole.begin(), whole.end());
    for (const auto& [key, parts] : groups) {
      const auto& [base, steps, writes] = key;
      const auto written = groups.find({base, steps, true});
      if (!writes && written != groups.end() &&
          std::ranges::all_of(parts, [&](const std::string& part) {
            return std::ranges::count(written->second, part) > 0;
          })) {
        // The written span stands for these reads, and so must its comb.
        Teeth& both = teeth[written->first];
        const Teeth& reads = teeth[key];
        if (both.period != reads.period) both.period = {};
        both.firsts.insert(both.firsts.end(), reads.firsts.begin(),
                           reads.firsts.end());
        continue;
      }
      if (combs != nullptr) combs->push_back(CombOf(teeth[key], steps));
      const bool is_slice = region_.symbols[base].kind == Symbol::Kind::kSlice;
      bases.push_back(region_.symbols[base].expr->variable);
      spans.push_back(Span(op, ranges_.Hull(parts), steps,
                           is_slice ? "0" : "first", writes));
    }
    return spans;
  }

  const Plan& plan_;
  const bool is_build_inexact_;
  Target target_;
  Program& program_;
  const Region& region_;
  const std::string name_;
  CodeWriter out_;
  CodeWriter guard_;
  CodeWriter submit_;
  RangeWriter ranges_;
  std::optional<StripWriter> strips_;
  // What the kernels read, apart from the state.
  VariableSet parameters_;
  // For each op, the names of its other kernels.
  std::vector<std::vector<std::string>> variants_;
};

}  // namespace

std::string Prototype(const char* result, const std::string& name,
                      const VariableSet& captures, const char* last) {
  std::vector<std::string> parameters;
  for (const Variable* variable : captures) {
    parameters.push_back(StrCat(CType(variable->type), " ", CName(variable)));
  }
  if (last != nullptr) parameters.emplace_back(last);
  return StrCat(result, " ", name, "(",
                parameters.empty() ? "void" : absl::StrJoin(parameters, ", "),
                ")");
}

VariableSet ResultsOf(const Region& region) {
  VariableSet results = region.computed_results;
  if (region.failure != nullptr) results.erase(region.failure);
  for (const auto& [variable, value] : region.results) results.insert(variable);
  return results;
}

Entry WriteOpEntry(const Plan& plan, const std::string& name,
                   const OpOrigin& origin, const Target& target,
                   const GlobalNamer& globals, SharedKernels& shared,
                   Program& program) {
  OpEntryWriter writer(plan, name, target, globals, program);
  writer.WriteKernels(origin, shared);
  return writer.WriteEntry();
}

}  // namespace sluice::analyzer
