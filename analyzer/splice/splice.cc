#include "analyzer/splice/splice.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "analyzer/guard/size_test.h"
#include "analyzer/splice/chains.h"
#include "analyzer/splice/plain_copy.h"
#include "analyzer/splice/waits.h"

namespace sluice::analyzer {
namespace {

using absl::StrAppend;
using absl::StrCat;
using Form = Site::Form;
using Kind = Stmt::Kind;

constexpr const char* kSettle = "sluice_settle()";

std::vector<std::string> Arguments(const Entry& entry) {
  std::vector<std::string> arguments;
  for (const Variable* variable : entry.captures)
    arguments.push_back(SourceText(variable));
  return arguments;
}

// Whether it runs code that is not instrumented, and may need a wait.
bool IsForeign(const Stmt& stmt) {
  return stmt.kind == Kind::kOpaque &&
         (stmt.touches_memory || stmt.facility != Facility::kNone);
}

bool MayTouchMemory(StmtSpan stmts) {
  return AnyExpr(stmts, ReadsMemory) || Any(stmts, [](const Stmt& stmt) {
           return stmt.address || stmt.kind == Kind::kCall || IsForeign(stmt);
         });
}

// `stmts`, and then the evaluation of `values`.
Stmts Evaluating(StmtSpan stmts, const std::vector<ExprPtr>& values) {
  Stmts out(stmts.begin(), stmts.end());
  out.push_back(MakeStmt(Kind::kReturn));
  out.back().args = values;
  return out;
}

bool IsTemporary(const Stmt& stmt) {
  return stmt.kind == Kind::kDeclare && stmt.size &&
         stmt.variable->name.empty();
}

// What later statements may use of the declarations among `stmts`.
std::vector<ExprPtr> Declared(StmtSpan stmts) {
  std::vector<ExprPtr> values;
  for (const Stmt& stmt : stmts) {
    if (stmt.kind != Kind::kDeclare || IsTemporary(stmt) ||
        stmt.variable->role == Variable::Role::kVector) {
      continue;
    }
    values.push_back(stmt.size ? AddressOf(stmt.variable)
                               : Read(stmt.variable));
  }
  return values;
}

// A declaration's statements as the program's own thread runs them, where a
// vector of any length comes from the heap.
Stmts OnHost(const Stmt& block) {
  Stmts stmts = block.body;
  if (!block.site->has_vector) return stmts;
  std::erase_if(stmts, [](const Stmt& stmt) {
    return stmt.kind == Kind::kIf && !stmt.body.empty() &&
           stmt.body.front().name == kLongVector;
  });
  Stmt& allocation = stmts.emplace_back(MakeStmt(Kind::kOpaque));
  allocation.touches_memory = false;
  allocation.facility = Facility::kNew;
  return stmts;
}

StmtSpan AllButLast(const Stmts& stmts) {
  return StmtSpan(stmts).first(stmts.size() - 1);
}

// The source statements directly inside an `if`, a loop or a compound
// statement.
std::vector<const Stmt*> Children(const Stmt& block) {
  std::vector<const Stmt*> children;
  const Form form = block.site->form;
  if (form == Form::kCompound) {
    for (const Stmt& child : block.body) children.push_back(&child);
  } else if (form == Form::kIf || form == Form::kLoop) {
    const Stmt& last = block.body.back();
    children.push_back(&last.body.back());
    if (form == Form::kIf && !last.other.empty())
      children.push_back(&last.other.front());
  }
  return children;
}

bool DeclaresObject(StmtSpan stmts) {
  return std::ranges::any_of(stmts, [](const Stmt& stmt) {
    return stmt.kind == Kind::kDeclare && stmt.size && !IsTemporary(stmt);
  });
}

// Whether a loop's header does what no wait can be put in front of, so that
// each iteration must end with an empty window.
bool HeaderNeedsDrain(const Stmt& block) {
  const Stmt* loop = LoopOf(block);
  const Site& site = *block.site;
  return loop != nullptr &&
         (site.has_hidden_end || DeclaresObject(block.body) ||
          MayTouchMemory(AllButLast(loop->body)) ||
          (!site.condition &&
           MayTouchMemory(Evaluating(loop->head, {loop->value}))) ||
          (!site.step && MayTouchMemory(loop->other)));
}

class Splicer {
 public:
  Splicer(const std::map<int, OpCall>& calls, std::span<const LoopVisit> visits,
          const Recursion& recursion, Program& program, ProgramCode& code)
      : calls_(calls),
        visits_(visits),
        recursion_(recursion),
        program_(program),
        inliner_(program, /*is_for_waits=*/true),
        code_(code),
        chains_(program, code),
        copier_(
            program,
            [this](const Stmt& stmt) { return CallAt(stmt) != nullptr; },
            reaching_, code) {}

  void Run() {
    for (size_t known = 1; known != reaching_.size();) {
      known = reaching_.size();
      for (const Function& function : program_.functions()) {
        if (IsActive(Only(function.body))) reaching_.insert(&function);
      }
    }
    for (const Function* function : reaching_) {
      if (function->is_transparent && function->is_structured &&
          function->may_run_ahead && !recursion_.members.contains(function) &&
          !MayTouchMemory(WithoutObjects(*function)) &&
          CanPrecedeBody(*function) && CanOpen(function->body)) {
        instrumented_.insert(function);
      }
    }
    for (const Function& function : program_.functions()) {
      unit_ = function.unit;
      function_ = &function;
      const bool keeps_frame = KeepsOwnFrame(function);
      if (keeps_frame) OpenBody("SLUICE_KEEP_OWN_FRAME();");
      if (instrumented_.contains(&function)) {
        InstrumentFunction(function);
      } else {
        SpliceDraining(function.body);
      }
      if (keeps_frame) CloseBody();
    }
    copier_.Finish();
    SpliceVisits(visits_, program_, code_);
    chains_.Finish(recursion_.members);
  }

 private:
  // What a function does on entry, apart from copying its parameters.
  static Stmts WithoutObjects(const Function& function) {
    Stmts rest = function.prologue;
    std::erase_if(rest,
                  [](const Stmt& stmt) { return stmt.kind == Kind::kStore; });
    return rest;
  }

  // GCC builds a returned local in its caller's place only if it is declared in
  // the outermost block. Another would cost a copy, which the program can see.
  static bool KeepsOutermostBlock(const Function& function) {
    return function.constructs;
  }

  bool CanPrecedeBody(const Function& function) const {
    const std::optional<TextRange>& text = function.body.site->text;
    return text && (!KeepsOutermostBlock(function) ||
                    program_.files[text->file].text[text->begin] == '{');
  }

  // Puts `text` before the function's statements. CloseBody must follow them.
  void OpenBody(const std::string& text) {
    const auto [file, begin, end] = *function_->body.site->text;
    if (KeepsOutermostBlock(*function_)) {
      code_.InsertBefore({file, begin + 1, end - 1}, StrCat(" ", text, " "));
    } else {
      code_.InsertBefore({file, begin, end}, StrCat("{ ", text, " "));
    }
  }

  void CloseBody() {
    if (!KeepsOutermostBlock(*function_))
      code_.InsertAfter(*function_->body.site->text, " }");
  }

  // Whether it gains code that must not be inlined into a recursive function.
  bool KeepsOwnFrame(const Function& function) const {
    const Site& site = *function.body.site;
    return recursion_.callees.contains(
               program_.FindFunction(function.link_name)) &&
           CanPrecedeBody(function) && site.form == Form::kCompound &&
           (instrumented_.contains(&function) ||
            std::ranges::any_of(visits_,
                                [&](const LoopVisit& visit) {
                                  return visit.loop->owner == &function;
                                }) ||
            Any(Only(function.body),
                [&](const Stmt& stmt) { return CallAt(stmt) != nullptr; }));
  }

  const OpCall* CallAt(const Stmt& block) const {
    const Stmt* loop = LoopOf(block);
    return loop != nullptr && calls_.contains(loop->loop)
               ? &calls_.at(loop->loop)
               : nullptr;
  }

  // Whether the statements may submit an op.
  bool IsActive(StmtSpan stmts) const {
    return Any(stmts, [&](const Stmt& stmt) {
      return CallAt(stmt) != nullptr ||
             (stmt.kind == Kind::kCall &&
              reaching_.contains(program_.FindFunction(stmt.name)));
    });
  }

  bool CallsInstrumented(StmtSpan stmts) const {
    return Any(stmts, [&](const Stmt& stmt) {
      return stmt.kind == Kind::kCall &&
             instrumented_.contains(program_.FindFunction(stmt.name));
    });
  }

  // Whether there is a place for everything that its parts need.
  bool CanOpen(const Stmt& block) const {
    const std::vector<const Stmt*> children = Children(block);
    if (HeaderNeedsDrain(block) && !children.front()->site->text) return false;
    return !children.empty() &&
           std::ranges::all_of(children, [&](const Stmt* child) {
             return child->site->text || child->body.empty();
           });
  }

  // A C expression that returns once `stmts` may run. Empty if they always may.
  std::string Wait(StmtSpan stmts) {
    if (!MayTouchMemory(stmts)) return "";
    const auto region = BuildRegion(Evaluating(stmts, Declared(stmts)), {},
                                    true, inliner_, program_);
    if (!region.ok()) return kSettle;
    const auto entry = WriteWaitEntry(*region, code_.NewName(unit_, "wait"),
                                      code_.Globals(unit_));
    if (!entry || !CanSpell(entry->captures)) return kSettle;
    if (entry->name.empty()) return "";
    // Statements often touch the same things, in the same way.
    const auto [known, is_new] = waits_[unit_].try_emplace(
        Renumbered(absl::StrReplaceAll(entry->code, {{entry->name, ""}}),
                   false),
        entry->name);
    if (is_new) code_.AddEntry(unit_, *entry);
    return StrCat("(sluice_pending() ? ", known->second, "(",
                  absl::StrJoin(Arguments(*entry), ", "), ") : (void)0)");
  }

  void SpliceOp(const Stmt& block, const OpCall& call, bool drains) {
    std::vector<std::string> arguments = Arguments(call.entry);
    arguments.emplace_back(call.results.empty() ? "0" : "sluice_results");
    std::string text = "{ int sluice_ran = 0; ";
    if (!call.results.empty())
      StrAppend(&text, "long sluice_results[", call.results.size(),
                "] = {0}; ");
    const std::string& condition = function_->op_condition;
    StrAppend(&text, "if (", condition, condition.empty() ? "(" : " && (",
              call.size_test, ") && (sluice_ran = ", call.entry.name, "(",
              absl::StrJoin(arguments, ", "), ")) > 0) { ");
    size_t next = 0;
    for (const Variable* variable : call.results) {
      const std::string& name = variable->name;
      const std::string value =
          StrCat(IsFloat(variable->type)
                     ? StrCat("sluice_to_", TypeTag(variable->type))
                     : "",
                 "(sluice_results[", next++, "])");
      StrAppend(&text,
                variable->is_cxx
                    ? StrCat("sluice_set(", name, ", (", CType(variable->type),
                             ")", value, "); ")
                    : StrCat(name, " = (__typeof__(", name, "))", value, "; "));
    }
    StrAppend(&text, drains ? StrCat(kSettle, "; ") : "", "} else ");
    code_.InsertBefore(*block.site->text, text);
    // Where the op declines, the loops inside it may be ops. A local array that
    // is passed to one escapes, and the compiler then vectorises less.
    const Stmts& body = LoopOf(block)->body;
    const auto splice = [&] {
      for (const Stmt& inner : body) SpliceDraining(inner);
    };
    const bool has_array =
        Any(body, [](const Stmt& stmt) { return DeclaresObject(Only(stmt)); });
    if (has_array) {
      WithPlainCopy(block, splice);
    } else if (!drains && call.has_several_ops && CallsInstrumented(body) &&
               CanOpen(block) && !HeaderNeedsDrain(block)) {
      // The guard of such a loop, as over a network's layers, often fails.
      InstrumentHeader(block);
      InstrumentChildren(block);
    } else {
      splice();
    }
    code_.InsertAfter(*block.site->text,
                      " if (sluice_ran < 0) sluice_end_trial(); }");
  }

  void SpliceDraining(const Stmt& stmt) {
    if (const OpCall* call = CallAt(stmt)) return SpliceOp(stmt, *call, true);
    for (const Stmts* part : {&stmt.body, &stmt.other}) {
      for (const Stmt& inner : *part) SpliceDraining(inner);
    }
  }

  std::string Release(const Variable* object) {
    const std::string cleanup = object->role == Variable::Role::kVector
                                    ? VectorRelease()
                                    : "sluice_release";
    return StrCat(" sluice_local ", code_.NewName(unit_, "local"),
                  " __attribute__((__cleanup__(", cleanup,
                  "))) = {(unsigned long)", SourceText(object), ", sizeof ",
                  object->name, "};");
  }

  const std::string& VectorRelease() {
    std::string& name = vector_releases_[unit_];
    if (name.empty()) {
      name = code_.NewName(unit_, "release");
      code_.AddEntry(unit_, WriteVectorRelease(name));
    }
    return name;
  }

  // A declaration that drains when its scope ends, by unwinding too.
  std::string DrainAtEnd() {
    return StrCat(" const int ", code_.NewName(unit_, "scope"),
                  " __attribute__((__cleanup__(sluice_leave))) = 0;");
  }

  void InstrumentFunction(const Function& function) {
    std::string text =
        "int sluice_frame __attribute__((__cleanup__(sluice_leave))) = "
        "sluice_enter();";
    const auto [mark, hands_over] = chains_.Mark(function);
    text += mark;
    handover_ = hands_over ? &function.body.body.back() : nullptr;
    for (const Variable* object : function.parameter_objects)
      text += Release(object);
    // The compiler may move an access through a restrict pointer across a
    // drain, unless the pointer escapes.
    for (const Variable* parameter : function.parameters) {
      if (parameter->is_restrict) {
        StrAppend(&text, R"( __asm__ __volatile__("" : : "g"()",
                  parameter->name, "));");
      }
    }
    OpenBody(text);
    InstrumentChildren(function.body);
    CloseBody();
  }

  // The statement's last call, if it is to an instrumented function, is sure to
  // happen, and is the last thing in the statement that touches memory.
  const Stmt* AnnouncedCall(const Stmt& block) {
    const auto is_call = [](const Stmt& stmt) {
      return stmt.kind == Kind::kCall;
    };
    const auto last =
        std::find_if(block.body.rbegin(), block.body.rend(), is_call);
    if (!Children(block).empty() || last == block.body.rend()) return nullptr;
    const auto call = last.base() - 1;
    const Function* callee = program_.FindFunction(call->name);
    if (call->unsequenced || !instrumented_.contains(callee) ||
        !callee->may_be_announced ||
        MayTouchMemory(StmtSpan(call + 1, block.body.end()))) {
      return nullptr;
    }
    // What comes first must neither take the announcement nor throw it away,
    // and no temporary may end while the callee's ops run.
    const StmtSpan before(block.body.begin(), call);
    const bool has_temporary = Any(before, IsTemporary);
    const bool is_plain = !Any(inliner_.Expand(before), [](const Stmt& stmt) {
      return IsLoop(stmt) || stmt.kind == Kind::kExit || IsForeign(stmt);
    });
    return !has_temporary && is_plain && !IsActive(before) ? &*call : nullptr;
  }

  void InstrumentChildren(const Stmt& block) {
    bool is_drained = false;
    for (const Stmt* each : Children(block)) {
      const Stmt& child = *each;
      if (child.body.empty()) continue;
      // Only in a compound statement does one child run straight after another.
      is_drained =
          Instrument(child, is_drained) && block.site->form == Form::kCompound;
      if (child.site->form != Form::kDeclaration) continue;
      if (child.site->has_result && handover_ != nullptr) {
        result_ = std::ranges::find_if(child.body, [](const Stmt& stmt) {
                    return DeclaresObject(Only(stmt));
                  })->variable;
        code_.InsertAfter(*child.site->text,
                          " int sluice_returns "
                          "__attribute__((__cleanup__(sluice_leave))) = 0;");
        continue;
      }
      if (child.site->has_hidden_end) {
        code_.InsertAfter(*child.site->text, DrainAtEnd());
        continue;
      }
      for (const Stmt& stmt : child.body) {
        // A vector's elements have no name, and go with it.
        if (DeclaresObject(Only(stmt)) &&
            (!child.site->has_vector || !stmt.variable->lvalue.empty())) {
          code_.InsertAfter(*child.site->text, Release(stmt.variable));
        }
      }
    }
  }

  // Gives whether the window is sure to be empty afterwards.
  bool Instrument(const Stmt& block, bool is_drained) {
    if (const OpCall* call = CallAt(block)) {
      SpliceOp(block, *call, false);
      return false;
    }
    if (&block == handover_) {
      // A move reads and writes the object, but not its vectors' elements.
      code_.InsertBefore(
          *block.site->text,
          StrCat("sluice_frame = sluice_returns = "
                 "sluice_hand_over(sluice_operands, ",
                 SourceText(result_), ", sizeof ", result_->name, "); "));
      return false;
    }
    const bool is_active = IsActive(Only(block));
    const bool opens = is_active && CanOpen(block);
    const Stmt* call =
        is_active && !block.site->HasEnd() ? AnnouncedCall(block) : nullptr;
    const Form form = block.site->form;

    std::string wait;
    if (is_drained || (opens && form == Form::kCompound)) {
      wait = "";
    } else if ((block.site->has_hidden_end && !block.site->has_result) ||
               (opens && HeaderNeedsDrain(block))) {
      wait = kSettle;
    } else if (opens) {
      wait = Wait(Evaluating(AllButLast(block.body),
                             form == Form::kIf
                                 ? std::vector{block.body.back().value}
                                 : std::vector<ExprPtr>{}));
    } else if (call != nullptr) {
      wait = Wait(Evaluating(StmtSpan(block.body.data(), call), call->args));
    } else {
      wait = is_active ? kSettle : Wait(OnHost(block));
    }
    const std::string before =
        StrCat(wait, wait.empty() ? "" : "; ",
               call != nullptr ? "sluice_announce(); " : "");
    const bool wraps = !before.empty() && form != Form::kDeclaration;
    if (!before.empty())
      code_.InsertBefore(*block.site->text, (wraps ? "{ " : "") + before);
    if (opens && form == Form::kLoop) {
      InstrumentLoop(block);
    } else if (opens) {
      InstrumentChildren(block);
    } else {
      SpliceDraining(block);
    }
    if (wraps) code_.InsertAfter(*block.site->text, " }");
    return !opens && call == nullptr && (is_drained || wait == kSettle);
  }

  // `splice` adds to the loop's own body.
  void WithPlainCopy(const Stmt& block, const std::function<void()>& splice) {
    const Stmt& body = LoopOf(block)->body.back();
    const std::optional<std::string> plain =
        calls_.begin()->second.is_inexact ? std::nullopt
                                          : copier_.Copy(body, *function_);
    if (plain) {
      const std::string probe = code_.NewName(unit_, "probe");
      code_.InsertBefore(*block.site->text, StrCat("{ sluice_probe ", probe,
                                                   " = sluice_new_probe(); "));
      code_.InsertBefore(
          *body.site->text,
          StrCat("{ if (sluice_is_quiet(&", probe, ")) ", *plain, " else "));
    }
    splice();
    if (plain) {
      code_.InsertAfter(*body.site->text, " }");
      code_.InsertAfter(*block.site->text, " }");
    }
  }

  void InstrumentLoop(const Stmt& block) {
    const Stmt& body = LoopOf(block)->body.back();
    WithPlainCopy(block, [&] {
      if (HeaderNeedsDrain(block)) {
        code_.InsertBefore(*body.site->text, StrCat("{", DrainAtEnd(), " "));
        InstrumentChildren(block);
        code_.InsertAfter(*body.site->text, " }");
      } else {
        InstrumentHeader(block);
        InstrumentChildren(block);
      }
    });
  }

  void InstrumentHeader(const Stmt& block) {
    const Stmt& loop = *LoopOf(block);
    const auto precede = [&](const std::optional<TextRange>& text,
                             StmtSpan stmts) {
      const std::string wait = Wait(stmts);
      if (!wait.empty()) code_.InsertBefore(*text, wait + ", ");
    };
    precede(block.site->condition, Evaluating(loop.head, {loop.value}));
    precede(block.site->step, loop.other);
  }

  const std::map<int, OpCall>& calls_;
  const std::span<const LoopVisit> visits_;
  const Recursion& recursion_;
  Program& program_;
  Inliner inliner_;
  ProgramCode& code_;
  ChainSplicer chains_;
  // The functions that may submit ops, and those of them that are instrumented.
  std::set<const Function*> reaching_;
  std::set<const Function*> instrumented_;
  PlainCopier copier_;
  // By unit.
  std::map<int, std::string> vector_releases_;
  std::map<int, std::map<std::string, std::string>> waits_;
  const Function* function_ = nullptr;
  // Its return statement, if that may leave ops pending, and what that returns.
  const Stmt* handover_ = nullptr;
  const Variable* result_ = nullptr;
  int unit_ = 0;
};

}  // namespace

void Splice(const std::map<int, OpCall>& calls,
            std::span<const LoopVisit> visits, const Recursion& recursion,
            Program& program, ProgramCode& code) {
  Splicer(calls, visits, recursion, program, code).Run();
}

bool CanSpell(const VariableSet& variables) {
  return std::ranges::none_of(variables,
                              [](auto* v) { return v->name.empty(); });
}

}  // namespace sluice::analyzer
