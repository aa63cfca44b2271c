#include "analyzer/frontend/fixed_sizes.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "analyzer/frontend/tree_walk.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;
using llvm::isa;

// A longer loop fills vectors itself, and gains little from its count.
constexpr int64_t kLargestFixedSize = 16;

// The integer variable or member that an expression names, or null.
const clang::Decl* HolderNamedBy(const clang::Expr& expr) {
  const clang::ValueDecl* named = nullptr;
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(&expr))
    named = name->getDecl();
  if (const auto* member = dyn_cast<clang::MemberExpr>(&expr))
    named = member->getMemberDecl();
  return llvm::isa_and_nonnull<clang::VarDecl, clang::FieldDecl>(named) &&
                 named->getType()->isIntegralOrEnumerationType()
             ? named->getCanonicalDecl()
             : nullptr;
}

// Everything that the unit puts in each variable, parameter and member. A null
// expression stands for what cannot be seen.
using Inflows = std::map<const clang::Decl*, std::vector<const clang::Expr*>>;

class InflowFinder {
 public:
  explicit InflowFinder(const clang::SourceManager& sources)
      : sources_(sources) {}

  Inflows Run(std::span<const clang::FunctionDecl* const> definitions) {
    for (const clang::FunctionDecl* function : definitions) Reach(*function);
    while (!pending_.empty()) {
      const clang::Stmt* code = pending_.back();
      pending_.pop_back();
      VisitTree(code, [&](const clang::Stmt& stmt) { Note(stmt); });
    }
    return std::move(inflows_);
  }

 private:
  void Add(const clang::Decl& holder, const clang::Expr* value) {
    inflows_[holder.getCanonicalDecl()].push_back(value);
  }

  // The library's templates call the user's constructors, so they count too.
  void Reach(const clang::FunctionDecl& function) {
    const clang::FunctionDecl* definition = function.getDefinition();
    if (definition == nullptr || !reached_.insert(definition).second) return;
    std::ranges::copy(CodeOf(*definition), std::back_inserter(pending_));
    const auto* method = dyn_cast<clang::CXXMethodDecl>(definition);
    if (definition->isMain() || (method != nullptr && method->isVirtual()))
      Pass(*definition, {});
    if (const auto* made = dyn_cast<clang::CXXConstructorDecl>(definition)) {
      for (const clang::CXXCtorInitializer* part : made->inits()) {
        if (part->isAnyMemberInitializer())
          Add(*part->getAnyMember(), part->getInit());
      }
    }
  }

  void Pass(const clang::FunctionDecl& function,
            llvm::ArrayRef<const clang::Expr*> arguments) {
    const clang::FunctionDecl* definition = function.getDefinition();
    if (definition == nullptr) return;
    for (unsigned i = 0; i < definition->getNumParams(); ++i) {
      Add(*definition->getParamDecl(i),
          i < arguments.size() ? arguments[i] : nullptr);
    }
    Reach(*definition);
  }

  void Fill(const clang::RecordDecl& record,
            llvm::ArrayRef<clang::Expr*> values) {
    const auto* derived = dyn_cast<clang::CXXRecordDecl>(&record);
    size_t next = derived != nullptr ? derived->getNumBases() : 0;
    for (const clang::FieldDecl* field : record.fields()) {
      if (field->isUnnamedBitField()) continue;
      Add(*field, next < values.size() ? values[next] : nullptr);
      ++next;
    }
  }

  // For a type whose bytes are filled from elsewhere: from a file, or with
  // zeros.
  void Forget(clang::QualType type) {
    const clang::RecordDecl* record =
        type.isNull() ? nullptr
                      : type->getBaseElementTypeUnsafe()->getAsRecordDecl();
    if (record == nullptr || !forgotten_.insert(record).second) return;
    for (const clang::FieldDecl* field : record->fields()) {
      Add(*field, nullptr);
      Forget(field->getType());
    }
  }

  void Excuse(const clang::Expr* expr) {
    if (expr != nullptr) excused_.insert(expr->IgnoreParens());
  }

  void NoteCast(const clang::CastExpr& cast) {
    const clang::Expr& from = *cast.getSubExpr();
    const clang::CastKind kind = cast.getCastKind();
    if (kind == clang::CK_LValueToRValue || kind == clang::CK_ToVoid ||
        (kind == clang::CK_NoOp && cast.getType().isConstQualified()))
      Excuse(&from);
    if (kind != clang::CK_BitCast || excused_.contains(&cast) ||
        sources_.isInSystemHeader(cast.getBeginLoc()))
      return;
    const clang::FunctionDecl* callee = CalleeOf(*from.IgnoreParens());
    if (callee != nullptr && callee->getNameAsString().ends_with("malloc"))
      return;
    Forget(cast.getType()->getPointeeType());
    Forget(from.getType()->getPointeeType());
  }

  void NoteCall(const clang::CallExpr& call,
                const clang::FunctionDecl& callee) {
    Excuse(call.getCallee()->IgnoreParenImpCasts());
    llvm::ArrayRef<const clang::Expr*> arguments(call.getArgs(),
                                                 call.getNumArgs());
    if (isa<clang::CXXOperatorCallExpr>(call) &&
        isa<clang::CXXMethodDecl>(callee))
      arguments = arguments.drop_front();
    Pass(callee, arguments);
    if (callee.getNameAsString() == "free" && !arguments.empty())
      Excuse(arguments[0]);
  }

  void NoteName(const clang::Expr& expr, const clang::ValueDecl& named) {
    const bool is_excused = excused_.contains(&expr);
    if (const auto* function = dyn_cast<clang::FunctionDecl>(&named)) {
      if (!is_excused) Pass(*function, {});
      return;
    }
    const auto* global = dyn_cast<clang::VarDecl>(&named);
    if (global != nullptr && global->isFileVarDecl() &&
        reached_.insert(global->getCanonicalDecl()).second) {
      // A number that starts as zero by default is set before it is used.
      if (const clang::Expr* value = global->getAnyInitializer()) {
        Add(*global, value);
        pending_.push_back(value);
      }
      Forget(global->getType());
    }
    const clang::Decl* holder = HolderNamedBy(expr);
    if (holder != nullptr && !is_excused && !expr.getType().isConstQualified())
      Add(*holder, nullptr);
  }

  void Note(const clang::Stmt& stmt) {
    if (const clang::Expr* implied = DefaultIn(stmt))
      pending_.push_back(implied);
    if (const auto* cast = dyn_cast<clang::CastExpr>(&stmt)) {
      NoteCast(*cast);
    } else if (const clang::FunctionDecl* callee = CalleeOf(stmt)) {
      NoteCall(llvm::cast<clang::CallExpr>(stmt), *callee);
    } else if (const auto* name = dyn_cast<clang::DeclRefExpr>(&stmt)) {
      NoteName(*name, *name->getDecl());
    } else if (const auto* member = dyn_cast<clang::MemberExpr>(&stmt)) {
      NoteName(*member, *member->getMemberDecl());
    } else if (const auto* binary = dyn_cast<clang::BinaryOperator>(&stmt)) {
      const clang::Decl* holder =
          HolderNamedBy(*binary->getLHS()->IgnoreParens());
      if (binary->getOpcode() != clang::BO_Assign || holder == nullptr) return;
      Excuse(binary->getLHS());
      Add(*holder, binary->getRHS());
    } else {
      NoteStart(stmt);
    }
  }

  // What starts an object's life.
  void NoteStart(const clang::Stmt& stmt) {
    if (const auto* group = dyn_cast<clang::DeclStmt>(&stmt)) {
      for (const clang::Decl* each : group->decls()) {
        const auto* local = dyn_cast<clang::VarDecl>(each);
        if (local == nullptr) continue;
        if (local->hasInit()) Add(*local, local->getInit());
        if (local->isStaticLocal()) Forget(local->getType());
      }
    } else if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&stmt)) {
      Pass(*made->getConstructor(), {made->getArgs(), made->getNumArgs()});
      if (made->requiresZeroInitialization()) Forget(made->getType());
    } else if (const auto* heir =
                   dyn_cast<clang::CXXInheritedCtorInitExpr>(&stmt)) {
      Pass(*heir->getConstructor(), {});
    } else if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&stmt)) {
      for (const clang::Expr* captured : lambda->capture_inits())
        Excuse(captured);
    } else if (const auto* list = dyn_cast<clang::InitListExpr>(&stmt)) {
      const clang::RecordDecl* record = list->getType()->getAsRecordDecl();
      if (record != nullptr && !list->isTransparent())
        Fill(*record, list->inits());
    } else if (const auto* parts =
                   dyn_cast<clang::CXXParenListInitExpr>(&stmt)) {
      Forget(parts->getType());
    }
  }

  const clang::SourceManager& sources_;
  Inflows inflows_;
  std::vector<const clang::Stmt*> pending_;
  std::set<const clang::Decl*> reached_;
  std::set<const clang::RecordDecl*> forgotten_;
  // The mentions and conversions that change nothing unseen.
  std::set<const clang::Expr*> excused_;
};

// What is known of a value so far: nothing, that it is one number, or that it
// may be any.
struct Guess {
  void Meet(const Guess& other) {
    varies |= other.varies || (value && other.value && value != other.value);
    if (!value) value = other.value;
  }
  bool operator==(const Guess&) const = default;

  std::optional<int64_t> value;
  bool varies = false;
};

constexpr Guess kAnyValue = {.varies = true};

class Propagator {
 public:
  using Guesses = std::map<const clang::Decl*, Guess>;

  Propagator(const clang::ASTContext& context, Inflows inflows)
      : context_(context), inflows_(std::move(inflows)) {}

  Guesses Run() {
    for (bool changes = true; std::exchange(changes, false);) {
      for (const auto& [holder, values] : inflows_) {
        Guess& guess = guesses_[holder];
        const Guess before = guess;
        for (const clang::Expr* value : values) {
          if (!guess.varies) guess.Meet(Evaluate(value, 0));
        }
        changes |= guess != before;
      }
    }
    return std::move(guesses_);
  }

 private:
  Guess Evaluate(const clang::Expr* expr, int depth) {
    constexpr int kDeepest = 16;
    if (expr == nullptr || depth > kDeepest || expr->isValueDependent() ||
        !expr->getType()->isIntegralOrEnumerationType())
      return kAnyValue;
    expr = expr->IgnoreParens();
    if (const clang::Decl* holder = HolderNamedBy(*expr);
        inflows_.contains(holder))
      return guesses_[holder];
    if (const clang::Expr* implied = DefaultIn(*expr))
      return Evaluate(implied, depth + 1);
    const auto* cast = dyn_cast<clang::CastExpr>(expr);
    if (cast != nullptr && (cast->getCastKind() == clang::CK_LValueToRValue ||
                            cast->getCastKind() == clang::CK_IntegralCast ||
                            cast->getCastKind() == clang::CK_NoOp))
      return Evaluate(cast->getSubExpr(), depth + 1);
    const auto* list = dyn_cast<clang::InitListExpr>(expr);
    if (list != nullptr && list->getNumInits() == 1)
      return Evaluate(list->getInit(0), depth + 1);
    const auto* binary = dyn_cast<clang::BinaryOperator>(expr);
    if (binary != nullptr &&
        (binary->isAdditiveOp() || binary->getOpcode() == clang::BO_Mul ||
         binary->getOpcode() == clang::BO_Div)) {
      return Combine(binary->getOpcode(), Evaluate(binary->getLHS(), depth + 1),
                     Evaluate(binary->getRHS(), depth + 1));
    }
    clang::Expr::EvalResult result;
    if (isa<clang::CallExpr>(expr) || !expr->EvaluateAsInt(result, context_))
      return kAnyValue;
    return Sized(result.Val.getInt().tryExtValue().value_or(-1));
  }

  // Such a number is the same in any type of 32 bits or more.
  static Guess Sized(int64_t value) {
    return value >= 0 && value <= INT32_MAX ? Guess{value} : kAnyValue;
  }

  static Guess Combine(clang::BinaryOperatorKind op, const Guess& a,
                       const Guess& b) {
    if (a.varies || b.varies) return kAnyValue;
    if (!a.value || !b.value) return {};
    if (op == clang::BO_Add) return Sized(*a.value + *b.value);
    if (op == clang::BO_Sub) return Sized(*a.value - *b.value);
    if (op == clang::BO_Mul) return Sized(*a.value * *b.value);
    return *b.value == 0 ? kAnyValue : Sized(*a.value / *b.value);
  }

  const clang::ASTContext& context_;
  const Inflows inflows_;
  Guesses guesses_;
};

// Whether other units are unlikely to set the holder. Programs seldom call into
// the unit with `main`, or not without a header that declares what they call.
// They do set its variables.
bool IsOwn(const clang::Decl& holder, bool has_main, bool is_sole) {
  const auto* owner = dyn_cast<clang::NamedDecl>(&holder);
  if (isa<clang::ParmVarDecl, clang::FieldDecl>(holder))
    owner = dyn_cast<clang::NamedDecl>(holder.getDeclContext());
  const clang::SourceManager& sources =
      holder.getASTContext().getSourceManager();
  if (owner == nullptr || sources.isInSystemHeader(owner->getLocation()))
    return false;
  const auto in_main_file = [&](const clang::Decl* each) {
    return sources.isInMainFile(each->getLocation());
  };
  if (const auto* record = dyn_cast<clang::RecordDecl>(owner)) {
    return !record->isUnion() &&
           (in_main_file(record) || (has_main && is_sole));
  }
  return !owner->isExternallyVisible() ||
         (has_main &&
          (is_sole || (isa<clang::FunctionDecl>(owner) &&
                       llvm::all_of(owner->redecls(), in_main_file))));
}

}  // namespace

FixedSizes::FixedSizes(std::span<const clang::FunctionDecl* const> definitions,
                       bool is_sole) {
  if (definitions.empty()) return;
  const clang::ASTContext& context = definitions.front()->getASTContext();
  const bool has_main =
      std::ranges::any_of(definitions, &clang::FunctionDecl::isMain);
  Inflows inflows = InflowFinder(context.getSourceManager()).Run(definitions);
  for (auto& [holder, values] : inflows) {
    const auto* variable = dyn_cast<clang::VarDecl>(holder);
    const bool is_constant = variable != nullptr && variable->isFileVarDecl() &&
                             variable->getType().isConstQualified();
    if (!is_constant && !IsOwn(*holder, has_main, is_sole)) values = {nullptr};
  }
  for (const auto& [holder, guess] :
       Propagator(context, std::move(inflows)).Run()) {
    if (!guess.varies && guess.value > 0 && guess.value <= kLargestFixedSize)
      values_[holder] = static_cast<int8_t>(*guess.value);
  }
}

std::optional<int8_t> FixedSizes::Of(
    const clang::ValueDecl& declaration) const {
  const auto found = values_.find(declaration.getCanonicalDecl());
  if (found == values_.end() || declaration.getType().isVolatileQualified())
    return std::nullopt;
  return found->second;
}

}  // namespace sluice::analyzer
