#include "analyzer/codegen/tile_loads.h"

#include <algorithm>

#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

constexpr int kWord = 4;

// What a transpose reads from each lane at once.
int TransposedBytes(const TileShape& shape) {
  return shape.vector_bytes == 64 ? 32 : 16;
}

}  // namespace

// Where the rows follow one another, the next tile's are fetched in one sweep.
// They stop at the second-level cache, or they would push out this tile's.
void LoadWriter::WritePrefetch(const Expr& load, size_t index, const Stmt& loop,
                               const Bounds& bounds, int block) {
  constexpr int kLine = 64;
  const Region& region = shape_.kernel.region();
  const Loop& inner = region.loops[loop.loop];
  const int size = SizeOf(load.type);
  if (shape_.packs || inner.step != 1 ||
      region.accesses[load.access].offset.Slope(
          region.loops[shape_.tiling.lanes->loop].counter) !=
          inner.limits.front() * size) {
    return;
  }
  for (int at = 0; at < shape_.width * block * size; at += kLine) {
    out_.Line("__builtin_prefetch(starts", index, "[0] + (", bounds.end, " + ",
              CName(loop.variable), ") * ", shape_.width * size, " + ", at,
              ", 0, 2);");
  }
}

// Integers of `size` bytes are transposed as words of four, of which each holds
// one or more iterations'. The last few are first copied to rows of full
// length.
void LoadWriter::WriteWords(size_t index, int size, const std::string& counter,
                            const Bounds& bounds, int vectors, int block,
                            bool is_whole) {
  const std::string words = shape_.VectorType(Type::kF32);
  const int count = block * size / kWord;
  const int lanes = vectors * shape_.width;
  out_.Line(words, " block", index, "[", vectors, "][", count, "];");
  out_.Open();
  const std::string done =
      StrCat("(", counter, " - ", bounds.begin, ") * ", size);
  std::string rows = StrCat("starts", index);
  if (!is_whole) {
    out_.Line("char copies[", lanes, "][", block * size, "] = {{0}};");
    out_.Line("const char *last[", lanes, "];");
    out_.Line("SL_ROLLED for (int l = 0; l < ", lanes,
              "; ++l) last[l] = __builtin_memcpy(copies[l], ", rows, "[l] + ",
              done, ", (", bounds.end, " - ", counter, ") * ", size, ");");
    rows = "last";
  }
  for (int j = 0; j < vectors; ++j) {
    for (int k = 0; k < count; k += TransposedBytes(shape_) / kWord) {
      out_.Line(words, "_transpose_", shape_.vector_bytes, "(block", index, "[",
                j, "] + ", k, ", ", rows, " + ", j * shape_.width, ", ",
                is_whole ? StrCat(done, " / ", kWord, " + ") : "", k, ");");
    }
  }
  out_.Close();
}

// Transposes the next `block` iterations, or what is left of the loop.
void LoadWriter::WriteBlock(const Stmt& loop, const Bounds& bounds, int vectors,
                            int block, bool is_whole) {
  const std::vector<const Expr*> loads = shape_.LoadsOf(loop);
  const std::string counter = CName(loop.variable);
  for (size_t i = 0; i < loads.size(); ++i) {
    if (KindOf(*loads[i]) != LaneAccess::kTransposed) continue;
    const Type type = loads[i]->type;
    if (is_whole) WritePrefetch(*loads[i], i, loop, bounds, block);
    if (!IsFloat(type)) {
      WriteWords(i, SizeOf(type), counter, bounds, vectors, block, is_whole);
      continue;
    }
    const std::string name = shape_.VectorType(type);
    out_.Line(name, " block", i, "[", vectors, "][", block, "];");
    for (int j = 0; j < vectors; ++j) {
      for (int k = 0; k < block; k += TransposedBytes(shape_) / SizeOf(type)) {
        out_.Line(
            name, "_transpose_", shape_.vector_bytes, is_whole ? "(" : "_rest(",
            "block", i, "[", j, "] + ", k, ", starts", i, " + ",
            j * shape_.width, ", ", counter, " + ", k,
            is_whole ? "" : StrCat(", ", bounds.begin, ", ", bounds.end), ");");
      }
    }
  }
}

// `slot` is the iteration's place in the transposed blocks.
void LoadWriter::WriteStep(const Stmt& loop, int vectors,
                           const std::string& now, const std::string& slot,
                           const Step& step) {
  const std::vector<const Expr*> loads = shape_.LoadsOf(loop);
  out_.Open();
  for (size_t i = 0; i < loads.size(); ++i) {
    const Expr& load = *loads[i];
    const std::string type = shape_.VectorType(load.type);
    const auto address = [&](const std::string& lane) {
      return shape_.kernel.Text(load.args[0], shape_.At(lane, "0", &loop, now));
    };
    for (int j = 0; j < vectors; ++j) {
      const std::string name = TileShape::LoadName(loop, i, j);
      const std::string at = StrCat("at", j);
      const std::string whole = StrCat("*(const ", type, " *)", address(at));
      if (KindOf(load) == LaneAccess::kTransposed && !IsFloat(load.type)) {
        const Type wide = WordOf(load.type);
        const int bits = 8 * SizeOf(load.type);
        const int in_word = kWord / SizeOf(load.type);
        out_.Line("const ", shape_.VectorType(wide), " ", name, "_word = (",
                  shape_.VectorType(wide), ")block", i, "[", j, "][", slot,
                  " / ", in_word, "] << (", 32 - bits, " - ", slot, " % ",
                  in_word, " * ", bits, ") >> ", 32 - bits, ";");
        out_.Line("const ", type, " ", name, " = ",
                  shape_.Convert(name + "_word", wide, load.type), ";");
        continue;
      }
      if (KindOf(load) == LaneAccess::kTransposed) {
        out_.Line("const ", type, " ", name, " = block", i, "[", j, "][", slot,
                  "];");
        continue;
      }
      if (shape_.overlaps && KindOf(load) == LaneAccess::kContiguous) {
        out_.Line("const ", type, " ", name, " = ", whole, ";");
        continue;
      }
      out_.Line(type, " ", name, ";");
      if (KindOf(load) == LaneAccess::kContiguous)
        out_.Line("if (", at, " + ", shape_.width, " <= lanes) ", name, " = ",
                  whole, "; else");
      out_.Line("SL_ROLLED for (long l = 0; l < ", shape_.width, "; ++l) ",
                name, "[l] = *(", CType(load.type), " *)",
                address(StrCat("sl_min(", at, " + l, lanes - 1)")), ";");
    }
  }
  step(now);
  out_.Close();
}

void LoadWriter::WriteSteps(const Stmt& loop, const Bounds& bounds, int vectors,
                            const Step& step) {
  const std::vector<const Expr*> loads = shape_.LoadsOf(loop);
  const std::string counter = CName(loop.variable);
  out_.Open("if (", bounds.begin, " < ", bounds.end, ")");
  out_.Line("long ", counter, " = ", bounds.begin, ";");
  int block = 0;
  for (size_t i = 0; i < loads.size(); ++i) {
    if (KindOf(*loads[i]) != LaneAccess::kTransposed) continue;
    block = std::max(block, TransposedBytes(shape_) / SizeOf(loads[i]->type));
    // Each lane's address at iteration 0, or for integers at the first.
    const int count = vectors * shape_.width;
    out_.Line("const char *starts", i, "[", count, "];");
    out_.Line(
        "SL_INDEPENDENT for (long l = 0; l < ", count, "; ++l) starts", i,
        "[l] = ",
        shape_.kernel.Text(loads[i]->args[0],
                           shape_.At("sl_min(at0 + l, lanes - 1)", "0", &loop,
                                     IsFloat(loads[i]->type) ? "0L" : counter)),
        ";");
  }
  if (block > 0) {
    out_.Open("for (; ", counter, " + ", block, " <= ", bounds.end, "; ",
              counter, " += ", block, ")");
    WriteBlock(loop, bounds, vectors, block, true);
    out_.Open("SL_UNROLLED for (int slot = 0; slot < ", block, "; ++slot)");
    WriteStep(loop, vectors, StrCat("(", counter, " + slot)"), "slot", step);
    out_.Close();
    out_.Close();
    out_.Open("if (", counter, " < ", bounds.end, ")");
    WriteBlock(loop, bounds, vectors, block, false);
  }
  out_.Open(block > 0 ? "SL_ROLLED " : "", "for (int slot = 0; ", counter,
            " < ", bounds.end, "; ++", counter, ", ++slot)");
  WriteStep(loop, vectors, counter, "slot", step);
  out_.Close();
  if (block > 0) out_.Close();
  out_.Close();
}

std::string LoadWriter::IterationBytes(const Stmt& loop) const {
  return StrCat("bytes", numbers_.at(&loop));
}

std::string LoadWriter::PartBytes(const Stmt& loop) const {
  return StrCat("sl_min(", Held(loop).end, " - ", Held(loop).begin,
                ", SLUICE_MAX_SCRATCH + 1) * ", IterationBytes(loop));
}

std::string LoadWriter::DefinePanel(
    const Stmt& loop, const std::function<Bounds(const Stmt&)>& held) {
  numbers_.emplace(&loop, numbers_.size());
  held_[&loop] = held(loop);
  int own = 0;
  for (const Expr* load : shape_.LoadsOf(loop))
    own += shape_.vectors * shape_.VectorBytes(load->type);
  std::string bytes = StrCat(own);
  for (const Stmt* inner : OutermostLoops(loop.body))
    bytes = StrCat("sl_min(", bytes, " + ", DefinePanel(*inner, held),
                   ", SLUICE_MAX_SCRATCH + 1)");
  out_.Line("const long ", IterationBytes(loop), " = ", bytes, ";");
  return PartBytes(loop);
}

std::map<const Stmt*, std::string> LoadWriter::WritePlace(
    const Stmt& loop, const std::string& start, const std::string& now) {
  const std::string place = StrCat("place", numbers_.at(&loop));
  out_.Line("char *const ", place, " = ", start, " + (", now, " - ",
            Held(loop).begin, ") * ", IterationBytes(loop), ";");
  std::map<const Stmt*, std::string> starts = {{&loop, place}};
  int own = 0;
  for (const Expr* load : shape_.LoadsOf(loop))
    own += shape_.vectors * shape_.VectorBytes(load->type);
  std::string next = StrCat(place, " + ", own);
  for (const Stmt* inner : OutermostLoops(loop.body)) {
    starts[inner] = next;
    absl::StrAppend(&next, " + ", PartBytes(*inner));
  }
  return starts;
}

// Packs the vector number `vector`, which starts at lane `at0`.
void LoadWriter::WritePack(const Stmt& loop, const std::string& start) {
  WriteSteps(loop, Held(loop), 1, [&](const std::string& now) {
    const auto starts = WritePlace(loop, start, now);
    const std::vector<const Expr*> loads = shape_.LoadsOf(loop);
    int offset = 0;
    for (size_t i = 0; i < loads.size(); ++i) {
      out_.Line("((", shape_.VectorType(loads[i]->type), " *)(",
                starts.at(&loop), " + ", offset,
                "))[vector] = ", TileShape::LoadName(loop, i, 0), ";");
      offset += shape_.vectors * shape_.VectorBytes(loads[i]->type);
    }
    for (const Stmt* inner : OutermostLoops(loop.body))
      WritePack(*inner, starts.at(inner));
  });
}

std::map<const Stmt*, std::string> LoadWriter::WriteUnpack(
    const Stmt& loop, const std::string& start, int vectors) {
  auto starts = WritePlace(loop, start, CName(loop.variable));
  const std::vector<const Expr*> loads = shape_.LoadsOf(loop);
  int offset = 0;
  for (size_t i = 0; i < loads.size(); ++i) {
    const std::string type = shape_.VectorType(loads[i]->type);
    for (int j = 0; j < vectors; ++j) {
      out_.Line("const ", type, " ", TileShape::LoadName(loop, i, j),
                " = ((const ", type, " *)(", starts.at(&loop), " + ", offset,
                "))[", j, "];");
    }
    offset += shape_.vectors * shape_.VectorBytes(loads[i]->type);
  }
  return starts;
}

}  // namespace sluice::analyzer
