#include "analyzer/guard/rows.h"

#include <map>
#include <utility>

#include "analyzer/guard/sweep.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

constexpr int kOperationsPerRow = 24;
// A row's key is its table's number, and then its path in this many bits.
constexpr size_t kPathBits = 52;

std::string KeyOf(const Access& access, int table, Sweep& sweep) {
  const std::vector<Polynomial> path = sweep.region().PathOf(access);
  const size_t bits = kPathBits / path.size();
  std::string key = StrCat(table, "UL << ", kPathBits % path.size());
  for (const Polynomial& offset : path) {
    key =
        StrCat("sl_key(&g, ", key, ", ", sweep.Value(offset), ", ", bits, ")");
  }
  return key;
}

// For a loop that comes back to the same rows many times, this goes through the
// part of the table that its indices span instead.
bool WriteTable(const Access& access, const std::string& key,
                RangeWriter& ranges, std::set<std::string>& written,
                CodeWriter& out) {
  const Region& region = ranges.region();
  const Access& pointer = region.accesses[region.symbols[access.row].source];
  if (pointer.row >= 0 || region.IsPure(pointer.offset) ||
      Comb(pointer).period == 0) {
    return false;
  }
  const std::string slots = ranges.Range(pointer.offset);
  const std::string walk =
      StrCat("sl_add_table(&g, &rows, ",
             ranges.Text(region.symbols[pointer.base].expr), ", ", slots, ", ",
             Comb(pointer).period, ", ", ranges.Offsets(access, access.offset),
             ", ", key, ");");
  if (written.insert(walk).second) out.Line(walk);
  return true;
}

}  // namespace

void WriteRowList(const std::set<int>& accesses, bool revisits,
                  RangeWriter& ranges, CodeWriter& out) {
  const Region& region = ranges.region();
  // By where they are found, the row, and whether they write.
  std::map<Sweep::Domain, std::map<std::pair<int, bool>, std::vector<int>>>
      groups;
  std::map<int, int> tables;
  for (const int index : accesses) {
    const Access& access = region.accesses[index];
    if (access.row >= 0 && access.writes)
      tables.emplace(access.base, tables.size() + 1);
  }
  out.Line("sl_rows rows = sl_open_rows(&g, arena);");
  std::set<std::string> walks;
  for (const int index : accesses) {
    const Access& access = region.accesses[index];
    if (access.row < 0) continue;
    // Reads of a written table count as writes, so that they share its walk.
    const std::string key = tables.contains(access.base)
                                ? StrCat(tables.at(access.base), "UL")
                                : "0";
    if (revisits && WriteTable(access, key, ranges, walks, out)) continue;
    groups[Sweep::DomainOf(region, Polynomial::Of(access.row),
                           access.conditions)][{access.row, access.writes}]
        .push_back(index);
  }
  for (const auto& [domain, sites] : groups) {
    CodeWriter lines = out.Nested();
    Sweep sweep(ranges, domain, kOperationsPerRow, lines);
    std::vector<std::string> runs;
    for (const auto& [site, members] : sites) {
      const auto [row, writes] = site;
      std::vector<std::string> parts;
      for (const int index : members) {
        const Access& access = region.accesses[index];
        parts.push_back(sweep.Offsets(access, access.offset));
      }
      const std::string offsets = sweep.Hull(parts);
      const std::string bytes =
          StrCat("sl_row_bytes(&g, ", sweep.Text(region.symbols[row].expr),
                 ", ", offsets, ")");
      const Access& first = region.accesses[members.front()];
      if (tables.contains(first.base)) {
        const std::string key = KeyOf(first, tables.at(first.base), sweep);
        lines.Line("sl_add_row(&g, &rows, ", bytes, ", ", key,
                   writes ? " | SLUICE_ROW_WRITES" : "", ");");
        continue;
      }
      runs.push_back(StrCat("run", members.front()));
      out.Line("sl_range ", runs.back(), " = SL_NOTHING;");
      lines.Line("sl_join_row(&g, &rows, &", runs.back(), ", ", bytes, ");");
    }
    sweep.Finish();
    for (const std::string& run : runs)
      out.Line("sl_add_row(&g, &rows, ", run, ", SLUICE_ROW_READ_ONLY);");
  }
}

void WriteRowTest(const Footprints& footprints, const RangeWriter& ranges,
                  CodeWriter& out) {
  const auto add = [&](const std::string& bytes, const char* writes) {
    if (!bytes.empty())
      out.Line("sl_add_other(&g, &rows, ", bytes, ", ", writes, ");");
  };
  for (const std::string& input : ranges.inputs()) add(input, "0");
  for (const auto& [base, footprint] : footprints) {
    if (footprint.all != footprint.written) add(footprint.all, "0");
    add(footprint.written, "SLUICE_ROW_WRITES");
  }
  out.Line("sluice_span row_reads = {0}, row_writes = {0};");
  out.Line(
      FailIf("!g.failed && sluice_rows_clash(rows.begin, rows.next - "
             "rows.begin, &row_reads, &row_writes)",
             "a row that it writes overlaps another row or array"));
}

}  // namespace sluice::analyzer
