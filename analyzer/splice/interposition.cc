#include "analyzer/splice/interposition.h"

namespace sluice::analyzer {

Interposition::Interposition(const Program& program, ProgramCode& code)
    : code_(code) {
  const auto add = [&](const std::string& link_name) {
    const Function* callee = program.FindFunction(link_name);
    // A C++ function's link name ends with its symbol.
    if (callee != nullptr && callee->is_interposable && callee->is_transparent)
      symbols_.insert(link_name.substr(link_name.find('@') + 1));
  };
  for (const Function& function : program.functions()) {
    for (const StmtSpan part :
         {StmtSpan(function.prologue), Only(function.body)}) {
      Visit(part, [&](const Stmt& stmt) {
        if (stmt.kind == Stmt::Kind::kCall) add(stmt.name);
      });
    }
  }
}

const std::string& Interposition::Condition(int unit) {
  const auto [entry, is_new] = conditions_.try_emplace(unit);
  if (!is_new || symbols_.empty()) return entry->second;
  const std::string name = code_.NewName(unit, "intact");
  CodeWriter out;
  out.Line("int ", name, ";");
  out.Open("__attribute__((constructor(101))) static void ", name,
           "_test(void)");
  out.Line(
      R"(extern char __ehdr_start[] __attribute__((visibility("hidden")));)");
  out.Line(R"(extern char _etext[] __attribute__((visibility("hidden")));)");
  out.Line("char *volatile at;");
  int count = 0;
  for (const std::string& symbol : symbols_) {
    out.Line("extern char sl_own", count, "[] __asm__(", CString(symbol),
             ") __attribute__((weak));");
    out.Line("at = sl_own", count++, ";");
    out.Line("if (at && (at < __ehdr_start || at >= _etext)) return;");
  }
  out.Line(name, " = 1;");
  out.Close("\n");
  Entry flag;
  flag.prototype = "extern int " + name;
  flag.code = out.text();
  code_.AddEntry(unit, flag);
  return entry->second = name + " && ";
}

}  // namespace sluice::analyzer
