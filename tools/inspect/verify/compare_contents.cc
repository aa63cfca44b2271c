#include "tools/inspect/verify/compare_contents.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace sluice::tools {
namespace {

constexpr size_t kQuotedBytes = 160;

size_t Mismatch(const std::string& a, const std::string& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

std::string Quote(const Words& lines, size_t line, size_t column) {
  if (line >= lines.size()) return "(no such line)";
  const size_t from = column > kQuotedBytes / 2 ? column - kQuotedBytes / 2 : 0;
  return absl::StrCat(
      from ? "..." : "",
      absl::Utf8SafeCHexEscape(lines[line].substr(from, kQuotedBytes)));
}

Words SplitAtBlanks(const std::string& line) {
  return absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
}

// Into the fields of CSV, JSON and their like, and the marks between them. A
// time of day stays whole.
Words SplitAtMarks(const std::string& word) {
  Words parts(1);
  for (size_t i = 0; i < word.size(); ++i) {
    const bool is_in_time = word[i] == ':' && i > 0 &&
                            absl::ascii_isdigit(word[i - 1]) &&
                            absl::ascii_isdigit(word[i + 1]);
    if (is_in_time || !absl::StrContains(",;:|=&\"'()[]{}<>", word[i])) {
      parts.back() += word[i];
    } else {
      parts.insert(parts.end(), {std::string(1, word[i]), ""});
    }
  }
  return parts;
}

bool FieldsAgree(const std::string& reference, const std::string& sluice,
                 const std::string& again) {
  const Words a = SplitAtMarks(reference);
  const Words b = SplitAtMarks(sluice);
  const Words c = SplitAtMarks(again);
  if (a.size() != c.size()) return true;
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i] && a[i] == c[i]) return false;
  }
  return true;
}

// Whether the lines agree in every field in which the references agree.
bool AgreeWhereRepeatable(const std::string& reference,
                          const std::string& sluice, const std::string& again) {
  const Words a = SplitAtBlanks(reference);
  const Words b = SplitAtBlanks(sluice);
  const Words c = SplitAtBlanks(again);
  if (reference == again || a.size() != b.size() || a.size() != c.size()) {
    return false;
  }
  for (size_t i = 0; i < a.size(); ++i) {
    if (!FieldsAgree(a[i], b[i], c[i])) return false;
  }
  return true;
}

// By the first bytes of gzip, bzip2, xz, zstd and lz4.
bool IsCompressed(const std::string& bytes) {
  return std::ranges::any_of(
      std::array{"\x1f\x8b\x08", "BZh", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd",
                 "\x04\x22\x4d\x18"},
      [&](const char* magic) { return bytes.starts_with(magic); });
}

// Drops the sign of each printed NaN, and the padding that goes with its width.
std::string WithoutNanSigns(const std::string& text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_nan =
        absl::StartsWithIgnoreCase({&text[i], text.size() - i}, "nan") &&
        !absl::ascii_isalpha(text[i + 3]) &&
        (i == 0 || !absl::ascii_isalpha(text[i - 1]));
    if (!is_nan) {
      plain += text[i];
      continue;
    }
    if (plain.ends_with('-') || plain.ends_with('+')) plain.pop_back();
    while (plain.ends_with(' ')) plain.pop_back();
    absl::StrAppend(&plain, " ", text.substr(i, 3), " ");
    i = std::min(text.find_first_not_of(' ', i + 3), text.size()) - 1;
  }
  return plain;
}

// Whether the byte at `at`, in which they differ, holds the sign of a quiet
// NaN: a float, a double or an x87 long double, at any alignment. The payload's
// top bits must be clear, as they are in any NaN that arithmetic makes. With
// them set, a float NaN could not be told from a small negative integer.
bool IsNanSign(const std::string& a, const std::string& b, size_t at) {
  const std::string_view before(a.data(), at);
  return (a[at] ^ b[at]) == static_cast<char>(0x80) && (a[at] & 0x7f) == 0x7f &&
         (before.ends_with('\xc0') || before.ends_with('\xf8') ||
          before.ends_with("\xc0\xff"));
}

uint64_t WordAt(const std::string& bytes, size_t at) {
  uint64_t word = 0;
  std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
  return word;
}

std::string CompareLines(const std::string& reference,
                         const std::string& sluice, const std::string* again,
                         const std::string& name, Words& ignored) {
  const Words a = absl::StrSplit(reference, '\n');
  const Words b = absl::StrSplit(sluice, '\n');
  const Words c = again ? Words(absl::StrSplit(*again, '\n')) : Words{};
  std::vector<size_t> varying;
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    const bool both = i < a.size() && i < b.size();
    if (both &&
        (a[i] == b[i] || WithoutNanSigns(a[i]) == WithoutNanSigns(b[i])))
      continue;
    if (both && a.size() == c.size() &&
        AgreeWhereRepeatable(WithoutNanSigns(a[i]), WithoutNanSigns(b[i]),
                             WithoutNanSigns(c[i]))) {
      varying.push_back(i + 1);
      continue;
    }
    const size_t column = both ? Mismatch(a[i], b[i]) : 0;
    return absl::StrCat("differs at line ", i + 1,
                        Sides(Quote(a, i, column), Quote(b, i, column)));
  }
  if (!varying.empty()) {
    ignored.push_back(absl::StrCat("words in ", varying.size(), " line(s) of ",
                                   name, ", from line ", varying[0]));
  }
  return "";
}

}  // namespace

std::string Sides(const std::string& reference, const std::string& sluice) {
  return absl::StrCat("\n  serial: ", reference, "\n  sluice: ", sluice);
}

std::string CompareBytes(const Version& reference, const Version& sluice,
                         const std::string* again) {
  const std::string& a = reference.bytes;
  const std::string& b = sluice.bytes;
  if (a == b) return "";
  if (a.size() != b.size()) {
    return absl::StrCat("differs at byte ", Mismatch(a, b),
                        Sides(absl::StrCat(a.size(), " bytes in all"),
                              absl::StrCat(b.size(), " bytes in all")));
  }
  if (again && again->size() != a.size()) again = nullptr;
  for (size_t start = 0; start < a.size(); start += sizeof(uint64_t)) {
    const uint64_t x = WordAt(a, start);
    const uint64_t y = WordAt(b, start);
    if (x == y || (reference.run.IsAddress(x) && sluice.run.IsAddress(y)) ||
        (again && WordAt(*again, start) != x)) {
      continue;
    }
    const size_t width = std::min(sizeof x, a.size() - start);
    for (size_t at = start; at < start + width; ++at) {
      if (a[at] == b[at] || IsNanSign(a, b, at)) continue;
      const auto quote = [&](const std::string& bytes) {
        return absl::StrCat(absl::BytesToHexString(bytes.substr(start, width)),
                            " (from byte ", start, ")");
      };
      return absl::StrCat("differs at byte ", at, Sides(quote(a), quote(b)));
    }
  }
  return "";
}

std::string CompareContents(const Version& reference, const Version& sluice,
                            const std::string* again, const std::string& name,
                            Words& ignored) {
  if (reference.bytes == sluice.bytes) return "";
  if (reference.bytes.find('\0') == std::string::npos)
    return CompareLines(reference.bytes, sluice.bytes, again, name, ignored);
  if (CompareBytes(reference, sluice, nullptr).empty()) return "";
  // Binary data may follow a heading of text.
  if (reference.bytes.size() != sluice.bytes.size() &&
      CompareBytes({reference.run, WithoutNanSigns(reference.bytes)},
                   {sluice.run, WithoutNanSigns(sluice.bytes)}, nullptr)
          .empty()) {
    return "";
  }
  // Past a part whose length varies, bytes no longer line up. In compressed
  // data, any change may alter the codes from the start.
  if (again && *again != reference.bytes) {
    const bool is_compressed = IsCompressed(reference.bytes);
    const size_t prefix =
        is_compressed ? 2 : Mismatch(reference.bytes, *again) / 8 * 8;
    if ((is_compressed || again->size() != reference.bytes.size()) &&
        CompareBytes({reference.run, reference.bytes.substr(0, prefix)},
                     {sluice.run, sluice.bytes.substr(0, prefix)}, nullptr)
            .empty()) {
      ignored.push_back(absl::StrCat(name, " from byte ", prefix));
      return "";
    }
  }
  std::string difference = CompareBytes(reference, sluice, again);
  if (difference.empty()) ignored.push_back("bytes of " + name);
  return difference;
}

void AddSome(const Words& found, const std::string& things,
             Words& differences) {
  const size_t named = std::min(found.size(), kNamedOfAKind);
  differences.insert(differences.end(), found.begin(), found.begin() + named);
  if (named < found.size()) {
    differences.push_back(
        absl::StrCat(found.size() - named, " more ", things, " differ"));
  }
}

}  // namespace sluice::tools
