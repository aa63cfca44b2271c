// Kernels use Clang's sizes and offsets on memory that the host compiler lays
// out. If the two disagreed, a kernel would read the wrong bytes. This writes a
// static assertion for each layout in use, which the host compiler evaluates.
#ifndef SLUICE_ANALYZER_FRONTEND_LAYOUTS_H_
#define SLUICE_ANALYZER_FRONTEND_LAYOUTS_H_

#include <map>
#include <optional>
#include <set>
#include <string>

#include "analyzer/frontend/source_map.h"
#include "clang/AST/ASTContext.h"

namespace sluice::analyzer {

class Layouts {
 public:
  // `mislaid` names the types whose tests are known to fail.
  Layouts(const clang::ASTContext& context, const SourceMap& sources,
          const std::set<std::string>& mislaid)
      : context_(context), sources_(sources), mislaid_(mislaid) {}

  // Each notes that lowering has used a size or an offset.
  void Use(clang::QualType type);
  void Use(const clang::FieldDecl& field);
  void Use(const clang::CXXRecordDecl& derived,
           const clang::CXXRecordDecl& base);

  // The name of a type, used since the last call, that is mislaid, or that
  // no test can name and whose layout compilers may differ on.
  std::optional<std::string> TakeUntested();

  // Text for the end of the user's file, which does not compile if a test
  // fails. The error then names sluice_layout_NUMBER_TYPE. Any constant may
  // come from a sizeof, so it also tests the user's other types.
  std::string Tests();

 private:
  struct Entry {
    // Absent if text after the user's file cannot name the type.
    std::optional<std::string> name;
    std::set<std::string> tests;
  };

  Entry& EntryOf(const clang::TagDecl& tag);
  std::optional<std::string> Spell(const clang::TagDecl& tag) const;
  bool CanName(const clang::FieldDecl& field) const;
  // Adds the test that `field`, which may be inherited, stands at `offset`.
  void TestOffset(Entry& entry, const clang::FieldDecl& field, int64_t offset);
  // Whether the platform's C ABI leaves a compiler no choice.
  bool IsPlain(const clang::TagDecl& tag);
  void Assume(const clang::TagDecl& tag);
  void UseAllIn(const clang::DeclContext& scope);

  const clang::ASTContext& context_;
  const SourceMap& sources_;
  const std::set<std::string>& mislaid_;
  // By Clang's number for each, so that the text is the same in every build.
  std::map<int64_t, std::pair<const clang::TagDecl*, Entry>> entries_;
  std::optional<std::string> untested_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_LAYOUTS_H_
