#include "analyzer/sparse/sparse_code.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/prefetches.h"
#include "analyzer/emit/printer.h"
#include "analyzer/ir/build.h"
#include "analyzer/lower/passes.h"
#include "analyzer/schedule/device_needs.h"
#include "analyzer/sparse/survey.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

// In places of the list, for each load that an address waits for. The runtime
// pads the list for the deepest.
constexpr int kDistance = 24;

class SparseWriter {
 public:
  SparseWriter(std::string name, const KernelFile& file)
      : file_(file),
        plan_(file.plan),
        sparse_(*plan_.sparse),
        region_(plan_.analysis->region),
        counter_(region_.body.back().variable),
        name_(std::move(name)),
        args_(file.args_name),
        out_(file.out) {}

  void Write() {
    file_.needs.has_sparse = true;
    out_.Line("#undef SL_OWN\n#define SL_OWN(name) ", args_, "_##name");
    out_.Open("struct ", name_, "_terms");
    for (const Sparse::Term& term : sparse_.terms) {
      out_.Line(CType(term.variable->type), " ", CName(term.variable), "[",
                term.count, "];");
    }
    out_.Close(";\n");
    for (size_t i = 0; i < sparse_.terms.size(); ++i) {
      out_.Line("#define ", args_, "_", kKeepTerm, i,
                "(at, inner, value) ((struct ", name_, "_terms *)terms)[at].",
                CName(sparse_.terms[i].variable), "[inner] = value");
    }
    out_.Open("struct ", args_, "_seeds");
    for (const auto& [variable, address] : sparse_.precomputed.generators)
      out_.Line(CType(variable->type), " ", CName(variable), ";");
    out_.Close(";\n");
    size_t seed = 0;
    for (const auto& [variable, address] : sparse_.precomputed.generators) {
      out_.Line("#define ", args_, "_", kSeed, seed++, "(iteration) ((struct ",
                args_,
                "_seeds *)args->list.seeds)[iteration - args->list.first].",
                CName(variable));
    }
    WriteLookAhead();
    WriteInspector();
    if (!sparse_.ordered.empty()) WriteFinish();
    out_.Line("static sluice_sparse ", name_, "_sparse = {", name_,
              "_inspect, ", sparse_.ordered.empty() ? "0" : name_ + "_finish",
              ", sizeof(struct ", name_, "_terms), sizeof(struct ", args_,
              "_seeds), ", sparse_.is_in_order() ? 1 : 0, ", ",
              sparse_.is_stale() ? 1 : 0, "};\n");
  }

 private:
  void Open(const std::string& head) {
    out_.Open(head);
    out_.Line("const struct ", args_, " *args = raw;");
    WriteParameters(plan_, SparseParameters(plan_), out_);
  }

  void WriteLookAhead() {
    Open(StrCat("SL_INLINE void ", args_, "_fetch(const void *raw, long at)"));
    const auto prefetches = FindPrefetches(region_, region_.GuardedAccesses());
    int deepest = 0;
    for (const auto& [key, fetch] : prefetches)
      deepest = std::max(deepest, fetch.depth);
    for (const auto& [key, fetch] : prefetches) {
      std::string test = "1";
      for (const Polynomial& limit : fetch.limits)
        absl::StrAppend(&test, " && ", CExpr(region_.ToExpr(limit)), " > 0");
      out_.Open("if (", test, ")");
      out_.Line("const long ", CName(counter_), " = args->list.order[at + ",
                kDistance * (deepest - fetch.depth + 1), "];");
      out_.Line("sl_prefetch(", CExpr(fetch.address), ", ", CExpr(fetch.bytes),
                ");");
      out_.Close();
    }
    out_.Close();
    out_.Line("#define ", args_, "_", kLookAhead, "(at) ", args_,
              "_fetch(raw, at)\n");
  }

  void WriteInspector() {
    Open(StrCat("static long ", name_,
                "_inspect(const void *raw, long first, long last, unsigned "
                "*cells, long *size, void *raw_seeds)"));
    for (size_t k = 0; k < sparse_.keys.size(); ++k)
      out_.Line("const long bias", k, " = args->biases[", k, "];");
    const SliceWriter writer = {
        .out = out_,
        .text = [](const ExprPtr& expr) { return CExpr(expr); },
        .after =
            [&](const Stmt& stmt) {
              if (stmt.kind != Stmt::Kind::kCall) return;
              out_.Line("SL_LIST(", CExpr(stmt.args[0]), " + bias", stmt.loop,
                        ");");
            }};
    writer.Declare(region_, sparse_.inspector);
    const VariableSet assigned = Assigned(sparse_.inspector);
    const VariableSet read = Mentioned(sparse_.inspector);
    std::vector<std::string> seeds;
    out_.Line("struct ", args_, "_seeds *const seeds = raw_seeds;");
    for (const auto& [variable, address] : sparse_.precomputed.generators) {
      seeds.push_back(CName(variable));
      const bool is_declared =
          assigned.contains(variable) || read.contains(variable);
      out_.Line(is_declared ? "" : StrCat(CType(variable->type), " "),
                seeds.back(), " = seeds->", seeds.back(), ";");
    }
    out_.Open("SL_INSPECT(", CName(counter_), ")");
    writer.Write(sparse_.inspector);
    for (const std::string& seed : seeds)
      out_.Line("seeds[done - first + 1].", seed, " = ", seed, ";");
    out_.Close(" SL_END_INSPECT");
    out_.Close("\n");
  }

  void WriteOrdered() {
    Kernel ordered = {.body = sparse_.ordered};
    for (const Sparse::Term& term : sparse_.terms) {
      const std::string at =
          term.counter != nullptr ? CName(term.counter) : "0";
      Substitute(ordered.body, term.variable,
                 Input(StrCat("terms->", CName(term.variable), "[", at, "]"),
                       term.variable->type));
    }
    BindMath(ordered, file_.program);
    file_.needs.Add(ordered.needs);
    Printer(out_).Write(ordered.body);
  }

  void WriteFinish() {
    Open(StrCat("static void ", name_,
                "_finish(const void *raw, const long *lo, const long *hi)"));
    out_.Line("int sl_domain = 0;");
    const auto cell = [](const Variable* variable) {
      return StrCat("args->", CName(variable), "->value.",
                    TypeTag(variable->type));
    };
    for (const auto& [variable, first] : plan_.state)
      out_.Line(CType(variable->type), " ", CName(variable), " = ",
                cell(variable), ";");
    out_.Line("const unsigned *const order = args->list.order;");
    out_.Open("for (long at = lo[0], end = hi[0]; at < end; ++at)");
    out_.Line("const struct ", name_, "_terms *const terms = (struct ", name_,
              "_terms *)args->list.terms + (order ? order[at] : at);");
    WriteOrdered();
    out_.Close();
    for (const auto& [variable, first] : plan_.state)
      out_.Line(cell(variable), " = ", CName(variable), ";");
    out_.Line("if (sl_domain) *sluice_errno() = SL_EDOM;");
    out_.Close("\n");
  }

  const KernelFile& file_;
  const Plan& plan_;
  const Sparse& sparse_;
  const Region& region_;
  const Variable* counter_;
  const std::string name_;
  const std::string args_;
  CodeWriter& out_;
};

// An access is at `rest` from its base, plus `unit` for each of its key's
// values, or without a key for each iteration.
struct Reach {
  int access;
  Polynomial rest;
  Polynomial unit = {};
  int key = -1;
};

// The key whose cells the inspector lists in this one's place.
int ListedKey(const Sparse& sparse, int index) {
  if (!sparse.keys[index].is_implied) return index;
  const auto listed = std::ranges::find_if(sparse.keys, [&](const auto& key) {
    return key.value == sparse.keys[index].value &&
           std::ranges::count(sparse.keys, key.table, &Sparse::Key::table) == 1;
  });
  return static_cast<int>(listed - sparse.keys.begin());
}

std::optional<std::vector<Reach>> FindReaches(const Plan& plan) {
  const Sparse& sparse = *plan.sparse;
  const Region& region = plan.analysis->region;
  const std::set<int> in_kernel = AccessesIn(Only(plan.ops[0].nest));
  std::set<int> left = region.GuardedAccesses();
  std::set<int> written;
  std::erase_if(left, [&](int index) {
    const Access& access = region.accesses[index];
    if (access.writes) written.insert(access.base);
    return (access.writes && !in_kernel.contains(index)) ||
           (access.base >= 0 &&
            std::ranges::count(sparse.copies, access.base, &Copied::base) > 0);
  });
  std::vector<Reach> reaches;
  for (int k = 0; k < std::ssize(sparse.keys); ++k) {
    const Sparse::Key& key = sparse.keys[k];
    for (const auto& [index, rest] : key.parts) {
      reaches.push_back(
          {index, rest, sparse.tables[key.table].unit, ListedKey(sparse, k)});
      left.erase(index);
    }
  }
  const int counter = region.loops[region.body.back().loop].counter;
  for (const int index : left) {
    const Access& access = region.accesses[index];
    const auto slope = access.offset.Slope(counter);
    if (written.contains(access.base) && slope && region.IsInvariant(*slope)) {
      reaches.push_back({index, access.offset.Substitute(counter, {}), *slope});
    } else {
      reaches.push_back({index, access.offset});
    }
  }
  const bool are_known = std::ranges::all_of(reaches, [&](const Reach& reach) {
    const Access& access = region.accesses[reach.access];
    return access.base >= 0 && access.row < 0 && region.IsBounded(access) &&
           (!access.writes || !reach.unit.terms().empty());
  });
  return are_known ? std::optional(reaches) : std::nullopt;
}

// Another rank can run the loop's lists only if it is sent their data. This
// writes which bytes each cell and iteration stands for, and where the loop's
// pointers are. Gives the members of a sluice_sparse_call that follow its
// copies, each after a comma, or nothing if the loop cannot move.
std::string WriteReaches(const Plan& plan, const VariableSet& parameters,
                         const std::string& args_name, RangeWriter& ranges,
                         CodeWriter& out) {
  const Sparse& sparse = *plan.sparse;
  const Region& region = plan.analysis->region;
  const auto needs = FindRankNeeds(plan, plan.ops[0]);
  const auto reaches = needs ? FindReaches(plan) : std::nullopt;
  if (!reaches) return "";
  std::set<std::string> entries;
  for (const auto& [index, rest, unit, key] : *reaches) {
    const Access& access = region.accesses[index];
    const std::string base = ranges.Text(region.symbols[access.base].expr);
    const std::string bytes = ranges.Bytes(access, rest);
    const std::string step = ranges.Value(unit);
    std::string cells = "cells, cells, cells + total - 1";
    if (key >= 0) {
      const std::string values = ranges.Range(sparse.keys[key].value);
      const std::string bias = StrCat("biases[", key, "]");
      cells = StrCat(bias, ", ", values, ".lo + ", bias, ", ", values, ".hi + ",
                     bias);
    }
    entries.insert(StrCat("{(long)", base, ", ", bytes, ".lo, sl_length(",
                          bytes, "), ", step, ", ", cells, ", ",
                          access.writes ? 1 : 0, "}"));
  }
  std::vector<std::string> pointers;
  const auto add_pointer = [&](const Variable* member) {
    pointers.push_back(StrCat("__builtin_offsetof(struct ", args_name, ", ",
                              CName(member), ")"));
  };
  for (const Variable* parameter : parameters) {
    if (parameter->type == Type::kPointer) add_pointer(parameter);
  }
  // The kernel reads a generator's cell, but takes its state from the list.
  for (const Variable* variable : StateOf(plan.ops[0], plan)) {
    if (std::ranges::count(sparse.copies, variable, &Copied::variable) > 0)
      continue;
    if (std::ranges::count(sparse.precomputed.generators, variable,
                           &Generator::variable) == 0)
      return "";
    const std::string cell = StrCat("(long)&", CName(variable), "_cell");
    entries.insert(StrCat("{", cell, ", ", cell, ", sizeof(sl_cell)}"));
    add_pointer(variable);
  }
  out.Line("const sluice_reach reaches[] = {", absl::StrJoin(entries, ", "),
           "};");
  out.Line("static const unsigned pointers[] = {",
           absl::StrJoin(pointers, ", "), "};");
  return StrCat(", reaches, ", entries.size(), ", pointers, ", pointers.size(),
                ", ", needs->store_size);
}

}  // namespace

VariableSet SparseParameters(const Plan& plan) {
  const Region& region = plan.analysis->region;
  VariableSet read = Mentioned(plan.sparse->inspector);
  read.merge(Mentioned(plan.sparse->ordered));
  for (const auto& [key, fetch] :
       FindPrefetches(region, region.GuardedAccesses())) {
    read.merge(Mentioned(fetch.address));
    read.merge(Mentioned(fetch.bytes));
    for (const Polynomial& limit : fetch.limits)
      read.merge(Mentioned(region.ToExpr(limit)));
  }
  std::erase_if(read, [&](const Variable* variable) {
    return !region.IsParameter(region.SymbolOf(variable));
  });
  return read;
}

void WriteSparseCode(const std::string& name, const KernelFile& file) {
  SparseWriter(name, file).Write();
}

void WriteCells(const Sparse& sparse, RangeWriter& ranges, CodeWriter& guard) {
  const Region& region = ranges.region();
  guard.Line("long cells = 0, biases[", sparse.keys.size() + 1, "];");
  for (size_t first = 0, last = 0; first < sparse.keys.size(); first = last) {
    const int table = sparse.keys[first].table;
    std::vector<std::string> entries;
    for (; last < sparse.keys.size() && sparse.keys[last].table == table;
         ++last) {
      std::vector<std::string> rests;
      for (const auto& [index, rest] : sparse.keys[last].parts) {
        const Access& access = region.accesses[index];
        rests.push_back(access.row < 0 ? ranges.Offsets(access, rest)
                                       : ranges.Range(rest));
      }
      const std::string values = ranges.Range(sparse.keys[last].value);
      entries.push_back(StrCat("{", values, ", ", ranges.Hull(rests), "}"));
    }
    const std::string unit = ranges.Value(sparse.tables[table].unit);
    guard.Line(sparse.keys[first].is_implied ? "" : "cells = ",
               "sl_number_cells(&g, cells, ", unit, ", ", entries.size(),
               ", (const sl_keys[]){", absl::StrJoin(entries, ", "),
               "}, biases + ", first, ");");
  }
}

void WriteSparseCall(const Plan& plan, const std::string& name,
                     const VariableSet& parameters,
                     const Footprints& footprints, RangeWriter& ranges,
                     CodeWriter& guard, CodeWriter& out) {
  const std::string reaches =
      WriteReaches(plan, parameters, name + "_args", ranges, out);
  std::vector<std::string> copies;
  for (const Copied& copied : plan.sparse->copies) {
    const Variable* field = copied.variable;
    std::string bytes;
    if (field != nullptr) {
      bytes = StrCat("sl_cell_bytes(&", CName(field), "_cell, ",
                     SizeOf(copied.type), ")");
    } else {
      field = ranges.region().symbols[copied.base].expr->variable;
      bytes = footprints.at(copied.base).all;
    }
    if (copied.scratch) WriteClaims(*copied.scratch, ranges, guard);
    copies.push_back(
        StrCat("{__builtin_offsetof(struct ", name, "_args, ", CName(field),
               "), ", bytes, ".lo, sl_length(", bytes, "), ",
               copied.scratch         ? "SLUICE_DROP"
               : copied.is_averaged   ? "SLUICE_AVERAGE_FLOATS"
               : IsFloat(copied.type) ? "SLUICE_SUM_FLOATS"
                                      : "SLUICE_SUM_INTEGERS",
               ", ", SizeOf(copied.type), ", ", CString(copied.name), "}"));
  }
  out.Line("const sluice_copy copies[] = {", absl::StrJoin(copies, ", "), "};");
  out.Line("const sluice_sparse_call sparse = {cells, &seeds, copies, ",
           copies.size(), reaches, ", .is_inexact = SL_IS_INEXACT};");
}

}  // namespace sluice::analyzer
