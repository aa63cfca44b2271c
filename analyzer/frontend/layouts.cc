#include "analyzer/frontend/layouts.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/cxx_names.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/RecordLayout.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;
using llvm::dyn_cast;

// What a message calls the type.
std::string TypeName(const clang::TagDecl& tag) {
  const clang::TypedefNameDecl* alias = tag.getTypedefNameForAnonDecl();
  return (alias != nullptr ? NameOf(alias) : NameOf(&tag)).str();
}

// How many members of that name the class and all its bases have.
int CountMembers(const clang::CXXRecordDecl& record,
                 clang::DeclarationName name) {
  int count = record.lookup(name).empty() ? 0 : 1;
  for (const clang::CXXBaseSpecifier& base : record.bases())
    count += CountMembers(*base.getType()->getAsCXXRecordDecl(), name);
  return count;
}

bool ChangesLayout(const clang::Decl& declaration) {
  return llvm::any_of(declaration.attrs(), [](const clang::Attr* attribute) {
    return llvm::isa<clang::PackedAttr, clang::MaxFieldAlignmentAttr,
                     clang::MSStructAttr, clang::NoUniqueAddressAttr,
                     clang::ModeAttr>(attribute);
  });
}

}  // namespace

std::optional<std::string> Layouts::Spell(const clang::TagDecl& tag) const {
  const std::string name = TypeName(tag);
  // A built-in one, such as va_list's, has no name that the source may use.
  if (name.empty() || tag.getLocation().isInvalid() ||
      mislaid_.contains(name) || tag.getParentFunctionOrMethod(true) != nullptr)
    return std::nullopt;
  if (!context_.getLangOpts().CPlusPlus) {
    if (sources_.WasEverMacro(name)) return std::nullopt;
    return NameOf(&tag).empty() ? name
                                : StrCat(tag.getKindName().str(), " ", name);
  }
  return SpellType(context_.getTagDeclType(&tag), sources_);
}

Layouts::Entry& Layouts::EntryOf(const clang::TagDecl& tag) {
  const auto [at, is_new] = entries_.try_emplace(tag.getID(), &tag, Entry());
  Entry& entry = at->second.second;
  if (!is_new) return entry;
  entry.name = Spell(tag);
  if (!entry.name) return entry;
  const clang::TypeInfoChars info =
      context_.getTypeInfoInChars(context_.getTagDeclType(&tag));
  entry.tests = {
      StrCat("sizeof(", *entry.name, ") == ", info.Width.getQuantity())};
  // An alias may have an alignment of its own.
  const clang::TypedefNameDecl* alias = tag.getTypedefNameForAnonDecl();
  if (alias == nullptr || !alias->hasAttrs()) {
    entry.tests.insert(
        StrCat("__alignof__(", *entry.name, ") == ", info.Align.getQuantity()));
  }
  return entry;
}

bool Layouts::CanName(const clang::FieldDecl& field) const {
  return !NameOf(&field).empty() && !field.isBitField() &&
         !field.getType()->isReferenceType() &&
         !sources_.WasEverMacro(NameOf(&field));
}

void Layouts::TestOffset(Entry& entry, const clang::FieldDecl& field,
                         int64_t offset) {
  entry.tests.insert(StrCat("__builtin_offsetof(", *entry.name, ", ",
                            NameOf(&field).str(), ") == ", offset));
}

bool Layouts::IsPlain(const clang::TagDecl& tag) {
  // Code from either compiler links to one build of the standard library.
  if (IsStandard(tag)) return true;
  if (ChangesLayout(tag)) return false;
  const auto* record = dyn_cast<clang::RecordDecl>(&tag);
  if (record == nullptr) return true;
  for (const clang::FieldDecl* field : record->fields()) {
    if (ChangesLayout(*field)) return false;
    Use(field->getType());
  }
  const auto* derived = dyn_cast<clang::CXXRecordDecl>(record);
  if (derived == nullptr) return true;
  // Compilers differ on when a base's padding may hold further members.
  return llvm::all_of(derived->bases(), [&](const auto& base) {
    const clang::CXXRecordDecl& parent = *base.getType()->getAsCXXRecordDecl();
    Use(base.getType());
    const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&parent);
    const clang::FieldDecl* last = nullptr;
    for (const clang::FieldDecl* field : parent.fields()) last = field;
    const bool is_full =
        last != nullptr && !last->isBitField() &&
        context_.getFieldOffset(last) + context_.getTypeSize(last->getType()) ==
            static_cast<uint64_t>(context_.toBits(layout.getSize()));
    return !base.isVirtual() &&
           (is_full || parent.isEmpty() || parent.isDynamicClass());
  });
}

void Layouts::Assume(const clang::TagDecl& tag) {
  if (mislaid_.contains(TypeName(tag)) || !IsPlain(tag))
    untested_ = TypeName(tag);
}

void Layouts::Use(clang::QualType type) {
  const clang::TagDecl* tag = type->getBaseElementTypeUnsafe()->getAsTagDecl();
  if (tag != nullptr) tag = tag->getDefinition();
  if (tag != nullptr && !EntryOf(*tag).name) Assume(*tag);
}

void Layouts::Use(const clang::FieldDecl& field) {
  Entry& entry = EntryOf(*field.getParent());
  if (!entry.name || !CanName(field)) return Assume(*field.getParent());
  TestOffset(entry, field,
             static_cast<int64_t>(context_.getFieldOffset(&field) / 8));
}

// A base stands where one of its members says that it does.
void Layouts::Use(const clang::CXXRecordDecl& derived,
                  const clang::CXXRecordDecl& base) {
  Entry& entry = EntryOf(derived);
  const bool is_public = llvm::all_of(derived.bases(), [](const auto& each) {
    return each.getAccessSpecifier() == clang::AS_public;
  });
  const int64_t offset = context_.getASTRecordLayout(&derived)
                             .getBaseClassOffset(&base)
                             .getQuantity();
  for (const clang::FieldDecl* field : base.fields()) {
    if (entry.name && is_public && CanName(*field) &&
        CountMembers(derived, field->getDeclName()) == 1) {
      Use(*field);
      return TestOffset(
          entry, *field,
          offset + static_cast<int64_t>(context_.getFieldOffset(field) / 8));
    }
  }
  if (!base.isEmpty() && (offset != 0 || !entry.name)) Assume(derived);
}

std::optional<std::string> Layouts::TakeUntested() {
  return std::exchange(untested_, std::nullopt);
}

void Layouts::UseAllIn(const clang::DeclContext& scope) {
  for (const clang::Decl* declaration : scope.decls()) {
    if (!sources_.IsUserCode(declaration->getLocation())) continue;
    const auto* tag = dyn_cast<clang::TagDecl>(declaration);
    if (tag != nullptr &&
        (!tag->isCompleteDefinition() || tag->isDependentContext())) {
      continue;
    }
    if (tag != nullptr) EntryOf(*tag);
    if (tag != nullptr ||
        llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration)) {
      UseAllIn(*llvm::cast<clang::DeclContext>(declaration));
    }
  }
}

std::string Layouts::Tests() {
  UseAllIn(*context_.getTranslationUnitDecl());
  std::string text;
  int count = 0;
  for (const auto& [id, known] : entries_) {
    const auto& [tag, entry] = known;
    if (!entry.name) continue;
    const std::string name =
        StrCat("sluice_layout_", count++, "_", TypeName(*tag));
    const std::string tests = absl::StrJoin(entry.tests, " && ");
    // The arguments of an explicit instantiation may name private members.
    text += context_.getLangOpts().CPlusPlus
                ? StrCat("namespace { template <bool> struct ", name,
                         "; template <> struct ", name,
                         "<true> {}; template struct ", name, "<(", tests,
                         ")>; }\n")
                : StrCat("typedef char ", name, "[", tests, " ? 1 : -1];\n");
  }
  return text;
}

}  // namespace sluice::analyzer
