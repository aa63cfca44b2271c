// Statements, declarations and the function around them.
#include <memory>
#include <utility>

#include "analyzer/frontend/cxx_names.h"
#include "analyzer/frontend/cxx_unit.h"
#include "analyzer/frontend/lowering.h"
#include "analyzer/ir/library.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using llvm::dyn_cast;

constexpr const char* kDirective = "an OpenMP directive that stays in force";

// The statement that holds the last token of `stmt`.
const clang::Stmt& LastPart(const clang::Stmt& stmt) {
  const clang::Stmt* part = &stmt;
  while (llvm::isa<clang::IfStmt, clang::ForStmt, clang::WhileStmt,
                   clang::SwitchStmt, clang::SwitchCase, clang::LabelStmt,
                   clang::AttributedStmt, clang::CXXForRangeStmt,
                   clang::CXXTryStmt, clang::CXXCatchStmt>(part)) {
    const clang::Stmt* last = nullptr;
    for (const clang::Stmt* child : part->children()) last = child;
    part = last;
  }
  return *part;
}

// The first and the last, where a macro's statements stand on its use.
std::pair<int, int> LinesOf(const clang::Stmt& stmt,
                            const clang::ASTContext& context) {
  const clang::SourceManager& manager = context.getSourceManager();
  const clang::CharSourceRange range =
      manager.getExpansionRange(stmt.getSourceRange());
  return {manager.getExpansionLineNumber(range.getBegin()),
          manager.getExpansionLineNumber(range.getEnd())};
}

bool CopiesTrivially(const clang::Expr& value) {
  const auto* copy = dyn_cast<clang::CXXConstructExpr>(&Unwrapped(value));
  return copy != nullptr && copy->getConstructor()->isTrivial();
}

// Attributes that change nothing about what a call does.
bool IsInert(const clang::Attr* attribute) {
  return llvm::isa<
      clang::AlwaysInlineAttr, clang::NoInlineAttr, clang::HotAttr,
      clang::ColdAttr, clang::UnusedAttr, clang::UsedAttr, clang::ConstAttr,
      clang::PureAttr, clang::NonNullAttr, clang::NoThrowAttr,
      clang::VisibilityAttr, clang::FlattenAttr, clang::WarnUnusedResultAttr,
      clang::DeprecatedAttr, clang::AlignedAttr, clang::StrictFPAttr,
      clang::OverrideAttr, clang::FinalAttr, clang::AbiTagAttr,
      clang::ArtificialAttr, clang::NoDebugAttr, clang::ReturnsNonNullAttr,
      clang::LifetimeBoundAttr, clang::ExcludeFromExplicitInstantiationAttr>(
      attribute);
}

// GCC heeds an attribute that follows the definition, which Clang drops.
bool MayBeWeak(const clang::FunctionDecl& function, const HostFacts& host) {
  const auto is_late = [&](const clang::FunctionDecl* each) {
    return each->getPreviousDecl() == &function && !each->isLocalExternDecl() &&
           each->getFriendObjectKind() == clang::Decl::FOK_None;
  };
  return function.isWeak() ||
         (function.isExternallyVisible() && !function.isInlined() &&
          !function.isTemplateInstantiation() &&
          (host.has_weak_directive ||
           llvm::any_of(function.redecls(), is_late)));
}

// Whether nothing in the definition is tied to its name or to being the only
// one.
bool CanCopy(const clang::FunctionDecl& function) {
  bool can =
      function.getLocation().isFileID() && function.getBeginLoc().isFileID() &&
      !function.hasAttrs() &&
      function.hasWrittenPrototype() ==
          function.getFirstDecl()->hasWrittenPrototype() &&
      function.getStorageClass() ==
          (function.isExternallyVisible() ? clang::SC_None : clang::SC_Static);
  // A type that the signature defines would be defined twice.
  const clang::TagDecl* tag =
      function.getReturnType()->getPointeeOrArrayElementType()->getAsTagDecl();
  can &= tag == nullptr ||
         !function.getASTContext().getSourceManager().isPointWithin(
             tag->getLocation(), function.getBeginLoc(), function.getEndLoc());
  VisitTree(function.getBody(), [&](const clang::Stmt& stmt) {
    can &=
        !llvm::isa<clang::PredefinedExpr, clang::SourceLocExpr, clang::AsmStmt>(
            stmt);
    if (const auto* group = dyn_cast<clang::DeclStmt>(&stmt)) {
      for (const clang::Decl* local : group->decls()) {
        const auto* variable = dyn_cast<clang::VarDecl>(local);
        can &= variable == nullptr || !variable->isStaticLocal() ||
               variable->getType().isConstant(function.getASTContext());
      }
    }
  });
  return can;
}

}  // namespace

bool IsSourceLoop(const clang::Stmt& stmt) {
  return llvm::isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt,
                   clang::CXXForRangeStmt>(stmt);
}

Function Lowering::Lower(const clang::FunctionDecl& declaration) {
  declaration_ = &declaration;
  function_.name = cxx_ != nullptr ? DisplayName(declaration)
                                   : declaration.getNameAsString();
  function_.unit = unit_;
  function_.location = sources_.Locate(declaration.getLocation());
  function_.is_static = !declaration.isExternallyVisible();
  function_.is_interposable = host_.allows_interposition &&
                              context_.GetGVALinkageForFunction(&declaration) ==
                                  clang::GVA_StrongExternal;
  function_.link_name =
      Program::LinkName(function_.name, unit_, function_.is_static);
  function_.is_transparent =
      !declaration.isVariadic() && !MayBeWeak(declaration, host_) &&
      std::all_of(declaration.attr_begin(), declaration.attr_end(), IsInert);
  function_.may_run_ahead =
      (function_.is_static || !declaration.isInlined() || cxx_ != nullptr) &&
      !declaration.hasAttr<clang::PureAttr>() &&
      !declaration.hasAttr<clang::ConstAttr>();
  for (const clang::Decl* local : declaration.decls()) {
    if (const auto* named = dyn_cast<clang::NamedDecl>(local)) {
      declared_[named->getNameAsString()].insert(named);
    }
  }
  for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
    declared_[parameter->getNameAsString()].insert(parameter);
  }
  VisitTree(declaration.getBody(), [&](const clang::Stmt& stmt) {
    if (IsSourceLoop(stmt)) {
      loop_indexes_[&stmt] = static_cast<int>(program_.loops.size());
      program_.loops.push_back(
          {Locate(stmt), function_.name, LinesOf(stmt, context_).second});
    }
    const auto* call = dyn_cast<clang::CallExpr>(&stmt);
    if (call != nullptr && call->getDirectCallee() != nullptr) {
      llvm::StringRef name = NameOf(call->getDirectCallee());
      name.consume_front("__builtin_");
      function_.is_structured &= EffectOf(name) != Effect::kReturnsTwice;
      function_.may_run_ahead &= EffectOf(name) != Effect::kStackAllocation;
    }
    function_.is_structured &=
        !llvm::isa<clang::LabelStmt, clang::CXXTryStmt>(stmt);
  });
  const auto kept = host_.source.directives.find(
      sources_.PathOf(declaration.getBody()->getBeginLoc()));
  if (kept != host_.source.directives.end()) {
    const auto [first, last] = LinesOf(*declaration.getBody(), context_);
    directives_.insert(kept->second.lower_bound(first),
                       kept->second.upper_bound(last));
    function_.is_structured &= directives_.empty();
  }
  function_.prologue = Collect([&] {
    FullExpression([&] { LowerSignature(declaration); });
    if (const auto* made = dyn_cast<clang::CXXConstructorDecl>(&declaration)) {
      LowerInitialisers(*made);
    }
  });
  function_.body = LowerStatement(*declaration.getBody());
  const auto whole = sources_.Text(declaration.getSourceRange(), false);
  const auto name = sources_.Text(declaration.getLocation(), false);
  if (whole && name && function_.is_transparent && function_.is_structured &&
      cxx_ == nullptr && CanCopy(declaration)) {
    function_.copyable = {*whole, *name};
  }
  return std::move(function_);
}

void Lowering::LowerSignature(const clang::FunctionDecl& declaration) {
  clang::QualType result = declaration.getReturnType();
  if (cxx_ != nullptr) LowerCxxSignature(declaration);
  if (result->isReferenceType()) result = context_.VoidPtrTy;
  for (const Leaf& leaf : LeavesOf(result)) {
    function_.result_types.push_back(leaf.type);
  }
  function_.is_transparent &=
      result->isVoidType() || result_ || !function_.result_types.empty();
  for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
    const clang::QualType type = parameter->getType();
    if (type->isReferenceType() || IsClass(type)) {
      function_.parameters.push_back(DeclareReference(*parameter));
      // Its caller does not wait for the end of a class passed by value.
      function_.may_be_announced &= !IsClass(type);
      continue;
    }
    CaptureBounds(parameter->getOriginalType());
    const Place place = DeclareLocal(*parameter);
    if (parameter->isKNRPromoted() && place.registers.size() == 1) {
      // An old-style definition receives a double or an int, and narrows it.
      const Variable* own = place.registers[0];
      const Variable* wide =
          program_.AddTemporary(IsFloat(own->type) ? Type::kF64 : Type::kI32);
      function_.parameters.push_back(wide);
      Emit(Assign(own, Convert(Read(wide), type)));
      continue;
    }
    for (const Variable* leaf : place.registers) {
      function_.parameters.push_back(leaf);
    }
    if (!place.address) continue;
    function_.parameter_objects.push_back(place.address->variable);
    Emit(Declare(place.address->variable, SizeExpr(type)));
    const Values incoming = Temporaries(type);
    function_.is_transparent &= !incoming.empty();
    for (const ExprPtr& leaf : incoming) {
      function_.parameters.push_back(leaf->variable);
    }
    WritePlace(place, type, incoming, function_.location);
  }
}

std::optional<TextRange> Lowering::TextOf(const clang::Stmt& source) const {
  const clang::Stmt& last = LastPart(source);
  const bool is_closed =
      llvm::isa<clang::CompoundStmt, clang::NullStmt, clang::DeclStmt>(last);
  // An empty block takes the place of the arm that `if constexpr` discards.
  const auto* block = dyn_cast<clang::CompoundStmt>(&last);
  if (block != nullptr && block->body_empty() &&
      *context_.getSourceManager().getCharacterData(block->getLBracLoc()) !=
          '{') {
    if (auto text = sources_.Text(source.getSourceRange(), true)) return text;
  }
  return sources_.Text(source.getSourceRange(), !is_closed);
}

Stmt Lowering::LowerStatement(const clang::Stmt& source) {
  if (const auto* attributed = dyn_cast<clang::AttributedStmt>(&source)) {
    if (IsSourceLoop(*attributed->getSubStmt()) ||
        llvm::isa<clang::CompoundStmt, clang::NullStmt>(
            attributed->getSubStmt())) {
      return LowerStatement(*attributed->getSubStmt());
    }
  }
  auto site = std::make_shared<Site>();
  if (function_.location.file >= 0) site->text = TextOf(source);
  Stmt block = MakeStmt(Kind::kBlock, Locate(source));
  ++depth_;
  block.body = Collect([&] {
    if (FollowsDirective(source)) return Emit(OpaqueStmt(source, kDirective));
    const bool holds_directive = HoldsDirective(source);
    LowerInto(source, *site);
    if (holds_directive && site->form == Site::Form::kLoop)
      out_->back().other.push_back(Opaque(kDirective, Locate(source)));
  });
  --depth_;
  if (cxx_ != nullptr && site->text) site->chain = cxx_->ChainOf(source);
  block.site = std::move(site);
  const auto* expr = dyn_cast<clang::Expr>(&source);
  return expr != nullptr && block.site->text && IsAlgorithm(Unwrapped(*expr))
             ? AsLoop(std::move(block))
             : block;
}

bool Lowering::HoldsDirective(const clang::Stmt& source) const {
  return !directives_.empty() &&
         *directives_.begin() <= LinesOf(source, context_).second;
}

// One that a macro gives may govern any statement on its line.
bool Lowering::FollowsDirective(const clang::Stmt& source) {
  if (directives_.empty()) return false;
  const auto [first, last] = LinesOf(source, context_);
  if (*directives_.begin() > first) return false;
  directives_.erase(directives_.begin(), directives_.lower_bound(last));
  return true;
}

Stmt Lowering::AsLoop(Stmt block) {
  Stmt outer = MakeStmt(Kind::kBlock, block.location);
  outer.site = std::make_shared<Site>(
      Site{.form = Site::Form::kLoop, .text = block.site->text});
  Stmt& loop = outer.body.emplace_back(MakeStmt(Kind::kLoop, block.location));
  loop.loop = static_cast<int>(program_.loops.size());
  program_.loops.push_back({block.location, function_.name});
  loop.tests_first = false;
  loop.value = Integer(Type::kI32, 0);
  loop.body.push_back(std::move(block));
  return outer;
}

Stmt Lowering::LowerChild(const clang::Stmt& source) {
  Stmt child = LowerStatement(source);
  // Text beside a declaration that has no braces would leave the branch.
  if (child.site->form == Site::Form::kDeclaration) {
    child.site = std::make_shared<Site>();
  }
  return child;
}

void Lowering::LowerClause(const clang::Stmt* source, Site& site) {
  if (source == nullptr) return;
  Site clause;
  LowerInto(*source, clause);
  site.has_hidden_end |= clause.HasEnd();
}

void Lowering::LowerIf(const clang::IfStmt& source, Site& site) {
  if (source.isConsteval()) {
    // The library computes the same either way, but the user's code may not.
    if (function_.location.file >= 0)
      return Emit(OpaqueStmt(source, "an if consteval"));
    const clang::Stmt* arm =
        source.isNegatedConsteval() ? source.getThen() : source.getElse();
    if (arm != nullptr) Emit(LowerChild(*arm));
    return;
  }
  const bool declares = source.hasInitStorage() || source.hasVarStorage();
  LowerClause(source.getInit(), site);
  LowerClause(source.getConditionVariableDeclStmt(), site);
  if (const auto taken = source.getNondiscardedCase(context_)) {
    if (!declares) site.form = Site::Form::kCompound;
    if (*taken != nullptr) Emit(LowerChild(**taken));
    return;
  }
  if (!declares) site.form = Site::Form::kIf;
  Stmt stmt = MakeStmt(Kind::kIf, Locate(source));
  FullExpression([&] { stmt.value = LowerScalar(*source.getCond()); });
  stmt.body.push_back(LowerChild(*source.getThen()));
  if (source.getElse() != nullptr) {
    stmt.other.push_back(LowerChild(*source.getElse()));
  }
  Emit(std::move(stmt));
}

void Lowering::LowerReturn(const clang::ReturnStmt& source) {
  Stmt stmt = MakeStmt(Kind::kReturn, Locate(source));
  const clang::Expr* value = source.getRetValue();
  const clang::QualType type = declaration_->getReturnType();
  FullExpression([&] {
    if (value == nullptr) return;
    if (type->isReferenceType()) {
      stmt.args = {LowerAddress(*value)};
    } else if (!result_) {
      stmt.args = LowerValues(*value);
    } else if (source.getNRVOCandidate() != nullptr &&
               !CopiesTrivially(*value)) {
      Emit(OpaqueStmt(*value, "a result that the compiler may not copy"));
    } else {
      Construct(result_, *value);
    }
  });
  Emit(std::move(stmt));
}

void Lowering::LowerTry(const clang::CXXTryStmt& source) {
  Stmt opaque = Opaque("a try block", Locate(source));
  opaque.body.push_back(LowerStatement(*source.getTryBlock()));
  for (unsigned i = 0; i < source.getNumHandlers(); ++i) {
    opaque.body.push_back(
        LowerStatement(*source.getHandler(i)->getHandlerBlock()));
  }
  Emit(std::move(opaque));
}

void Lowering::LowerInto(const clang::Stmt& source, Site& site) {
  if (depth_ >= kMaxNesting) {
    Emit(OpaqueStmt(source, "a statement that is nested too deeply"));
  } else if (const auto* expr = dyn_cast<clang::Expr>(&source)) {
    LowerDiscarded(*expr);
  } else if (const auto* compound = dyn_cast<clang::CompoundStmt>(&source)) {
    site.form = Site::Form::kCompound;
    for (const clang::Stmt* child : compound->body()) {
      Emit(LowerStatement(*child));
    }
  } else if (const auto* group = dyn_cast<clang::DeclStmt>(&source)) {
    site.form = Site::Form::kDeclaration;
    for (const clang::Decl* declaration : group->decls()) {
      FullExpression([&] { LowerDeclaration(*declaration, site); });
    }
  } else if (const auto* branch = dyn_cast<clang::IfStmt>(&source)) {
    LowerIf(*branch, site);
  } else if (const auto* counted = dyn_cast<clang::ForStmt>(&source)) {
    LowerClause(counted->getInit(), site);
    LowerLoop(source, counted->getCond(), counted->getInc(),
              *counted->getBody(), site);
  } else if (const auto* range = dyn_cast<clang::CXXForRangeStmt>(&source)) {
    for (const clang::Stmt* clause : std::initializer_list<const clang::Stmt*>{
             range->getInit(), range->getRangeStmt(), range->getBeginStmt(),
             range->getEndStmt()}) {
      LowerClause(clause, site);
    }
    LowerLoop(source, range->getCond(), range->getInc(), *range->getBody(),
              site);
  } else if (const auto* loop = dyn_cast<clang::WhileStmt>(&source)) {
    LowerLoop(source, loop->getCond(), nullptr, *loop->getBody(), site);
  } else if (const auto* repeat = dyn_cast<clang::DoStmt>(&source)) {
    LowerLoop(source, repeat->getCond(), nullptr, *repeat->getBody(), site);
    out_->back().tests_first = false;
  } else if (const auto* exit = dyn_cast<clang::ReturnStmt>(&source)) {
    LowerReturn(*exit);
  } else if (const auto* attempt = dyn_cast<clang::CXXTryStmt>(&source)) {
    LowerTry(*attempt);
  } else if (llvm::isa<clang::ContinueStmt>(source)) {
    Emit(MakeStmt(Kind::kContinue, Locate(source)));
  } else if (llvm::isa<clang::BreakStmt>(source)) {
    Emit(in_switch_ ? Opaque("a switch", Locate(source))
                    : MakeStmt(Kind::kBreak, Locate(source)));
    if (in_switch_) out_->back().role = Stmt::Role::kSwitchBreak;
  } else if (const auto* choice = dyn_cast<clang::SwitchStmt>(&source)) {
    LowerSwitch(*choice, site);
  } else if (llvm::isa<clang::SwitchCase, clang::LabelStmt>(source)) {
    const clang::Stmt* labelled = nullptr;
    for (const clang::Stmt* child : source.children()) labelled = child;
    Stmt label = Opaque("a label", Locate(source));
    const auto* one = dyn_cast<clang::CaseStmt>(&source);
    if (one != nullptr && !one->caseStmtIsGNURange()) {
      label.value = ConstantValue(*one->getLHS());
    }
    if (label.value || llvm::isa<clang::DefaultStmt>(source)) {
      label.role = Stmt::Role::kCase;
    }
    label.body.push_back(LowerStatement(*labelled));
    Emit(std::move(label));
  } else if (!llvm::isa<clang::NullStmt>(source)) {
    Emit(OpaqueStmt(source, llvm::isa<clang::GotoStmt>(source)
                                ? "a goto"
                                : "a statement that is not understood"));
  }
}

void Lowering::LowerLoop(const clang::Stmt& source,
                         const clang::Expr* condition, const clang::Expr* step,
                         const clang::Stmt& body, Site& site) {
  site.form = Site::Form::kLoop;
  Stmt loop = MakeStmt(Kind::kLoop, Locate(source));
  loop.loop = loop_indexes_.at(&source);
  loop.value = Integer(Type::kI32, 1);
  const auto* range = dyn_cast<clang::CXXForRangeStmt>(&source);
  const clang::Stmt* variable = nullptr;
  if (const auto* counted = dyn_cast<clang::ForStmt>(&source)) {
    variable = counted->getConditionVariableDeclStmt();
  } else if (const auto* plain = dyn_cast<clang::WhileStmt>(&source)) {
    variable = plain->getConditionVariableDeclStmt();
  }
  site.has_hidden_end |= variable != nullptr;
  if (condition != nullptr) {
    if (range == nullptr)
      site.condition = sources_.Text(condition->getSourceRange(), false);
    loop.head = Collect([&] {
      LowerClause(variable, site);
      FullExpression([&] { loop.value = LowerScalar(*condition); });
    });
  }
  const bool was_in_switch = std::exchange(in_switch_, false);
  loop.body = Collect([&] {
    if (range != nullptr) LowerClause(range->getLoopVarStmt(), site);
    Emit(LowerChild(body));
  });
  in_switch_ = was_in_switch;
  if (step != nullptr) {
    if (range == nullptr)
      site.step = sources_.Text(step->getSourceRange(), false);
    loop.other = Collect([&] { LowerDiscarded(*step); });
  }
  Emit(std::move(loop));
}

void Lowering::LowerSwitch(const clang::SwitchStmt& source, Site& site) {
  LowerClause(source.getInit(), site);
  LowerClause(source.getConditionVariableDeclStmt(), site);
  Stmt opaque = Opaque("a switch", Locate(source));
  opaque.role = Stmt::Role::kSwitch;
  FullExpression([&] { opaque.value = LowerScalar(*source.getCond()); });
  const bool was_in_switch = std::exchange(in_switch_, true);
  opaque.body.push_back(LowerStatement(*source.getBody()));
  in_switch_ = was_in_switch;
  Emit(std::move(opaque));
}

void Lowering::LowerDeclaration(const clang::Decl& declaration, Site& site) {
  if (const auto* alias = dyn_cast<clang::TypedefNameDecl>(&declaration)) {
    CaptureBounds(alias->getUnderlyingType());
  }
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  if (variable != nullptr && variable->isStaticLocal())
    DeclareStatic(*variable);
  if (variable == nullptr || !variable->hasLocalStorage()) return;
  const clang::QualType type = variable->getType();
  const Location location = sources_.Locate(variable->getLocation());
  CaptureBounds(type);
  if (cxx_ != nullptr && DeclareCxx(*variable, site)) return;
  const Place place = DeclareLocal(*variable);
  for (const Variable* leaf : place.registers) {
    Emit(Declare(leaf, nullptr, location));
  }
  if (place.address) {
    const ExprPtr size = SizeExpr(type);
    function_.may_run_ahead &= size != nullptr;
    Emit(size ? Declare(place.address->variable, size, location)
              : Opaque("an array of unknown size", location));
  }
  if (variable->hasAttr<clang::CleanupAttr>()) {
    function_.may_run_ahead = false;
    Emit(Opaque("a cleanup function", location));
  }
  const clang::Expr* value = variable->getInit();
  if (value == nullptr) return;
  if (place.address) {
    Initialise(place.address, type, *value);
  } else {
    WritePlace(place, type, LowerValues(*value), location);
  }
}

// Only code in the variable's scope can name it, so its declaration is opaque.
void Lowering::DeclareStatic(const clang::VarDecl& variable) {
  const clang::QualType type = variable.getType();
  const bool is_constant =
      ScalarType(type) && ScalarType(type) != Type::kPointer &&
      (cxx_ != nullptr
           ? variable.isUsableInConstantExpressions(context_)
           : type.isConstQualified() || (!usage_.escaped.contains(&variable) &&
                                         !usage_.assigned.contains(&variable)));
  if (is_constant) return;
  const std::string name = variable.getNameAsString();
  const bool is_sized = type->isConstantArrayType();
  if (!LocalName(variable, sources_).empty()) {
    locals_[&variable] = {{},
                          AddressOf(program_.AddVariable(
                              {.name = name,
                               .storage = Storage::kLocalObject,
                               .bytes = is_sized ? SizeExpr(type)->integer : 0,
                               .lvalue = cxx_ != nullptr ? name : ""}))};
  }
  const std::string what = "the static variable '" + name + "'";
  // In C++ the initialiser may run here.
  Emit(cxx_ != nullptr && variable.hasInit()
           ? OpaqueStmt(*variable.getInit(), what)
           : Opaque(what, sources_.Locate(variable.getLocation())));
}

void Lowering::Initialise(const ExprPtr& address, clang::QualType type,
                          const clang::Expr& value) {
  if (!LeavesOf(type).empty()) {
    WritePlace({{}, address}, type, LowerValues(value), Locate(value));
    return;
  }
  const auto* list = dyn_cast<clang::InitListExpr>(&value);
  if (list != nullptr && FillsUnion(*list) && !type.isVolatileQualified())
    return Initialise(address, list->getInit(0)->getType(), *list->getInit(0));
  const auto* array = context_.getAsConstantArrayType(type);
  if (list == nullptr || array == nullptr || list->isStringLiteralInit() ||
      list->getNumInits() > kMaxInitialisers || type.isVolatileQualified()) {
    OpaqueValues(value, "an initialiser that is not understood");
    return;
  }
  EmitBytes(Kind::kFill, address, Zero(Type::kI32), SizeExpr(type),
            Locate(value));
  const int64_t stride = SizeExpr(array->getElementType())->integer;
  for (unsigned i = 0; i < list->getNumInits(); ++i) {
    const clang::Expr& element = *list->getInit(i);
    if (llvm::isa<clang::ImplicitValueInitExpr>(element)) continue;
    // A range of designators evaluates its value once.
    if (element.HasSideEffects(context_)) {
      OpaqueValues(element, "an initialiser with side effects");
      continue;
    }
    Initialise(Binary(Operator::kAdd, address, Integer(Type::kI64, i * stride)),
               array->getElementType(), element);
  }
}

Stmt Lowering::OpaqueStmt(const clang::Stmt& source, const std::string& what) {
  Stmt opaque = Opaque(what, Locate(source));
  ++effects_;
  VisitTree(&source, [&](const clang::Stmt& part) {
    function_.is_structured &=
        !llvm::isa<clang::BreakStmt, clang::ContinueStmt, clang::ReturnStmt>(
            part);
    function_.may_run_ahead &= !llvm::isa<clang::CompoundLiteralExpr>(part);
    const auto* name = dyn_cast<clang::DeclRefExpr>(&part);
    if (name == nullptr) return;
    const auto local = locals_.find(name->getDecl());
    if (local == locals_.end()) return;
    for (const Variable* leaf : local->second.registers) {
      opaque.results.push_back(leaf);
    }
  });
  return opaque;
}

Stmts Lowering::Collect(const std::function<void()>& lower) {
  Stmts stmts;
  Stmts* const outer = std::exchange(out_, &stmts);
  lower();
  out_ = outer;
  return stmts;
}

Location Lowering::Locate(const clang::Stmt& source) const {
  return sources_.Locate(source.getBeginLoc());
}

}  // namespace sluice::analyzer
