#include "analyzer/splice/plain_copy.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;
using Kind = Stmt::Kind;

constexpr int64_t kMostCopiedBytes = 4096;

std::string CopyName(const std::string& name) { return "sluice_plain_" + name; }

}  // namespace

bool ExpandsAlike(const Program& program, const TextRange& range) {
  const SourceFile& file = program.files[range.file];
  const absl::string_view text =
      absl::string_view(file.text).substr(range.begin, range.end - range.begin);
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripLeadingAsciiWhitespace(line);
    if (absl::StartsWith(line, "#") && !absl::StartsWith(line, "#pragma omp") &&
        !absl::StartsWith(line, "#pragma GCC unroll") &&
        !absl::StartsWith(line, "#pragma GCC ivdep")) {
      return false;
    }
  }
  return std::ranges::none_of(program.files, [&](const SourceFile& other) {
    return other.unit == file.unit &&
           absl::StrContains(other.text, "__COUNTER__");
  });
}

std::string CopyOfText(const Program& program, const TextRange& range,
                       const TextEdits& edits, unsigned next_offset) {
  const std::string& source = program.files[range.file].text;
  return StrCat(LineMarker(source, range.begin),
                Edited(source, range.begin, range.end, edits),
                LineMarker(source, next_offset));
}

bool PlainCopier::CanCopy(const Stmt& body, const TextRange& text) const {
  const Stmt* sometimes = Find(Only(body), [&](const Stmt& stmt) {
    return (stmt.kind == Kind::kIf || stmt.kind == Kind::kOpaque) &&
           Any(Only(stmt), is_op_);
  });
  // A compiler may give the copy's arrays room of their own on the stack.
  int64_t bytes = 0;
  Visit(Only(body), [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kDeclare && stmt.size) bytes += stmt.variable->bytes;
  });
  return sometimes == nullptr && bytes <= kMostCopiedBytes &&
         ExpandsAlike(program_, text);
}

void PlainCopier::FindRenames(StmtSpan stmts, const Function& caller,
                              TextEdits& renames) {
  for (const Stmt& stmt : stmts) {
    if (stmt.kind == Kind::kBlock || stmt.kind == Kind::kLoop) {
      FindRenames(stmt.body, caller, renames);
    }
    const Function* callee =
        stmt.kind == Kind::kCall ? program_.FindFunction(stmt.name) : nullptr;
    if (callee == nullptr || callee == &caller || callee->unit != caller.unit ||
        !stmt.callee_text || !reaching_.contains(callee) || !callee->copyable ||
        !CanCopy(callee->body, callee->copyable->whole)) {
      continue;
    }
    const std::string name = CopyName(callee->name);
    renames[stmt.callee_text->begin] = {stmt.callee_text->end, name};
    callees_[&caller].insert(callee->name);
    if (!copies_.emplace(callee, "").second) continue;
    const Function::Text& text = *callee->copyable;
    TextEdits inner = {{text.name.begin, {text.name.end, name}}};
    FindRenames(Only(callee->body), *callee, inner);
    copies_[callee] =
        StrCat(callee->is_static ? "" : " static",
               CopyOfText(program_, text.whole, inner, text.whole.end));
  }
}

std::optional<std::string> PlainCopier::Copy(const Stmt& body,
                                             const Function& caller) {
  const std::optional<TextRange>& text = body.site->text;
  if (!text || !caller.copyable || !CanCopy(body, *text)) return std::nullopt;
  TextEdits renames;
  FindRenames(Only(body), caller, renames);
  if (renames.empty() && !Any(Only(body), is_op_)) return std::nullopt;
  return StrCat("{", CopyOfText(program_, *text, renames, text->begin), " }");
}

void PlainCopier::Finish() {
  for (const Function& function : program_.functions()) {
    if (!function.copyable) continue;
    const TextRange& whole = function.copyable->whole;
    if (copies_.contains(&function)) {
      code_.InsertAfter(whole, copies_[&function]);
    }
  }
  // One function may end where the next begins.
  for (const Function& function : program_.functions()) {
    for (const std::string& callee : callees_[&function]) {
      code_.InsertBefore(
          function.copyable->whole,
          StrCat("static __typeof__(", callee, ") ", CopyName(callee), "; "));
    }
  }
}

}  // namespace sluice::analyzer
