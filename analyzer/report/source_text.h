// A report quotes the user's source, which may be in any encoding and hold
// control characters. This gives its lines as printable UTF-8, and turns the
// compiler's byte columns into spans of characters.
#ifndef SLUICE_ANALYZER_REPORT_SOURCE_TEXT_H_
#define SLUICE_ANALYZER_REPORT_SOURCE_TEXT_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::analyzer {

// A piece of one line. Lines and columns count from 1, and columns and lengths
// count characters, of which a tab is one.
struct Span {
  std::string file;
  int line = 0;
  int column = 0;
  int length = 1;

  friend auto operator<=>(const Span&, const Span&) = default;
};

class SourceText {
 public:
  SourceText(std::string name, std::string bytes);

  const std::string& name() const { return name_; }
  int line_count() const { return static_cast<int>(starts_.size()); }

  // Without its end, and made printable. Empty if there is no such line.
  std::string Line(int line) const;
  int LineAt(size_t offset) const;
  size_t OffsetOf(int line) const { return starts_.at(line - 1); }

  // The word or access, such as `net->w[i + 1]`, at a column of bytes. Given a
  // `name`, it is that word's next place on the line instead, if it has one.
  Span SpanAt(int line, int byte_column, std::string_view name = "") const;

 private:
  std::string_view Bytes(int line) const;

  std::string name_;
  std::string bytes_;
  std::vector<size_t> starts_;
};

// As UTF-8, in which bytes that are not are read as Latin-1. Control characters
// other than the tab become U+FFFD, so that no text can drive a terminal.
std::string Printable(std::string_view bytes);

// The characters of valid UTF-8.
std::vector<std::string_view> Characters(std::string_view text);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_SOURCE_TEXT_H_
