// No stage after the front end may depend on Clang. So this holds everything
// that the front end learned about the files analysed together.
#ifndef SLUICE_ANALYZER_IR_PROGRAM_H_
#define SLUICE_ANALYZER_IR_PROGRAM_H_

#include <compare>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/ir/stmt.h"

namespace sluice::analyzer {

// The file name in an #include or __has_include, with its quotes.
struct Inclusion {
  TextRange text;
  // The user's file that it names.
  int target = -1;
};

// Text that takes the place of a range.
struct Replacement {
  TextRange range;
  std::string text;
};

// One of the user's files, as one unit sees it.
struct SourceFile {
  int unit = 0;
  // What __FILE__ is there.
  std::string name;
  std::string text;
  // Its absolute path, if an #include must name the file itself and not a copy.
  std::string original;
  std::vector<Inclusion> inclusions;
  // What its generated code relies on, to be made if the unit is rewritten.
  std::vector<Replacement> replacements;
};

struct SourceLoop {
  Location location;
  std::string function;
  int last_line = 0;
  // It stands in a template of which the unit makes no instantiation.
  bool is_unused = false;
};

struct Function {
  struct Text {
    TextRange whole;
    TextRange name;
  };
  // What it needs to be a link of a Chain.
  struct Operator {
    // A symbol that stands for the same function in every unit.
    std::string marker;
    // Where an attribute can go.
    TextRange head;
  };

  std::string name;
  // What calls name it by.
  std::string link_name;
  int unit = 0;
  Location location;
  bool is_static = false;
  // The loader may bind calls to another definition.
  bool is_interposable = false;
  // A C struct is passed and returned as its scalar fields. A C++ class or
  // reference is passed as an address.
  std::vector<const Variable*> parameters;
  std::vector<Type> result_types;
  // The first parameter points to a new object: a constructor's, or a result.
  bool constructs = false;
  // The parameters that live in memory, which `prologue` fills.
  std::vector<const Variable*> parameter_objects;
  Stmts prologue;
  Stmt body;
  // False if a call may run other code, or passes what the IR cannot express.
  bool is_transparent = true;
  // False if control moves in ways that the tree does not show, as by `goto`.
  bool is_structured = true;
  // False if its ops must not outlast their statements: some local object's
  // life cannot be tied to a declaration, or the compiler may replace calls to
  // it.
  bool may_run_ahead = true;
  // False if a call may run code that is not instrumented before the body, or
  // in its place: a constructor's initialisers, another unit's copy.
  bool may_be_announced = true;
  // A C++ condition that must hold for its ops to run, such as that this is the
  // right instantiation of a template. Empty if there is none.
  std::string op_condition;
  // Why its text can hold no op. Empty if it can.
  std::string refusal;
  // False if `op_condition` also holds for another instantiation.
  bool is_told_apart = true;
  // Present if a copy of the definition, under another name, would do the same.
  std::optional<Text> copyable;
  std::optional<Operator> as_operator;
};

// The calls to one math function on one line.
struct CallSite {
  // A canonical path.
  std::string file;
  int line = 0;
  std::string function;
  auto operator<=>(const CallSite&) const = default;
};

// Calls that the host compiler may compute otherwise than libm, or may not.
struct Doubt {
  CallSite site;
  int calls = 0;
  // What the compiler might do. Each kind may stand for the earlier ones too.
  enum class Kind : uint8_t {
    kPairing,      // Call sincos.
    kReplacement,  // Use another formula for pow.
    kComputation,  // Find the result itself.
  };
  Kind kind = Kind::kPairing;
};

// The names that a range-based loop's iterators get when it is written out.
inline constexpr char kRangeBegin[] = "sluice_begin";
inline constexpr char kRangeEnd[] = "sluice_end";

// A loop whose iterations may run ahead as tasks, if it is no op.
struct SpeculativeLoop {
  // A local from outside the loop, of which tasks get the value or the address.
  struct Cell {
    std::string name;
    bool is_address = false;
    // Of the variable, or 0 if that is not known.
    int64_t bytes = 0;
    bool is_pointer = false;
    bool is_real = false;
    bool is_modified = false;
    // The loop's header modifies it.
    bool is_stepped = false;
  };
  // Of a range-based loop: from `for` to the colon, and the closing
  // parenthesis.
  struct RangeText {
    TextRange head;
    TextRange close;
  };

  Location location;
  const Function* owner = nullptr;
  std::string symbol;
  // For reports.
  std::string file;
  std::string function;
  // It has one of these two.
  std::optional<TextRange> condition;
  std::optional<RangeText> range;
  std::vector<Cell> cells;
  // Whether a second copy of its text, beside the first, would do the same.
  bool is_copyable = false;
  // Why its unit has no task for it. Empty if it has.
  std::string obstacle;
  // How deeply loops may be nested in an iteration, callees included.
  int height = 0;
};

// Something of a unit's own whose address its tasks need.
struct OfferedAddress {
  std::string object;
  // Of a function's static variable, which only text after this can name.
  std::optional<TextRange> declaration;
};

struct Unit {
  int main_file = -1;
  // Tells its generated names from those of the program's other objects.
  std::string tag;
  // Signed overflow is defined, as under -fwrapv.
  bool signed_wraps = false;
  bool is_cxx = false;
  // Goes after the rewritten file.
  std::string epilogue;
  std::vector<Doubt> doubts;
  // The functions that Clang rejects, as "FILE:LINE: 'NAME'".
  std::set<std::string> hidden_functions;
  // For tasks. Empty if they can use nothing of it.
  std::string bitcode;
  std::vector<SpeculativeLoop> speculative_loops;
  std::vector<OfferedAddress> addresses;
};

// The symbol of the array that holds the unit's offered addresses.
inline std::string AddressTableOf(const Unit& unit) {
  return "sluice_" + unit.tag + "_addresses";
}

class Program {
 public:
  std::vector<Unit> units;
  std::vector<SourceFile> files;
  std::vector<SourceLoop> loops;
  bool reads_errno = false;
  // By link name, the functions whose address is taken, as global objects.
  std::map<std::string, const Variable*> pointed_to;

  Variable* AddVariable(Variable variable);
  const Variable* AddTemporary(Type type, std::string name = "");
  const Variable* AddArray(Type type, int length, std::string name,
                           Variable::Role role = Variable::Role::kPlain);

  // The same name with external linkage gives the same object in every unit.
  const Variable* Global(Variable object, bool is_static);

  // Notes that the last unit takes the function's address.
  void AddPointedTo(const std::string& name, bool is_static);

  void AddFunction(Function function);
  const std::deque<Function>& functions() const { return functions_; }
  // Adds one that is only ever inlined, such as the standard library's.
  void AddHelper(Function function);

  // The function that a kCall's name refers to, or null.
  const Function* FindFunction(const std::string& link_name) const;
  static std::string LinkName(const std::string& name, int unit,
                              bool is_static);
  // Whether a link name means the same function in every unit.
  static bool IsSymbol(const std::string& link_name);
  // The name in a link name, as the user wrote it.
  static std::string SourceName(const std::string& link_name);

 private:
  std::deque<Variable> variables_;
  std::deque<Function> functions_;
  std::deque<Function> helpers_;
  std::map<std::string, const Variable*> globals_;
  std::map<std::string, const Function*> by_link_name_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_IR_PROGRAM_H_
