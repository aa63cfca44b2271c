#include "analyzer/splice/entry.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/emit/device_code.h"
#include "analyzer/emit/op_kernels.h"
#include "analyzer/guard/guard.h"
#include "analyzer/guard/rows.h"
#include "analyzer/guard/spans.h"
#include "analyzer/guard/strips.h"
#include "analyzer/lower/math.h"
#include "analyzer/schedule/device_needs.h"
#include "analyzer/sparse/sparse_code.h"
#include "analyzer/sparse/survey.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

class OpEntryWriter {
 public:
  OpEntryWriter(const Plan& plan, std::string name, const Target& target,
                const GlobalNamer& globals, Program& program)
      : plan_(plan),
        target_(target),
        program_(program),
        region_(plan.analysis->region),
        name_(std::move(name)),
        guard_(out_.Nested()),
        submit_(out_.Nested()),
        ranges_(region_, globals, Decline(), guard_) {
    for (const Op& op : plan.ops) parameters_.merge(Exposed(Only(op.nest)));
    if (plan.sparse) parameters_.merge(SparseParameters(plan));
    std::erase_if(parameters_, [&](auto* v) { return plan.state.contains(v); });
  }

  void WriteOps(const OpOrigin& origin, SharedKernels& shared) {
    const KernelFile file = {
        plan_, parameters_, name_ + "_args", shared, needs_, program_, out_};
    needs_.has_waves = HasWaves(plan_);
    out_.Line(ArgumentsStruct(plan_, parameters_, file.args_name));
    if (plan_.sparse) WriteSparseCode(name_, file);
    for (size_t i = 0; i < plan_.ops.size(); ++i) {
      const Op& op = plan_.ops[i];
      const std::string kernel = StrCat(name_, "_kernel", i);
      variants_.push_back(WriteKernels(op, kernel, file));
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
    // Its kernels look at the answer.
    if (plan_.orders_errno &&
        !LanesKeepErrno(plan_.analysis->region.body.back().body))
      guard_.Line("sluice_reads_errno();");
    if (plan_.changes_errno)
      guard_.Line(
          "if (sluice_reads_errno()) ",
          Fail(
              "the program reads errno, which the loop may set to two values"));
    WriteFloatStateTests(region_, target_, guard_);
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
      WriteSurvey(plan_, name_ + "_args", ranges_, guard_);
    }
    if (HasArena()) {
      guard_.Line(
          "char *const arena __attribute__((cleanup(sl_release_arena))) = "
          "sluice_claim_arena();");
    }
    const Footprints footprints = WriteAssumptions();
    if (has_rows) WriteRows();
    if (plan_.sparse) {
      WriteCells(*plan_.sparse, ranges_, guard_);
      WriteSparseCall(plan_, name_, parameters_, footprints, ranges_, guard_,
                      submit_);
    }
    WriteSubmissions();
    WriteInputTests(footprints, ranges_, guard_);
    if (has_rows) WriteRowTest(footprints, ranges_, guard_);
    WriteAliasTest(footprints, ranges_, guard_);
    guard_.Line("if (sl_has_failed(&", name_, "_op0, &g)) return -timed;");
    if (strips_) guard_.Line("if (strip == 0) ", Decline());

    Entry entry = {name_,
                   Prototype("int", name_, ranges_.captures(), "long *results"),
                   "", ranges_.captures(), needs_};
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
  bool MayChoose() const { return !target_.is_fast && !plan_.sparse; }

  void WriteChoice(const std::string& work) {
    // Walking a table, or computing both arms of a branch, grows with the work.
    const bool is_risky =
        region_.HasRows() || std::ranges::any_of(plan_.ops, [](const Op& op) {
          return !op.is_phased && Any(Only(op.nest), [](const Stmt& stmt) {
            return stmt.kind == Stmt::Kind::kIf;
          });
        });
    guard_.Line("static sluice_verdict verdicts[SL_SIZES];");
    guard_.Line("const int choice = sl_choose(verdicts, ", is_risky ? 1 : 0,
                ", ", work, ");");
    guard_.Line("sl_note_choice(&rest, total, choice, ", work, ");");
    guard_.Line("timed = (choice & SLUICE_TIMED) != 0;");
    guard_.Line("if (choice & SLUICE_AS_WRITTEN) ", Decline());
  }

  void WriteRows() {
    for (const Op& op : plan_.ops) {
      if (!op.HasKey()) continue;
      // The guard walks a slot for each value of the key.
      const std::string keys =
          ranges_.Range(Polynomial::Of(op.dimensions.back().key));
      guard_.Line("if (sl_length(", keys, ") > total && !sl_is_eager()) ",
                  Decline());
    }
    WriteRowList(region_.GuardedAccesses(), plan_.sparse || SplitsKeys(plan_),
                 ranges_, guard_);
  }

  bool HasArena() const { return region_.HasRows() || !plan_.slices.empty(); }

  // Whether the state after one of its calls to the runtime may not be a serial
  // one, or a handler that jumped would leave the arena claimed.
  bool HoldsSignals() const {
    return plan_.ops.size() > 1 || HasWaves(plan_) || HasArena() ||
           plan_.sparse || region_.failure != nullptr;
  }

  // A C expression for the most iterations that a signal should wait for.
  std::string LongestStrip() const {
    constexpr int kPackedSpeed = 32;
    constexpr int kFewestToSplit = 64;
    std::vector<std::string> works;
    works.reserve(plan_.ops.size());
    for (const Op& op : plan_.ops) {
      works.push_back(StrCat(
          "work", works.size(),
          op.kind == KernelKind::kPacked ? StrCat(" / ", kPackedSpeed) : ""));
    }
    return StrCat("sl_longest_strip(total, ", absl::StrJoin(works, " + "), ", ",
                  !plan_.has_strips   ? "total"
                  : SplitsRoot(plan_) ? StrCat(kFewestToSplit)
                                      : "1",
                  ")");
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
        target_.is_fast ? "sluice_always_worthwhile(" : "sluice_worthwhile(",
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

  // Sets the arguments that give kernels the range of a key or a bin.
  void WriteKeys(const Op& op) {
    const std::string keys = ranges_.Range(Polynomial::Of(op.RangedSymbol()));
    submit_.Line("args.first_key = ", keys, ".lo, args.keys = sl_length(", keys,
                 ");");
    if (op.bins) {
      for (const auto& [address, size] : op.bins->outermost) {
        submit_.Line("if (!sl_can_read_table(", ranges_.Text(address), ", ",
                     keys, ", ", size, ")) args.keys = 0;");
      }
      return;
    }
    const int key = op.dimensions.back().key;
    // Kernels read the key outside the loops that the source reads it in.
    for (const int loop : region_.accesses[region_.symbols[key].source].loops) {
      for (const Polynomial& limit : region_.loops[loop].limits)
        ranges_.WriteTest({limit, 1, MaxOf(Type::kI64)});
    }
    std::set<int> indexed = AccessesIn(Only(op.nest));
    std::erase_if(indexed, [&](int index) {
      const Access& access = region_.accesses[index];
      return region_.IsPure(access.offset) || !region_.IsParameter(access.base);
    });
    submit_.Line("args.indexed_bytes = ",
                 region_.HasRows() ? "row_reads.end - row_reads.begin + "
                                     "row_writes.end - row_writes.begin;"
                                   : "0;");
    for (const auto& [base, footprint] : WriteFootprints(indexed, ranges_))
      submit_.Line("args.indexed_bytes += sl_length(", footprint.all, ");");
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
    // A fault can be caught only on this machine's CPUs.
    const bool may_move = region_.failure == nullptr;
    const auto rank_needs = may_move ? FindRankNeeds(plan_, op) : std::nullopt;
    const auto [spans, bases, combs, packed] =
        WriteSpans(plan_, op, strips_ ? &*strips_ : nullptr,
                   rank_needs && !op.HasKey(), ranges_);
    std::string device = "0";
    std::string layout = "0";
    if (op.device) {
      device = StrCat(name_, "_device", index);
      WriteDeviceCode(plan_, op, *op.device, device, name_ + "_args", bases,
                      program_, out_);
      device = "&" + device;
      if (!plan_.is_inexact) layout = device;
    }
    if (rank_needs && layout == "0") {
      layout = StrCat(name_, "_layout", index);
      WriteLayout(plan_, op, *rank_needs, layout, name_ + "_args", bases, out_);
      layout = "&" + layout;
    }
    if (op.RangedSymbol() >= 0) WriteKeys(op);
    std::string runs = "1";
    std::string extents;
    for (const Op::Dimension& dimension : op.dimensions) {
      const std::string extent = dimension.key >= 0 ? "args.keys"
                                 : strips_ && dimension.loop == root()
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
                 strips_ ? ", cores > 1 ? core + 1 : 0, " : ", 0, ", device,
                 ", ", layout,
                 !has_combs ? ", 0, "
                 : strips_  ? ", first == 0 ? combs : 0, "
                            : ", combs, ",
                 packed, "UL};");
    submit_.Line("sluice_submit_with(&", name_, "_op", index,
                 ", &call, &extras);");
    submit_.Close();
  }

  int root() const { return region_.body.back().loop; }

  const Plan& plan_;
  const Target target_;
  SupportNeeds needs_;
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
  writer.WriteOps(origin, shared);
  return writer.WriteEntry();
}

}  // namespace sluice::analyzer
