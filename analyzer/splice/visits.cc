#include "analyzer/splice/visits.h"

#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "analyzer/splice/plain_copy.h"

namespace sluice::analyzer {
namespace {

using absl::StrAppend;
using absl::StrCat;
using LoopCell = SpeculativeLoop::Cell;
// The instantiations of one loop's text.
using Instances = std::vector<const LoopVisit*>;

// Each is tested whenever the loop starts.
constexpr size_t kMostInstances = 64;
// Past these, a copy adds more to the build than it saves.
constexpr size_t kMostCopiedText = 2048;
constexpr size_t kMostInnerVisits = 2;
constexpr const char* kHiddenSymbol =
    "extern __attribute__((__visibility__(\"hidden\"))) ";

std::string AddressText(const std::string& object, bool is_cxx) {
  return StrCat(is_cxx ? "__builtin_addressof(" : "&(", object, ")");
}

std::string Packed(const LoopCell& cell, bool is_cxx) {
  if (cell.is_address) return "(long)" + AddressText(cell.name, is_cxx);
  if (is_cxx) return StrCat("sluice_pack(", cell.name, ")");
  return StrCat(
      cell.is_real ? StrCat("sluice_from_f", cell.bytes * 8) : "(long)", "(",
      cell.name, ")");
}

std::string Unpacked(const LoopCell& cell, const std::string& value,
                     bool is_cxx) {
  if (is_cxx) return StrCat("sluice_unpack(", cell.name, ", ", value, "); ");
  // A task writes only the variable's own bytes.
  const std::string narrow = cell.bytes == 1 ? "(signed char)" : "";
  return StrCat(cell.name, " = ",
                cell.is_real ? StrCat("sluice_to_f", cell.bytes * 8)
                             : StrCat("(__typeof__(", cell.name, "))", narrow),
                "(", value, "); ");
}

// Sets sluice_reply. `state` is the arguments that follow the cells.
std::string VisitText(const SpeculativeLoop& loop, const std::string& state,
                      bool is_cxx) {
  std::string before;
  std::string after;
  for (size_t i = 0; i < loop.cells.size(); ++i) {
    const LoopCell& cell = loop.cells[i];
    const std::string place = StrCat("sluice_cells[", i, "]");
    StrAppend(&before, place, " = ", Packed(cell, is_cxx), "; ");
    if (cell.is_modified && !cell.is_address)
      after += Unpacked(cell, place, is_cxx);
  }
  return StrCat("if (&", loop.symbol, ") { long sluice_cells[",
                loop.cells.size() + 1, "]; ", before,
                "sluice_reply = ", loop.symbol, ".visit(&", loop.symbol,
                ", sluice_cells, ", state, "); ", after, "} ");
}

// One loop of the text.
struct VisitedLoop {
  Instances instances;
  // The name of its array of rests, by instance.
  std::string rests;
  // Present if it has a plain copy: the visited loops inside it.
  std::optional<std::vector<const VisitedLoop*>> inner;

  const TextRange& text() const { return instances.front()->text; }
  const SpeculativeLoop& first() const { return *instances.front()->loop; }
};

// `later` are those that start after it.
void PlanCopy(VisitedLoop& loop, std::span<const VisitedLoop> later,
              const Program& program, const ProgramCode& code) {
  const TextRange& text = loop.text();
  std::vector<const VisitedLoop*> inner;
  for (const VisitedLoop& other : later) {
    if (other.text().file != text.file || other.text().begin >= text.end) break;
    inner.push_back(&other);
  }
  // Loops number their instantiations each in their own way.
  const size_t most_inner =
      loop.first().owner->op_condition.empty() ? kMostInnerVisits : 0;
  if (inner.size() <= most_inner && text.end - text.begin <= kMostCopiedText &&
      std::ranges::all_of(
          loop.instances,
          [](const LoopVisit* visit) { return visit->loop->is_copyable; }) &&
      !code.IsEdited(text) && ExpandsAlike(program, text)) {
    loop.inner = std::move(inner);
  }
}

class VisitSplicer {
 public:
  VisitSplicer(const Program& program, ProgramCode& code)
      : program_(program), code_(code) {}

  void Splice(const VisitedLoop& visited) {
    const Instances& instances = visited.instances;
    const SpeculativeLoop& first = visited.first();
    const int unit = first.owner->unit;
    const bool is_cxx = program_.units[unit].is_cxx;
    const std::string is_first = code_.NewName(unit, "first");
    const std::string waits = code_.NewName(unit, "waits");
    const bool has_choice = !first.owner->op_condition.empty();
    const std::string which = has_choice ? code_.NewName(unit, "which") : "0";
    const std::string rest = StrCat(visited.rests, "[", which, "]");
    std::string choice;
    std::string calls;
    for (size_t i = 0; i < instances.size(); ++i) {
      const SpeculativeLoop& loop = *instances[i]->loop;
      code_.Declare(
          unit, StrCat(kHiddenSymbol, "__attribute__((__weak__)) sluice_loop ",
                       loop.symbol, ";\n"));
      StrAppend(&choice, loop.owner->op_condition, " ? ", i, " : ");
      StrAppend(&calls,
                has_choice ? StrCat("if (", which, " == ", i, ") ") : "",
                VisitText(loop, StrCat(is_first, ", ", rest), is_cxx));
    }
    for (const std::string& array : {waits, visited.rests}) {
      code_.Declare(unit, StrCat("static __thread long ", array, "[",
                                 instances.size() + 1, "];\n"));
    }
    const std::string wait = StrCat(waits, "[", which, "]");
    const std::string goes_on = StrCat(
        "(SLUICE_NEARLY_ALWAYS(--", wait,
        " >= 0) || __extension__({ long sluice_reply = SLUICE_NEVER; ", calls,
        is_first, " = 0; ", wait, " = sluice_reply / SLUICE_WAIT_UNIT; ", rest,
        " = sluice_rest_of(sluice_reply); "
        "!(sluice_reply & SLUICE_HAS_ENDED); }))");
    std::string opening = StrCat("{ int ", is_first, " = 1; ");
    if (has_choice)
      StrAppend(&opening, "const int ", which, " = ", choice, instances.size(),
                "; ");
    if (visited.inner) opening += WhileResting(visited, rest) + " else ";
    code_.InsertAround(visited.text(), opening + "{ ",
                       first.range ? " } } }" : " } }");
    if (first.range) return WriteOutRange(*first.range, goes_on, unit);
    code_.InsertAround(*first.condition, goes_on + " && (", ")");
  }

 private:
  // Counting down in memory, around a call that may change anything, slows a
  // light loop. This copy counts in a register, and settles up at its end.
  std::string WhileResting(const VisitedLoop& visited,
                           const std::string& rest) {
    const SpeculativeLoop& loop = visited.first();
    const std::string count = code_.NewName(loop.owner->unit, "count");
    std::string test = rest + " > 0";
    for (const VisitedLoop* inner : *visited.inner)
      StrAppend(&test, " && ", inner->rests, "[0] > 0");
    TextEdits edits;
    const auto insert = [&](unsigned at, const std::string& text) {
      edits[at] = {at, text};
    };
    if (loop.range) {
      insert(loop.range->close.end, StrCat(" if (++", count, ", 0) {} else "));
    } else {
      insert(loop.condition->begin, StrCat("(void)++", count, ", "));
    }
    return StrCat(
        "if (", test, ") { long ", count, " = 0; --", rest, ";",
        CopyOfText(program_, visited.text(), edits, visited.text().begin), rest,
        " -= ", count, "; }");
  }

  void WriteOutRange(const SpeculativeLoop::RangeText& text,
                     const std::string& goes_on, int unit) {
    const std::string& source = program_.files[text.head.file].text;
    const size_t open = source.find('(', text.head.begin);
    const std::string declaration =
        source.substr(open + 1, text.head.end - open - 2);
    const std::string head =
        source.substr(text.head.begin, text.head.end - text.head.begin);
    const std::string range = code_.NewName(unit, "range");
    code_.Replace(text.head,
                  StrCat("auto&& ", range, " = ",
                         std::string(std::ranges::count(head, '\n'), '\n')));
    code_.Replace(
        text.close,
        StrCat("; auto ", kRangeBegin, " = sluice_first(", range, "); auto ",
               kRangeEnd, " = sluice_last(", range, "); for (; ", goes_on,
               " && ", kRangeBegin, " != ", kRangeEnd, "; ++", kRangeBegin,
               ") { ", absl::StrReplaceAll(declaration, {{"\n", " "}}), " = *",
               kRangeBegin, "; "));
  }

  const Program& program_;
  ProgramCode& code_;
};

// Whether a range-based loop's declaration can be moved onto one line.
bool CanWriteOut(const SpeculativeLoop& loop, const TextRange& whole,
                 const Program& program) {
  if (!loop.range) return true;
  const auto& [file, begin, end] = loop.range->head;
  const std::string head = program.files[file].text.substr(begin, end - begin);
  return whole.begin == begin &&
         head.find_first_of("/#\\") == std::string::npos;
}

}  // namespace

void SpliceVisits(std::span<const LoopVisit> visits, const Program& program,
                  ProgramCode& code) {
  // Outer loops come first.
  std::map<std::pair<int, unsigned>, Instances> by_text;
  for (const LoopVisit& visit : visits) {
    Instances& instances = by_text[{visit.text.file, visit.text.begin}];
    if (instances.size() < kMostInstances &&
        CanWriteOut(*visit.loop, visit.text, program))
      instances.push_back(&visit);
  }
  std::vector<VisitedLoop> loops;
  for (auto& [place, instances] : by_text) {
    if (instances.empty()) continue;
    const int unit = instances.front()->loop->owner->unit;
    loops.push_back({std::move(instances), code.NewName(unit, "rests"), {}});
  }
  for (size_t i = 0; i < loops.size(); ++i)
    PlanCopy(loops[i], std::span(loops).subspan(i + 1), program, code);
  VisitSplicer splicer(program, code);
  for (const VisitedLoop& loop : loops) splicer.Splice(loop);
  for (int index = 0; const Unit& unit : program.units) {
    const std::string table = AddressTableOf(unit);
    if (!unit.addresses.empty())
      code.Declare(index, StrCat(kHiddenSymbol, "void *", table, "[];\n"));
    for (int entry = 0; const auto& [object, declaration] : unit.addresses) {
      if (declaration) {
        // C89 allows no statement here, and C++ no jump past an initialiser.
        const std::string start =
            unit.is_cxx ? " "
                        : StrCat(" int ", code.NewName(index, "offer"), " = ");
        code.InsertAround(
            *declaration, "",
            StrCat(start, "sluice_offer(&", table, "[", entry, "], (void *)",
                   AddressText(object, unit.is_cxx), ");"));
      }
      ++entry;
    }
    ++index;
  }
}

std::string AddressTableText(const Unit& unit) {
  std::string entries;
  for (const auto& [object, declaration] : unit.addresses)
    StrAppend(&entries,
              declaration ? "0" : "(void *)" + AddressText(object, unit.is_cxx),
              ", ");
  return entries.empty() ? ""
                         : StrCat("void *", AddressTableOf(unit), "[] = {",
                                  entries, "};\n");
}

}  // namespace sluice::analyzer
