#include "analyzer/codegen/waves.h"

#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

// This many chains of dependent operations keep a core busy.
constexpr int kRowsAtOnce = 8;
constexpr int64_t kMostUnrolledWeight = 64;

}  // namespace

void WriteWaveTiles(const Stmt& nest, const Wavefront& wavefront,
                    KernelWriter& kernel) {
  CodeWriter& out = kernel.out();
  const int skew = wavefront.skew;
  const Stmt& across = nest.body.back();
  const StmtSpan definitions = StmtSpan(nest.body).first(nest.body.size() - 1);
  const std::string row = CName(nest.variable);
  const std::string column = CName(across.variable);
  const auto write_diagonal = [&](const std::string& loop) {
    out.Open(loop);
    out.Line("const long ", row, " = group + r, ", column, " = at - ", skew,
             " * r;");
    kernel.WritePlain(definitions, nullptr);
    kernel.WritePlain(across.body, nullptr);
    out.Close();
  };

  out.Line("const sl_waves waves = args->waves;");
  out.Open("for (long block = lo0; block < hi0; ++block)");
  out.Line("const sl_tile tile = sl_wave_tile(&waves, block);");
  out.Open("if (", kernel.IsWanted(1), ")");
  out.Open("for (long group = tile.top; group < tile.bottom; group += ",
           kRowsAtOnce, ")");
  out.Line("const long rows = sl_min(", kRowsAtOnce, ", tile.bottom - group);");
  out.Line("const sl_range run = sl_tile_columns(&waves, tile, group, rows);");
  out.Open("for (long at = run.lo; at < run.hi; ++at)");
  if (Find(across.body, IsLoop) == nullptr &&
      Weight(across.body) <= kMostUnrolledWeight) {
    out.Open("if (rows == ", kRowsAtOnce,
             " && at >= ", skew * (kRowsAtOnce - 1), " && at < waves.columns)");
    write_diagonal(absl::StrCat("SL_UNROLLED for (long r = 0; r < ",
                                kRowsAtOnce, "; ++r)"));
    out.Line("continue;");
    out.Close();
  }
  write_diagonal(
      absl::StrCat("SL_ROLLED for (long r = sl_count(at + 1 - waves.columns, ",
                   skew, "); r < sl_min(rows, at / ", skew, " + 1); ++r)"));
  out.Close();
  out.Close();
  out.Else();
  out.Open("for (long ", row, " = tile.top; ", row, " < tile.bottom; ++", row,
           ")");
  out.Line("const sl_range run = sl_tile_columns(&waves, tile, ", row, ", 1);");
  kernel.WritePlain(definitions, nullptr);
  out.Open("for (long ", column, " = run.lo; ", column, " < run.hi; ++", column,
           ")");
  kernel.WritePlain(across.body, nullptr);
  for (int i = 0; i < 4; ++i) out.Close();
}

}  // namespace sluice::analyzer
