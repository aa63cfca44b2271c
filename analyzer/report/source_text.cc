#include "analyzer/report/source_text.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"

namespace sluice::analyzer {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Character {
  char32_t code = 0;
  size_t size = 1;
};

Character Decode(std::string_view bytes) {
  const auto first = static_cast<unsigned char>(bytes[0]);
  const Character single = {first, 1};
  if (first < 0xC2 || first > 0xF4) return single;
  const size_t size = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  if (bytes.size() < size) return single;
  char32_t code = first & (0x7F >> size);
  for (const char next : bytes.substr(1, size - 1)) {
    if ((next & 0xC0) != 0x80) return single;
    code = code << 6 | (next & 0x3F);
  }
  const char32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < least || code > 0x10FFFF || is_surrogate
             ? single
             : Character{code, size};
}

bool IsWordPart(char c) {
  return absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c);
}

// Past the bracket that closes the one at `at`, or else the end of the line.
size_t SkipBrackets(std::string_view text, size_t at) {
  for (int depth = 0; at < text.size(); ++at) {
    depth += (text[at] == '[' || text[at] == '(') -
             (text[at] == ']' || text[at] == ')');
    if (depth == 0) return at + 1;
  }
  return at;
}

size_t EndOfAccess(std::string_view text, size_t at) {
  const size_t begin = at =
      std::min(text.find_first_not_of("*+-", at), text.size());
  while (at < text.size()) {
    const std::string_view rest = text.substr(at);
    const std::string_view word = text.substr(begin, at - begin);
    if (rest.starts_with("->") || rest.starts_with("::")) {
      at += 2;
    } else if (IsWordPart(rest[0]) || rest[0] == '.') {
      ++at;
    } else if ((rest[0] == '[' || rest[0] == '(') && word != "for" &&
               word != "while" && word != "if") {
      at = SkipBrackets(text, at);
    } else {
      break;
    }
  }
  return at;
}

size_t FindWord(std::string_view text, std::string_view word, size_t from) {
  for (size_t at = text.find(word, from); at != std::string_view::npos;
       at = text.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || !IsWordPart(text[at - 1])) &&
        (end == text.size() || !IsWordPart(text[end]))) {
      return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace

std::vector<std::string_view> Characters(std::string_view text) {
  std::vector<std::string_view> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size())) {
    characters.push_back(text.substr(0, Decode(text).size));
  }
  return characters;
}

std::string Printable(std::string_view bytes) {
  std::string text;
  for (const std::string_view character : Characters(bytes)) {
    const char32_t code = Decode(character).code;
    if ((code < ' ' && code != '\t') || (code >= 0x7F && code < 0xA0)) {
      text += "\xEF\xBF\xBD";
    } else if (code >= 0x80 && character.size() == 1) {
      text += static_cast<char>(0xC0 | code >> 6);
      text += static_cast<char>(0x80 | (code & 0x3F));
    } else {
      text += character;
    }
  }
  return text;
}

SourceText::SourceText(std::string name, std::string bytes)
    : name_(std::move(name)), bytes_(std::move(bytes)) {
  starts_.push_back(bytes_.starts_with(kByteOrderMark) ? kByteOrderMark.size()
                                                       : 0);
  for (size_t at = 0; at + 1 < bytes_.size(); ++at) {
    if (bytes_[at] == '\n' || (bytes_[at] == '\r' && bytes_[at + 1] != '\n')) {
      starts_.push_back(at + 1);
    }
  }
}

std::string_view SourceText::Bytes(int line) const {
  if (line < 1 || line > line_count()) return "";
  const std::string_view rest = std::string_view(bytes_).substr(OffsetOf(line));
  return rest.substr(0, rest.find_first_of("\r\n"));
}

std::string SourceText::Line(int line) const { return Printable(Bytes(line)); }

int SourceText::LineAt(size_t offset) const {
  return static_cast<int>(std::ranges::upper_bound(starts_, offset) -
                          starts_.begin());
}

Span SourceText::SpanAt(int line, int byte_column,
                        std::string_view name) const {
  const std::string_view text = Bytes(line);
  size_t begin = std::min<size_t>(std::max(byte_column, 1) - 1, text.size());
  size_t end = EndOfAccess(text, begin);
  if (const size_t word =
          name.empty() ? std::string_view::npos : FindWord(text, name, begin);
      word != std::string_view::npos) {
    begin = word;
    end = word + name.size();
  }
  const auto count = [&](size_t from, size_t to) {
    return static_cast<int>(Characters(text.substr(from, to - from)).size());
  };
  return {name_, line, count(0, begin) + 1, std::max(count(begin, end), 1)};
}

}  // namespace sluice::analyzer
